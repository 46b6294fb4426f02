"""The last seconds of the sensor streams, from which looks and strokes are cut by their stamps."""

import math
import struct
import threading
from collections import deque
from typing import Any

import numpy as np
from geometry_msgs.msg import WrenchStamped
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Image, JointState

from ros2_twins.graph.topics import Signals
from ros2_twins.nodes import qos
from ros2_twins.nodes.base import TwinsNode
from ros2_twins.robot.signals import Sensed, Signal
from ros2_twins.robot.skills import READ_NS

_KEPT_NS = 10 * 10**9


class Recent:
    """One topic's latest messages. They stay serialised, as most are never looked at."""

    def __init__(self, node: TwinsNode, kind: type, topic: str, profile: Any) -> None:
        self.topic, self._kind = topic, kind
        self._held: deque[tuple[int, bytes]] = deque()
        self._lock, self._wake = threading.Lock(), node.wake
        self._awaited_ns = math.inf
        node.pump(kind, topic, self._arrived, profile)

    def reaches(self, time_ns: int) -> bool:
        """If not, the node is woken when it does."""
        with self._lock:
            reached = bool(self._held) and self._held[-1][0] >= time_ns
            self._awaited_ns = math.inf if reached else time_ns
        return reached

    def between(self, after_ns: int, until_ns: int) -> list[tuple[int, bytes]]:
        with self._lock:
            return [held for held in self._held if after_ns < held[0] <= until_ns]

    def first_from(self, time_ns: int) -> list[tuple[int, bytes]]:
        with self._lock:
            return [held for held in self._held if held[0] >= time_ns][:1]

    def signal(self, held: list[tuple[int, bytes]], start_ns: int) -> Signal:
        times_ns = np.array([stamp_ns - start_ns for stamp_ns, _ in held], np.int64)
        messages = (deserialize_message(data, self._kind) for _, data in held)
        return Signal(times_ns, np.array([_values(message) for message in messages]))

    def _arrived(self, data: bytes) -> None:
        with self._lock:
            self._held.append((stamp_ns := stamp_of(data), data))
            while self._held[0][0] < stamp_ns - _KEPT_NS:
                self._held.popleft()
            if stamp_ns >= self._awaited_ns:
                self._awaited_ns = math.inf
                self._wake()


class Frames(Recent):
    def __init__(self, node: TwinsNode, topic: str) -> None:
        super().__init__(node, Image, topic, qos.FRAMES)

    def view(self, time_ns: int) -> Signal:
        """The first frame from `time_ns` on, once the topic `reaches` it."""
        return self.signal(self.first_from(time_ns), time_ns)


class Feed:
    def __init__(self, node: TwinsNode, topics: Signals) -> None:
        self.frames = Frames(node, topics.image)
        self._joints = Recent(node, JointState, topics.joints, qos.SAMPLES)
        self._wrench = Recent(node, WrenchStamped, topics.wrench, qos.SAMPLES)

    def behind(self, start_ns: int) -> list[str]:
        """The topics that have not yet reached the end of the stroke that began at `start_ns`."""
        streams = self._joints, self._wrench, self.frames
        return [stream.topic for stream in streams if not stream.reaches(start_ns + READ_NS[1])]

    def stroke(self, start_ns: int) -> Sensed:
        """Call it when no topic is `behind`."""
        end_ns = start_ns + READ_NS[1]
        read = self.frames.between(start_ns + READ_NS[0] - 1, end_ns)[-1:]
        return Sensed(
            self._joints.signal(self._joints.between(start_ns, end_ns), start_ns),
            self._wrench.signal(self._wrench.between(start_ns, end_ns), start_ns),
            self.frames.signal(read or self.frames.first_from(end_ns), start_ns),
        )


def stamp_of(data: bytes) -> int:
    """The stamp of a serialised message that starts with a header."""
    seconds, nanoseconds = struct.unpack_from("<iI" if data[1] & 1 else ">iI", data, 4)
    return int(seconds * 10**9 + nanoseconds)


def _values(message: Any) -> Any:
    if isinstance(message, JointState):
        return message.position
    if isinstance(message, Image):
        return np.frombuffer(message.data, np.uint8).reshape(message.height, message.width, 3)
    force, torque = message.wrench.force, message.wrench.torque
    return force.x, force.y, force.z, torque.x, torque.y, torque.z
