"""The in-process rig: the way of a trial, from a command to its record."""

from collections.abc import Sequence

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


class Simulator:
    """What anchors can share: planned strokes, perception and the cached table."""

    def __init__(
        self, profile: Profile, strokes_m: Sequence[float], *, cached: bool = True
    ) -> None:
        self.limits = profile.limits
        self.strokes = Strokes(profile, strokes_m)
        self.perception = Perception(profile, self.strokes)
        self.tabletop = Tabletop(profile, self.strokes, cached=cached)


class SimRig:
    """A `Rig` for one anchor. `view` and `sensed` keep the raw data of the latest trial."""

    _setting: Setting
    view: Signal
    sensed: Sensed

    def __init__(
        self, simulator: Simulator, keys: Keys, disturbances: Disturbances = UNDISTURBED
    ) -> None:
        self._disturbances = disturbances
        self._sim = simulator
        self._keys = keys

    def arrange(self, setting: Setting) -> None:
        self._setting = setting

    def look(self, slot: int) -> Look:
        view = self._sim.tabletop.view(self._setting, self._keys, slot, self._disturbances)
        self.view = self._injector(slot).frames(view)
        return self._sim.perception.vision.look(self.view.values[0])

    def execute(self, slot: int, command: Command) -> Record:
        sim, injector = self._sim, self._injector(slot)
        trajectory = injector.trajectory(sim.strokes.trajectory(command))
        check_trajectory(trajectory, sim.strokes.arm, sim.limits)
        clean = sim.tabletop.run(self._setting, trajectory, self._keys, slot, self._disturbances)
        check_force(clean.wrench.values, sim.limits)
        self.sensed = injector.sensed(clean)
        return injector.record(sim.perception.record(command, self.sensed))

    def _injector(self, slot: int) -> Injector:
        return Injector(self._setting.injection, self._keys.seed("fault", slot))
