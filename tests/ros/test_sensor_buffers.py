"""From the drivers, through the sensor nodes, to the signals from which a record is made."""

import re
import tracemalloc

import numpy as np
import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import WrenchStamped
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image, JointState

from ros2_twins.errors import NotStartedError, RigError
from ros2_twins.robot.images import rgb_of, set_pixels
from ros2_twins.robot.profile import profile_text
from ros2_twins.robot.skills import MS, READ_NS
from ros2_twins.robot.stamps import nanoseconds
from ros2_twins.robot.vision import Vision
from ros2_twins.ros import qos, topics
from ros2_twins.ros.node import LeadNode
from ros2_twins.ros.processes import NAMESPACE, NodeSpec
from ros2_twins.ros.sensor_buffers import KEPT_BYTES, TopicSensors
from ros2_twins.ros.sim_drivers import SimDrivers
from ros2_twins.sim.camera import Camera, Scenery
from ros2_twins.sim.rehearsal import Reading
from ros2_twins.trial import Look

LOOK = Look((0, 1, 2, 3, 4, 5), (0, 1, 2) * 2)
WRENCH = np.array([1, -2, 5.5, 0.1, 0.2, 0.3])
TINY = np.zeros((2, 2, 3), np.uint8)


@pytest.fixture
def node(lab, profile):
    """Stands where the experiment does, in this process."""
    rclpy.init(
        args=["--ros-args", "-r", f"__ns:={NAMESPACE}"],
        domain_id=int(lab.environment["ROS_DOMAIN_ID"]),
        signal_handler_options=SignalHandlerOptions.NO,
    )
    node = LeadNode("experiment")
    node.profile = profile
    node.create_timer(0.05, node.beat)
    yield node
    node.destroy_node()
    rclpy.shutdown()


def until(node, condition):
    node.require(condition, 90, "a node")


def collect(node, kind, topic):
    node.subscriber(kind, topic, (messages := []).append, qos.SAMPLES)
    return messages


def play(node, drivers, values, offset_ns=lambda sensor: 0):
    """Publish what each sensor's function gives, every 20 ms while the node waits."""

    def publish():
        for sensor, value in values.items():
            drivers.publish(Reading(sensor, node.now_ns() + offset_ns(sensor), value()))

    node.create_timer(0.02, publish)


def plain(profile):
    angles = np.array(list(profile.posture_rad.values()))
    return {"joints": lambda: angles, "wrench": lambda: WRENCH, "image": lambda: TINY}


def test_awkward_drivers_give_the_signals_of_plain_ones(lab, node, profile, simulator, tmp_path):
    text = profile.urdf_path.read_text()
    text = re.sub(r'(name="wrist_3_joint" type=)"\w+"', r'\1"continuous"', text)
    (urdf := tmp_path / "arm.urdf").write_text(text)
    keys = {
        "urdf": str(urdf),
        "posture_rad": profile.posture_rad | {"wrist_3_joint": 3.1416},
        "topics": profile.topics.model_copy(update={"camera_info": "/info"}),
        "camera_stamps": "arrival",
        "wrench_has_torque": False,
    }
    node.profile = robot = profile.model_copy(update=keys)
    (path := tmp_path / "robot.yaml").write_text(profile_text(robot, tmp_path))
    lab.start(*(NodeSpec(n, {"robot": str(path)}) for n in ("camera", "proprioception", "force")))
    names, parked = simulator.strokes.arm.joint_names, simulator.strokes.parked_rad
    camera, rng = Camera(profile, names, Scenery(LOOK)), np.random.default_rng(0)
    frame = camera.render(parked, (0, 0, 0), 0, (0.012, 0, 0))
    camera.close()
    drivers = SimDrivers(node, robot.topics, names, awkward=True, profile=robot)
    values = {
        "joints": lambda: np.r_[parked[:5], np.pi + rng.normal(0, 1e-4)],
        "wrench": lambda: WRENCH,
        "image": lambda: frame,
    }
    sensors, bent = TopicSensors(node), collect(node, Image, robot.topics.image)
    joints = collect(node, JointState, topics.CLEAN.joints)
    wrenches = collect(node, WrenchStamped, topics.CLEAN.wrench)
    play(node, drivers, values)
    until(node, lambda: joints and wrenches and bent)

    vision, cap_m = Vision(profile), profile.table.stations_m[0]
    assert vision.look(sensors.view().values[0]) == LOOK
    sensed = sensors.during(node.now_ns())
    np.testing.assert_allclose(sensed.joints.values[:, 5], np.pi, atol=1e-3)
    np.testing.assert_allclose(sensed.wrench.mean(0, READ_NS[1]), [1, -2, 5.5, *[np.nan] * 3])
    assert vision.shift_mm(sensed.frames.values[0], cap_m) == pytest.approx(12, abs=0.5)

    # The drivers were awkward, and the arm node still sees the driver's own turn.
    assert abs(vision.shift_mm(rgb_of(bent[-1]), cap_m) - 12) > 2
    assert {np.sign(message.position[5]) for message in joints} == {-1, 1}


