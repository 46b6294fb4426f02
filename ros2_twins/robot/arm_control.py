"""What the arm does with each order, sample and tick. docs/safety.md gives its rules."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal, Protocol, TypeAlias

import numpy as np

from ros2_twins.errors import RigError, TwinsError
from ros2_twins.robot import guard
from ros2_twins.robot.motions import BRAKE_NS, Motion, Rest, Sample, Stroke
from ros2_twins.robot.paths import Paths
from ros2_twins.robot.profile import Profile
from ros2_twins.robot.safety import check_force, check_start, check_trajectory, excess_force
from ros2_twins.robot.signals import Sensed, Signal
from ros2_twins.robot.skills import MS, Strokes
from ros2_twins.trial import Command, Floats

OrderKind: TypeAlias = Literal["approach", "stroke", "park", "disable"]
_LOCKSTEP_PATIENCE_NS = 60_000 * MS


@dataclass(frozen=True, eq=False)
class Order:
    """One job for the arm, which answers it with one `OrderResult` of the same `id`.

    `approach`: go from the parked pose to where `command` starts, and settle.
    `stroke`: follow `trajectory`, which is that of `command` after any actuator fault.
    `park`: go to the parked pose, and settle.
    `disable`: hold, and refuse to move until enabled again.
    """

    id: int
    kind: OrderKind
    command: Command | None = None
    trajectory: Signal | None = None


@dataclass(frozen=True, eq=False)
class OrderResult:
    """`failure` is empty if the order was carried out.

    `began` is whether the arm was sent off, which it was at `start_ns`. An order is `refused` if
    it breaks a limit, and the arm then stays enabled. In lock-step, a stroke's signals come too.
    """

    id: int
    failure: str = ""
    began: bool = False
    refused: bool = False
    start_ns: int = 0
    sensed: Sensed | None = None


@dataclass(frozen=True)
class ArmState:
    """`enables` counts the enables so far, so that a new one can be told from an old one."""

    enabled: bool
    reason: str
    enables: int


@dataclass(frozen=True, eq=False)
class SimulatedStroke:
    """The lock-step simulator's answer to a trajectory."""

    start_ns: int
    sensed: Sensed


class ArmOutput(Protocol):
    """The arm's way to its controller, and to whoever gives its orders."""

    def now_ns(self) -> int:
        """The time on the clock that stamps the sensors' samples."""

    def drive(self, trajectory: Signal) -> None:
        """Send a trajectory to the controller, to start now."""

    def hold(self, point: Signal) -> None:
        """Have the controller stop at a point."""

    def answer(self, result: OrderResult) -> None:
        """Answer an order."""

    def announce(self, state: ArmState) -> None:
        """Make a new state known."""

    def objection(self) -> str:
        """Why nothing may be sent to the controller's topic, or nothing."""


@dataclass
class Job:
    """The order under way."""

    order: Order
    deadline_ns: int = 0
    start_ns: int = 0
    began: bool = False
    motion: Motion | None = None
    sensed: Sensed | None = None


class ArmControl(ABC):
    """What lock-step and real time share: the enable, one answer an order, and the limits."""

    def __init__(
        self, output: ArmOutput, profile: Profile, strokes: Strokes, watchdog: guard.Watchdog
    ) -> None:
        self._output, self._limits, self._strokes = output, profile.limits, strokes
        self.watchdog = watchdog
        self._job: Job | None = None
        self.state = ArmState(False, "not enabled yet", 0)
        output.announce(self.state)

    def enable(self) -> str:
        """Allow motion. Returns the reason for a refusal, or nothing."""
        if self.state.enabled:
            return ""
        self.watchdog.heard(guard.ORDERS)
        if refusal := self.watchdog.silence() or self._output.objection() or self._resume():
            return refusal
        self.state = ArmState(True, "enabled", self.state.enables + 1)
        self._output.announce(self.state)
        return ""

    def stop(self, reason: str) -> None:
        """Hold and disable the arm. One that is disabled keeps its reason, and is sent nothing."""
        if self.state.enabled:
            self._hold()
            self.state = ArmState(False, reason, self.state.enables)
            self._output.announce(self.state)
            self._finish(reason)

    def order(self, order: Order) -> None:
        """Begin an order, or answer at once why not."""
        if order.kind == "disable":
            self.stop("disabled by order")
            self._output.answer(OrderResult(order.id))
        elif not self.state.enabled:
            self._output.answer(OrderResult(order.id, f"the arm is disabled: {self.state.reason}"))
        elif self._job:
            self._output.answer(OrderResult(order.id, "the arm is busy with another order"))
        else:
            self._job = job = Job(order)
            try:
                self._start(job)
            except TwinsError as error:
                self._finish(str(error), refused=True)

    def tick(self) -> None:
        """Stop the arm after a silence, or if its motion is overdue. Call it often."""
        if self.state.enabled and (alarm := self.watchdog.alarm()):
            self.stop(alarm)
        if self._job and self._output.now_ns() > self._job.deadline_ns:
            self.stop(f"the arm did not finish its {self._job.order.kind}; check its controller")

    @abstractmethod
    def _start(self, job: Job) -> None:
        """Send the job's motion off, or finish it. A `TwinsError` refuses it."""

    def _hold(self) -> None:  # noqa: B027
        pass

    def _resume(self) -> str:
        """Get ready to move again, or return why that cannot be."""
        return ""

    def _planned(self, order: Order) -> Signal:
        try:
            if order.command:
                return self._strokes.trajectory(order.command)
        except LookupError:
            pass
        raise RigError(f"the study has no command {order.command}")

    def _checked_stroke(self, order: Order) -> Signal:
        planned, given = self._planned(order), order.trajectory
        if (
            given is None
            or given.values.shape != planned.values.shape
            or not np.array_equal(given.times_ns, planned.times_ns)
        ):
            raise RigError("trajectory refused: its joints or times are not those planned")
        check_trajectory(given, self._strokes.arm, self._limits)
        return given

    def _drive(self, job: Job, trajectory: Signal) -> None:
        if objection := self._output.objection():
            self.stop(objection)
        else:
            job.began = True
            self._output.drive(trajectory)

    def _finish(self, failure: str = "", *, refused: bool = False) -> None:
        job, self._job = self._job, None
        if job:
            facts = job.began, refused, job.start_ns, job.sensed
            self._output.answer(OrderResult(job.order.id, failure, *facts))


