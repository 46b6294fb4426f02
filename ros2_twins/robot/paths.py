"""Paths between strokes, which keep clear of the stations.

Both ends of a path are led out of the table, each by the way that its skill goes in, and joined by
a straight line above the caps. Only the arm's pose decides the way out, so it serves an arm that
was stopped anywhere, and a node that has just been restarted.
"""

import numpy as np
import scipy  # its parts load when first used, which most nodes never do

from ros2_twins.errors import RigError
from ros2_twins.robot.profile import Profile
from ros2_twins.robot.safety import ROUTINE_SHARE, top_speeds_rad_s
from ros2_twins.robot.signals import Signal
from ros2_twins.robot.skills import MS, SKILLS, SPEED_SHARE, Strokes
from ros2_twins.robot.trajectory import CHORD_RAD, Trajectory
from ros2_twins.trial import Floats

TIP_SPEED_M_S = 0.5
TIP_ACCELERATION_M_S2 = 3.0
NEAR_PARK_RAD = 2.0

# Places of the tip's centre, from the centre of a cap at rest.
_CLEAR_Z_M = 0.035
_OUTSIDE_X_M = -0.05
_LIP_X_M = -0.012
_TOP_Z_M = 0.014
_SIDE_Y_M = -0.006
_BESIDE_Y_M = 0.045

_CAP_CENTRE_M, _CAP_HALF_M = (-0.004, 0.0, 0.0), (0.03, 0.023, 0.01)
_TIP_RADIUS_M = 0.008
_SLACK_M = 0.001

_WAYPOINT_M = 0.01
_STRAY_M = 0.02  # a small arm cannot reach every point of a line; the clearance is checked anyway
_STEP_NS = 20 * MS


class Paths:
    """Plans the ways between strokes, for a robot's profile and its planned strokes."""

    def __init__(self, profile: Profile, strokes: Strokes) -> None:
        self._arm, self._parked_rad = strokes.arm, strokes.parked_rad
        self._speeds_rad_s = SPEED_SHARE * top_speeds_rad_s(strokes.arm, profile.limits)
        self._acceleration_rad_s2 = ROUTINE_SHARE * profile.limits.joint_acceleration_rad_s2
        self._arrival_rad, table = profile.limits.arrival_rad, profile.table
        self._caps_m = np.array([*table.stations_m, table.pad_m, table.marker_m])
        self._clear_m = self._caps_m[:, 2].max() + _CLEAR_Z_M

    def between(self, start_rad: Floats, goal_rad: Floats) -> Trajectory:
        """A trajectory from `start_rad` to `goal_rad`, which all but rests at each corner.

        Raises `RigError` if it finds no clear way. It still has to pass `check_trajectory`.
        """
        if (far := np.abs(start_rad - self._parked_rad)).max() > NEAR_PARK_RAD:
            # Only the tip's way is planned. From another posture, an elbow could sweep the table.
            joint = self._arm.joint_names[int(far.argmax())]
            raise RigError(f"{joint} is far from its parked angle; jog the arm near that pose")
        if np.abs(goal_rad - start_rad).max() <= self._arrival_rad:
            return self._timed([np.array([start_rad, goal_rad])])
        out, back = self._way_out(start_rad), self._way_out(goal_rad)
        here, there = out[-1][-1] if out else start_rad, back[-1][-1] if back else goal_rad
        across = self._across(here, there)
        for leg in (*out[-1:], across, *back[-1:]):
            gaps_m = self.gaps_m(_swept(leg))
            if leg is not across:  # A pressed cap has sunk, and the tip rises through its place.
                gaps_m = gaps_m[(gaps_m >= 0).argmax() :]
            if gaps_m.min() < min(gaps_m[0], _SLACK_M) - _SLACK_M:
                raise RigError("the arm has no path that clears the stations; jog it above them")
        return self._timed([*out, across, *(leg[::-1] for leg in back[::-1])])

    def gaps_m(self, angles_rad: Floats) -> Floats:
        """From the tip to the nearest resting cap, for poses (T, joints). Below 0 they overlap."""
        offsets_m = self._arm.position(angles_rad)[:, None] - self._caps_m - _CAP_CENTRE_M
        beyond_m = np.abs(offsets_m) - _CAP_HALF_M
        gaps_m = np.linalg.norm(beyond_m.clip(0), axis=2) + beyond_m.max(axis=2).clip(max=0)
        return np.asarray(gaps_m.min(axis=1) - _TIP_RADIUS_M)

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
        """A full search would keep the watchdog waiting for a second."""
        angles_rad = self._arm.towards(tip_m, rotation, angles_rad, quick=True)
        if not np.linalg.norm(self._arm.position(angles_rad) - tip_m) < _STRAY_M:
            raise RigError(f"the arm cannot pass through {np.round(tip_m, 3).tolist()} m")
        return angles_rad

    def _timed(self, legs: list[Floats]) -> Trajectory:
        points = [legs[0][0], legs[0][0]]
        for leg in legs:
            points.extend(self._paced(leg)[1:])
        steps = Signal(_STEP_NS * np.arange(len(points)), np.array(points))
        return Trajectory.along(steps, self._acceleration_rad_s2)

    def _paced(self, leg: Floats) -> Floats:
        """Poses `_STEP_NS` apart that follow 3s² − 2s³, with peaks of 1.5/T and 6/T²."""
        turns_rad = np.abs(np.diff(leg, axis=0))
        lengths_m = np.linalg.norm(np.diff(self._arm.position(leg), axis=0), axis=1)
        least_s = np.maximum(
            (turns_rad / self._speeds_rad_s).max(axis=1), lengths_m / TIP_SPEED_M_S
        )
        duration_s = max(
            1.5 * least_s.sum(),
            np.sqrt(6 * turns_rad.max(axis=1).sum() / self._acceleration_rad_s2),
            np.sqrt(6 * lengths_m.sum() / TIP_ACCELERATION_M_S2),
        )
        # Straight lines would turn a corner at each waypoint, and a spline overshoot a limit.
        places_s = np.append(0, (least_s + 1e-9).cumsum())
        curve = scipy.interpolate.PchipInterpolator(places_s / places_s[-1], leg)
        while True:  # Where the leg bends in joint space, following it takes acceleration too.
            phase = np.linspace(0, 1, 2 + int(duration_s * 1e9 / _STEP_NS))
            poses: Floats = curve(phase**2 * (3 - 2 * phase))
            padded = np.vstack([poses[:1], poses, poses[-1:]])
            peak_rad_s2 = np.abs(np.diff(padded, 2, axis=0)).max() / (_STEP_NS * 1e-9) ** 2
            if peak_rad_s2 <= self._acceleration_rad_s2:
                return poses
            duration_s *= max(1.03, np.sqrt(peak_rad_s2 / self._acceleration_rad_s2))


def _swept(angles_rad: Floats) -> Floats:
    """The waypoints, and enough poses between them: a line in joint space is an arc of the tip."""
    steps = np.diff(angles_rad, axis=0)
    parts = int(np.ceil(np.abs(steps).max(initial=0) / CHORD_RAD))
    if parts <= 1:
        return angles_rad
    between = angles_rad[:-1, None] + np.arange(parts)[:, None] / parts * steps[:, None]
    return np.vstack([*between, angles_rad[-1:]])