def test_a_camera_like_usb_cam_is_early_by_one_amount_at_each_start(node, profile):
    robot, amounts = profile.model_copy(update={"camera_stamps": "arrival"}), set()
    frames = collect(node, Image, robot.topics.image)
    for _ in range(2):
        drivers = SimDrivers(node, robot.topics, ["a"], profile=robot)
        until(node, lambda drivers=drivers: drivers.is_heard("image"))
        frames.clear()
        for second in (10, 20):
            drivers.publish(Reading("image", second * 10**9, TINY))
        until(node, lambda: len(frames) == 2)
        first_ns, second_ns = (nanoseconds(frame.header.stamp) for frame in frames)
        assert 9 * 10**9 <= first_ns == second_ns - 10**10 <= 10**10
        amounts.add(first_ns)
    assert len(amounts) == 2


@pytest.mark.parametrize(("skew_ms", "said"), [(-300, "ms behind"), (-86_400_000, "00 s behind")])
def test_a_stream_with_wrong_stamps_is_forwarded_and_gives_no_record(
    lab, node, profile, skew_ms, said
):
    lab.start(NodeSpec("force"))
    sensors, clean = TopicSensors(node, 0.2), collect(node, WrenchStamped, topics.CLEAN.wrench)
    beats = collect(node, DiagnosticArray, topics.DIAGNOSTICS)
    direct = topics.Signals(**vars(topics.CLEAN) | {"wrench": profile.topics.wrench})
    drivers = SimDrivers(node, direct, list(profile.posture_rad))
    play(node, drivers, plain(profile), lambda sensor: skew_ms * MS * (sensor == "wrench"))

    def objection():
        return next((b.status[0] for b in beats if said in b.status[0].message), None)

    until(node, lambda: clean and objection())
    values = {pair.key: pair.value for pair in objection().values}
    assert (values["ready"], values["dropped"]) == ("False", "0")
    assert "chrony" in objection().message

    def refusal(kind, step):
        with pytest.raises(kind) as error:
            step()
        return re.search(f"clean/wrench: stamps are .*{said}.*chrony", str(error.value))

    # On a loaded machine another stream may be late too, and be named first.
    until(node, lambda: refusal(NotStartedError, sensors.view))
    until(node, lambda: refusal(RigError, lambda: sensors.during(node.now_ns() - READ_NS[1])))


def test_a_stroke_that_ends_in_a_stall_is_read_whole(node, profile):
    sensors, values = TopicSensors(node), plain(profile)
    drivers = SimDrivers(node, topics.CLEAN, list(profile.posture_rad))
    until(node, lambda: all(map(drivers.is_heard, values)))
    start_ns, times_ns = node.now_ns() - READ_NS[1], np.arange(100, 1301, 50) * MS
    for time_ns in times_ns.tolist():  # they all come at once, with right stamps
        for sensor, value in values.items():
            drivers.publish(Reading(sensor, start_ns + time_ns, value()))
    play(node, drivers, values)
    sensed = sensors.during(start_ns)
    assert sensed.wrench.times_ns.tolist() == sensed.joints.times_ns.tolist() == times_ns.tolist()
    assert sensed.frames.times_ns.tolist() == [READ_NS[1]]


def test_large_frames_take_bounded_memory(node):
    TopicSensors(node)
    arrived = []
    node.subscriber(Image, topics.CLEAN.image, lambda _: arrived.append(1), qos.FRAMES, raw=True)
    camera = node.publisher(Image, topics.CLEAN.image, qos.FRAMES)
    until(node, lambda: camera.get_subscription_count() == 2)
    set_pixels(image := Image(), np.zeros((720, 1280, 3), np.uint8))
    tracemalloc.start()
    for sent in range(1, 41):
        image.header.stamp = node.get_clock().now().to_msg()
        camera.publish(image)
        until(node, lambda sent=sent: len(arrived) == sent)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert KEPT_BYTES / 2 < held < 1.2 * KEPT_BYTES < 40 * len(image.data)
