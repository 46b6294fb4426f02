from math import inf, nan
from types import SimpleNamespace

import numpy as np
import pytest

from ros2_twins.robot.joints import JointError, Joints, joints_of, near_posture
from ros2_twins.robot.kinematics import Kinematics


def read(names, position, velocity=(), effort=()):
    message = SimpleNamespace(name=list(names), position=position, velocity=velocity, effort=effort)
    return joints_of(message, ["a", "b"])


def test_joints_go_by_name_and_others_do_not_matter():
    assert read("bga", [2, nan, 1], [4, nan, 3], [6, 0, 5]) == Joints([1, 2], [3, 4], [5, 6])
    assert read("g", [1]) is None


def test_an_incomplete_velocity_or_effort_is_absent_and_not_zero():
    assert read("ab", [1, 2], [3], [nan, 4]) == Joints([1, 2], [], [])


@pytest.mark.parametrize(
    ("names", "position", "words"),
    [
        ("ag", [1, 2], "b is missing"),
        ("aba", [1, 2, 3], "a is named twice"),
        ("ab", [1, inf], "finite"),
        ("ab", [], "finite"),
    ],
)
def test_a_message_that_does_not_place_every_joint_is_refused(names, position, words):
    with pytest.raises(JointError, match=words):
        read(names, position)


@pytest.mark.parametrize(("posture", "true"), [(3.1416, 3.14), (-9.0, -3 * np.pi), (0, 3.13)])
def test_a_continuous_joint_is_put_on_the_postures_turn_without_a_jump(tmp_path, posture, true):
    (urdf := tmp_path / "arm.urdf").write_text("""<robot name="r">
      <joint name="a" type="revolute"><parent link="base"/><child link="l"/>
        <limit lower="-7" upper="7"/></joint>
      <joint name="b" type="continuous"><parent link="l"/><child link="tip"/></joint></robot>""")
    angles = np.c_[np.linspace(-6, 6, 4), true + np.linspace(-0.02, 0.02, 4)]
    wrapped = np.c_[angles[:, 0], np.angle(np.exp(1j * angles[:, 1]))]
    assert np.ptp(wrapped[:, 1]) > 6
    found = near_posture(Kinematics(urdf, "tip"), {"a": 0, "b": posture}, wrapped)
    np.testing.assert_allclose(found, angles, atol=1e-12)
