"""Judging a motion from the joints, since a controller's topic gives no feedback."""

from dataclasses import dataclass

import numpy as np

from ros2_twins.robot.kinematics import Kinematics
from ros2_twins.robot.profile import Limits
from ros2_twins.robot.safety import resample
from ros2_twins.robot.signals import Signal
from ros2_twins.robot.skills import MOVE_NS, MS, READ_NS
from ros2_twins.trial import Floats

LAG_NS = READ_NS[0] - MOVE_NS[1]
"""How late a stroke may be: it must be over when the reading begins."""
BRAKE_NS = 100 * MS

_STILL_RAD, _STILL_NS = 0.002, 70 * MS
_SLOWEST = 5  # an approach may run at a fifth of its speed


@dataclass(frozen=True, eq=False)
class Sample:
    """The joints' angles at one time."""

    stamp_ns: int
    angles_rad: Floats


class Rest:
    """Whether the joints have stopped moving."""

    def __init__(self) -> None:
        self.reached = False
        self._since: Sample | None = None

    def see(self, sample: Sample) -> None:
        """Take in a sample, and update `reached`."""
        since = self._since
        if since is None or np.abs(sample.angles_rad - since.angles_rad).max() > _STILL_RAD:
            self._since = since = sample
        self.reached = sample.stamp_ns - since.stamp_ns >= _STILL_NS


class Motion:
    """A trajectory that began at `start_ns`, with the arm at `origin`."""

    def __init__(
        self, trajectory: Signal, start_ns: int, origin: Sample, arm: Kinematics, limits: Limits
    ) -> None:
        self.trajectory, self.start_ns = trajectory, start_ns
        self.end_ns = start_ns + int(trajectory.times_ns[-1])
        self.deadline_ns = start_ns + _SLOWEST * (self.end_ns - start_ns) + 2000 * MS
        self.failure = ""
        self._origin, self._arm, self._limits = origin, arm, limits
        self._rest = Rest()
        self._rest.see(origin)

    def ends_with(self, sample: Sample) -> bool:
        """Whether the arm has come to rest at the last point."""
        self._rest.see(sample)
        return self._rest.reached and sample.stamp_ns >= self.end_ns and self.arrived(sample)

    def arrived(self, sample: Sample) -> bool:
        """Whether every joint is at the last point, within the profile's tolerance."""
        gaps_rad = np.abs(sample.angles_rad - self.trajectory.values[-1])
        return bool(gaps_rad.max() <= self._limits.arrival_rad)

    def hold(self, latest: Sample, now_ns: int) -> Signal:
        """One point that ends the motion where the arm is.

        With the joints silent, the last sample is where the arm was. Sending it back there would
        be a new, blind motion, so it stops at the point of its path that it should have reached.
        """
        target_rad, age_ns = latest.angles_rad, now_ns - latest.stamp_ns
        if age_ns > BRAKE_NS:
            # A scaled-down arm is behind its timetable, so its progress is read from its pose.
            times_ns = np.linspace(latest.stamp_ns - self.start_ns, 0, 200)
            gaps_rad = np.abs(resample(self.trajectory, times_ns) - target_rad).max(axis=1)
            reached_ns = times_ns[(gaps_rad <= gaps_rad.min() + _STILL_RAD).argmax()]
            target_rad = resample(self.trajectory, np.array([reached_ns + age_ns]))[0]
        needed_s = np.abs(target_rad - latest.angles_rad).max() / self._limits.joint_speed_rad_s
        return Signal(np.array([max(BRAKE_NS, int(1e9 * needed_s))]), target_rad[None])


class Stroke(Motion):
    """A motion on the timetable. It ends on time, with a `failure` if the arm lagged."""

    def ends_with(self, sample: Sample) -> bool:
        time_ns = sample.stamp_ns - self.start_ns
        if time_ns >= READ_NS[0] and not self._follows(sample, time_ns):
            self.failure = (
                "the arm did not follow the stroke in time; check its speed scaling, and that it "
                "is not in a protective stop"
            )
        return sample.stamp_ns >= self.end_ns

    def _follows(self, sample: Sample, time_ns: int) -> bool:
        """Motion is taken from the origin, so that an encoder's offset does not count."""
        due_rad = resample(self.trajectory, np.linspace(time_ns - LAG_NS, time_ns, 16))
        at_rad = sample.angles_rad - self._origin.angles_rad + self.trajectory.values[0]
        gaps_m = np.linalg.norm(self._arm.position(due_rad) - self._arm.position(at_rad), axis=1)
        gaps_rad = np.abs(due_rad - at_rad).max(axis=1)
        near = 1000 * gaps_m <= self._limits.following_mm
        return bool((near & (gaps_rad <= self._limits.arrival_rad)).any())
