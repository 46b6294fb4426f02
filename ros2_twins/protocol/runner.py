"""The way of one trial, from a command to its record, on any rig."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Protocol, TypeVar

from ros2_twins.errors import NotStartedError, TwinsError
from ros2_twins.faults.injector import Injector
from ros2_twins.keys import Keys
from ros2_twins.protocol.rig import Reset, Rig, Scene
from ros2_twins.robot.perception import Perception
from ros2_twins.robot.signals import Sensed, Signal
from ros2_twins.trial import Command, Look, Record
from ros2_twins.worlds.setting import Setting

RETRIES = 5
_SHARED = 64  # a trial's raw signals hold a frame, so only those of a few slots are kept
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Sight:
    """A look at the table before a trial, with the frame behind it, after any fault."""

    look: Look
    reset: Reset | None = None
    view: Signal | None = None
    time_ns: int = 0


@dataclass(frozen=True, eq=False)
class Outcome:
    """The record of a trial, with the signals behind it, after any fault.

    `reset` is how the table rested before it, unless its look measured that.
    """

    record: Record
    sensed: Sensed | None = None
    start_ns: int = 0
    reset: Reset | None = None
    shared: int | None = None
    """The number by which every stream that shares this trial knows it."""
    failure: str = ""
    """Why the trial has no readings, if it has none."""


class Runner(Protocol):
    """Whatever carries out trials. A slot addresses the noise, so streams that share it match."""

    def arrange(self, setting: Setting) -> None:
        """Begin a block in a hidden setting. The table is not touched before the next trial."""

    def look(self, slot: int) -> Sight:
        """Set the table and look at it. Raises `RigError`."""

    def execute(self, slot: int, command: Command, draw: int | None = None) -> Outcome:
        """Carry out a command, with the noise of `draw` if that is given. Raises `RigError`."""


class TrialRunner(Runner):
    """A `Runner` on a rig, for the anchor that `keys` address.

    Trouble before a stroke begins says nothing about its outcome, so the operator is asked and the
    step is tried again. Trouble after that is a `RigError`, and counts by intention to treat.

    Where the sensors are repeatable, a trial that is asked for again is not simulated again. Its
    raw signals are then shared, and must not be changed.
    """

    _setting: Setting

    def __init__(self, rig: Rig, perception: Perception, keys: Keys) -> None:
        self._rig, self._perception, self._keys = rig, perception, keys
        self._block = 0
        self._scene: Scene | None = None
        shared = lru_cache(_SHARED if rig.sensors.repeatable else 0)
        self._sights, self._outcomes = shared(self._look), shared(self._execute)

    def arrange(self, setting: Setting) -> None:
        self._setting = setting
        self._block += 1

    def look(self, slot: int) -> Sight:
        return self._sights(self._setting, slot)

    def execute(self, slot: int, command: Command, draw: int | None = None) -> Outcome:
        return self._outcomes(self._setting, slot, command, draw)

    def finish(self) -> None:
        """Park the arm, unless it has been stopped. No finished work waits for an operator."""
        with suppress(NotStartedError):
            self._rig.arm.park()

    def _look(self, setting: Setting, slot: int) -> Sight:
        self._pause_if_asked()
        scene = self._scene_of(setting, slot)
        reset, frame = self._retried(lambda: (self._set(scene), self._rig.sensors.view()))
        time_ns = int(frame.times_ns[0])
        view = self._injector(setting, slot).frames(Signal(frame.times_ns - time_ns, frame.values))
        return Sight(self._perception.vision.look(view.values[0]), reset, view, time_ns)

    def _execute(self, setting: Setting, slot: int, command: Command, draw: int | None) -> Outcome:
        rig, injector = self._rig, self._injector(setting, slot if draw is None else draw)
        reset = None
        if (scene := self._scene_of(setting, slot, draw)) != self._scene:  # no look has set it
            self._pause_if_asked()
            reset = self._retried(partial(self._set, scene))
        trajectory = injector.trajectory(self._perception.strokes.trajectory(command))
        start_ns = self._retried(partial(rig.arm.stroke, command, trajectory))
        sensed = injector.sensed(unfaulted := rig.sensors.during(start_ns))
        record = injector.record(self._perception.record(command, sensed, unfaulted))
        return Outcome(record, sensed, start_ns, reset)

    def _pause_if_asked(self) -> None:
        if self._rig.operator.wants_pause():
            self._retried(self._rig.arm.park)  # The last stroke may still be holding a block.
            self._rig.operator.ask("The run is paused.")

    def _set(self, scene: Scene) -> Reset | None:
        self._rig.arm.park()
        self._scene = scene
        return self._rig.stations.set(scene)

    def _retried(self, step: Callable[[], T]) -> T:
        for retry in range(RETRIES + 1):
            try:
                if retry:  # the arm may have stopped anywhere, or been moved by hand
                    self._rig.arm.park()
                return step()
            except NotStartedError as error:
                trouble = str(error)
            if retry < RETRIES:
                self._rig.operator.ask(trouble)
        raise TwinsError(f"the rig failed {RETRIES + 1} times in a row: {trouble.rstrip('.')}")

    def _scene_of(self, setting: Setting, slot: int, draw: int | None = None) -> Scene:
        return Scene(setting, self._keys.study_seed, self._keys.anchor, slot, self._block, draw)

    def _injector(self, setting: Setting, draw: int) -> Injector:
        return Injector(setting.injection, self._keys.seed("fault", draw))
