from math import inf, nan
from types import SimpleNamespace

import pytest

from ros2_twins.robot.joints import JointError, Joints, joints_of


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
