"""The `view` node: feeds RViz and Foxglove. No other node hears it, or waits for it."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import String

from ros2_twins.bags.writer import serialised
from ros2_twins.recording import messages, view_messages
from ros2_twins.robot.annotation import Annotator
from ros2_twins.robot.description import describe
from ros2_twins.robot.images import rgb_of
from ros2_twins.robot.profile import load_profile
from ros2_twins.robot.signals import Signal
from ros2_twins.ros import qos, topics
from ros2_twins.ros.node import BaseNode
from ros2_twins.ros.state_publisher import start_state_publisher

# Best-effort, so that no publisher ever waits for this node.
_IN = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
_OUT = QoSProfile(depth=1)
_AUDIENCE_S, _POSE_S, _PICTURE_S = 0.5, 0.04, 0.2


class ViewNode(BaseNode):
    """Publishes under `view/`. It subscribes to a sensor only while someone looks at the result."""

    def __init__(self) -> None:
        super().__init__("view")
        robot = self.parameter("robot", "ur3e", "A shipped robot's name, or a profile's path.")
        profile = load_profile(robot)
        self._description, self._annotator = describe(profile), Annotator(profile)
        urdf = String(data=self._description.urdf)
        self._outlet(String, topics.VIEW_DESCRIPTION, qos.LATCHED)(urdf)
        self._send_joints = self._outlet(JointState, topics.VIEW_JOINTS, _OUT)
        self._send_picture = self._outlet(Image, topics.VIEW_IMAGE, _OUT)
        self._send_lens = self._outlet(CameraInfo, topics.VIEW_CAMERA_INFO, _OUT)
        self._taps = {
            topics.VIEW_TF: _Tap(self, JointState, topics.CLEAN.joints, self._pose, _POSE_S),
            topics.VIEW_IMAGE: _Tap(self, Image, topics.CLEAN.image, self._picture, _PICTURE_S),
        }
        self._offer_markers()
        self.create_timer(_AUDIENCE_S, self._count_audience)
        os.nice(10)  # The nodes that guard the arm come first.
        self._state_publisher = start_state_publisher(
            urdf.data, self.resolve_topic_name(topics.VIEW)
        )
        if not self._state_publisher:
            self.get_logger().info("robot_state_publisher is not installed, so there is no TF")

    def close(self) -> None:
        """End `robot_state_publisher`."""
        if self._state_publisher:
            self._state_publisher.terminate()

    def _outlet(self, kind: type, topic: str, profile: Any) -> Callable[[Any], None]:
        publish: Callable[[Any], None] = self.publisher(kind, topic, profile, needed=False).publish
        return publish

    def _offer_markers(self) -> None:
        try:
            from visualization_msgs.msg import MarkerArray
        except ImportError:
            self.get_logger().info("visualization_msgs is not installed, so there are no markers")
            return
        table = view_messages.table_markers(self._description)
        self._outlet(MarkerArray, topics.VIEW_MARKERS, qos.LATCHED)(serialised(table))
        send = self._outlet(MarkerArray, topics.VIEW_PLAN, qos.LATCHED)

        def plan(message: Any) -> None:
            send(serialised(view_messages.plan_markers(messages.from_text(Signal, message).values)))

        self._taps[topics.VIEW_PLAN] = _Tap(self, String, topics.ARM_PLAN, plan, _POSE_S)

    def _count_audience(self) -> None:
        for topic, tap in self._taps.items():
            tap.keep_open(self.count_subscribers(self.resolve_topic_name(topic)) > 0)

    def _pose(self, joints: Any) -> None:
        # Lock-step's stamps go back with each new anchor, and TF drops whatever is older.
        joints.header.stamp = self.get_clock().now().to_msg()
        self._send_joints(joints)

    def _picture(self, frame: Any) -> None:
        picture, scale = self._annotator.annotate(rgb_of(frame)), self._annotator.scale
        centres = np.array([0, 0, 0.5, 0.5])  # A pixel's centre is half a pixel from its corner.
        pinhole_px = (scale * (self._description.pinhole_px + centres) - centres).tolist()
        size_px, now_ns = picture.shape[1::-1], self.now_ns()
        self._send_lens(serialised(view_messages.camera_info(size_px, pinhole_px, now_ns)))
        self._send_picture(serialised(messages.image(picture, now_ns)))


class _Tap:
    """While it is open, it hands a topic's newest message to `show`, once in `period_s` at most."""

    def __init__(
        self, node: BaseNode, kind: type, topic: str, show: Callable[[Any], None], period_s: float
    ) -> None:
        self._node, self._kind, self._topic, self._show = node, kind, topic, show
        self._subscription: Any = None
        self._newest = b""
        self._timer = node.create_timer(period_s, self._hand_over, autostart=False)

    def keep_open(self, wanted: bool) -> None:
        if wanted and self._subscription is None:
            self._subscription = self._node.subscriber(
                self._kind, self._topic, self._keep, _IN, needed=False, raw=True
            )
            self._timer.reset()
        elif not wanted and self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription, self._newest = None, b""
            self._timer.cancel()

    def _keep(self, data: bytes) -> None:
        self._newest = data

    def _hand_over(self) -> None:
        data, self._newest = self._newest, b""
        if data:
            self._show(deserialize_message(data, self._kind))
