"""`fault_injector`: carries `clean/*` to `faulted/*`, with the fault that its parameters set."""

import time
from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import WrenchStamped
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from ros2_twins.errors import TwinsError, UnknownNameError
from ros2_twins.faults.live import LiveFault
from ros2_twins.faults.parameters import PARAMETERS, FaultSettings, read_settings
from ros2_twins.ros import qos, topics
from ros2_twins.ros.node import BaseNode, Health

CHANNELS = {
    "trajectory": (JointTrajectory, qos.EVENTS),
    "joints": (JointState, qos.SAMPLES),
    "wrench": (WrenchStamped, qos.SAMPLES),
    "image": (Image, qos.FRAMES),
    "record": (Float64MultiArray, qos.EVENTS),
}
_MISFIT_S = 2.0


class FaultInjectorNode(BaseNode):
    """Messages on a channel with no fault pass without being decoded."""

    def __init__(self) -> None:
        super().__init__("fault_injector")
        self._channels = self.parameter("channels", list(CHANNELS), "The channels to carry.")
        best_effort = self.parameter(
            "best_effort", False, "Subscribe best-effort, which suits any driver but may lose some."
        )
        for channel in self._channels:
            if channel not in CHANNELS:
                raise UnknownNameError("channel", channel, CHANNELS)
        for name, (default, description) in PARAMETERS.items():
            # `size:=1` is an integer to ROS, which would refuse it for a float.
            descriptor = ParameterDescriptor(description=description, dynamic_typing=name == "size")
            self.declare_parameter(name, default, descriptor)
        self._begin()
        self.add_on_set_parameters_callback(self._check)
        self.add_post_set_parameters_callback(self._changed)
        for channel in dict.fromkeys(self._channels):
            kind, profile = CHANNELS[channel]
            publisher = self.publisher(kind, getattr(topics.FAULTED, channel), profile)
            if best_effort:
                profile = QoSProfile(depth=profile.depth, reliability=ReliabilityPolicy.BEST_EFFORT)
            topic = getattr(topics.CLEAN, channel)
            if self.resolve_topic_name(topic) == publisher.topic_name:
                raise TwinsError(f"{publisher.topic_name} is both input and output; remap one")
            self.subscriber(kind, topic, self._carrier(channel, publisher), profile, raw=True)

    def health(self) -> Health:
        """It does not say which fault is set, since anyone may listen to /diagnostics."""
        misfit_s, misfit = self._misfit
        if time.monotonic() - misfit_s < _MISFIT_S:
            return Health("error", f"the fault was not applied: {misfit}")
        return Health()

    def _settings(self, changes: list[Any]) -> FaultSettings | None:
        values = {name: self.get_parameter(name).value for name in PARAMETERS}
        return read_settings(values | {p.name: p.value for p in changes}, self._channels)

    def _check(self, changes: list[Any]) -> Any:
        try:
            self._settings(changes)
        except TwinsError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _changed(self, changes: list[Any]) -> None:
        if any(change.name in PARAMETERS for change in changes):
            self._begin()

    def _begin(self) -> None:
        settings = self._settings([])
        self._fault = None if settings is None else LiveFault(settings)
        self._misfit = -float("inf"), ""

    def _carrier(self, channel: str, publisher: Any) -> Callable[[bytes], None]:
        def carry(data: bytes) -> None:
            out: Any = data
            fault = self._fault
            if fault is not None and fault.target == channel:
                message = deserialize_message(data, publisher.msg_type)
                try:
                    if not fault.apply(message, self.now_ns()):
                        return
                    out = message
                except TwinsError as error:
                    self._misfit = time.monotonic(), str(error)
                    self.get_logger().warning(
                        f"the fault was not applied: {error}", throttle_duration_sec=10
                    )
            publisher.publish(out)

        return carry
