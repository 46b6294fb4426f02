"""`twins doctor` and `twins calibrate table`, against drivers that the test plays."""

import os
import subprocess
import sys
import time

import numpy as np
import pytest
import rclpy
from action_msgs.msg import GoalStatusArray
from geometry_msgs.msg import WrenchStamped
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import Float64
from trajectory_msgs.msg import JointTrajectory

from ros2_twins.robot.images import set_pixels
from ros2_twins.robot.lens import Lens
from ros2_twins.robot.profile import Profile, load_profile, profile_text
from ros2_twins.ros import qos
from ros2_twins.sim.camera import Camera, Scenery
from ros2_twins.trial import Look

LOOK = Look((0, 1, 2, 3, 4, 5), (0, 1, 2, 2, 1, 0))
TWINS = [sys.executable, "-m", "ros2_twins"]


@pytest.fixture
def robot(profile, tmp_path):
    """The file of a profile that names every kind of topic."""
    data = profile.model_dump()
    data["limits"]["silence_s"] = 5
    data["topics"] |= {"action": "/c/follow", "camera_info": "/info", "speed_scaling": "/speed"}
    (path := tmp_path / "robot.yaml").write_text(profile_text(Profile(**data), tmp_path))
    return path


class Drivers:
    """Joints in reverse order, a gripper beside them, a best-effort wrench and a BGR camera.

    The camera's lens bends its frames, and its `camera_info` is sent only once.
    """

    def __init__(self, lab, profile, arm, angles):
        node, topics, self._arm = lab.node, profile.topics, arm
        self._camera, self._rng = (
            Camera(profile, arm.joint_names, Scenery(LOOK)),
            np.random.default_rng(0),
        )
        (width, height), focal = profile.camera.size_px, profile.camera.focal_px
        info = CameraInfo(width=width, height=height, distortion_model="plumb_bob")
        info.k = np.array([focal, 0, 0.52 * width, 0, focal, 0.47 * height, 0, 0, 1])
        info.d = [-0.3, 0.1, 0.0, 0.0, 0.0]
        self._bend = Lens.of(info).distorter(focal)
        node.create_publisher(CameraInfo, topics.camera_info, qos.LATCHED).publish(info)
        node.create_publisher(GoalStatusArray, f"{topics.action}/_action/status", 1)
        self._speed = node.create_publisher(Float64, topics.speed_scaling, 1)
        self.pose(angles)
        self.commands = lab.collect(JointTrajectory, topics.trajectory, 10)
        self._joints = node.create_publisher(JointState, topics.joints, 10)
        self._wrench = node.create_publisher(WrenchStamped, topics.wrench, qos_profile_sensor_data)
        self._image = node.create_publisher(Image, topics.image, 10)
        self._clock = node.get_clock()
        node.create_timer(0.01, self._sample)
        node.create_timer(0.04, self._expose)

    def pose(self, angles):
        frame = self._bend(self._camera.render(angles, (0, 0, 0), None, ()))
        self._angles, self._frame = angles, frame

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
        self._speed.publish(Float64(data=100.0))


def run(lab, *arguments):
    environment = os.environ | lab.environment
    return subprocess.run(
        [*TWINS, *map(str, arguments)], capture_output=True, text=True, env=environment, timeout=300
    )


@pytest.mark.long
def test_sound_drivers_pass_and_get_no_command(lab, robot, simulator):
    drivers = Drivers(lab, load_profile(robot), simulator.strokes.arm, simulator.strokes.parked_rad)
    done = run(lab, "doctor", robot, "--seconds", 3)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "wrench, best-effort" in done.stdout
    assert "red square, yellow disc, green diamond, cyan diamond" in done.stdout
    assert "/c/follow is served by /twins/test" in done.stdout
    assert "plumb_bob, focal length 462.0 px" in done.stdout
    assert "speed scaling  100%" in done.stdout
    assert "can also command" not in done.stdout  # as it could itself, had it a publisher there
    assert not drivers.commands


@pytest.mark.long
def test_a_controller_that_would_jerk_at_a_stop_is_warned_of(lab, robot):
    controller = rclpy.create_node("c", namespace="/", context=lab.node.context)
    controller.declare_parameter("interpolate_from_desired_state", False)
    lab.node.executor.add_node(controller)
    done = run(lab, "doctor", robot, "--seconds", 2)
    lab.node.executor.remove_node(controller)
    assert "warn braking        the controller starts" in done.stdout, done.stdout


def test_a_missing_driver_and_a_wrong_type_are_named(lab, profile, robot):
    lab.node.create_publisher(JointState, profile.topics.wrench, 10)
    recorder = rclpy.create_node("rosbag2_recorder", context=lab.node.context)
    recorder.create_subscription(JointTrajectory, profile.topics.trajectory, print, 10)
    done = run(lab, "doctor", robot, "--seconds", 2)
    recorder.destroy_node()
    assert done.returncode == 1, done.stderr
    assert f"nobody subscribes to {profile.topics.trajectory} but /rosbag2_recorder" in done.stdout
    assert "nobody serves /c/follow" in done.stdout
    assert "nobody publishes /joint_states" in done.stdout
    assert "wrench carries sensor_msgs/msg/JointState" in done.stdout


@pytest.mark.parametrize(("active", "line"), [(True, "ok   active"), (False, "FAIL active")])
def test_a_real_action_server_is_seen_and_so_is_an_inactive_controller(lab, robot, active, line):
    messages = pytest.importorskip("control_msgs.msg")
    from control_msgs.action import FollowJointTrajectory
    from rclpy.action import ActionServer

    server = ActionServer(lab.node, FollowJointTrajectory, "/c/follow", print)
    kind = messages.JointTrajectoryControllerState
    states = lab.node.create_publisher(kind, "/c/controller_state", 1)
    lab.node.create_timer(0.02, lambda: active and states.publish(kind()))
    done = run(lab, "doctor", robot, "--seconds", 2)
    lab.destroy(ActionServer.destroy, server)  # or it would outlive the test, in the next's domain
    assert "ok   action         /c/follow is served by /twins/test" in done.stdout, done.stdout
    assert "control_msgs cannot" not in done.stdout
    assert line in done.stdout


@pytest.mark.long
def test_a_table_is_taught_through_the_drivers_topics(lab, robot, simulator, tmp_path):
    profile = load_profile(robot)
    arm, parked, data = simulator.strokes.arm, simulator.strokes.parked_rad, profile.model_dump()
    caps = np.add(profile.table.caps_m, (0.02, -0.015, 0.005))
    data["table"] |= {"stations_m": caps[:6], "pad_m": caps[6], "marker_m": caps[7]}
    data["camera"] |= {"eye_m": (1.2, 0.1, 0.3), "size_px": (480, 200), "focal_px": 560}
    down = np.diag([1.0, -1.0, -1.0])
    poses = [*(arm.solve(np.add(cap, (0, 0, 0.018)), down, parked) for cap in caps), parked]
    drivers, out = Drivers(lab, Profile.model_validate(data), arm, parked), tmp_path / "lab.yaml"
    with subprocess.Popen(
        [*TWINS, "calibrate", "table", str(robot), "--out", str(out)],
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
    assert load_profile(out).camera.focal_px == 560
    np.testing.assert_allclose(load_profile(out).camera.eye_m, (1.2, 0.1, 0.3), atol=0.03)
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
