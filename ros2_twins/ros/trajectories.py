"""Joint trajectories as messages, exact to the bit and the nanosecond."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from ros2_twins.robot.signals import Signal
from ros2_twins.robot.stamps import nanoseconds
from ros2_twins.robot.trajectory import Trajectory
from ros2_twins.trial import Floats


def points_message(points: Signal, names: Sequence[str]) -> Any:
    """A `JointTrajectory` of the named joints' positions, with a zero stamp, which means now."""
    message = JointTrajectory(joint_names=list(names))
    for time_ns, angles in zip(points.times_ns.tolist(), points.values.tolist(), strict=True):
        point = JointTrajectoryPoint(positions=angles)
        point.time_from_start.sec, point.time_from_start.nanosec = divmod(time_ns, 10**9)
        message.points.append(point)
    return message


def trajectory_message(trajectory: Trajectory, names: Sequence[str]) -> Any:
    """The same, with velocities."""
    message = points_message(Signal(trajectory.times_ns, trajectory.angles_rad), names)
    for point, velocities in zip(message.points, trajectory.velocities_rad_s.tolist(), strict=True):
        point.velocities = velocities
    return message


def points_of(message: Any) -> Signal:
    """The positions in a `JointTrajectory`. A point that lacks one is NaN, and is refused."""
    times_ns = [nanoseconds(point.time_from_start) for point in message.points]
    return Signal(np.array(times_ns, np.int64), _columns(message, "positions"))


def trajectory_of(message: Any) -> Trajectory:
    """The same, with velocities, which are NaN where a point has none."""
    points = points_of(message)
    return Trajectory(points.times_ns, points.values, _columns(message, "velocities"))


def _columns(message: Any, field: str) -> Floats:
    values = np.full((len(message.points), joints := len(message.joint_names)), np.nan)
    for row, point in zip(values, message.points, strict=True):
        if len(given := getattr(point, field)) == joints:
            row[:] = given
    return values