class LockstepControl(ArmControl):
    """The simulator puts the arm at a stroke's start, and answers with the whole stroke."""

    _unanswered = 0

    def stroke_is_over(self, stroke: SimulatedStroke) -> None:
        """Finish the stroke under way, unless its force passed the limit."""
        self._unanswered -= 1
        if self._job and not self._unanswered:  # An earlier answer is to a stroke that was stopped.
            job = self._job
            job.began, job.start_ns, job.sensed = True, stroke.start_ns, stroke.sensed
            try:
                check_force(stroke.sensed.wrench.values, self._limits)
            except RigError as error:
                self.stop(str(error))
            self._finish()

    def _start(self, job: Job) -> None:
        if job.order.kind != "stroke":
            self._finish()
            return
        stroke, start_rad = self._checked_stroke(job.order), self._planned(job.order).values[0]
        check_start(stroke, start_rad, self._strokes.arm, self._limits)
        job.deadline_ns = self._output.now_ns() + _LOCKSTEP_PATIENCE_NS
        self._drive(job, stroke)
        self._unanswered += job.began
        job.began = False  # Until the simulator has answered, a stroke can be repeated exactly.


class RealTimeControl(ArmControl):
    """Judges each motion by the joints and the force as they come in."""

    _latest: Sample  # there is one before any enable

    def __init__(
        self, output: ArmOutput, profile: Profile, strokes: Strokes, watchdog: guard.Watchdog
    ) -> None:
        super().__init__(output, profile, strokes, watchdog)
        self._paths, self._force = Paths(profile, strokes), guard.ForceLimit(profile.limits)
        self._parked, self._rest = False, Rest()

    def joints(self, sample: Sample) -> None:
        """Take in a sample of the joints, which may end the motion under way."""
        if not np.isfinite(sample.angles_rad).all():
            return  # a sensor that gives no numbers is a silent one
        self.watchdog.heard(guard.JOINTS)
        self._rest.see(sample)
        self._latest, job = sample, self._job
        if job and (motion := job.motion) and motion.ends_with(sample):
            if motion.failure and not motion.arrived(sample):
                # Left alone, the controller would carry on when its protective stop is cleared.
                self.stop(motion.failure)
            else:
                self._parked = job.order.kind == "park"
                self._finish(motion.failure)

    def wrench(self, wrench: Floats) -> None:
        """Take in a sample of the force sensor, which stops the arm if it is past the limit."""
        if np.isfinite(wrench[:3]).all():
            self.watchdog.heard(guard.WRENCH)
            if self._force.exceeded_by(wrench[:3]):
                self.stop(excess_force(self._limits))

    def _start(self, job: Job) -> None:
        order, here, arm = job.order, self._latest, self._strokes.arm
        if order.kind == "stroke":
            trajectory = self._checked_stroke(order)
            check_start(trajectory, here.angles_rad, arm, self._limits)
        else:
            parks = order.kind == "park"
            goal_rad = self._strokes.parked_rad if parks else self._planned(order).values[0]
            trajectory = self._paths.between(here.angles_rad, goal_rad)
        # The controller starts from where the arm is, so that stands in for the first point.
        times_ns, later_rad = trajectory.times_ns, trajectory.values[1:]
        check_trajectory(
            Signal(times_ns, np.vstack([here.angles_rad, later_rad])), arm, self._limits
        )
        if self._parked:
            self._force.tare()
        job.start_ns, kind = self._output.now_ns(), Stroke if order.kind == "stroke" else Motion
        motion = kind(trajectory, job.start_ns, here, arm, self._limits)
        self._parked, job.deadline_ns = False, motion.deadline_ns
        self._drive(job, Signal(times_ns[1:], later_rad))
        job.motion = motion

    def _hold(self) -> None:
        self._parked, now_ns = False, self._output.now_ns()
        if self._job and self._job.motion:
            self._output.hold(self._job.motion.hold(self._latest, now_ns))
        else:
            self._output.hold(Signal(np.array([BRAKE_NS]), self._latest.angles_rad[None]))

    def _resume(self) -> str:
        if not self._rest.reached:  # A path from a moving arm's pose would begin with a jump.
            return "the arm has not come to rest"
        self._force.resume()
        return ""
