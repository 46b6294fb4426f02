"""Joint trajectories as messages, exact to the bit and the nanosecond."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from ros2_twins.robot.signals import Signal


def ns_of(time: Any) -> int:
    return int(time.sec * 10**9 + time.nanosec)


def trajectory_message(trajectory: Signal, names: Sequence[str], stamp_ns: int) -> Any:
    message = JointTrajectory(joint_names=list(names))
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp_ns, 10**9)
    for time_ns, angles in zip(
        trajectory.times_ns.tolist(), trajectory.values.tolist(), strict=True
    ):
        point = JointTrajectoryPoint(positions=angles)
        point.time_from_start.sec, point.time_from_start.nanosec = divmod(time_ns, 10**9)
        message.points.append(point)
    return message


def trajectory_of(message: Any) -> Signal:
    """A point without one position a joint becomes NaN, which no check lets through."""
    joints = len(message.joint_names)
    angles = np.full((len(message.points), joints), np.nan)
    for row, point in zip(angles, message.points, strict=True):
        if len(point.positions) == joints:
            row[:] = point.positions
    times_ns = [ns_of(point.time_from_start) for point in message.points]
    return Signal(np.array(times_ns, np.int64), angles)
