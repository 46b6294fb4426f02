import time

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import WrenchStamped
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger

from ros2_twins.robot.images import rgb_of, set_pixels
from ros2_twins.robot.kinematics import Kinematics
from ros2_twins.robot.profile import profile_text
from ros2_twins.robot.stamps import nanoseconds
from ros2_twins.robot.wrenches import set_wrench, wrench_of
from ros2_twins.ros import qos, topics
from ros2_twins.ros.processes import NodeSpec


@pytest.fixture
def status(lab):
    """Wait until a node's latest heartbeat has the given values, or words in its message."""
    beats = lab.collect(DiagnosticArray, topics.DIAGNOSTICS, qos.EVENTS)

    def wait(node, says="", **wanted):
        def latest():
            mine = [b.status[0] for b in beats if b.status[0].name == f"/twins/{node}"]
            values = {pair.key: pair.value for pair in mine[-1].values} if mine else {}
            agrees = all(values.get(key) == str(value) for key, value in wanted.items())
            return mine and agrees and says in mine[-1].message and mine[-1]

        return lab.wait(latest)

    return wait


def saved(profile, folder, camera_info=None, **keys):
    """The parameters of a node whose profile has that `camera_info` topic, and those keys."""
    keys["topics"] = profile.topics.model_copy(update={"camera_info": camera_info})
    (path := folder / "robot.yaml").write_text(
        profile_text(profile.model_copy(update=keys), folder)
    )
    return {"robot": str(path)}


def stamped(message, time_ns):
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(time_ns, 10**9)
    return message


def wrench(values, time_ns):
    set_wrench(message := WrenchStamped(), [float(value) for value in values])
    return stamped(message, time_ns)


def connect(lab, status, node, kind, topic, profile):
    publisher = lab.node.create_publisher(kind, topic, profile)
    lab.wait(publisher.get_subscription_count)
    status(node, ready=True)
    return publisher


def test_a_burst_arrives_whole_with_its_own_stamps_and_bits(lab, status, profile, tmp_path):
    patient = profile.limits.model_copy(update={"silence_s": 5.0})
    robot = saved(profile, tmp_path, limits=patient)
    names = Kinematics(profile.urdf_path, profile.tip_link).joint_names
    lab.start(*(NodeSpec(n, robot) for n in ("camera", "proprioception", "force")))
    joints = lab.collect(JointState, topics.CLEAN.joints, qos.SAMPLES)
    wrenches = lab.collect(WrenchStamped, topics.CLEAN.wrench, qos.SAMPLES)
    images = lab.collect(Image, topics.CLEAN.image, qos.FRAMES)
    source = profile.topics
    to_joints = connect(lab, status, "proprioception", JointState, source.joints, qos.SAMPLES)
    to_force = connect(lab, status, "force", WrenchStamped, source.wrench, qos.SAMPLES)
    to_camera = connect(lab, status, "camera", Image, source.image, qos.FRAMES)
    rng = np.random.default_rng(1)
    values, times_ns = rng.normal(size=(300, 6)), []
    frame = rng.integers(0, 256, (*profile.camera.size_px[::-1], 3), np.uint8)
    for row in values.tolist():
        times_ns.append(time_ns := time.time_ns())
        to_joints.publish(stamped(JointState(name=names[::-1], position=row[::-1]), time_ns))
        to_joints.publish(JointState(name=["gripper"], position=[1.0]))
        to_force.publish(wrench(row, time_ns))
    set_pixels(image := Image(), frame)
    to_camera.publish(stamped(image, time.time_ns()))
    set_pixels(padded := Image(), np.pad(frame, [(0, 0), (0, 1), (0, 0)]))
    padded.width -= 1
    to_camera.publish(stamped(padded, time.time_ns()))
    lab.wait(lambda: len(joints) == len(wrenches) == 300 and len(images) == 2)
    assert {tuple(message.name) for message in joints} == {names}
    assert [list(message.position) for message in joints] == values.tolist()
    assert [list(wrench_of(message)) for message in wrenches] == values.tolist()
    for messages in (joints, wrenches):
        assert [nanoseconds(message.header.stamp) for message in messages] == times_ns
    assert [(m.data, m.step) for m in images] == [(image.data, image.step)] * 2
    assert [m.header for m in images] == [image.header, padded.header]
    assert status("proprioception", forwarded=300, dropped=0, lost=0).level == DiagnosticStatus.OK


