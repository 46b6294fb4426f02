"""Bringing a moving arm to rest on the path that was checked.

A controller joins the arm's present state to the next point by a cubic. A brake is therefore one
point, further along the path, and far enough ahead in time that the cubic keeps the acceleration
limit although we know the arm's state only roughly. Nearer points would magnify every error.
"""

import numpy as np

from ros2_twins.robot.motions import Motion, Sample, Track
from ros2_twins.robot.profile import Limits
from ros2_twins.robot.skills import MS
from ros2_twins.robot.trajectory import Trajectory
from ros2_twins.trial import Floats

REPEAT_NS = 75 * MS
QUIET_NS = 500 * MS
"""Longer than any rest within a trajectory, so that a rest this long is the brake's doing."""
_BLIND_NS = 1000 * MS  # later, the arm may have been moved, and an old point would send it back

_GRID_NS = 4 * MS
_DURATIONS_S = np.arange(0.05, 3.0, 0.01)
_PASSED_RAD = 0.01  # A new point for each sample of a slowing arm would have it creep on.
_SHARE = 0.85  # of the acceleration limit
# How wrong our idea of the arm's state may be when the controller gets the point.
_DOUBT_RAD, _DOUBT_S, _DOUBT_RAD_S = 0.002, 0.015, 0.02
_MOST_DOUBT_S = 0.1


