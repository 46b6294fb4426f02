"""What the arm does with each order, sample and tick. Nothing here imports rclpy."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from ros2_twins.errors import RigError, TwinsError
from ros2_twins.graph.orders import ArmState, Order, Outcome
from ros2_twins.robot import guard
from ros2_twins.robot.motions import Motion, Sample
from ros2_twins.robot.profile import Profile
from ros2_twins.robot.safety import check_force, check_start, check_trajectory
from ros2_twins.robot.signals import Signal
from ros2_twins.robot.skills import MS, READ_NS, Strokes
from ros2_twins.trial import Floats

_LOCKSTEP_PATIENCE_NS = 60_000 * MS
LATE = "the stroke could not be sent on time; check the fault injector and the computer's load"


class Link(Protocol):
    """The arm's way to the rest of the graph."""

    def now_ns(self) -> int: ...

    def inject(self, trajectory: Signal, start_ns: int) -> None:
        """Send a stroke to the fault injector."""

    def drive(self, trajectory: Signal, start_ns: int) -> None:
        """Send a trajectory to the controller. A start of 0 is now."""

    def hold(self, point: Signal) -> None: ...

    def answer(self, outcome: Outcome) -> None: ...

    def announce(self, state: ArmState) -> None: ...

    def objection(self) -> str:
        """Why nothing may be sent to the controller's topic, or nothing."""


@dataclass
class Job:
    """The order under way. A stroke is `planned`, then `checked`, and then has `began`."""

    order: Order
    deadline_ns: int = 0
    planned: Signal | None = None
    checked: Signal | None = None
    began: bool = False
    motion: Motion | None = None
    wrenches: list[Floats] = field(default_factory=list)


class Control(ABC):
    """What lock-step and real time share: the enable, one answer an order, and the limits."""

    def __init__(
        self, link: Link, profile: Profile, strokes: Strokes, watchdog: guard.Watchdog
    ) -> None:
        self._link, self._limits, self._strokes = link, profile.limits, strokes
        self.watchdog = watchdog
        self._job: Job | None = None
        self.state = ArmState(False, "not enabled yet", 0)
        link.announce(self.state)

    @property
    def stroke_is_waiting(self) -> bool:
        return bool(self._job and self._job.planned and not self._job.began)

    def enable(self) -> str:
        """Returns the reason for a refusal, or nothing."""
        if self.state.enabled:
            return ""
        self.watchdog.heard(guard.ORDERS)
        if refusal := self.watchdog.silence() or self._link.objection() or self._unready():
            return refusal
        self._resume()
        self.state = ArmState(True, "enabled", self.state.enables + 1)
        self._link.announce(self.state)
        return ""

    def stop(self, reason: str) -> None:
        """An arm that is already disabled keeps the first reason, and is sent nothing."""
        if self.state.enabled:
            self._hold()
            self.state = ArmState(False, reason, self.state.enables)
            self._link.announce(self.state)
            self._finish(reason)

    def order(self, order: Order) -> None:
        if order.kind == "disable":
            self.stop("disabled by order")
            self._link.answer(Outcome(order.id))
        elif not self.state.enabled:
            self._link.answer(Outcome(order.id, f"the arm is disabled: {self.state.reason}", False))
        elif self._job:
            self._link.answer(Outcome(order.id, "the arm is busy with another order", False))
        else:
            self._job = job = Job(order)
            try:
                self._start(job)
            except TwinsError as error:
                self._finish(str(error))

    def faulted(self, stamp_ns: int, names: Sequence[str], trajectory: Signal) -> None:
        """Only the first answer to the stroke that is awaited is looked at."""
        job, arm = self._job, self._strokes.arm
        if not job or not job.planned or job.checked or stamp_ns != job.order.start_ns:
            return
        try:
            if (
                tuple(names) != arm.joint_names
                or trajectory.values.shape != job.planned.values.shape
                or not np.array_equal(trajectory.times_ns, job.planned.times_ns)
            ):
                raise RigError("trajectory refused: its joints or times are not those planned")
            check_trajectory(trajectory, arm, self._limits)
            job.checked = trajectory
            self._advance(job)
        except RigError as error:
            self._finish(str(error))

    def tick(self) -> None:
        if self.state.enabled and (alarm := self.watchdog.alarm()):
            self.stop(alarm)
        if not (job := self._job):
            return
        try:
            self._advance(job)
        except RigError as error:
            self._finish(str(error))
        if self._job and self._link.now_ns() > job.deadline_ns:
            if job.began:
                self.stop(f"the arm did not finish its {job.order.kind}; check its controller")
            else:
                self.stop(LATE)

    def joints(self, sample: Sample) -> None:  # noqa: B027
        pass

    @abstractmethod
    def wrench(self, stamp_ns: int, wrench: Floats) -> None: ...

    @abstractmethod
    def _start(self, job: Job) -> None: ...

    @abstractmethod
    def _advance(self, job: Job) -> None:
        """Send a checked stroke, if it is due."""

    def _hold(self) -> None:  # noqa: B027
        pass

    def _unready(self) -> str:
        return ""

    def _resume(self) -> None:  # noqa: B027
        pass

    def _plan(self, order: Order) -> Signal:
        try:
            if order.command:
                return self._strokes.trajectory(order.command)
        except LookupError:
            pass
        raise RigError(f"the study has no command {order.command}")

    def _drive(self, job: Job, trajectory: Signal, start_ns: int) -> None:
        if objection := self._link.objection():
            self.stop(objection)
        else:
            job.began = True
            self._link.drive(trajectory, start_ns)

    def _finish(self, failure: str = "") -> None:
        job, self._job = self._job, None
        if job:
            self._link.answer(Outcome(job.order.id, failure, job.began or not failure))


class LockstepControl(Control):
    """The simulator puts the arm at a stroke's start, and time is whatever the stamps say."""

    def wrench(self, stamp_ns: int, wrench: Floats) -> None:
        job = self._job
        if not job or not job.began or stamp_ns <= job.order.start_ns:
            return
        job.wrenches.append(wrench)
        if stamp_ns >= job.order.start_ns + READ_NS[1]:
            try:
                check_force(np.array(job.wrenches), self._limits)
            except RigError as error:
                self.stop(str(error))
            self._finish()

    def _start(self, job: Job) -> None:
        if job.order.kind == "stroke":
            job.planned = self._plan(job.order)
            job.deadline_ns = self._link.now_ns() + _LOCKSTEP_PATIENCE_NS
            self._link.inject(job.planned, job.order.start_ns)
        else:
            self._finish()

    def _advance(self, job: Job) -> None:
        if job.planned and job.checked and not job.began:
            check_start(job.checked, job.planned.values[0], self._strokes.arm, self._limits)
            self._drive(job, job.checked, job.order.start_ns)
