"""Listening to a robot's drivers. It has no publisher on any of the robot's topics."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import rclpy
from geometry_msgs.msg import WrenchStamped
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image, JointState

from ros2_twins.robot.driver_checks import KINDS
from ros2_twins.robot.kinematics import Kinematics
from ros2_twins.robot.profile import Profile
from ros2_twins.robot.survey import Endpoint, Survey
from ros2_twins.ros import qos
from ros2_twins.ros.driver import Driver

_CLASSES = {"joints": [JointState], "wrench": [WrenchStamped], "image": [Image, CompressedImage]}
_DISCOVERY_S = 6.0


class Listener:
    """It subscribes as the sensor nodes do, so it hears what they would."""

    def __init__(self, node: Any, profile: Profile) -> None:
        self._node, self._topics = node, profile.topics
        self._names = Kinematics(profile.urdf_path, profile.tip_link).joint_names
        self._lock = threading.Lock()
        self._survey: Survey | None = None
        self._alive: set[str] = set()
        for name, classes in _CLASSES.items():
            kinds = dict(zip(KINDS[name], classes, strict=True))
            depth = (qos.FRAMES if name == "image" else qos.SAMPLES).depth
            topic = getattr(self._topics, name)
            Driver(node, topic, kinds, depth, partial(self._hear, name))

    def discover(self, *names: str) -> None:
        """Give the named drivers time to be found, so that discovery is not taken for silence."""
        deadline = time.monotonic() + _DISCOVERY_S
        while time.monotonic() < deadline:
            if self._node.count_subscribers(self._topics.trajectory):
                self._alive.add("trajectory")
            if self._alive.issuperset(names):
                return
            time.sleep(0.05)

    def survey(self, seconds: float) -> Survey:
        """What the drivers send in so many seconds, and who is at the ends of their topics."""
        topics, node = self._topics, self._node
        survey = Survey(self._names, topics.joints, topics.wrench, topics.image)
        with self._lock:
            survey.began_ns, self._survey = time.time_ns(), survey
        time.sleep(seconds)
        with self._lock:
            survey.ended_ns, self._survey = time.time_ns(), None
        for heard in (survey.joints, survey.wrench, survey.image):
            heard.publishers = _endpoints(node.get_publishers_info_by_topic(heard.topic))
        survey.controllers = _endpoints(node.get_subscriptions_info_by_topic(topics.trajectory))
        survey.commanders = _endpoints(node.get_publishers_info_by_topic(topics.trajectory))
        return survey

    def _hear(self, name: str, message: Any, info: Any) -> None:
        self._alive.add(name)
        # The middleware's time of arrival, so that waiting in our queue is not taken for skew.
        arrival_ns = info["received_timestamp"] or time.time_ns()
        with self._lock:
            if self._survey is not None and arrival_ns >= self._survey.began_ns:
                getattr(self._survey, f"hear_{name}")(message, arrival_ns)


@contextmanager
def listening(profile: Profile) -> Iterator[Listener]:
    """Use it inside `ros_context`. It spins in a thread, so no stale message waits at a prompt."""
    node = rclpy.create_node(
        f"twins_listener_{os.getpid()}", enable_rosout=False, start_parameter_services=False
    )
    listener, executor, done = Listener(node, profile), SingleThreadedExecutor(), threading.Event()
    executor.add_node(node)

    def spin() -> None:
        while not done.is_set():
            executor.spin_once(timeout_sec=0.05)

    (thread := threading.Thread(target=spin, daemon=True)).start()
    try:
        yield listener
    finally:
        done.set()
        thread.join()
        node.destroy_node()


def _endpoints(infos: list[Any]) -> tuple[Endpoint, ...]:
    return tuple(
        Endpoint(
            f"{info.node_namespace.rstrip('/')}/{info.node_name}",
            info.topic_type,
            info.qos_profile.reliability == ReliabilityPolicy.RELIABLE,
            info.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL,
        )
        for info in infos
    )
