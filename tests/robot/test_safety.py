import numpy as np
import pytest

from ros2_twins.errors import RigError
from ros2_twins.robot.safety import check_trajectory
from ros2_twins.robot.signals import Signal


def path(points, step_s=1.0):
    return Signal((np.arange(len(points)) * step_s * 1e9).astype(np.int64), np.array(points))


def test_the_speed_limit_is_the_profiles(arm, profile, simulator):
    parked, turn = simulator.strokes.parked_rad, np.eye(6)[5] * 0.1
    at_limit_s = 0.1 / profile.limits.joint_speed_rad_s
    check_trajectory(path([parked, parked + turn], at_limit_s * 1.01), arm, profile.limits)
    with pytest.raises(RigError, match=r"wrist_3_joint.*speed"):
        check_trajectory(path([parked, parked + turn], at_limit_s * 0.99), arm, profile.limits)


@pytest.mark.parametrize(
    ("joint", "change_rad", "step_s", "cause"),
    [
        (2, 3.0, 10.0, "elbow_joint.*position"),
        (1, 0.6, 1.0, "workspace"),
        (1, -1.0, 1.0, "workspace"),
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
