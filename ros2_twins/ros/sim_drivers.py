"""The simulator's publishers, as plain or as awkward as real drivers are."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import cv2
import numpy as np
from geometry_msgs.msg import WrenchStamped
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image, JointState

from ros2_twins.robot.profile import Topics
from ros2_twins.robot.wrenches import set_wrench
from ros2_twins.ros import qos
from ros2_twins.ros.node import BaseNode
from ros2_twins.ros.topics import Signals
from ros2_twins.sim.rehearsal import Reading, Sensor

_GRIPPER = "rehearsal_gripper_joint"


class SimDrivers:
    """Publishes readings on `topics`, of an arm whose joints have these `names`.

    `awkward` gives shuffled joints with a gripper, a best-effort wrench and YUY2 frames.
    """

    def __init__(
        self,
        node: BaseNode,
        topics: Signals | Topics,
        names: Sequence[str],
        *,
        awkward: bool = False,
        needed: bool = True,
    ) -> None:
        self._names, self._awkward, self._rng = list(names), awkward, np.random.default_rng(0)
        wrench_qos = qos_profile_sensor_data if awkward else qos.SAMPLES
        publisher = partial(node.publisher, needed=needed)
        self._outlets = {
            "joints": (publisher(JointState, topics.joints, qos.SAMPLES), self._joints),
            "wrench": (publisher(WrenchStamped, topics.wrench, wrench_qos), self._wrench),
            "image": (publisher(Image, topics.image, qos.FRAMES), self._image),
        }

    def is_heard(self, sensor: Sensor) -> bool:
        """Whether anyone subscribes to the sensor's topic."""
        return bool(self._outlets[sensor][0].get_subscription_count())

    def publish(self, reading: Reading) -> None:
        """Publish one reading, with its stamp."""
        publisher, message_of = self._outlets[reading.sensor]
        message = message_of(reading.values)
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(reading.stamp_ns, 10**9)
        publisher.publish(message)

    def _joints(self, angles_rad: np.ndarray) -> Any:
        joints = list(zip(self._names, angles_rad.tolist(), strict=True))
        if self._awkward:
            joints.append((_GRIPPER, 0.0))
            joints = [joints[i] for i in self._rng.permutation(len(joints))]
        return JointState(name=[name for name, _ in joints], position=[at for _, at in joints])

    def _wrench(self, wrench: np.ndarray) -> Any:
        message = WrenchStamped()
        message.header.frame_id = "wrist_sensor"
        set_wrench(message, wrench.tolist())
        return message

    def _image(self, frame: np.ndarray) -> Any:
        height, width, _ = frame.shape
        message = Image(height=height, width=width, encoding="rgb8", step=3 * width)
        if self._awkward and width % 2 == 0:  # YUY2 stores pixels in pairs
            frame = cv2.cvtColor(frame, cv2.COLOR_RGB2YUV_YUY2)
            message.encoding, message.step = "yuv422_yuy2", 2 * width
        message.header.frame_id = "camera"
        message.data.frombytes(frame.tobytes())
        return message
