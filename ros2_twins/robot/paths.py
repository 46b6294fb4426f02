"""Paths between strokes, which keep clear of the stations.

Both ends of a path are led out of the table, each by the way that its skill goes in, and joined by
a straight line above the caps. Only the arm's pose decides the way out, so it serves an arm that
was stopped anywhere, and a node that has just been restarted.
"""

from itertools import pairwise

import numpy as np

from ros2_twins.errors import RigError
from ros2_twins.robot.profile import Profile
from ros2_twins.robot.safety import AT_RAD, resample
from ros2_twins.robot.signals import Signal
from ros2_twins.robot.skills import MS, SKILLS, Strokes
from ros2_twins.trial import Floats

TIP_SPEED_M_S = 0.5
TIP_ACCELERATION_M_S2 = 3.0
JOINT_ACCELERATION_RAD_S2 = 10.0
SPEED_SHARE = 0.8  # of the profile's limit
NEAR_PARK_RAD = 2.0

# Places of the tip's centre, from the centre of a cap at rest.
_CLEAR_Z_M = 0.035
_OUTSIDE_X_M = -0.05
_LIP_X_M = -0.012
_TOP_Z_M = 0.014
_SIDE_Y_M = -0.006
_BESIDE_Y_M = 0.045

_WAYPOINT_M = 0.01
_STEP_NS = 20 * MS


class Paths:
    def __init__(self, profile: Profile, strokes: Strokes) -> None:
        self._arm, self._parked_rad = strokes.arm, strokes.parked_rad
        self._speed_rad_s = SPEED_SHARE * profile.limits.joint_speed_rad_s
        table = profile.table
        self._caps_m = np.array([*table.stations_m, table.pad_m, table.marker_m])
        self._clear_m = self._caps_m[:, 2].max() + _CLEAR_Z_M

    def between(self, start_rad: Floats, goal_rad: Floats) -> Signal:
        """A trajectory that rests at each corner. It still has to pass `check_trajectory`."""
        if (far := np.abs(start_rad - self._parked_rad)).max() > NEAR_PARK_RAD:
            # Only the tip's way is planned. From another posture, an elbow could sweep the table.
            joint = self._arm.joint_names[int(far.argmax())]
            raise RigError(f"{joint} is far from its parked angle; jog the arm near that pose")
        if np.abs(goal_rad - start_rad).max() <= AT_RAD:
            return self._timed([np.array([start_rad, goal_rad])])
        out, back = self._way_out(start_rad), self._way_out(goal_rad)
        here, there = out[-1][-1] if out else start_rad, back[-1][-1] if back else goal_rad
        return self._timed([*out, self._across(here, there), *(leg[::-1] for leg in back[::-1])])

    def _corners(self, tip_m: Floats) -> list[Floats]:
        """The tip first undoes its stroke, so that a lifted block is set down and not dropped."""
        if tip_m[2] >= self._clear_m:
            return []
        cap_m = self._caps_m[np.linalg.norm(self._caps_m - tip_m, axis=1).argmin()]
        x, y, z = tip_m - cap_m
        corners = []
        if z < _TOP_Z_M and abs(y) < _BESIDE_Y_M:
            if _OUTSIDE_X_M < x < _LIP_X_M:
                z = min(z, SKILLS["lift"].start_m[2])
                corners += [(x, y, z), (x := _OUTSIDE_X_M, y, z)]
            elif abs(x) <= -_LIP_X_M and y < _SIDE_Y_M:
                corners.append((x, y := SKILLS["push"].start_m[1], z))
        corners.append((x, y, self._clear_m - cap_m[2]))
        return [cap_m + corner for corner in corners]

    def _way_out(self, angles_rad: Floats) -> list[Floats]:
        """Straight legs (waypoints, joints), along which the tool keeps its attitude."""
        legs, pose = [], self._arm.pose(angles_rad)
        tip_m, rotation = pose[:3, 3], pose[:3, :3]
        for corner_m in self._corners(tip_m):
            if (length_m := np.linalg.norm(corner_m - tip_m)) < 0.001:
                continue
            leg = [angles_rad]
            for point_m in np.linspace(tip_m, corner_m, 2 + int(length_m / _WAYPOINT_M))[1:]:
                leg.append(self._nudged(leg[-1], point_m, rotation))
            legs.append(np.array(leg))
            angles_rad, tip_m = leg[-1], corner_m
        return legs

    def _across(self, start_rad: Floats, goal_rad: Floats) -> Floats:
        """A line in joint space, so that it ends in the right posture, bent to be straight."""
        start_m, goal_m = self._arm.position(np.array([start_rad, goal_rad]))
        count = 3 + int(np.linalg.norm(goal_m - start_m) / (2 * _WAYPOINT_M))
        leg, points_m = np.linspace(start_rad, goal_rad, count), np.linspace(start_m, goal_m, count)
        for i in range(1, count - 1):
            leg[i] = self._nudged(leg[i], points_m[i], self._arm.pose(leg[i])[:3, :3])
        return leg

    def _nudged(self, angles_rad: Floats, tip_m: Floats, rotation: Floats) -> Floats:
        """Damped Gauss-Newton steps. `Arm.solve` would keep the watchdog waiting for a second."""
        arm, joints = self._arm, len(angles_rad)
        probes = np.vstack([np.zeros(joints), 1e-6 * np.eye(joints)])
        for _ in range(4):
            poses = arm.pose(angles_rad + probes)
            turns = (poses[:, :3, :3] - rotation).reshape(-1, 9)
            errors = np.c_[poses[:, :3, 3] - tip_m, 0.005 * turns]
            slopes = (errors[1:] - errors[0]) / 1e-6
            step = np.linalg.solve(slopes @ slopes.T + 1e-6 * np.eye(joints), slopes @ errors[0])
            angles_rad = np.clip(angles_rad - step, arm.lower_rad, arm.upper_rad)
        if not np.linalg.norm(arm.position(angles_rad) - tip_m) < 0.001:
            raise RigError(f"the arm cannot pass through {np.round(tip_m, 3).tolist()} m")
        return angles_rad

    def _timed(self, legs: list[Floats]) -> Signal:
        """Each leg follows 3s² − 2s³, whose peak speed is 1.5/T and peak acceleration 6/T²."""
        points = [legs[0][0]]
        for leg in legs:
            turn_rad = (len(leg) - 1) * np.abs(np.diff(leg, axis=0)).max()
            length_m = sum(np.linalg.norm(b - a) for a, b in pairwise(self._arm.position(leg)))
            duration_s = max(
                1.5 * turn_rad / self._speed_rad_s,
                1.5 * length_m / TIP_SPEED_M_S,
                np.sqrt(6 * turn_rad / JOINT_ACCELERATION_RAD_S2),
                np.sqrt(6 * length_m / TIP_ACCELERATION_M_S2),
            )
            phase = np.linspace(0, 1, 2 + int(duration_s * 1e9 / _STEP_NS))[1:]
            progress = (len(leg) - 1) * phase**2 * (3 - 2 * phase)
            points.extend(resample(Signal(np.arange(len(leg)), leg), progress))
        return Signal(_STEP_NS * np.arange(len(points)), np.array(points))
