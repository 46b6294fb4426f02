"""Finds an arm's joints in anything with the fields of a `sensor_msgs` `JointState`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ros2_twins.errors import TwinsError


class JointError(TwinsError):
    """A message is about the arm, but does not say where all its joints are."""


@dataclass(frozen=True)
class Joints:
    """`velocity` and `effort` are empty unless the driver gave a finite one for every joint."""

    position: list[float]
    velocity: list[float]
    effort: list[float]


def joints_of(message: Any, names: Sequence[str]) -> Joints | None:
    """The joints `names`, in that order. None for a message about others, such as a gripper."""
    given = list(message.name)
    counts = [given.count(name) for name in names]
    if not any(counts):
        return None
    for name, count in zip(names, counts, strict=True):
        if count != 1:
            raise JointError(f"{name} is {'named twice in' if count else 'missing from'} a message")
    places = [given.index(name) for name in names]

    def pick(values: Sequence[float]) -> list[float]:
        picked = [float(values[place]) for place in places] if len(values) == len(given) else []
        return picked if all(map(math.isfinite, picked)) else []

    if not (position := pick(message.position)):
        raise JointError("a message lacks a finite position for some joint")
    return Joints(position, pick(message.velocity), pick(message.effort))
