"""The stand-in against closed forms of what the real controller's source does."""

import numpy as np
import pytest

from ros2_twins.errors import RigError
from ros2_twins.robot.kinematics import Kinematics
from ros2_twins.robot.trajectory import Trajectory
from ros2_twins.sim.controller import Controller

S, STEP = 10**9, 10**7
URDF = """<robot name="r"><link name="0"/><link name="1"/><link name="2"/>
<joint name="a" type="revolute"><parent link="0"/><child link="1"/>
<limit lower="-9" upper="9"/></joint>
<joint name="b" type="continuous"><parent link="1"/><child link="2"/></joint></robot>"""


def to(angles, time_ns=S, velocity=0.0):
    return Trajectory(np.array([time_ns]), np.array([angles], float), np.full((1, 2), velocity))


class Plant:
    """An arm that reaches each target within its step."""

    def __init__(self, urdf):
        self.angles, self.velocities, self.time_ns = np.zeros(2), np.zeros(2), 0
        self.controller = Controller(Kinematics(urdf, "2"), self.angles)

    def hear(self, trajectory, names="ab"):
        self.controller.hear(list(names), trajectory, self.time_ns)

    def accept(self, trajectory):
        return self.controller.accept(["a", "b"], trajectory, self.time_ns)

    def run(self, seconds):
        trace = []
        for _ in range(round(seconds * S / STEP)):
            target = self.controller.update(self.time_ns, STEP, self.angles, self.velocities)
            self.velocities, self.angles = (target - self.angles) * S / STEP, target
            self.time_ns += STEP
            trace.append(target)
        return np.array(trace)


@pytest.fixture
def plant(tmp_path):
    (urdf := tmp_path / "arm.urdf").write_text(URDF)
    return Plant(urdf)


@pytest.mark.parametrize(("velocity", "share"), [(0.0, 3 / 16 - 2 / 64), (np.nan, 1 / 4)])
def test_points_with_velocities_are_joined_by_cubics_and_others_by_lines(plant, velocity, share):
    plant.hear(to([2, 1], velocity=velocity), "ba")
    np.testing.assert_allclose(plant.run(0.25)[-1], [share, 2 * share])


def test_a_new_trajectory_starts_with_the_arms_velocity_so_a_hold_overshoots(plant):
    plant.hear(to([1, 0], velocity=np.nan))
    here = plant.run(0.5)[-1]
    plant.hear(to(here, 3 * S // 10))
    assert plant.run(0.3)[:, 0].max() - here[0] == pytest.approx(4 / 27 * 1.0 * 0.3)


@pytest.mark.parametrize(
    ("names", "bad"),
    [
        ("ab", Trajectory(np.zeros(0, np.int64), np.zeros((0, 2)), np.zeros((0, 2)))),
        ("a", to([1, 1])),
        ("ab", to([1, np.nan])),
        ("ab", to([0, 0], velocity=0.01)),
    ],
    ids=["empty", "a joint short", "not finite", "ends in motion"],
)
def test_a_rejected_trajectory_leaves_the_old_one_running(plant, names, bad):
    plant.hear(to([1, 2]))
    plant.run(0.5)
    with pytest.raises(RigError):
        plant.hear(bad, names)
    assert plant.run(0.5)[-1].tolist() == [1, 2]


def test_an_inactive_controller_drops_messages_silently_and_rejects_goals(plant):
    goal = plant.accept(to([1, 2]))
    plant.run(0.5)
    plant.controller.set_active(False)
    plant.hear(to([3, 3]))
    with pytest.raises(RigError, match="not running"):
        plant.accept(to([3, 3]))
    plant.controller.set_active(True)
    assert (goal.state, plant.run(1)[-1].tolist()) == ("aborted", [0.5, 1])


def test_a_goal_aborts_the_one_before_it(plant):
    first = plant.accept(to([1, 2]))
    plant.run(0.1)
    second = plant.accept(to([0, 0]))
    plant.run(1)
    assert (first.state, second.state) == ("aborted", "succeeded")


def test_the_topic_loses_its_share_and_the_action_none(plant):
    plant.controller.lost_share, heard = 0.3, 0
    for i in range(1, 301):
        plant.hear(to([i, 0], STEP))
        heard += plant.run(0.01)[-1, 0] == i
        plant.accept(to([-i, 0], STEP))
        assert plant.run(0.01)[-1, 0] == -i
    assert 180 < heard < 240


def test_speed_scaling_slows_a_trajectorys_time(plant):
    plant.controller.scaling = 0.5
    plant.hear(to([1, 2]))
    np.testing.assert_allclose(plant.run(1)[-1], [0.5, 1])


def test_only_a_continuous_joint_takes_the_short_way_to_the_first_point(plant):
    plant.hear(to([6, 6]))
    np.testing.assert_allclose(plant.run(1)[-1], [6, 6 - 2 * np.pi])
