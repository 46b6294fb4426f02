"""`twins doctor` and `twins calibrate table`, against drivers that the test plays."""

import os
import subprocess
import sys
import time

import numpy as np
import pytest
from geometry_msgs.msg import WrenchStamped
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image, JointState
from trajectory_msgs.msg import JointTrajectory

from ros2_twins import shipped
from ros2_twins.robot.images import set_pixels
from ros2_twins.robot.profile import Profile, load_profile
from ros2_twins.sim.camera import Camera, Scenery
from ros2_twins.trial import Look

LOOK = Look((0, 1, 2, 3, 4, 5), (0, 1, 2, 2, 1, 0))
TWINS = [sys.executable, "-m", "ros2_twins"]


class Drivers:
    """Joints in reverse order, a gripper beside them, a best-effort wrench and a BGR camera."""

    def __init__(self, lab, profile, arm, angles):
        node, topics, self._arm = lab.node, profile.topics, arm
        self._camera, self._rng = (
            Camera(profile, arm.joint_names, Scenery(LOOK)),
            np.random.default_rng(0),
        )
        self.pose(angles)
        self.commands = lab.collect(JointTrajectory, topics.trajectory, 10)
        self._joints = node.create_publisher(JointState, topics.joints, 10)
        self._wrench = node.create_publisher(WrenchStamped, topics.wrench, qos_profile_sensor_data)
        self._image = node.create_publisher(Image, topics.image, 10)
        self._clock = node.get_clock()
        node.create_timer(0.01, self._sample)
        node.create_timer(0.04, self._expose)

    def pose(self, angles):
        self._angles, self._frame = angles, self._camera.render(angles, (0, 0, 0), None, ())

    def _stamped(self, message):
        message.header.stamp = self._clock.now().to_msg()
        return message

    def _sample(self):
        names, angles = self._arm.joint_names[::-1], self._angles[::-1].tolist()
        self._joints.publish(self._stamped(JointState(name=names, position=angles)))
        self._joints.publish(self._stamped(JointState(name=["gripper"], position=[0.1])))
        wrench = WrenchStamped()
        wrench.wrench.force.z = float(self._rng.normal(5, 0.2))
        self._wrench.publish(self._stamped(wrench))

    def _expose(self):
        set_pixels(image := Image(), self._frame[..., ::-1], "bgr8")
        self._image.publish(self._stamped(image))


def run(lab, *arguments):
    environment = os.environ | lab.environment
    return subprocess.run(
        [*TWINS, *map(str, arguments)], capture_output=True, text=True, env=environment, timeout=300
    )


@pytest.mark.long
def test_sound_drivers_pass_and_get_no_command(lab, profile, simulator, tmp_path):
    drivers = Drivers(lab, profile, simulator.strokes.arm, simulator.strokes.parked_rad)
    text = (shipped.ROOT / "config" / "robots" / "ur3e.yaml").read_text()
    (patient := tmp_path / "robot.yaml").write_text(text.replace("silence_s: 0.5", "silence_s: 5"))
    done = run(lab, "doctor", patient, "--seconds", 3)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "wrench, best-effort" in done.stdout
    assert "red square, yellow disc, green diamond, cyan diamond" in done.stdout
    assert "warn" not in done.stdout  # it would list itself, had it a publisher of trajectories
    assert not drivers.commands


@pytest.mark.long
def test_a_missing_driver_and_a_wrong_type_are_named(lab, profile):
    lab.node.create_publisher(JointState, profile.topics.wrench, 10)
    done = run(lab, "doctor", "ur3e", "--seconds", 2)
    assert done.returncode == 1, done.stderr
    assert f"nobody subscribes to {profile.topics.trajectory}" in done.stdout
    assert "nobody publishes /joint_states" in done.stdout
    assert "wrench carries sensor_msgs/msg/JointState" in done.stdout


@pytest.mark.long
def test_a_table_is_taught_through_the_drivers_topics(lab, profile, simulator, tmp_path):
    arm, parked, data = simulator.strokes.arm, simulator.strokes.parked_rad, profile.model_dump()
    caps = np.add(profile.table.caps_m, (0.02, -0.015, 0.005))
    data["table"] |= {"stations_m": caps[:6], "pad_m": caps[6], "marker_m": caps[7]}
    data["camera"] |= {"eye_m": (1.2, 0.1, 0.3), "size_px": (480, 200), "focal_px": 560}
    down = np.diag([1.0, -1.0, -1.0])
    poses = [*(arm.solve(np.add(cap, (0, 0, 0.018)), down, parked) for cap in caps), parked]
    drivers, out = Drivers(lab, Profile.model_validate(data), arm, parked), tmp_path / "lab.yaml"
    with subprocess.Popen(
        [*TWINS, "calibrate", "table", "ur3e", "--out", str(out)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | lab.environment,
    ) as command:
        said, deadline = "", time.monotonic() + 300
        for line in command.stdout:
            said += line
            if time.monotonic() > deadline:
                command.kill()
            elif line.startswith("["):
                drivers.pose(poses[int(line[1]) - 1])
                print(file=command.stdin, flush=True)
    assert command.returncode == 0, said
    assert "dot of the marker" in said
    np.testing.assert_allclose(load_profile(out).table.caps_m, caps, atol=0.001)
    assert not drivers.commands


@pytest.mark.parametrize(
    ("name", "said"), [("lab.yaml", "never overwritten"), ("no/lab", "folder")]
)
def test_an_unusable_out_is_refused_before_any_teaching(lab, tmp_path, name, said):
    (tmp_path / "lab.yaml").write_text("mine")
    done = run(lab, "calibrate", "table", "ur3e", "--out", tmp_path / name)
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr
    assert (tmp_path / "lab.yaml").read_text() == "mine"
