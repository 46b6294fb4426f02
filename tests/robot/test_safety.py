import numpy as np
import pytest

from ros2_twins.errors import RigError
from ros2_twins.robot.safety import check_trajectory
from ros2_twins.robot.trajectory import Trajectory


def path(points, step_s=1.0):
    """It rests at each point, so its peaks are 1.5 turn / step and 6 turn / step²."""
    times_ns = (np.arange(len(points)) * step_s * 1e9).astype(np.int64)
    return Trajectory(times_ns, np.array(points), np.zeros(np.shape(points)))


@pytest.mark.parametrize(
    ("turn_rad", "at_limit_s", "limit"), [(3.0, 1.5 * 3 / 2, "speed"), (0.15, 0.3, "acceleration")]
)
def test_the_profiles_limits_hold_between_the_points(
    arm, profile, simulator, turn_rad, at_limit_s, limit
):
    ends = [parked := simulator.strokes.parked_rad, parked + np.eye(6)[5] * turn_rad]
    check_trajectory(path(ends, at_limit_s * 1.01), arm, profile.limits)
    with pytest.raises(RigError, match=f"wrist_3_joint.*{limit}"):
        check_trajectory(path(ends, at_limit_s * 0.99), arm, profile.limits)


@pytest.mark.parametrize(
    ("joint", "change_rad", "step_s", "cause"),
    [
        (2, 3.0, 10.0, "elbow_joint.*position"),
        (1, 0.6, 1.0, "workspace"),
        (1, -1.0, 2.0, "workspace"),
        (0, np.nan, 1.0, "finite"),
        (0, 0.0, 0.0, "increasing"),
    ],
)
def test_a_broken_limit_is_refused_by_name(
    arm, profile, simulator, joint, change_rad, step_s, cause
):
    parked = simulator.strokes.parked_rad
    moved = parked.copy()
    moved[joint] += change_rad
    with pytest.raises(RigError, match=cause):
        check_trajectory(path([parked, moved, parked], step_s), arm, profile.limits)


def test_the_workspace_holds_between_waypoints(arm, profile, simulator):
    parked, pan = simulator.strokes.parked_rad, np.eye(6)[0] * 0.5
    limits = profile.limits.model_copy(update={"workspace_max_m": (0.29, 0.35, 0.35)})
    for end in (parked - pan, parked + pan):
        check_trajectory(path([end, end]), arm, limits)
    with pytest.raises(RigError, match="workspace"):
        check_trajectory(path([parked - pan, parked + pan]), arm, limits)
