"""The topics of a stream's bag, and how our values travel in standard ROS messages."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import numpy as np
from pydantic import TypeAdapter

from ros2_twins.bags.writer import standard_types
from ros2_twins.trial import Command, Facts, Floats, Look, Record

FORMAT = 1

PREFIX = "/twins/"
HEADER = "/twins/header"
FACTS = "/twins/facts"
CUE = "/twins/cue"
LOOK = "/twins/look"
TAG = "/twins/tag"
RECORD = "/twins/record"
RESET = "/twins/reset"
ENDING = "/twins/ending"
TRUTH = "/twins/truth/anchor"
ORACLES = "/twins/truth/oracles"
EXECUTED = "/twins/truth/executed"
TWIN = "/twins/twin/"  # then agent/condition/kind
RAW = "/twins/raw/"

T = TypeVar("T")


def new(kind: str, **fields: Any) -> Any:
    return standard_types().types[kind](**fields)


def numbers(index: int, values: Any, names: str) -> Any:
    """A `Float64MultiArray`: `data[0]` is a slot or other index, and the array follows it.

    `names` gives one label a dimension, separated by spaces.
    """
    array = np.asarray(values, dtype=float)
    dimensions = [
        new(
            "std_msgs/msg/MultiArrayDimension",
            label=label,
            size=size,
            stride=math.prod(array.shape[i:]),
        )
        for i, (label, size) in enumerate(zip(names.split(), array.shape, strict=True))
    ]
    layout = new("std_msgs/msg/MultiArrayLayout", dim=dimensions, data_offset=1)
    return new("std_msgs/msg/Float64MultiArray", layout=layout, data=np.append(float(index), array))


def from_numbers(message: Any) -> tuple[int, Floats]:
    shape = [dimension.size for dimension in message.layout.dim]
    return int(message.data[0]), np.array(message.data[1:]).reshape(shape)


_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def json_of(value: object) -> str:
    return _adapter(type(value)).dump_json(value).decode()


def text(value: object) -> Any:
    """A dataclass as JSON in a `String`."""
    return new("std_msgs/msg/String", data=json_of(value))


def from_text(kind: type[T], message: Any) -> T:
    value: T = _adapter(kind).validate_json(message.data)
    return value


def reset(slot: int, error_mm: float, tolerance_mm: float) -> Any:
    return numbers(slot, [error_mm, tolerance_mm], "error_mm,tolerance_mm")


def trial_message(slot: int, event: Look | Command | Record, facts: Facts) -> tuple[str, Any]:
    if isinstance(event, Look):
        return LOOK, numbers(slot, [event.colours, event.shapes], "colour,shape station")
    if isinstance(event, Command):
        return TAG, numbers(slot, [facts.commands.index(event)], "command")
    station = -1 if event.station is None else event.station
    names = ",".join(["station", *(channel.name for channel in facts.channels)])
    return RECORD, numbers(slot, [station, *event.values], names)


def from_trial_message(
    topic: str, message: Any, facts: Facts
) -> tuple[int, Look | Command | Record]:
    slot, values = from_numbers(message)
    if topic == LOOK:
        colours, shapes = values.astype(int).tolist()
        return slot, Look(tuple(colours), tuple(shapes))
    if topic == RECORD:
        return slot, Record(None if values[0] < 0 else int(values[0]), tuple(values[1:].tolist()))
    return slot, facts.commands[int(values[0])]
