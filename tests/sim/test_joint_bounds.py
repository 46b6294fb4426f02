from xml.etree import ElementTree

import numpy as np
import pytest

from ros2_twins.robot.profile import load_profile
from ros2_twins.sim.physics import ArmBody, Client, Tool, empty_world


@pytest.mark.parametrize(
    ("kind", "bounds"),
    [
        ("continuous", {"lower": "0", "upper": "0"}),
        ("continuous", {"lower": "-0.1", "upper": "0.1"}),
        ("revolute", {"lower": "-3"}),
    ],
)
def test_the_simulator_lets_a_joint_turn_as_far_as_urdf_does(tmp_path, kind, bounds):
    robot = load_profile("ur3e")
    tree = ElementTree.parse(robot.urdf_path)
    joint = tree.find("joint[@name='wrist_3_joint']")
    joint.set("type", kind)
    joint.find("limit").attrib = {"effort": "9", "velocity": "3", **bounds}
    tree.write(urdf := tmp_path / "arm.urdf")
    robot = robot.model_copy(update={"urdf": str(urdf)})
    posture = np.full(6, -0.5)
    empty_world(bullet := Client())
    arm = ArmBody(bullet, robot, list(robot.posture_rad), posture, Tool())
    for _ in range(50):
        arm.aim(posture)
        bullet.stepSimulation()
    assert arm.read()[0] == pytest.approx(posture, abs=1e-4)
