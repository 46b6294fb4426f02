"""The in-process rig: the way of a trial, from a command to its record."""

from collections.abc import Sequence
from functools import lru_cache

from ros2_twins.faults.injector import Injector
from ros2_twins.keys import Keys
from ros2_twins.robot.perception import Perception
from ros2_twins.robot.profile import Profile
from ros2_twins.robot.safety import check_force, check_trajectory
from ros2_twins.robot.signals import Sensed, Signal
from ros2_twins.robot.skills import Strokes
from ros2_twins.sim.tabletop import Tabletop
from ros2_twins.trial import Command, Look, Record
from ros2_twins.worlds.disturbances import UNDISTURBED, Disturbances
from ros2_twins.worlds.setting import Setting

_TRAJECTORIES = 512
_TRIALS = 8192  # looks and records are small, so those of a whole anchor are kept
_RAW = 32  # raw data holds a frame, so only that of about one slot is kept


class Simulator:
    """What anchors can share: planned strokes, perception and the cached table."""

    def __init__(
        self, profile: Profile, strokes_m: Sequence[float], *, cached: bool = True
    ) -> None:
        self.cached, self.limits = cached, profile.limits
        self.strokes = Strokes(profile, strokes_m)
        self.perception = Perception(profile, self.strokes)
        self.tabletop = Tabletop(profile, self.strokes, cached=cached)
        self._checked = lru_cache(_TRAJECTORIES if cached else 0)(self._check)

    def check(self, trajectory: Signal) -> None:
        """Raise `RigError` unless the trajectory is within the limits."""
        self._checked(*trajectory.packed())

    def _check(self, times: bytes, angles: bytes) -> None:
        check_trajectory(Signal.unpacked(times, angles), self.strokes.arm, self.limits)


class SimRig:
    """A `Rig` for one anchor. Streams that repeat a trial in a slot share the work of it."""

    _setting: Setting
    _looked: tuple[Setting, int]
    _executed: tuple[Setting, int, Command]

    def __init__(
        self, simulator: Simulator, keys: Keys, disturbances: Disturbances = UNDISTURBED
    ) -> None:
        self._disturbances = disturbances
        self._sim = simulator
        self._keys = keys
        trials, raw = (_TRIALS, _RAW) if simulator.cached else (0, 1)
        self._look, self._record = lru_cache(trials)(self._see), lru_cache(trials)(self._perceive)
        self._view, self._sensed = lru_cache(raw)(self._film), lru_cache(raw)(self._sense)

    @property
    def view(self) -> Signal:
        """The raw data of the latest look. It is shared, and must not be changed."""
        return self._view(*self._looked)

    @property
    def sensed(self) -> Sensed:
        """The raw data of the latest stroke. It is shared, and must not be changed."""
        return self._sensed(*self._executed)

    def arrange(self, setting: Setting) -> None:
        self._setting = setting

    def look(self, slot: int) -> Look:
        self._looked = self._setting, slot
        return self._look(*self._looked)

    def execute(self, slot: int, command: Command) -> Record:
        self._executed = self._setting, slot, command
        return self._record(*self._executed)

    def _film(self, setting: Setting, slot: int) -> Signal:
        view = self._sim.tabletop.view(setting, self._keys, slot, self._disturbances)
        return self._injector(setting, slot).frames(view)

    def _see(self, setting: Setting, slot: int) -> Look:
        return self._sim.perception.vision.look(self._view(setting, slot).values[0])

    def _sense(self, setting: Setting, slot: int, command: Command) -> Sensed:
        sim, injector = self._sim, self._injector(setting, slot)
        trajectory = injector.trajectory(sim.strokes.trajectory(command))
        sim.check(trajectory)
        clean = sim.tabletop.run(setting, trajectory, self._keys, slot, self._disturbances)
        check_force(clean.wrench.values, sim.limits)
        return injector.sensed(clean)

    def _perceive(self, setting: Setting, slot: int, command: Command) -> Record:
        record = self._sim.perception.record(command, self._sensed(setting, slot, command))
        return self._injector(setting, slot).record(record)

    def _injector(self, setting: Setting, slot: int) -> Injector:
        return Injector(setting.injection, self._keys.seed("fault", slot))
