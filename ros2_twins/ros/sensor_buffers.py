"""The last seconds of the sensor streams, from which looks and strokes are cut by their stamps."""

import struct
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import WrenchStamped
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Image, JointState

from ros2_twins.errors import NotStartedError, RigError
from ros2_twins.protocol.rig import Sensors
from ros2_twins.robot.images import rgb_of
from ros2_twins.robot.signals import Sensed, Signal
from ros2_twins.robot.skills import READ_NS
from ros2_twins.robot.wrenches import wrench_of
from ros2_twins.ros import qos
from ros2_twins.ros.node import LeadNode
from ros2_twins.ros.topics import CLEAN

_KEPT_NS = 10 * 10**9
_SILENCE_S = 20
_Stamped = tuple[int, bytes]


class TopicSensors(Sensors):
    """`Sensors` that read `clean/*` in real time."""

    repeatable = False

    def __init__(self, node: LeadNode) -> None:
        self._node = node
        self._frames = _Buffer(node, Image, CLEAN.image, qos.FRAMES, rgb_of)
        self._joints = _Buffer(node, JointState, CLEAN.joints, qos.SAMPLES, lambda m: m.position)
        self._wrench = _Buffer(node, WrenchStamped, CLEAN.wrench, qos.SAMPLES, wrench_of)

    def view(self) -> Signal:
        if self._silent(now_ns := self._node.now_ns(), self._frames):
            raise NotStartedError("The camera is silent. Mend the cause.")
        return self._frames.signal(self._frames.first_from(now_ns), 0)

    def during(self, start_ns: int) -> Sensed:
        """The signals, with the last frame of the reading, or else the first after it."""
        end_ns, frames = start_ns + READ_NS[1], self._frames
        if topic := self._silent(end_ns, self._joints, self._wrench, frames):
            raise RigError(f"{topic} fell silent during the stroke")
        joints, wrench = (part.between(start_ns, end_ns) for part in (self._joints, self._wrench))
        if not (joints and wrench):
            raise RigError("the sensors gave no sample during the stroke")
        read = frames.between(start_ns + READ_NS[0] - 1, end_ns)[-1:] or frames.first_from(end_ns)
        return Sensed(
            self._joints.signal(joints, start_ns),
            self._wrench.signal(wrench, start_ns),
            frames.signal(read, start_ns),
        )

    def _silent(self, time_ns: int, *buffers: "_Buffer") -> str:
        """Wait until each buffer has reached a time. Returns the topic of one that did not."""

        def behind() -> str:
            return next((b.topic for b in buffers if not b.reaches(time_ns)), "")

        self._node.wait(lambda: not behind(), _SILENCE_S)
        if topic := behind():
            self._node.roll_call()  # A dead node looks like a silent sensor, and must not score.
        return topic


class _Buffer:
    """One topic's latest messages. They stay serialised, as most are never looked at."""

    def __init__(
        self, node: LeadNode, kind: type, topic: str, profile: Any, values: Callable[[Any], Any]
    ) -> None:
        self.topic, self._kind, self._values = topic, kind, values
        self._held: deque[_Stamped] = deque()
        node.subscriber(kind, topic, self._arrived, profile, raw=True)

    def reaches(self, time_ns: int) -> bool:
        return bool(self._held) and self._held[-1][0] >= time_ns

    def between(self, after_ns: int, until_ns: int) -> list[_Stamped]:
        return [held for held in self._held if after_ns < held[0] <= until_ns]

    def first_from(self, time_ns: int) -> list[_Stamped]:
        return [held for held in self._held if held[0] >= time_ns][:1]

    def signal(self, held: list[_Stamped], start_ns: int) -> Signal:
        times_ns = np.array([stamp_ns - start_ns for stamp_ns, _ in held], np.int64)
        messages = (deserialize_message(data, self._kind) for _, data in held)
        return Signal(times_ns, np.array([self._values(message) for message in messages]))

    def _arrived(self, data: bytes) -> None:
        # A header comes first, after the four bytes that give the byte order.
        seconds, nanoseconds = struct.unpack_from("<iI" if data[1] & 1 else ">iI", data, 4)
        self._held.append((stamp_ns := seconds * 10**9 + nanoseconds, data))
        while self._held[0][0] < stamp_ns - _KEPT_NS:
            self._held.popleft()
