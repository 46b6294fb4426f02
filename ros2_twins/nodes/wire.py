"""The two ends of a wire, on rclpy."""

import time
from functools import partial
from itertools import count
from typing import Any

from std_msgs.msg import Float64MultiArray, String

from ros2_twins.graph.wire import NUMBERS, TEXT, Sequencer, packed, unpacked
from ros2_twins.nodes import qos
from ros2_twins.nodes.base import TwinsNode

_TYPES = {TEXT: String, NUMBERS: Float64MultiArray}


class Sender:
    def __init__(self, node: TwinsNode, topics: dict[str, str]) -> None:
        self._numbers = count()
        self._publishers = {t: node.publisher(_TYPES[k], t, qos.EVENTS) for t, k in topics.items()}

    def send(self, topic: str, message: Any) -> None:
        self._publishers[topic].publish(packed(next(self._numbers), message))


class Receiver:
    def __init__(self, node: TwinsNode, name: str, topics: dict[str, str]) -> None:
        self._node, self._name = node, name
        self._sequencer: Sequencer[tuple[str, Any]] = Sequencer(name)
        for topic, kind in topics.items():
            callback = partial(self._arrived, topic, kind)
            node.subscriber(_TYPES[kind], topic, callback, qos.EVENTS, raw=True)

    def receive(self, seconds: float | None = None) -> tuple[str, Any]:
        """The next (topic, message). The node's callbacks are served while it waits."""
        self._node.require(lambda: self._sequencer.ready(time.monotonic()), seconds, self._name)
        return self._sequencer.take()

    def _arrived(self, topic: str, kind: str, data: bytes) -> None:
        number, message = unpacked(data, kind)
        self._sequencer.put(number, (topic, message))
