"""The limits that every trajectory must keep, checked after the actuator fault."""

import numpy as np

from ros2_twins.arrays import Array
from ros2_twins.errors import RigError
from ros2_twins.robot.kinematics import Kinematics
from ros2_twins.robot.profile import Limits
from ros2_twins.robot.signals import Signal
from ros2_twins.robot.trajectory import Trajectory
from ros2_twins.trial import Floats

LEAST_SPEED_PERCENT = 90
"""Of a robot's speed scaling. Slower, a stroke is not over when it is read."""
ROUTINE_SHARE = 0.6
"""Of the acceleration limit, for planned motion. The rest is left for faults and for stopping."""


def top_speeds_rad_s(arm: Kinematics, limits: Limits) -> Floats:
    """Each joint's limit: the profile's, or the URDF's where that is lower."""
    return np.asarray(np.minimum(arm.speed_rad_s, limits.joint_speed_rad_s))


def stroke_of(points: Signal, limits: Limits) -> Trajectory:
    """The trajectory that the arm makes of a stroke's points, which may have a fault in them."""
    return Trajectory.along(points, ROUTINE_SHARE * limits.joint_acceleration_rad_s2)


def check_trajectory(trajectory: Trajectory, arm: Kinematics, limits: Limits) -> None:
    """Raise `RigError` unless the trajectory keeps the joints' limits and the workspace.

    It is refused rather than clipped: a clipped stroke would give a plausible, wrong record.
    """
    angles = trajectory.angles_rad
    if not np.isfinite(angles).all() or (np.diff(trajectory.times_ns) <= 0).any():
        raise RigError("trajectory refused: its angles must be finite and its times increasing")

    def require(kept: Array, limit: str) -> None:
        if not kept.all():
            joint = arm.joint_names[int(kept.argmin())]
            raise RigError(f"trajectory refused: {joint} would pass its {limit} limit")

    def require_range(angles: Floats) -> None:
        require((angles.min(0) >= arm.lower_rad) & (angles.max(0) <= arm.upper_rad), "position")

    require_range(angles)
    with np.errstate(all="ignore"):
        speeds, accelerations = trajectory.peaks()
    require(speeds <= top_speeds_rad_s(arm, limits), "speed")
    require(accelerations <= limits.joint_acceleration_rad_s2, "acceleration")
    require_range(swept := trajectory.swept())
    tip_m = arm.position(swept)
    if (tip_m < limits.workspace_min_m).any() or (tip_m > limits.workspace_max_m).any():
        raise RigError("trajectory refused: the tip would leave the workspace")


def check_start(
    trajectory: Trajectory, angles_rad: Floats, arm: Kinematics, limits: Limits
) -> None:
    """A controller would jump to a first point that is elsewhere, at whatever speed it takes."""
    gaps = np.abs(trajectory.angles_rad[0] - angles_rad)
    if not (gaps <= limits.arrival_rad).all():
        joint = arm.joint_names[int(gaps.argmax())]
        raise RigError(f"trajectory refused: it does not start where {joint} is")


def check_force(wrenches: Floats, limits: Limits) -> None:
    """Raise `RigError` if the force in a stroke's samples (T, 6) strays too far from the first."""
    change_n = np.linalg.norm(wrenches[:, :3] - wrenches[0, :3], axis=1)
    if (change_n > limits.force_n).any():
        raise RigError(excess_force(limits))


def excess_force(limits: Limits) -> str:
    """What a stop at the force limit says."""
    return f"the force passed its limit of {limits.force_n:g} N"


def resample(signal: Signal, times_ns: np.ndarray) -> Floats:
    """Values (times, columns) on straight lines between the samples, and held beyond the ends."""
    columns = [np.interp(times_ns, signal.times_ns, column) for column in signal.values.T]
    return np.column_stack(columns)
