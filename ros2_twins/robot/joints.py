"""Finds an arm's joints in anything with the fields of a `sensor_msgs` `JointState`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ros2_twins.errors import TwinsError
from ros2_twins.robot.kinematics import Kinematics
from ros2_twins.trial import Floats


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


def near_posture(arm: Kinematics, posture_rad: Mapping[str, float], angles_rad: Floats) -> Floats:
    """Samples (T, joints) with each continuous joint on the turn of a profile's posture.

    A driver that wraps to ±π may jump a turn between two samples, whose mean is then half a turn
    out. Each sample follows the one before it, so none jumps wherever the posture lies.
    """
    posture = np.array([posture_rad.get(name, 0.0) for name in arm.joint_names])
    joined = np.where(arm.continuous, np.unwrap(angles_rad, axis=0), angles_rad)
    return np.asarray(joined + (arm.unwrapped(joined[0], posture) - joined[0]))
