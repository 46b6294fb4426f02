"""The limits that every trajectory must keep, checked after the actuator fault."""

import numpy as np

from ros2_twins.errors import RigError
from ros2_twins.robot.kinematics import Arm
from ros2_twins.robot.profile import Limits
from ros2_twins.robot.signals import Signal


def check_trajectory(trajectory: Signal, arm: Arm, limits: Limits) -> None:
    """Raise `RigError` unless the trajectory is within the joint, speed and workspace limits.

    It is refused rather than clipped: a clipped stroke would give a plausible, wrong record.
    """
    angles, steps_s = trajectory.values, np.diff(trajectory.times_s)
    if not np.isfinite(angles).all() or (steps_s <= 0).any():
        raise RigError("trajectory refused: its angles must be finite and its times increasing")
    for broken, limit in (
        ((angles < arm.lower_rad) | (angles > arm.upper_rad), "position"),
        (np.abs(np.diff(angles, axis=0)) > limits.joint_speed_rad_s * steps_s[:, None], "speed"),
    ):
        if broken.any():
            joint = arm.joint_names[int(broken.any(axis=0).argmax())]
            raise RigError(f"trajectory refused: {joint} would pass its {limit} limit")
    tip_m = arm.position(angles)
    if (tip_m < limits.workspace_min_m).any() or (tip_m > limits.workspace_max_m).any():
        raise RigError("trajectory refused: the tip would leave the workspace")
