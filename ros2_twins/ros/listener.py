"""Listening to a robot's drivers. It has no publisher on any of the robot's topics."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import Any

import rclpy
from geometry_msgs.msg import WrenchStamped
from rcl_interfaces.msg import ParameterType
from rcl_interfaces.srv import GetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState
from std_msgs.msg import Float64

from ros2_twins.robot.driver_checks import KINDS
from ros2_twins.robot.kinematics import Kinematics
from ros2_twins.robot.profile import Profile
from ros2_twins.robot.survey import FROM_DESIRED, Endpoint, Survey, state_topic
from ros2_twins.ros import qos
from ros2_twins.ros.driver import Driver, arrival_ns

_CLASSES = {
    "joints": [JointState],
    "wrench": [WrenchStamped],
    "image": [Image, CompressedImage],
    "camera_info": [CameraInfo],
    "speed_scaling": [Float64],
}
_DEPTHS = {"joints": qos.SAMPLES.depth, "wrench": qos.SAMPLES.depth, "image": qos.FRAMES.depth}
_DISCOVERY_S = 6.0


class Listener:
    """It subscribes as the sensor nodes do, so it hears what they would."""

    def __init__(self, node: Any, profile: Profile) -> None:
        self._node, self._topics = node, profile.topics
        self._names = Kinematics(profile.urdf_path, profile.tip_link).joint_names
        self._lock = threading.Lock()
        self._survey: Survey | None = None
        self._alive: set[str] = set()
        self._camera_info: Any = None  # a driver may send it only once
        for name, classes in _CLASSES.items():
            if topic := getattr(self._topics, name):
                kinds, hear = (
                    dict(zip(KINDS[name], classes, strict=True)),
                    partial(self._hear, name),
                )
                Driver(
                    node, topic, kinds, _DEPTHS.get(name, 1), hear, catch_up=name == "camera_info"
                )
        controller = state_topic(self._topics).rpartition("/")[0]
        self._parameters = node.create_client(GetParameters, f"{controller}/get_parameters")
        self._state_kinds = _controller_state_kinds()
        if self._state_kinds:
            hear = partial(self._hear, "controller_state")
            Driver(node, state_topic(self._topics), self._state_kinds, 1, hear)

    def discover(self, *names: str) -> None:
        """Give the drivers time to be found, so that discovery is not taken for silence.

        `names` are keys of the profile's `topics`. One that the profile leaves out is passed over.
        """
        wanted = {name for name in names if getattr(self._topics, name)}
        deadline = time.monotonic() + _DISCOVERY_S
        while time.monotonic() < deadline:
            if any(not end.only_watches for end in self._controllers()):
                self._alive.add("trajectory")
            if self._servers():
                self._alive.add("action")
            if self._alive.issuperset(wanted):
                return
            time.sleep(0.05)

    def survey(self, seconds: float) -> Survey:
        """What the drivers send in so many seconds, and who is at the ends of their topics."""
        survey = Survey(self._names, self._topics)
        with self._lock:
            if self._camera_info is not None:
                survey.hear_camera_info(self._camera_info, 0)
            survey.began_ns, self._survey = time.time_ns(), survey
        asked = self._parameters.call_async(GetParameters.Request(names=[FROM_DESIRED]))
        time.sleep(seconds)
        for value in asked.result().values if asked.done() else ():
            if value.type == ParameterType.PARAMETER_BOOL:
                survey.from_desired = value.bool_value
        with self._lock:
            survey.ended_ns, self._survey = time.time_ns(), None
        for name in _CLASSES:
            if (heard := getattr(survey, name)).topic:
                heard.publishers = self._publishers(heard.topic)
        states = self._publishers(survey.controller_state.topic)
        survey.controller_state.publishers = tuple(e for e in states if e.kind in self._state_kinds)
        survey.has_control_msgs = bool(self._state_kinds)
        survey.controllers, survey.servers = self._controllers(), self._servers()
        survey.commanders = self._publishers(self._topics.trajectory)
        return survey

    def _publishers(self, topic: str) -> tuple[Endpoint, ...]:
        return _endpoints(self._node.get_publishers_info_by_topic(topic))

    def _controllers(self) -> tuple[Endpoint, ...]:
        return _endpoints(self._node.get_subscriptions_info_by_topic(self._topics.trajectory))

    def _servers(self) -> tuple[Endpoint, ...]:
        """Each server publishes the action's status, which can be seen without its type."""
        action = self._topics.action
        return self._publishers(f"{action}/_action/status") if action else ()

    def _hear(self, name: str, message: Any, info: Any) -> None:
        arrived_ns = arrival_ns(self._node, info)
        with self._lock:
            if name == "camera_info":
                self._camera_info = message
            if self._survey is not None and arrived_ns >= self._survey.began_ns:
                getattr(self._survey, f"hear_{name}")(message, arrived_ns)
        self._alive.add(name)


def _controller_state_kinds() -> dict[str, type]:
    """Empty where control_msgs is not installed."""
    try:
        kind = import_module("control_msgs.msg").JointTrajectoryControllerState
    except ImportError:
        return {}
    return {"control_msgs/msg/JointTrajectoryControllerState": kind}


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