def test_force_mends_stamps_drops_what_is_unsound_and_tares_on_request(lab, status, profile):
    lab.start(NodeSpec("force"))
    clean = lab.collect(WrenchStamped, topics.CLEAN.wrench, qos.SAMPLES)
    status("force", "nobody publishes", ready=False)
    assert not lab.call(Trigger, "force/tare").success
    topic = profile.topics.wrench
    driver = connect(lab, status, "force", WrenchStamped, topic, qos_profile_sensor_data)

    def send(message, until):
        """Best effort may lose any one message."""
        lab.wait(lambda: driver.publish(message()) or until())

    before_ns = time.time_ns()
    send(lambda: wrench([1] * 6, 0), lambda: clean)
    assert wrench_of(clean[0]) == (1,) * 6
    assert before_ns <= nanoseconds(clean[0].header.stamp) <= time.time_ns()

    for i in range(20):
        driver.publish(wrench([np.nan, 0, 0, 0, 0, 0], time.time_ns()))
        driver.publish(wrench([2] * 6, 12345))
        time.sleep(0.002 * i)
    lab.wait(lambda: status("force", "repeats one stamp").level == DiagnosticStatus.ERROR)
    assert [wrench_of(m) for m in clean if wrench_of(m) != (1,) * 6] == [(2,) * 6]

    send(lambda: wrench([3] * 6, 0), lambda: lab.call(Trigger, "force/tare").success)
    send(lambda: wrench([8] * 6, 0), lambda: wrench_of(clean[-1]) == (5,) * 6)
    assert status("force", "silent for", reliable=False).level == DiagnosticStatus.ERROR

    state = lab.node.create_publisher(String, topics.ARM_STATE, qos.LATCHED)
    state.publish(String(data='{"enabled": true, "reason": "", "enables": 1}'))
    lab.wait(lambda: "stop the arm first" in lab.call(Trigger, "force/tare").message)


def test_the_camera_follows_its_driver_and_refuses_another_size(lab, status, profile, tmp_path):
    lab.start(NodeSpec("camera", saved(profile, tmp_path, camera_stamps="arrival")))
    clean = lab.collect(Image, topics.CLEAN.image, qos.FRAMES)
    topic, (width, height) = profile.topics.image, profile.camera.size_px
    frame = np.random.default_rng(1).integers(0, 256, (height, width, 3), np.uint8)

    driver = connect(lab, status, "camera", CompressedImage, topic, qos.FRAMES)
    for pixels in (frame, frame[:, :-2]):
        png = cv2.imencode(".png", pixels[..., ::-1])[1].tobytes()
        driver.publish(CompressedImage(format="png", data=png))
    refusal = status("camera", f"{width - 2}×{height}, but", reliable=True, forwarded=1)
    lab.wait(lambda: status("camera", "size_px").level == DiagnosticStatus.ERROR)
    assert f"{width}×{height}" in refusal.message
    (image,) = lab.wait(lambda: clean)
    assert (image.encoding, image.step, bytes(image.data)) == ("rgb8", 3 * width, frame.tobytes())

    lab.destroy(lab.node.destroy_publisher, driver)
    status("camera", ready=False)
    driver = connect(lab, status, "camera", CompressedImage, topic, qos_profile_sensor_data)
    mosaic = np.tile(np.uint8([[200, 100], [100, 30]]), (height // 2, width // 2))
    png = cv2.imencode(".png", mosaic)[1].tobytes()
    bayer = CompressedImage(format="bayer_rggb8; png compressed ", data=png)
    lab.wait(lambda: driver.publish(bayer) or len(clean) > 1)
    assert list(clean[-1].data) == [200, 100, 30] * width * height
    status("camera", reliable=False)


def test_a_three_axis_sensors_bag_from_another_day_is_forwarded_whole(lab, status, profile):
    lab.start(NodeSpec("force"))
    clean = lab.collect(WrenchStamped, topics.CLEAN.wrench, qos.SAMPLES)
    driver = connect(lab, status, "force", WrenchStamped, profile.topics.wrench, qos.SAMPLES)
    values = [1, -2, 5.5, np.nan, np.nan, np.nan]
    for i in range(200):
        driver.publish(wrench(values, 10**18 + i * 10**7))
    lab.wait(lambda: len(clean) == 200)
    np.testing.assert_equal([wrench_of(message) for message in clean], [values] * 200)
    status("force", "behind this computer's clock", ready=False, dropped=0, restamped=200)


def test_the_camera_gives_no_frame_until_it_knows_its_lens(lab, status, profile, tmp_path):
    width, height = profile.camera.size_px
    info, infos = CameraInfo(), lab.node.create_publisher(CameraInfo, "/info", qos.LATCHED)
    infos.publish(info)  # once, before the node starts, and as an uncalibrated usb_cam does
    lab.start(NodeSpec("camera", saved(profile, tmp_path, "/info", camera_stamps="arrival")))
    clean = lab.collect(Image, topics.CLEAN.image, qos.FRAMES)
    driver = lab.node.create_publisher(Image, profile.topics.image, qos.FRAMES)
    lab.wait(driver.get_subscription_count)
    status("camera", "/info: the camera is not calibrated", ready=False)
    set_pixels(image := Image(), np.full((height, width, 3), 200, np.uint8))
    lab.wait(lambda: driver.publish(image) or "dropped" in status("camera").message)

    info.k, info.width, info.height = np.array([900.0, 0, 160, 0, 900, 56, 0, 0, 1]), 640, 480
    infos.publish(info)
    status("camera", "is for 640×480 images", ready=False, forwarded=0)
    info.width, info.height = width, height
    infos.publish(info)
    status("camera", ready=True)
    lab.wait(lambda: driver.publish(image) or clean)
    # The profile's camera sees about twice as wide as this lens, and the rest is black.
    lit = np.flatnonzero(rgb_of(clean[0])[height // 2, :, 0])
    assert len(lit) == pytest.approx(width * profile.camera.focal_px / 900, abs=2)
