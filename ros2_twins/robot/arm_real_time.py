"""The arm against the clock: its paths, its force limit and its holds."""

import numpy as np

from ros2_twins.robot import guard
from ros2_twins.robot.arm_control import ArmControl, ArmOutput, Job
from ros2_twins.robot.motions import BRAKE_NS, Motion, Rest, Sample, Stroke
from ros2_twins.robot.paths import Paths
from ros2_twins.robot.profile import Profile
from ros2_twins.robot.safety import check_start, check_trajectory, excess_force
from ros2_twins.robot.signals import Signal
from ros2_twins.robot.skills import Strokes
from ros2_twins.trial import Floats


class RealTimeControl(ArmControl):
    """Judges each motion by the joints and the force as they come in."""

    _latest: Sample  # there is one before any enable

    def __init__(
        self, output: ArmOutput, profile: Profile, strokes: Strokes, watchdog: guard.Watchdog
    ) -> None:
        super().__init__(output, profile, strokes, watchdog)
        self._paths, self._force = Paths(profile, strokes), guard.ForceLimit(profile.limits)
        self._parked, self._rest = False, Rest()

    def joints(self, sample: Sample) -> None:
        """Take in a sample of the joints, which may end the motion under way."""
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

    def wrench(self, wrench: Floats) -> None:
        """Take in a sample of the force sensor, which stops the arm if it is past the limit."""
        if np.isfinite(wrench[:3]).all():
            self.watchdog.heard(guard.WRENCH)
            if self._force.exceeded_by(wrench[:3]):
                self.stop(excess_force(self._limits))

    def _start(self, job: Job) -> None:
        order, here, arm = job.order, self._latest, self._strokes.arm
        if order.kind == "stroke":
            trajectory = self._checked_stroke(order)
            check_start(trajectory, here.angles_rad, arm, self._limits)
        else:
            parks = order.kind == "park"
            goal_rad = self._strokes.parked_rad if parks else self._planned(order).values[0]
            trajectory = self._paths.between(here.angles_rad, goal_rad)
        # The controller starts from where the arm is, so that stands in for the first point.
        times_ns, later_rad = trajectory.times_ns, trajectory.values[1:]
        check_trajectory(
            Signal(times_ns, np.vstack([here.angles_rad, later_rad])), arm, self._limits
        )
        if self._parked:
            self._force.tare()
        job.start_ns, kind = self._output.now_ns(), Stroke if order.kind == "stroke" else Motion
        motion = kind(trajectory, job.start_ns, here, arm, self._limits)
        self._parked, job.deadline_ns = False, motion.deadline_ns
        self._drive(job, Signal(times_ns[1:], later_rad))
        job.motion = motion

    def _hold(self) -> None:
        self._parked, now_ns = False, self._output.now_ns()
        if self._job and self._job.motion:
            self._output.hold(self._job.motion.hold(self._latest, now_ns))
        else:
            self._output.hold(Signal(np.array([BRAKE_NS]), self._latest.angles_rad[None]))

    def _resume(self) -> str:
        if not self._rest.reached:  # A path from a moving arm's pose would begin with a jump.
            return "the arm has not come to rest"
        self._force.resume()
        return ""
