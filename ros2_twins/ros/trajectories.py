"""Joint trajectories as messages, exact to the bit and the nanosecond."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from ros2_twins.robot.signals import Signal
from ros2_twins.robot.stamps import nanoseconds


def trajectory_message(trajectory: Signal, names: Sequence[str]) -> Any:
    """A `JointTrajectory` of the named joints, with a zero stamp, which means now."""
    message = JointTrajectory(joint_names=list(names))
    for time_ns, angles in zip(
        trajectory.times_ns.tolist(), trajectory.values.tolist(), strict=True
    ):
        point = JointTrajectoryPoint(positions=angles)
        point.time_from_start.sec, point.time_from_start.nanosec = divmod(time_ns, 10**9)
        message.points.append(point)
    return message


def trajectory_of(message: Any) -> Signal:
    """The positions in a `JointTrajectory`. A point that lacks one is NaN, and is refused."""
    joints = len(message.joint_names)
    angles = np.full((len(message.points), joints), np.nan)
    for row, point in zip(angles, message.points, strict=True):
        if len(point.positions) == joints:
            row[:] = point.positions
    times_ns = [nanoseconds(point.time_from_start) for point in message.points]
    return Signal(np.array(times_ns, np.int64), angles)
