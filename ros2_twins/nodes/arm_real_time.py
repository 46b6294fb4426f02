"""The arm against the clock: its paths, its force limit and its holds. It imports no rclpy."""

import numpy as np

from ros2_twins.errors import RigError
from ros2_twins.nodes.arm_control import LATE, Control, Job, Link
from ros2_twins.robot import guard
from ros2_twins.robot.motions import BRAKE_NS, LAG_NS, Motion, Rest, Sample, Stroke
from ros2_twins.robot.paths import Paths
from ros2_twins.robot.profile import Profile
from ros2_twins.robot.safety import check_start, check_trajectory, excess_force
from ros2_twins.robot.signals import Signal
from ros2_twins.robot.skills import MS, Strokes
from ros2_twins.trial import Floats

_LONGEST_LEAD_NS = 10_000 * MS


class RealTimeControl(Control):
    _latest: Sample  # there is one before any enable

    def __init__(
        self, link: Link, profile: Profile, strokes: Strokes, watchdog: guard.Watchdog
    ) -> None:
        super().__init__(link, profile, strokes, watchdog)
        self._paths, self._force = Paths(profile, strokes), guard.ForceLimit(profile.limits)
        self._parked, self._rest = False, Rest()

    def joints(self, sample: Sample) -> None:
        if not np.isfinite(sample.angles_rad).all():
            return  # a sensor that gives no numbers is a silent one
        self.watchdog.heard(guard.JOINTS)
        self._rest.see(sample)
        self._latest, job = sample, self._job
        if job and (motion := job.motion) and motion.ends_with(sample):
            if motion.failure and not motion.arrived(sample):
                # Left alone, the controller would carry on when its protective stop is cleared.
                self.stop(motion.failure)
            else:
                self._parked = job.order.kind == "park"
                self._finish(motion.failure)

    def wrench(self, stamp_ns: int, wrench: Floats) -> None:
        if np.isfinite(wrench[:3]).all():
            self.watchdog.heard(guard.WRENCH)
            if self._force.exceeded_by(wrench[:3]):
                self.stop(excess_force(self._limits))

    def _start(self, job: Job) -> None:
        order = job.order
        if order.kind == "stroke":
            if order.start_ns - self._link.now_ns() > _LONGEST_LEAD_NS:
                raise RigError("the stroke's start is more than 10 s ahead")
            job.planned, job.deadline_ns = self._plan(order), order.start_ns + LAG_NS
            self._link.inject(job.planned, order.start_ns)
            return
        goal_rad = self._strokes.parked_rad if order.kind == "park" else self._plan(order).values[0]
        path = self._paths.between(self._latest.angles_rad, goal_rad)
        self._begin(
            job, Motion(path, self._link.now_ns(), self._latest, self._strokes.arm, self._limits)
        )

    def _advance(self, job: Job) -> None:
        start_ns, arm = job.order.start_ns, self._strokes.arm
        if job.checked and not job.began and (late_ns := self._link.now_ns() - start_ns) >= 0:
            if late_ns > LAG_NS:
                self.stop(LATE)
            else:
                check_start(job.checked, self._latest.angles_rad, arm, self._limits)
                self._begin(job, Stroke(job.checked, start_ns, self._latest, arm, self._limits))

    def _begin(self, job: Job, motion: Motion) -> None:
        """The controller starts from where the arm is, so that stands in for the first point."""
        times_ns, later_rad = motion.trajectory.times_ns, motion.trajectory.values[1:]
        actual = Signal(times_ns, np.vstack([self._latest.angles_rad, later_rad]))
        check_trajectory(actual, self._strokes.arm, self._limits)
        if self._parked:
            self._force.tare()
        self._parked, job.deadline_ns = False, motion.deadline_ns
        self._drive(job, Signal(times_ns[1:], later_rad), 0)
        job.motion = motion

    def _hold(self) -> None:
        self._parked, now_ns = False, self._link.now_ns()
        if self._job and self._job.motion:
            self._link.hold(self._job.motion.hold(self._latest, now_ns))
        else:
            self._link.hold(Signal(np.array([BRAKE_NS]), self._latest.angles_rad[None]))

    def _unready(self) -> str:
        """A path that was planned from a moving arm's pose would begin with a jump."""
        return "" if self._rest.reached else "the arm has not come to rest"

    def _resume(self) -> None:
        self._force.resume()
