"""The ROS graph as a `Rig`: the way of a trial, in lock-step or on a robot.

Trouble before a stroke begins says nothing about its outcome, so the operator is asked and the
step is tried again. Trouble after that is a `RigError`, and counts by intention to treat.
"""

import math
from itertools import count

from ros2_twins.errors import RigError, TwinsError
from ros2_twins.graph import topics
from ros2_twins.graph.orders import Scene
from ros2_twins.graph.prompts import set_up
from ros2_twins.keys import Keys
from ros2_twins.nodes import qos
from ros2_twins.nodes.arm_client import ArmClient
from ros2_twins.nodes.feed import Feed, Frames
from ros2_twins.nodes.injector_client import InjectorClient
from ros2_twins.nodes.roll_call import WatchfulNode
from ros2_twins.robot.perception import Perception
from ros2_twins.robot.profile import Profile
from ros2_twins.trial import Command, Look, Record
from ros2_twins.worlds.setting import Setting

_LEAD_NS = 200_000_000  # for the order and the trajectory to get round before the stroke starts
_LOCKSTEP_TICK_NS = 5 * 10**9
_SENSOR_WAIT_S = 20
_ATTEMPTS = 5


class GraphRig:
    """After a look or a stroke, `start_ns` is its time 0. After a look, `reset_error_mm` is set."""

    keys: Keys
    start_ns: int
    reset_error_mm: float
    _setting: Setting

    def __init__(
        self,
        node: WatchfulNode,
        profile: Profile,
        perception: Perception,
        *,
        lockstep: bool,
        resets: bool,
    ) -> None:
        self.arm = ArmClient(node, quiet=lockstep)
        self._node, self._table, self._perception = node, profile.table, perception
        self._lockstep, self._resets = lockstep, resets
        self._ticks = count(_LOCKSTEP_TICK_NS, _LOCKSTEP_TICK_NS)
        self._injector = InjectorClient(node)
        self._feed, self._clean = Feed(node, topics.FAULTED), Frames(node, topics.CLEAN.image)
        self._scene = node.teller(topics.SCENE, qos.EVENTS, needed=False)
        self._on_table: Setting | None = None
        self._arranged = False

    def arrange(self, setting: Setting) -> None:
        """The operator is asked at the next look, so a resume skips the blocks that are done."""
        self._setting, self._arranged = setting, False

    def look(self, slot: int) -> Look:
        self._park()
        if self.arm.pause_asked:
            self.arm.pause_asked = False
            self._ask("The run is paused.")
        if not self._arranged:
            self._set_up(slot)
        self._check_reset(slot)
        frames = self._feed.frames
        self._node.require(lambda: frames.reaches(self.start_ns), _SENSOR_WAIT_S, "the camera")
        return self._perception.vision.look(frames.view(self.start_ns).values[0])

    def execute(self, slot: int, command: Command) -> Record:
        self._stroke(slot, command)
        if not self._node.wait(lambda: not self._feed.behind(self.start_ns), _SENSOR_WAIT_S):
            silence = f"{self._feed.behind(self.start_ns)[0]} fell silent during the stroke"
            self._node.roll_call()
            raise TwinsError(silence) if self._lockstep else RigError(silence)
        sensed = self._feed.stroke(self.start_ns)
        if not (len(sensed.joints.values) and len(sensed.wrench.values)):
            raise RigError("the sensors gave no sample during the stroke")
        return self._injector.record(self._perception.record(command, sensed))

    def _stroke(self, slot: int, command: Command) -> None:
        for _ in range(_ATTEMPTS):
            outcome = self.arm.order("approach", command)
            if not outcome.failure:
                self._start(slot, _LEAD_NS)
                outcome = self.arm.order("stroke", command, self.start_ns)
                if not outcome.failure:
                    return
                # A dead node looks like a silent sensor, and must stop the run and not score.
                self._node.roll_call()
                if outcome.began or self.arm.state.enabled:
                    raise RigError(outcome.failure)
            self._recover(outcome.failure)
            self._park()
        raise TwinsError(f"the arm failed {_ATTEMPTS} times in a row: {outcome.failure}")

    def _park(self) -> None:
        if not self.arm.state.enabled:
            why = f" ({self.arm.state.reason})" if self.arm.state.enables else ""
            self.arm.ask_operator(f"The arm is disabled{why}. It will move to its parked pose.")
        for _ in range(_ATTEMPTS):
            if not (failure := self.arm.order("park").failure):
                return
            self._recover(failure)
        raise TwinsError(f"the arm failed {_ATTEMPTS} times in a row: {failure}")

    def _recover(self, failure: str) -> None:
        self._node.roll_call()
        self.arm.ask_operator(f"The arm has stopped: {failure}. Mend the cause.")

    def _ask(self, text: str) -> None:
        self.arm.ask_operator(text)
        self._park()  # it may have been moved by hand

    def _set_up(self, slot: int) -> None:
        self._scene(Scene(self._setting, self.keys.study_seed, self.keys.anchor))
        text = set_up(self._on_table, self._setting)
        for _ in range(_ATTEMPTS):
            self._ask(text)
            if self._lockstep or self._shows_its_badges(slot):
                self._on_table, self._arranged = self._setting, True
                return
            text = f"The camera does not see the right badges.\n{set_up(None, self._setting)}"
        raise TwinsError("the camera does not see the right badges; check it with `twins doctor`")

    def _shows_its_badges(self, slot: int) -> bool:
        self._view(slot)
        frame = self._clean.view(self.start_ns).values[0]
        try:
            return self._perception.vision.look(frame) == self._setting.appearance
        except RigError:
            return False

    def _check_reset(self, slot: int) -> None:
        """A station gets a second to come back, then the operator one chance to put it back."""
        station = self._measure_reset(slot)
        if self._lockstep or not self._resets or station is None:
            return
        self._node.wait(lambda: False, 1.0)
        if (station := self._measure_reset(slot)) is not None:
            self._ask(f"Station {station} is not at rest, or is hidden. Put it back.")
            self._measure_reset(slot)

    def _measure_reset(self, slot: int) -> int | None:
        """Look, ahead of any injected fault. Returns the worst station if it is too far out."""
        self._view(slot)
        frame, errors_mm = self._clean.view(self.start_ns).values[0], []
        for cap_m in self._table.stations_m:
            try:
                errors_mm.append(self._perception.vision.shift_mm(frame, cap_m))
            except RigError:
                errors_mm.append(math.inf)
        self.reset_error_mm = worst = max(errors_mm)
        return errors_mm.index(worst) if worst > self._table.reset_tolerance_mm else None

    def _view(self, slot: int) -> None:
        for _ in range(_ATTEMPTS):
            self._start(slot, 0)
            self._scene(
                Scene(self._setting, self.keys.study_seed, self.keys.anchor, slot, self.start_ns)
            )
            if self._node.wait(lambda: self._clean.reaches(self.start_ns), _SENSOR_WAIT_S):
                return
            self._recover("the camera is silent")
        raise TwinsError("the camera is silent; check it with `twins doctor`")

    def _start(self, slot: int, lead_ns: int) -> None:
        """Choose time 0 of the next look or stroke, and put the slot's fault in force from it."""
        seed, injection = self.keys.seed("fault", slot), self._setting.injection
        self.start_ns = next(self._ticks) if self._lockstep else self._node.now_ns() + lead_ns
        self._injector.set(injection, seed, self.start_ns)
        if not self._lockstep and not lead_ns:
            self.start_ns = self._node.now_ns()  # an earlier frame could carry the last fault
