"""The simulator's publishers, as plain or as awkward as real drivers are."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import cv2
import numpy as np
from geometry_msgs.msg import WrenchStamped
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image, JointState

from ros2_twins.robot.kinematics import Kinematics
from ros2_twins.robot.lens import Lens, Redrawing
from ros2_twins.robot.profile import Camera, Profile, Topics
from ros2_twins.robot.wrenches import set_wrench
from ros2_twins.ros import qos
from ros2_twins.ros.node import BaseNode
from ros2_twins.ros.topics import Signals
from ros2_twins.sim.rehearsal import Reading, Sensor

_GRIPPER = "rehearsal_gripper_joint"
_BARREL = (-0.3, 0.1, 0.001, -0.002, 0.0)
_OFF_CENTRE = (0.02, -0.03)  # of the frame's width and height


class SimDrivers:
    """Publishes readings on `topics`, of an arm whose joints have these `names`.

    `awkward` gives shuffled joints with a gripper, a best-effort wrench and YUY2 frames.

    With a `profile` they are that robot's drivers: there is a `camera_info` if it names one, a
    camera whose stamps it distrusts has early ones, and torques that it lacks are NaN. `awkward`
    then also wraps continuous joints, and gives `camera_info` a lens that bends the frames.
    """

    def __init__(
        self,
        node: BaseNode,
        topics: Signals | Topics,
        names: Sequence[str],
        *,
        awkward: bool = False,
        needed: bool = True,
        profile: Profile | None = None,
    ) -> None:
        self._names, self._awkward, self._rng = list(names), awkward, np.random.default_rng(0)
        wrench_qos = qos_profile_sensor_data if awkward else qos.SAMPLES
        publisher = partial(node.publisher, needed=needed)
        self._outlets = {
            "joints": (publisher(JointState, topics.joints, qos.SAMPLES), self._joints),
            "wrench": (publisher(WrenchStamped, topics.wrench, wrench_qos), self._wrench),
            "image": (publisher(Image, topics.image, qos.FRAMES), self._image),
        }
        self._arm: Kinematics | None = None
        self._info: tuple[Any, Any] | None = None
        self._bend: Redrawing | None = None
        self._early_ns = 0
        self._has_torque = profile is None or profile.wrench_has_torque
        if profile is None:
            return
        if awkward:
            self._arm = Kinematics(profile.urdf_path, profile.tip_link)
        if profile.camera_stamps == "arrival":
            self._early_ns = int(np.random.default_rng().integers(10**9))  # as usb_cam 0.8.1 is
        if topic := profile.topics.camera_info:
            info = _camera_info(profile.camera, awkward=awkward)
            self._info = publisher(CameraInfo, topic, qos.FRAMES), info
            if awkward:
                self._bend = Lens.of(info).distorter(profile.camera.focal_px)

    def is_heard(self, sensor: Sensor) -> bool:
        """Whether anyone subscribes to the sensor's topic."""
        return bool(self._outlets[sensor][0].get_subscription_count())

    def publish(self, reading: Reading) -> None:
        """Publish one reading, with the stamp that its driver would give it."""
        publisher, message_of = self._outlets[reading.sensor]
        message, is_frame = message_of(reading.values), reading.sensor == "image"
        stamp_ns = reading.stamp_ns - self._early_ns * is_frame
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp_ns, 10**9)
        if is_frame and self._info:
            to_info, info = self._info
            info.header = message.header
            to_info.publish(info)
        publisher.publish(message)

    def _joints(self, angles_rad: np.ndarray) -> Any:
        if self._arm:
            angles_rad = self._arm.unwrapped(angles_rad, np.zeros_like(angles_rad))
        joints = list(zip(self._names, angles_rad.tolist(), strict=True))
        if self._awkward:
            joints.append((_GRIPPER, 0.0))
            joints = [joints[i] for i in self._rng.permutation(len(joints))]
        return JointState(name=[name for name, _ in joints], position=[at for _, at in joints])

    def _wrench(self, wrench: np.ndarray) -> Any:
        message = WrenchStamped()
        message.header.frame_id = "wrist_sensor"
        values = wrench.tolist()
        set_wrench(message, values if self._has_torque else [*values[:3], *[np.nan] * 3])
        return message

    def _image(self, frame: np.ndarray) -> Any:
        if self._bend:
            frame = self._bend(frame)
        height, width, _ = frame.shape
        message = Image(height=height, width=width, encoding="rgb8", step=3 * width)
        if self._awkward and width % 2 == 0:  # YUY2 stores pixels in pairs
            frame = cv2.cvtColor(frame, cv2.COLOR_RGB2YUV_YUY2)
            message.encoding, message.step = "yuv422_yuy2", 2 * width
        message.header.frame_id = "camera"
        message.data.frombytes(frame.tobytes())
        return message


def _camera_info(camera: Camera, *, awkward: bool) -> Any:
    (width, height), focal = camera.size_px, camera.focal_px
    centre = np.subtract(camera.size_px, 1) / 2 + awkward * np.multiply(_OFF_CENTRE, camera.size_px)
    matrix = np.array([[focal, 0, centre[0]], [0, focal, centre[1]], [0, 0, 1]])
    # Beyond 30° off the axis these numbers describe no real lens, so a wider one gets less.
    shrink = min(1.0, (np.tan(np.pi / 6) * 2 * focal / np.hypot(width, height)) ** 2)
    return CameraInfo(
        width=width,
        height=height,
        distortion_model="plumb_bob",
        d=(awkward * np.multiply(_BARREL, shrink ** np.array([1, 2, 1, 1, 3]))).tolist(),
        k=matrix.ravel().tolist(),
        r=np.eye(3).ravel().tolist(),
        p=np.c_[matrix, np.zeros(3)].ravel().tolist(),
    )
