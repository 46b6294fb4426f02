import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ros2_twins.errors import TwinsError
from ros2_twins.robot.kinematics import Arm
from ros2_twins.sim.bullet import Client

ANGLES = st.lists(st.floats(-3, 3), min_size=6, max_size=6).map(np.array)
# Universal Robots' Denavit-Hartenberg parameters for the UR3e.
D = (0.15185, 0, 0, 0.13105, 0.08535, 0.0921)
A = (0, -0.24355, -0.2132, 0, 0, 0)
ALPHA = (np.pi / 2, 0, 0, np.pi / 2, -np.pi / 2, 0)


@pytest.fixture(scope="module")
def loaded(profile):
    bullet = Client()
    body = bullet.loadURDF(str(profile.urdf_path), useFixedBase=True)
    yield bullet, body, bullet.joints_of(body)
    bullet.disconnect()


@given(angles=ANGLES)
def test_the_flange_is_where_the_published_parameters_put_it(profile, angles):
    expected = np.diag([-1.0, -1.0, 1.0, 1.0])  # ROS's base_link is the maker's, turned by 180°
    for theta, d, a, alpha in zip(angles, D, A, ALPHA, strict=True):
        c, s, ca, sa = np.cos(theta), np.sin(theta), np.cos(alpha), np.sin(alpha)
        expected = expected @ [
            [c, -s * ca, s * sa, a * c],
            [s, c * ca, -c * sa, a * s],
            [0, sa, ca, d],
            [0, 0, 0, 1],
        ]
    flange = Arm(profile.urdf_path, profile.sensor_link)
    np.testing.assert_allclose(flange.pose(angles), expected, atol=1e-9)


@given(angles=ANGLES)
def test_the_tip_is_where_pybullet_puts_it(arm, loaded, angles):
    bullet, body, index = loaded
    for name, angle in zip(arm.joint_names, angles, strict=True):
        bullet.resetJointState(body, index[name], angle)
    position, turn = bullet.getLinkState(body, index["tip"], computeForwardKinematics=True)[4:6]
    pose = arm.pose(angles)
    np.testing.assert_allclose(pose[:3, 3], position, atol=1e-6)
    np.testing.assert_allclose(pose[:3, :3].flat, bullet.getMatrixFromQuaternion(turn), atol=1e-5)


def test_a_batch_gives_the_poses_of_its_members(arm):
    angles = np.random.default_rng(1).uniform(-3, 3, (2, 3, 6))
    singly = [[arm.pose(one) for one in row] for row in angles]
    np.testing.assert_allclose(arm.pose(angles), singly, atol=1e-12)


def test_solving_undoes_the_forward_kinematics(arm, simulator):
    parked = simulator.strokes.parked_rad
    for target in parked + np.random.default_rng(1).uniform(-0.3, 0.3, (5, 6)):
        pose = arm.pose(target)
        np.testing.assert_allclose(arm.solve(pose[:3, 3], pose[:3, :3], parked), target, atol=1e-3)


def test_a_point_out_of_reach_is_refused(arm, simulator):
    with pytest.raises(TwinsError, match="cannot reach"):
        arm.solve(np.array([2.0, 0, 0]), np.eye(3), simulator.strokes.parked_rad)


def test_an_unknown_tip_is_refused_with_the_valid_links(profile):
    with pytest.raises(TwinsError, match=r"'finger'.*stylus"):
        Arm(profile.urdf_path, "finger")
