"""Several topics that together carry one ordered sequence of messages.

DDS keeps order within a topic and not between topics, and a queue that overflows says nothing. So
every message of a wire is numbered, and the receiver sorts them and notices a loss or a repeat.
"""

import json
from dataclasses import replace
from typing import Any, Generic, TypeVar

import numpy as np

from ros2_twins.bags.writer import standard_types
from ros2_twins.protocol.yoke import YokeError

TEXT, NUMBERS = "std_msgs/msg/String", "std_msgs/msg/Float64MultiArray"
PATIENCE_S = 10.0
"""How long a message may be overtaken before it counts as lost."""

T = TypeVar("T")


def packed(number: int, message: Any) -> bytes:
    """A bag's message with its number in front: in `data[0]`, or as JSON `[number, value]`."""
    if message.__msgtype__ == TEXT:
        message = replace(message, data=f"[{number},{message.data}]")
    else:
        layout = replace(message.layout, data_offset=message.layout.data_offset + 1)
        message = replace(message, layout=layout, data=np.append(float(number), message.data))
    return bytes(standard_types().serialize_cdr(message, message.__msgtype__))


def unpacked(data: bytes, kind: str) -> tuple[int, Any]:
    return unnumbered(standard_types().deserialize_cdr(data, kind))


def unnumbered(message: Any) -> tuple[int, Any]:
    if message.__msgtype__ == TEXT:
        number, value = message.data[1:-1].split(",", 1)
        return json.loads(number), replace(message, data=value)
    layout = replace(message.layout, data_offset=message.layout.data_offset - 1)
    return int(message.data[0]), replace(message, layout=layout, data=message.data[1:])


class Sequencer(Generic[T]):
    """Takes numbered items in any order, and gives them back in order or raises `YokeError`."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._held: dict[int, T] = {}
        self._due = 0
        self._overtaken_s: float | None = None

    def put(self, number: int, item: T) -> None:
        if number < self._due or number in self._held:
            raise YokeError(
                f"message {number} of {self._name} came twice; is another run using this namespace?"
            )
        self._held[number] = item

    def ready(self, now_s: float) -> bool:
        """Whether `take` has an item to give."""
        if self._due in self._held or not self._held:
            self._overtaken_s = None
        elif self._overtaken_s is None:
            self._overtaken_s = now_s
        elif now_s - self._overtaken_s > PATIENCE_S:
            raise YokeError(f"message {self._due} of {self._name} was lost")
        return self._due in self._held

    def take(self) -> T:
        self._due += 1
        return self._held.pop(self._due - 1)
