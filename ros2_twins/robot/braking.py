"""Bringing a moving arm to rest on the path that was checked.

A controller joins the arm's present state to the next point by a cubic. A brake is therefore one
point, further along the path, and far enough ahead in time that the cubic keeps the acceleration
limit although we know the arm's state only roughly. Nearer points would magnify every error.

The point is always one of the path's own. Sent to its measured pose, an arm that sags would sink a
little further with each repeat.
"""

from dataclasses import dataclass

import numpy as np

from ros2_twins.robot.motions import Motion, Track
from ros2_twins.robot.profile import Limits
from ros2_twins.robot.skills import MS
from ros2_twins.robot.trajectory import Trajectory
from ros2_twins.trial import Floats

REPEAT_NS = 75 * MS
QUIET_NS = 500 * MS
"""Longer than any rest within a trajectory, so that a rest this long is the brake's doing."""
_STALE_NS, _BLIND_NS, _OVERTIME_NS = 150 * MS, 1000 * MS, 2000 * MS
_ASTRAY_RAD = 0.15  # so far from the path, something else is moving the arm
_SHORT_RAD = 0.15  # a stroke or a twitch is no longer, and is straight and slow
_TELLING_RAD_S = 0.1  # on a slower stretch, the joints do not show how fast the path's time runs

_GRID_NS = 4 * MS
_DURATIONS_S = np.arange(0.1, 3.0, 0.01)
_PASSED_RAD = 0.01  # A new point for each sample of a slowing arm would have it creep on.
_SHARE = 0.85  # of the acceleration limit
# How wrong our idea of the arm's state may be when the controller gets the point.
_DOUBT_RAD, _DOUBT_S, _DOUBT_RAD_S = 0.002, 0.015, 0.02
_MOST_DOUBT_S = 0.1


@dataclass(frozen=True, eq=False)
class _Progress:
    """Where on the path's grid the arm was last seen, and how fast the path's time then ran.

    The `rate` is only assumed unless it is `measured`. `offset_rad` is from that pose to the arm's.
    """

    index: int
    rate: float
    measured: bool
    offset_rad: Floats


