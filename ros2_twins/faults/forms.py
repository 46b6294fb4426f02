"""Fault forms. Each is one function of a timestamped array (samples, ...) and a size."""

from collections.abc import Callable

import cv2
import numpy as np

from ros2_twins.robot.signals import Signal
from ros2_twins.trial import Floats

Form = Callable[[Signal, float, np.random.Generator], Floats]


def gain(signal: Signal, size: float, rng: np.random.Generator) -> Floats:
    """x → (1 + size) x"""
    return np.asarray((1 + size) * signal.values)


def bias(signal: Signal, size: float, rng: np.random.Generator) -> Floats:
    """x → x + size"""
    return np.asarray(signal.values + size)


def drift(signal: Signal, size: float, rng: np.random.Generator) -> Floats:
    """x → x + size × t, with t in seconds"""
    return np.asarray((signal.values.T + size * signal.times_s).T)


def noise(signal: Signal, size: float, rng: np.random.Generator) -> Floats:
    """x → x + N(0, size²), independently for each sample"""
    return np.asarray(signal.values + rng.normal(0, abs(size), signal.values.shape))


def delay(signal: Signal, size: float, rng: np.random.Generator) -> Floats:
    """x(t) → the last sample at or before t − size seconds, or else the first"""
    then_ns = signal.times_ns - round(abs(size) * 1e9)
    held = np.searchsorted(signal.times_ns, then_ns, side="right") - 1
    return np.asarray(signal.values[held.clip(0)])


def shift(signal: Signal, size: float, rng: np.random.Generator) -> Floats:
    """Frames move up and to the right by `size` pixels, as when a camera is knocked."""
    step = size / np.sqrt(2)
    return np.array([translate(frame, step, -step) for frame in signal.values])


def translate(frame: np.ndarray, right_px: float, down_px: float) -> np.ndarray:
    matrix = np.array([[1, 0, right_px], [0, 1, down_px]], dtype=float)
    return cv2.warpAffine(frame, matrix, frame.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


FORMS: dict[str, Form] = {
    "gain": gain,
    "bias": bias,
    "drift": drift,
    "noise": noise,
    "delay": delay,
    "shift": shift,
}
