import numpy as np
import pytest

from ros2_twins.errors import RigError
from ros2_twins.robot.signals import Signal
from ros2_twins.sim.controller import Controller


def to(angles, time_ns):
    return Signal(np.array([time_ns]), np.array([angles], float))


@pytest.fixture
def controller():
    controller = Controller(["a", "b"], np.zeros(2))
    controller.accept(["b", "a"], to([2, 1], 100), 1000)
    return controller


def test_joints_go_by_name_from_the_start_on(controller):
    targets = [controller.target_rad(time_ns).tolist() for time_ns in (900, 1050, 2000)]
    assert targets == [[0, 0], [0.5, 1], [1, 2]]


def test_a_new_trajectory_takes_over_from_where_the_arm_is(controller):
    controller.accept(["a", "b"], to([0, 0], 100), 1050)
    assert controller.target_rad(1100).tolist() == [0.25, 0.5]


def test_an_empty_trajectory_stops_the_arm(controller):
    controller.accept([], Signal(np.zeros(0, np.int64), np.zeros((0, 0))), 1050)
    assert controller.target_rad(2000).tolist() == [0.5, 1]


@pytest.mark.parametrize(("names", "angles"), [(["a"], [1]), (["a", "b"], [1, np.nan])])
def test_a_bad_trajectory_is_rejected_and_the_old_one_runs_on(controller, names, angles):
    with pytest.raises(RigError):
        controller.accept(names, to(angles, 10), 1050)
    assert controller.target_rad(2000).tolist() == [1, 2]
