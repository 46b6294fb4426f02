"""Skills and diagnostic probes, and the joint trajectories that carry them out.

Every stroke keeps one timetable, so that its duration says nothing about the skill: hold still
while the force sensor is tared, move, then hold still while the sensors are read.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy  # its parts load when first used, which most nodes never do

from ros2_twins.errors import TwinsError
from ros2_twins.robot.kinematics import Kinematics
from ros2_twins.robot.profile import Point, Profile
from ros2_twins.robot.signals import Signal
from ros2_twins.trial import Command, Floats

MS = 1_000_000
TARE_NS = (50 * MS, 200 * MS)
MOVE_NS = (200 * MS, 1000 * MS)
READ_NS = (1150 * MS, 1300 * MS)
PROBE_STROKE_M = 0.016

FORCE, TRAVEL, SHIFT = "force_n", "travel_mm", "shift_mm"
_TOOL_DOWN = np.diag([1.0, -1.0, -1.0])  # the shaft points down and the foot away from the base
_WAYPOINTS = 5
_STEP_NS = 50 * MS


@dataclass(frozen=True)
class Skill:
    """A straight stroke of the tip, from `start_m` relative to a place on the table."""

    place: Literal["station", "pad", "park"]
    reads: tuple[str, ...]
    start_m: Point = (0.0, 0.0, 0.0)
    direction: Point = (0.0, 0.0, 0.0)
    tilt_rad: float = 0.0

    @property
    def moves(self) -> bool:
        """Whether the arm moves at all."""
        return any(self.direction) or self.tilt_rad != 0


_ALL = (FORCE, TRAVEL, SHIFT)
# Each start leaves 2 mm between the tip and the cap.
SKILLS = {
    "push": Skill("station", _ALL, (0.0, -0.033, 0.0), (0, 1, 0)),
    "lift": Skill("station", _ALL, (-0.024, 0.0, -0.020), (0, 0, 1)),
    "press": Skill("station", _ALL, (0.0, 0.0, 0.020), (0, 0, -1)),
}
PROBES = {
    "echo": Skill("park", ()),
    "weigh": Skill("park", (FORCE,), tilt_rad=np.radians(40)),
    "home": Skill("park", (TRAVEL,)),
    "marker": Skill("park", (SHIFT,)),
    "move": Skill("park", (TRAVEL,), direction=(0, 0, -1)),
    "pad": Skill("pad", _ALL, SKILLS["press"].start_m, (0, 0, -1)),
}


def skill_of(command: Command) -> Skill:
    """The stroke that a command asks for."""
    return (PROBES if command.station is None else SKILLS)[command.skill]


class Strokes:
    """Plans each command's stroke once."""

    def __init__(self, profile: Profile, strokes_m: Sequence[float]) -> None:
        self.arm = Kinematics(profile.urdf_path, profile.tip_link)
        if set(profile.posture_rad) != set(self.arm.joint_names):
            names = ", ".join(self.arm.joint_names)
            raise TwinsError(f"posture_rad must give exactly the URDF's joints: {names}")
        self._table = profile.table
        self._strokes_m = strokes_m
        posture = np.array([profile.posture_rad[name] for name in self.arm.joint_names])
        self.parked_rad = self.arm.solve(np.array(self._table.park_m), _TOOL_DOWN, posture)
        self._planned: dict[Command, Signal] = {}

    def start_m(self, command: Command) -> Floats:
        """Where the tip is when the stroke begins."""
        skill = skill_of(command)
        if command.station is not None:
            place = self._table.stations_m[command.station]
        else:
            place = self._table.pad_m if skill.place == "pad" else self._table.park_m
        return np.add(place, skill.start_m)

    def trajectory(self, command: Command) -> Signal:
        """Joint angles (points, joints), to be joined by straight lines in joint space."""
        if command not in self._planned:
            self._planned[command] = self._plan(command)
        return self._planned[command]

    def _plan(self, command: Command) -> Signal:
        skill = skill_of(command)
        length_m = PROBE_STROKE_M if command.station is None else self._strokes_m[command.level]
        shares = np.linspace(0, 1, _WAYPOINTS if skill.moves else 1)
        path = [self.parked_rad]
        for share in shares:
            position = self.start_m(command) + share * length_m * np.array(skill.direction)
            tilt = scipy.spatial.transform.Rotation.from_euler(
                "y", -share * skill.tilt_rad
            ).as_matrix()
            path.append(self.arm.solve(position, tilt @ _TOOL_DOWN, path[-1]))
        times_ns = np.arange(0, READ_NS[1] + 1, _STEP_NS)
        phase = np.clip((times_ns - MOVE_NS[0]) / (MOVE_NS[1] - MOVE_NS[0]), 0, 1)
        progress = phase**2 * (3 - 2 * phase)  # starts and ends at rest
        angles = [np.interp(progress, shares, joint) for joint in np.transpose(path[1:])]
        return Signal(times_ns, np.column_stack(angles))