class Stop:
    """One stop of the arm from `now_ns` on, which ends `motion` if one is under way."""

    def __init__(self, motion: Motion | None, limits: Limits, now_ns: int) -> None:
        self._motion, self._limits, self._began_ns = motion, limits, now_ns
        self._target_rad: Floats | None = None
        self._sent_ns = self._heard_ns = 0
        self._pause_ns, self._doubt_s, self._lag_s = REPEAT_NS, _DOUBT_S, 0.0
        self._basis: Sample | None = None

    def is_over(self, track: Track, now_ns: int) -> bool:
        """Whether the joints are at rest for good, or have been silent for too long to brake."""
        if track.latest is self._basis and now_ns - self._heard_ns > _BLIND_NS:
            return True
        return track.rested_ns(self._began_ns if self._motion else 0) >= QUIET_NS

    def is_due(self, now_ns: int) -> bool:
        """Whether to brake again, since a message can be lost."""
        return now_ns - self._sent_ns >= self._pause_ns

    def accepted(self, brake: Trajectory) -> None:
        """Let a brake that has arrived run its course, since each new one disturbs the joints."""
        self._pause_ns = max(self._pause_ns, brake.duration_ns + REPEAT_NS)

    def brake(self, track: Track, now_ns: int) -> Trajectory:
        """The trajectory to send now. A repeat keeps the last one's point while that will do."""
        blind = track.latest is self._basis
        if not blind:
            self._basis, self._heard_ns = track.latest, now_ns
        ahead_rad, velocity_rad_s = self._ahead(track, now_ns)
        # A busy computer that brings us samples late will be late with our message too, and the
        # controller may set out from its own target, which is ahead of joints that lag.
        late_s = max(now_ns - track.latest.stamp_ns, 0) / 2e9
        self._doubt_s = _DOUBT_S + min(late_s + self._lag_s, _MOST_DOUBT_S)
        here_rad, speed_rad_s = ahead_rad[0], np.abs(velocity_rad_s).max()
        target_rad = self._target_rad
        if target_rad is None or not (
            blind or self._will_do(target_rad - here_rad, velocity_rad_s)
        ):
            evenly_s = self._duration_s(np.outer(_DURATIONS_S / 2, velocity_rad_s), velocity_rad_s)
            arcs_rad = np.append(0, np.abs(np.diff(ahead_rad, axis=0)).max(axis=1).cumsum())
            # A slow arm may be pressing on something, and comes back to where it is now.
            reach_rad = speed_rad_s * evenly_s / 2
            reach_rad *= reach_rad > _PASSED_RAD / 2
            target_rad = np.array([np.interp(reach_rad, arcs_rad, joint) for joint in ahead_rad.T])
        self._target_rad, self._sent_ns, self._pause_ns = target_rad, now_ns, REPEAT_NS
        duration_s = self._duration_s(target_rad - here_rad, velocity_rad_s)
        return Trajectory.to(target_rad, int(1e9 * duration_s))

    def _will_do(self, gap_rad: Floats, velocity_rad_s: Floats) -> bool:
        """Whether the point is as good as reached, or the arm can still stop there in time."""
        if np.abs(gap_rad).max() <= (_PASSED_RAD if velocity_rad_s.any() else 2 * _DOUBT_RAD):
            return True
        duration_s = self._duration_s(gap_rad, velocity_rad_s)
        # With under a third of v T to go, a cubic overshoots. With over two, it speeds up.
        share = gap_rad @ velocity_rad_s / (velocity_rad_s @ velocity_rad_s * duration_s + 1e-12)
        return bool(1 / 3 <= share <= 2 / 3)

    def _duration_s(self, gaps_rad: Floats, velocity_rad_s: Floats) -> float:
        """The least T in which a cubic covers the gap, and ends at rest, within the limits.

        Its acceleration runs from 6 gap / T² − 4 v / T to 2 v / T − 6 gap / T².
        """
        times_s = _DURATIONS_S[:, None]
        closing, braking = 6 * gaps_rad / times_s**2, 2 * velocity_rad_s / times_s
        doubt = 6 * (_DOUBT_RAD + self._doubt_s * np.abs(velocity_rad_s)) / times_s**2
        peaks = np.maximum(np.abs(closing - 2 * braking), np.abs(braking - closing))
        peaks += doubt + 4 * _DOUBT_RAD_S / times_s
        kept = (peaks <= _SHARE * self._limits.joint_acceleration_rad_s2) & (
            1.5 * np.abs(gaps_rad) / times_s <= self._limits.joint_speed_rad_s
        )
        return float(_DURATIONS_S[kept.all(axis=1).argmax() if kept.all(axis=1).any() else -1])

    def _ahead(self, track: Track, now_ns: int) -> tuple[Floats, Floats]:
        """The poses from the arm's present one to its path's next corner, and its velocity."""
        latest, earlier = track.latest, track.earlier
        span_ns = max(latest.stamp_ns - earlier.stamp_ns, MS)
        moved_rad, age_ns = latest.angles_rad - earlier.angles_rad, max(now_ns - latest.stamp_ns, 0)
        if (motion := self._motion) is None:  # Something else moves the arm, if anything does.
            velocity_rad_s = moved_rad / span_ns * 1e9 * (not track.at_rest)
            times_s = age_ns / 1e9 + np.array([0, _DURATIONS_S[-1]])
            return latest.angles_rad + np.outer(times_s, velocity_rad_s), velocity_rad_s

        # A slowed or braking arm is behind its timetable, so its progress is read from its poses.
        # A path may go back the way that it came, and only the direction tells the two apart.
        path = motion.trajectory
        times_ns = np.arange(0, path.duration_ns + 2 * _GRID_NS, _GRID_NS)
        poses_rad = path.at(times_ns)
        steps_rad = poses_rad - path.at(times_ns - span_ns)
        rates = (steps_rad @ moved_rad / ((steps_rad**2).sum(axis=1) + 1e-12)).clip(0, 1)
        misfits = (poses_rad - latest.angles_rad) ** 2 + (
            rates[:, None] * steps_rad - moved_rad
        ) ** 2
        passed = np.count_nonzero(times_ns <= max(latest.stamp_ns - motion.start_ns, 0) + _GRID_NS)
        then = int(misfits[:passed].sum(axis=1).argmin())
        if self._target_rad is None:
            self._lag_s = max(latest.stamp_ns - motion.start_ns - times_ns[then], 0) / 1e9
        rate = rates[then] * (not track.at_rest)
        now = min(then + round(rate * age_ns / _GRID_NS), len(times_ns) - 2)
        turns_rad = np.diff(poses_rad[now:], axis=0)
        # A cubic to a point beyond a corner would cut it.
        cosines = turns_rad @ turns_rad[0] / (np.linalg.norm(turns_rad, axis=1) + 1e-12)
        straight = int(np.append(cosines > 0.9 * np.linalg.norm(turns_rad[0]), False).argmin())
        ahead_rad = (
            poses_rad[now : now + max(straight, 1) + 1] + latest.angles_rad - poses_rad[then]
        )
        return ahead_rad, rate * turns_rad[0] / _GRID_NS * 1e9