class Stop:
    """One stop of `motion`, from `now_ns` on."""

    def __init__(self, motion: Motion, limits: Limits, now_ns: int) -> None:
        self._motion, self._limits, self._began_ns = motion, limits, now_ns
        self._deadline_ns = max(motion.end_ns, now_ns) + _OVERTIME_NS
        self._times_ns = np.arange(0, motion.trajectory.duration_ns + 2 * _GRID_NS, _GRID_NS)
        self._poses_rad = motion.trajectory.at(self._times_ns)
        self._short = np.ptp(self._poses_rad, axis=0).max() <= _SHORT_RAD
        self._target_rad: Floats | None = None
        self._sent_ns, self._pause_ns = 0, REPEAT_NS
        self._doubt_s, self._lag_s = _DOUBT_S, 0.0
        self._settled = self._has_rested = self._was_cancelled = False

    def is_over(self, track: Track, now_ns: int) -> bool:
        """Whether the arm rests with nothing left to resume, or no more can be done for it."""
        blind = now_ns - max(track.latest.stamp_ns, self._began_ns) > _BLIND_NS
        rests = self._settled and track.rested_ns(self._began_ns) >= QUIET_NS
        return rests or blind or now_ns > self._deadline_ns

    def is_due(self, track: Track, now_ns: int) -> bool:
        """Whether to brake again, since a message can be lost and a robot paused."""
        halted = track.at_rest and not self._settled
        held = track.at_rest and self._was_cancelled  # A controller may refuse to cancel.
        return not held and now_ns - self._sent_ns >= (REPEAT_NS if halted else self._pause_ns)

    def needs_cancel(self, track: Track, now_ns: int) -> bool:
        """Whether it is better to have the controller hold the arm, if it can be asked to.

        That is abrupt, but needs no knowledge of the arm's state. A paused controller would also
        begin a brake at the path's full speed, when it resumes.
        """
        seen = self._progress(track)
        if np.abs(seen.offset_rad).max() > _ASTRAY_RAD:
            return True
        if self._short:  # A soft arm would drop its load.
            return False
        halted = track.repeats or (track.at_rest and seen.measured)
        arrived = self._is_near(self._poses_rad[seen.index], 2 * _DOUBT_RAD)
        return self._is_unsure(track, seen, now_ns) or (halted and not arrived)

    def cancelled(self, now_ns: int) -> None:
        """Note that the controller, which knows where the arm is, has been told to hold it."""
        self._sent_ns, self._settled, self._was_cancelled = now_ns, True, True

    def accepted(self, brake: Trajectory) -> None:
        """Let a brake that has arrived run its course, since each new one disturbs the joints."""
        self._pause_ns = max(self._pause_ns, brake.duration_ns + REPEAT_NS)

    def brake(self, track: Track, now_ns: int) -> Trajectory | None:
        """The trajectory to send now, unless the arm is safer on the one that it has."""
        seen, latest_ns = self._progress(track), track.latest.stamp_ns
        self._sent_ns, self._pause_ns, self._was_cancelled = now_ns, REPEAT_NS, False
        if np.abs(seen.offset_rad).max() > _ASTRAY_RAD and self._has_rested:
            self._deadline_ns = 0
            return None
        if self._is_unsure(track, seen, now_ns):
            return self._from_anywhere(seen) if self._short else None
        if self._target_rad is None:
            self._lag_s = (
                max(latest_ns - self._motion.start_ns - self._times_ns[seen.index], 0) / 1e9
            )
        # A busy computer that brings us samples late will be late with our message too, and the
        # controller may set out from its own target, which is ahead of joints that lag.
        age_ns = max(now_ns - max(latest_ns, self._motion.start_ns), 0)
        self._doubt_s = _DOUBT_S + min(age_ns / 2e9 + self._lag_s, _MOST_DOUBT_S)
        ahead_rad, velocity_rad_s = self._ahead(seen, age_ns)
        rests = track.at_rest and age_ns <= _STALE_NS
        # While the joints are silent, only the first brake tells where the arm is going.
        keeps = age_ns > _STALE_NS or self._will_do(ahead_rad[0], velocity_rad_s, rests=rests)
        if self._target_rad is None or not keeps:
            self._target_rad = self._stopping_place(ahead_rad, velocity_rad_s)
        self._settled, self._has_rested = rests, self._has_rested or rests
        gap_rad = self._target_rad - ahead_rad[0]
        gaps_rad = gap_rad, gap_rad - seen.offset_rad
        return self._to(self._target_rad, [(gap, velocity_rad_s) for gap in gaps_rad])

    def _is_unsure(self, track: Track, seen: _Progress, now_ns: int) -> bool:
        """Whether the arm could be anywhere on the rest of its path."""
        if now_ns - track.latest.stamp_ns > _STALE_NS:
            return not seen.measured
        here_rad = self._poses_rad[seen.index]
        return track.frozen and not self._is_near(here_rad, self._limits.arrival_rad)

    def _from_anywhere(self, seen: _Progress) -> Trajectory:
        """Back to the last known pose, slowly enough for every state that the arm could be in."""
        rest_rad, target_rad = self._poses_rad[seen.index :], self._poses_rad[seen.index]
        velocities_rad_s = np.diff(rest_rad, axis=0, append=rest_rad[-1:]) / _GRID_NS * 1e9
        self._settled, step = True, max(len(rest_rad) // 12, 1)
        states = zip(target_rad - rest_rad[::-step], velocities_rad_s[::-step], strict=True)
        return self._to(target_rad, list(states))

    def _to(self, target_rad: Floats, states: list[tuple[Floats, Floats]]) -> Trajectory:
        """In a time that suits each of these pairs of a gap and a velocity."""
        return Trajectory.to(target_rad, int(1e9 * max(self._duration_s(*s) for s in states)))

    def _stopping_place(self, ahead_rad: Floats, velocity_rad_s: Floats) -> Floats:
        evenly_s = self._duration_s(np.outer(_DURATIONS_S / 2, velocity_rad_s), velocity_rad_s)
        arcs_rad = np.append(0, np.abs(np.diff(ahead_rad, axis=0)).max(axis=1).cumsum())
        # A slow arm may be pressing on something, and comes back to where it is now.
        reach_rad = np.abs(velocity_rad_s).max() * evenly_s / 2
        reach_rad *= reach_rad > _PASSED_RAD / 2
        return np.array([np.interp(reach_rad, arcs_rad, joint) for joint in ahead_rad.T])

    def _is_near(self, here_rad: Floats, within_rad: float) -> bool:
        target_rad = self._target_rad
        return target_rad is not None and bool(np.abs(target_rad - here_rad).max() <= within_rad)

    def _will_do(self, here_rad: Floats, velocity_rad_s: Floats, *, rests: bool) -> bool:
        """Whether the last point is as good as reached, or the arm can still stop there in time.

        A paused robot rests short of it, and would go on later. That looks like sag, which is
        within `arrival_rad`, so a smaller gap is closed only once.
        """
        first_rest = rests and not self._has_rested
        within_rad = 2 * _DOUBT_RAD if first_rest else max(_PASSED_RAD, self._limits.arrival_rad)
        if self._is_near(here_rad, within_rad):
            return True
        if self._target_rad is None or rests:
            return False
        duration_s = self._duration_s(gap_rad := self._target_rad - here_rad, velocity_rad_s)
        # With under a third of v T to go, a cubic overshoots. With over two, it speeds up.
        share = gap_rad @ velocity_rad_s / (velocity_rad_s @ velocity_rad_s * duration_s + 1e-12)
        return bool(1 / 3 <= share <= 2 / 3)

    def _duration_s(self, gaps_rad: Floats, velocity_rad_s: Floats) -> float:
        """The least T in which a cubic covers the gap, and ends at rest, within the limits.

        Its acceleration runs from 6 gap / T² − 4 v / T to 2 v / T − 6 gap / T².
        """
        times_s, limits = _DURATIONS_S[:, None], self._limits
        closing, braking = 6 * gaps_rad / times_s**2, 2 * velocity_rad_s / times_s
        doubt = 6 * (_DOUBT_RAD + self._doubt_s * np.abs(velocity_rad_s)) / times_s**2
        peaks = np.maximum(np.abs(closing - 2 * braking), np.abs(braking - closing))
        peaks += doubt + 4 * _DOUBT_RAD_S / times_s
        slow = 1.5 * np.abs(gaps_rad) / times_s <= limits.joint_speed_rad_s
        kept = (slow & (peaks <= _SHARE * limits.joint_acceleration_rad_s2)).all(axis=1)
        return float(_DURATIONS_S[kept.argmax() if kept.any() else -1])

    def _progress(self, track: Track) -> _Progress:
        """A slowed or braking arm is behind its timetable, so its progress is read from its poses.

        A path may go back the way that it came, and only the direction tells the two apart.
        """
        latest, earlier, motion = track.latest, track.earlier, self._motion
        span_ns = max(latest.stamp_ns - earlier.stamp_ns, MS)
        moved_rad = latest.angles_rad - earlier.angles_rad
        passed = np.count_nonzero(self._times_ns <= max(latest.stamp_ns - motion.start_ns, 0))
        poses_rad = self._poses_rad[:passed]
        steps_rad = poses_rad - motion.trajectory.at(self._times_ns[:passed] - span_ns)
        rates = (steps_rad @ moved_rad / ((steps_rad**2).sum(axis=1) + 1e-12)).clip(0, 1)
        offsets_rad = motion.unloaded(latest.angles_rad) - poses_rad
        misfits = (offsets_rad**2 + (rates[:, None] * steps_rad - moved_rad) ** 2).sum(axis=1)
        index = int(misfits.argmin())
        measured = bool(np.abs(steps_rad[index]).max() / span_ns * 1e9 > _TELLING_RAD_S)
        if not measured:  # Through a rest, the timetable is all that there is to go by.
            same = np.abs(poses_rad[index:] - poses_rad[index]).max(axis=1) < _DOUBT_RAD / 4
            index += int(np.append(same, False).argmin()) - 1
        rate = float(rates[index]) if measured or not track.at_rest else 1.0
        return _Progress(index, rate, measured, latest.angles_rad - poses_rad[index])

    def _ahead(self, seen: _Progress, age_ns: int) -> tuple[Floats, Floats]:
        """The poses from the arm's present one to its path's next corner, and its velocity."""
        now = min(seen.index + round(seen.rate * age_ns / _GRID_NS), len(self._times_ns) - 2)
        turns_rad = np.diff(self._poses_rad[now:], axis=0)
        # A cubic to a point beyond a corner would cut it.
        along_rad = turns_rad @ turns_rad[0] / (np.linalg.norm(turns_rad, axis=1) + 1e-12)
        straight = int(np.append(along_rad > 0.9 * np.linalg.norm(turns_rad[0]), False).argmin())
        ahead_rad = self._poses_rad[now : now + max(straight, 1) + 1]
        return ahead_rad, seen.rate * turns_rad[0] / _GRID_NS * 1e9
