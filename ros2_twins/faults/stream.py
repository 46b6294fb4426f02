"""An injection, and its course over one stream of samples."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ros2_twins.errors import TwinsError, UnknownNameError
from ros2_twins.faults.forms import FORMS, TARGETS, Memory, Target
from ros2_twins.robot.signals import Signal

_COLUMNS = {"wrench": 6, "image": 3}


class FaultError(TwinsError):
    """A fault's settings make no sense, or do not fit the message."""


@dataclass(frozen=True)
class Injection:
    """A form, applied to one `column` of a kind of message or to all of them."""

    target: Target
    form: str
    size: float
    column: int | None = None

    def check(self) -> None:
        """Raise `TwinsError` unless the target, the form and the size go together."""
        if self.target not in TARGETS:
            raise UnknownNameError("target", self.target, TARGETS)
        valid = [name for name, form in FORMS.items() if self.target in form.targets]
        if self.form not in valid:
            raise UnknownNameError(f"{self.target} form", self.form, valid)
        form = FORMS[self.form]
        low, high = form.sizes
        if not (math.isfinite(self.size) and low <= self.size <= high):
            raise FaultError(f"the size of {self.form} must be finite, from {low:g} to {high:g}")
        if form.acts_on == "columns" and self.size != int(self.size):
            raise FaultError(f"the size of {self.form} must be a whole number of columns")
        if self.column is not None and form.acts_on == "messages":
            raise FaultError(f"{self.form} acts on whole messages, so it takes no column or joint")
        if self.target in _COLUMNS:
            self.check_column(_COLUMNS[self.target])

    def check_column(self, columns: int) -> None:
        """Raise `FaultError` unless a message with so many columns has the faulty one."""
        if self.column is not None and not 0 <= self.column < columns:
            raise FaultError(
                f"the {self.target} message has no column {self.column}; "
                f"valid values: 0 to {columns - 1}, or -1 for all"
            )


class FaultStream:
    """Takes a stream in pieces of any length, and gives the same result however it is cut."""

    def __init__(self, injection: Injection, seed: int) -> None:
        injection.check()
        self._injection, self._form = injection, FORMS[injection.form]
        self._size = float(injection.size)  # with a whole number, 8-bit pixels would wrap round
        # A record's values are already changes, so no change is 0 and not the first record.
        first = 0.0 if injection.target == "record" else None
        self._memory = Memory(np.random.default_rng(seed), first)

    def feed(self, signal: Signal) -> Signal:
        """Samples from before time 0 pass untouched, and use up no randomness."""
        self._injection.check_column(signal.values.shape[-1])
        begun = signal.times_ns >= 0
        if not begun.any():
            return signal
        if begun.all():
            return self._apply(signal)
        faulty = self._apply(Signal(signal.times_ns[begun], signal.values[begun]))
        return Signal(
            np.concatenate([signal.times_ns[~begun], faulty.times_ns]),
            np.concatenate([signal.values[~begun], faulty.values]),
        )

    def pixels(self, frames: Signal) -> Signal:
        """Pixels keep their type, and saturate."""
        faulty = self.feed(frames)
        return faulty.with_values(_saturated(faulty.values, frames.values.dtype))

    def trajectory(self, path: Signal) -> Signal | None:
        """One whole message, with a time 0 of its own. None if it is lost.

        The fault acts on the motion away from the first point. An arm told to rest stays put.
        """
        if self._form.acts_on == "messages":
            return path if self.survives(0) else None
        self._memory = Memory(self._memory.rng)
        start = path.values[0]
        motion = path.with_values(path.values - start)
        faulty = self.feed(motion)
        return path.with_values(start + faulty.values) if motion.values.any() else path

    def survives(self, time_ns: int) -> bool:
        """For a form that acts on whole messages, whose contents then need no decoding."""
        return len(self.feed(Signal(np.array([time_ns]), np.zeros((1, 1)))).times_ns) > 0

    def _apply(self, signal: Signal) -> Signal:
        column, form = self._injection.column, self._form
        if column is None:
            return form.apply(signal, self._size, self._memory)
        values = signal.values.astype(float)
        if form.acts_on == "columns":
            values[..., column] = form.apply(signal, self._size, self._memory).values[..., column]
        else:
            alone = signal.with_values(values[..., column].copy())
            values[..., column] = form.apply(alone, self._size, self._memory).values
        return signal.with_values(values)


def _saturated(values: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    if values.dtype == dtype or dtype.kind == "f":
        return values.astype(dtype, copy=False)
    limits, rounded = np.iinfo(dtype), values.round()
    return rounded.clip(limits.min, limits.max, out=rounded).astype(dtype)
