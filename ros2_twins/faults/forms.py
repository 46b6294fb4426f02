"""Fault forms. Each is one function of a timestamped array (samples, ...), a size and a memory.

A form looks at no later sample, and keeps what it needs of earlier ones in its `Memory`. It
therefore gives the same bits for a whole stroke as for that stroke's messages one at a time.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import cv2
import numpy as np

from ros2_twins.robot.signals import Signal

Target = Literal["trajectory", "joints", "wrench", "image", "record"]
TARGETS: tuple[Target, ...] = get_args(Target)
LONGEST_DELAY_S = 10.0


@dataclass
class Memory:
    """What a form carries from one call to the next."""

    rng: np.random.Generator
    first: Any = None
    """The first sample, or whatever else counts as no change."""
    recent: deque[tuple[int, Any]] = field(default_factory=deque)


def gain(signal: Signal, size: float, memory: Memory) -> Signal:
    """x → (1 + size) x"""
    return signal.with_values((1 + size) * signal.values)


def bias(signal: Signal, size: float, memory: Memory) -> Signal:
    """x → x + size"""
    return signal.with_values(signal.values + size)


def drift(signal: Signal, size: float, memory: Memory) -> Signal:
    """x → x + size × t, with t in seconds"""
    return signal.with_values((signal.values.T + size * signal.times_s).T)


def noise(signal: Signal, size: float, memory: Memory) -> Signal:
    """x → x + N(0, size²), independently for each sample"""
    return signal.with_values(signal.values + memory.rng.normal(0, abs(size), signal.values.shape))


def delay(signal: Signal, size: float, memory: Memory) -> Signal:
    """x(t) → the last sample at or before t − size seconds, or else the first"""
    recent, lag_ns, held = memory.recent, round(abs(size) * 1e9), []
    for time_ns, value in zip(signal.times_ns.tolist(), signal.values, strict=True):
        # Stamps that stand still or go back would otherwise make the queue grow for ever.
        while len(recent) > 1 and recent[-1][0] >= time_ns:
            recent.pop()
        recent.append((time_ns, value))
        while len(recent) > 1 and recent[1][0] <= time_ns - lag_ns:
            recent.popleft()
        held.append(recent[0][1])
    return signal.with_values(np.array(held))


def dropout(signal: Signal, size: float, memory: Memory) -> Signal:
    """Each sample is left out with probability `size`."""
    kept = memory.rng.random(len(signal.times_ns)) >= size
    return Signal(signal.times_ns[kept], signal.values[kept])


def freeze(signal: Signal, size: float, memory: Memory) -> Signal:
    """x(t) → the first sample, while t < size seconds"""
    if not memory.recent:
        memory.recent.append((int(signal.times_ns[0]), signal.values[0]))
    values = signal.values.copy()
    values[signal.times_s < size] = memory.recent[0][1]
    return signal.with_values(values)


def remapping(signal: Signal, size: float, memory: Memory) -> Signal:
    """Column i reads column i + size, counting round, as when cables are crossed."""
    return signal.with_values(np.roll(signal.values, -int(size) % signal.values.shape[-1], axis=-1))


def adversarial(signal: Signal, size: float, memory: Memory) -> Signal:
    """x → x − clip(x − x₀, −size, size), with x₀ the first sample

    Of all errors no larger than `size`, this one hides the most change. It knows nothing of the
    agent, so it is not an attack optimised against one.
    """
    if memory.first is None:
        memory.first = signal.values[0].astype(float)
    hidden = np.clip(signal.values - memory.first, -size, size)
    # A joint that reports NaN at first must not spoil its later readings.
    return signal.with_values(signal.values - np.nan_to_num(hidden))


def shift(signal: Signal, size: float, memory: Memory) -> Signal:
    """Frames move up and to the right by `size` pixels, as when a camera is knocked."""
    step = size / np.sqrt(2)
    moved = [translate(frame, step, -step) for frame in signal.values]
    return signal.with_values(np.reshape(moved, signal.values.shape))


def translate(frame: np.ndarray, right_px: float, down_px: float) -> np.ndarray:
    """The frame moved by so many pixels, which need not be whole."""
    matrix = np.array([[1, 0, right_px], [0, 1, down_px]], dtype=float)
    return cv2.warpAffine(frame, matrix, frame.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


@dataclass(frozen=True)
class Form:
    """A form's function, and the settings with which it makes sense.

    `acts_on` says what it changes: `values`; which of the `samples` stands at each time; which of
    the `columns` stands in each place; or which `messages` arrive at all.
    """

    apply: Callable[[Signal, float, Memory], Signal]
    acts_on: Literal["values", "samples", "columns", "messages"] = "values"
    sizes: tuple[float, float] = (-np.inf, np.inf)
    targets: tuple[Target, ...] = TARGETS


FORMS: dict[str, Form] = {
    "gain": Form(gain),
    "bias": Form(bias),
    "drift": Form(drift),
    "noise": Form(noise),
    "delay": Form(delay, "samples", (-LONGEST_DELAY_S, LONGEST_DELAY_S)),
    "dropout": Form(dropout, "messages", (0, 1)),
    "freeze": Form(freeze, "samples", (0, np.inf)),
    "remapping": Form(remapping, "columns"),
    "adversarial": Form(adversarial, sizes=(0, np.inf)),
    "shift": Form(shift, targets=("image",)),
}
