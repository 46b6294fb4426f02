"""The six numbers of a `geometry_msgs` `WrenchStamped`, and their tare."""

import math
from collections import deque
from collections.abc import Sequence
from typing import Any

from ros2_twins.errors import TwinsError

_WINDOW_S = 0.1
_MOST_SAMPLES = 1000


class WrenchError(TwinsError):
    """A wrench is unusable, or there is none."""


def wrench_of(message: Any) -> tuple[float, ...]:
    """A message's force and then its torque."""
    force, torque = message.wrench.force, message.wrench.torque
    return force.x, force.y, force.z, torque.x, torque.y, torque.z


def check_wrench(wrench: Sequence[float]) -> None:
    """Raise `WrenchError` unless the force is known.

    A torque may be NaN, which is what a driver sends for an axis that its sensor lacks. No record
    needs one, and it stays NaN: a zero would pass for a measurement.
    """
    if not all(map(math.isfinite, wrench[:3])):
        raise WrenchError(
            "a force is not finite; check the sensor and its cable, and that it has all three axes"
        )
    if any(map(math.isinf, wrench[3:])):
        raise WrenchError("a torque is infinite; check the sensor and its cable")


def set_wrench(message: Any, values: Sequence[float]) -> None:
    """Fill a message with a force and then a torque."""
    force, torque = message.wrench.force, message.wrench.torque
    force.x, force.y, force.z, torque.x, torque.y, torque.z = values


class Tare:
    """Subtracts an offset, of which there is none until `zero` is called."""

    def __init__(self, silence_s: float) -> None:
        self.offset: tuple[float, ...] | None = None
        self._silence_s = silence_s
        self._recent: deque[tuple[float, Sequence[float]]] = deque(maxlen=_MOST_SAMPLES)

    def apply(self, wrench: Sequence[float]) -> Sequence[float]:
        """The wrench less the offset. Raises `WrenchError` if it is unusable."""
        check_wrench(wrench)
        if self.offset is None:
            return wrench
        return [value - offset for value, offset in zip(wrench, self.offset, strict=True)]

    def remember(self, wrench: Sequence[float], now_s: float) -> None:
        """A sound reading, as the driver gave it."""
        self._recent.append((now_s, wrench))

    def zero(self, now_s: float) -> int:
        """Take the mean of the latest tenth of a second as the offset. Returns how many samples."""
        recent = self._recent
        if not recent or now_s - recent[-1][0] > self._silence_s:
            raise WrenchError("the force sensor is silent, so the tare is unchanged")
        latest = [w for time_s, w in recent if time_s >= recent[-1][0] - _WINDOW_S]
        self.offset = tuple(map(_mean, zip(*latest, strict=True)))
        return len(latest)


def _mean(axis: Sequence[float]) -> float:
    """One absent torque must not spoil the offset, and with it every later reading."""
    present = [value for value in axis if not math.isnan(value)]
    return math.fsum(present) / len(present) if present else math.nan
