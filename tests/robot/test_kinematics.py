import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ros2_twins.errors import TwinsError
from ros2_twins.robot.bullet import Client
from ros2_twins.robot.kinematics import Kinematics
from ros2_twins.robot.profile import load_profile

ANGLES = st.lists(st.floats(-3, 3), min_size=6, max_size=6).map(np.array)
# Universal Robots' Denavit-Hartenberg parameters.
D = {
    "ur3e": (0.15185, 0, 0, 0.13105, 0.08535, 0.0921),
    "ur5e": (0.1625, 0, 0, 0.1333, 0.0997, 0.0996),
}
A = {"ur3e": (0, -0.24355, -0.2132, 0, 0, 0), "ur5e": (0, -0.425, -0.3922, 0, 0, 0)}
ALPHA = (np.pi / 2, 0, 0, np.pi / 2, -np.pi / 2, 0)


@pytest.fixture(scope="module")
def loaded(profile):
    bullet = Client()
    body = bullet.loadURDF(str(profile.urdf_path), useFixedBase=True)
    yield bullet, body, bullet.joints_of(body)
    bullet.disconnect()


@pytest.fixture(scope="module", params=D)
def flange(request):
    profile = load_profile(request.param)
    return request.param, Kinematics(profile.urdf_path, profile.sensor_link)


@given(angles=ANGLES)
def test_the_flange_is_where_the_published_parameters_put_it(flange, angles):
    name, arm = flange
    expected = np.diag([-1.0, -1.0, 1.0, 1.0])  # ROS's base_link is the maker's, turned by 180°
    for theta, d, a, alpha in zip(angles, D[name], A[name], ALPHA, strict=True):
        c, s, ca, sa = np.cos(theta), np.sin(theta), np.cos(alpha), np.sin(alpha)
        expected = expected @ [
            [c, -s * ca, s * sa, a * c],
            [s, c * ca, -c * sa, a * s],
            [0, sa, ca, d],
            [0, 0, 0, 1],
        ]
    np.testing.assert_allclose(arm.pose(angles), expected, atol=1e-9)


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


def test_a_quick_search_meets_a_pose_nearby_and_falls_short_of_one_out_of_reach(arm, simulator):
    parked = simulator.strokes.parked_rad
    for pose in arm.pose(parked + np.random.default_rng(1).uniform(-0.05, 0.05, (5, 6))):
        found = arm.pose(arm.towards(pose[:3, 3], pose[:3, :3], parked, quick=True))
        np.testing.assert_allclose(found[:3, 3], pose[:3, 3], atol=1e-4)
        np.testing.assert_allclose(found[:3, :3], pose[:3, :3], atol=0.02)
    stretched = arm.towards(np.array([2.0, 0, 0]), np.eye(3), parked, quick=True)
    assert arm.position(parked)[0] < arm.position(stretched)[0] < 1


def test_an_unknown_tip_is_refused_with_the_valid_links(profile):
    with pytest.raises(TwinsError, match=r"'finger'.*stylus"):
        Kinematics(profile.urdf_path, "finger")


TWO_JOINTS = """<robot name="two"><link name="base"/><link name="upper"/><link name="hand"/>
<joint name="shoulder" type="revolute"><parent link="base"/><child link="upper"/>
  <axis xyz="0 0 1"/><limit lower="-2" upper="2" effort="9"/></joint>
<joint name="wrist" type="revolute"><parent link="upper"/><child link="hand"/>
  <origin xyz="1 0 0"/><axis xyz="0 1 0"/><limit lower="-1" upper="1" effort="5"/></joint>
</robot>"""
XACRO = 'xmlns:xacro="http://www.ros.org/wiki/xacro"'
FINGER = (
    '<joint name="finger" type="revolute"><parent link="hand"/><child link="pad"/>'
    '<mimic joint="wrist"/></joint>'
)


def two_joints(folder, old, new):
    assert old in TWO_JOINTS
    (path := folder / "arm.urdf").write_text(TWO_JOINTS.replace(old, new))
    return Kinematics(path, "hand")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("</robot>", '<!-- <xacro:camera side="${side}"/> --></robot>'),
        ("</robot>", "<gazebo><![CDATA[<xacro:camera/>]]></gazebo></robot>"),
        ("<robot ", f"<robot {XACRO} "),
        ("</robot>", f"{FINGER}</robot>"),
    ],
    ids=["comment", "text", "namespace", "mimic beyond the tip"],
)
def test_what_does_not_move_the_tip_is_ignored(tmp_path, old, new):
    position = two_joints(tmp_path, old, new).position(np.array([0.5, 0.2]))
    np.testing.assert_allclose(position, [np.cos(0.5), np.sin(0.5), 0])


@pytest.mark.parametrize("bounds", ['lower="0" upper="0"', 'lower="-1" upper="1"', ""])
def test_a_continuous_joint_has_no_bounds_whatever_its_limit_says(tmp_path, bounds):
    wrist = TWO_JOINTS[TWO_JOINTS.index('name="wrist"') :]
    endless = wrist.replace("revolute", "continuous").replace('lower="-1" upper="1"', bounds)
    arm = two_joints(tmp_path, wrist, endless)
    assert (arm.lower_rad.tolist(), arm.upper_rad.tolist()) == ([-2, -np.inf], [2, np.inf])
    assert arm.effort_n_m.tolist() == [9, 5]


def test_a_bound_that_is_left_out_is_zero(tmp_path):
    assert two_joints(tmp_path, 'lower="-1"', "").lower_rad.tolist() == [-2, 0]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('effort="5"/>', '/><mimic joint="shoulder"/>', "joint 'wrist' mimics 'shoulder'"),
        ('lower="-1" upper="1"', "", "'wrist' may only turn from 0 to 0"),
        ('xyz="0 1 0"', 'xyz="0 0 0"', "'wrist' has an axis of length 0"),
        ('xyz="1 0 0"', 'xyz="1, 0, 0"', "'wrist' has <origin xyz=.*three numbers"),
        ('xyz="1 0 0"', 'xyz="1"', "three numbers"),
        ('xyz="1 0 0"', 'xyz="nan 0 0"', "three numbers"),
        ('xyz="1 0 0"', 'xyz="${reach} 0 0"', "expand it with `xacro"),
        ('xyz="1 0 0"', 'quat_xyzw="1 0 0 0"', "use rpy"),
        ('name="wrist"', 'name="shoulder"', "shares its name"),
        ('<parent link="base"/>', '<parent link="hand"/>', "close a loop"),
        ("</robot>", FINGER.replace("pad", "upper") + "</robot>", "loop at link 'upper'"),
        ('type="revolute"', 'type="fixed"', "no joint that moves 'hand'"),
        ("</robot>", f"<xacro:camera {XACRO}/></robot>", "is a xacro file"),
        ("</robot>", "<xacro:camera/></robot>", "if it is a xacro file"),
    ],
)
def test_a_joint_that_would_be_planned_wrongly_is_refused_by_name(tmp_path, old, new, said):
    with pytest.raises(TwinsError, match=said):
        two_joints(tmp_path, old, new)
