"""Applies a fault form to each kind of message. It is always in the path, and usually idle."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ros2_twins.faults.forms import FORMS
from ros2_twins.robot.signals import Sensed, Signal
from ros2_twins.trial import Record

Target = Literal["trajectory", "joints", "wrench", "image", "record"]


@dataclass(frozen=True)
class Injection:
    """A form, applied to one `column` of a kind of message or to all of them."""

    target: Target
    form: str
    size: float
    column: int | None = None


@dataclass(frozen=True)
class Injector:
    """The injection in force during one trial, and the seed of any noise that it adds."""

    injection: Injection | None
    seed: int

    def trajectory(self, signal: Signal) -> Signal:
        """Acts on the motion away from the first point. An arm that is told to rest stays put."""
        start = signal.values[0]
        motion = signal.with_values(signal.values - start)
        faulty = self._apply("trajectory", motion)
        if faulty is motion or not motion.values.any():
            return signal
        return signal.with_values(start + faulty.values)

    def sensed(self, sensed: Sensed) -> Sensed:
        return Sensed(
            self._apply("joints", sensed.joints),
            self._apply("wrench", sensed.wrench),
            self.frames(sensed.frames),
        )

    def frames(self, signal: Signal) -> Signal:
        faulty = self._apply("image", signal)
        if faulty.values.dtype == np.uint8:
            return faulty
        return faulty.with_values(faulty.values.round().clip(0, 255).astype(np.uint8))

    def record(self, record: Record) -> Record:
        signal = Signal(np.zeros(1, np.int64), np.array([record.values]))
        return Record(record.station, tuple(self._apply("record", signal).values[0].tolist()))

    def _apply(self, target: Target, signal: Signal) -> Signal:
        fault = self.injection
        if fault is None or fault.target != target:
            return signal
        form, rng = FORMS[fault.form], np.random.default_rng(self.seed)
        size = float(fault.size)  # with a whole number, 8-bit pixels would wrap round
        if fault.column is None:
            return signal.with_values(form(signal, size, rng))
        values = signal.values.astype(float)
        column = signal.with_values(values[..., fault.column])
        values[..., fault.column] = form(column, size, rng)
        return signal.with_values(values)
