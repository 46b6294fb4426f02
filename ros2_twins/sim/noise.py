"""Sensor noise, added after the cached physics and drawn from the slot's own stream."""

from functools import cache

import cv2
import numpy as np

from ros2_twins.faults.forms import translate
from ros2_twins.robot.signals import Signal
from ros2_twins.robot.vision import Image

ENCODER_WHITE_RAD = 1e-4
ENCODER_BACKLASH_RAD = 1e-3  # one offset a stroke
FORCE_WHITE_N = 0.25
FORCE_OFFSET_N = 2.0  # one offset a stroke, which the tare removes
FORCE_WALK_N_PER_ROOT_S = 0.3
TORQUE_PER_FORCE_M = 0.03
CAMERA_SHAKE_PX = 0.25
PIXEL_WHITE = 1.0


def noisy_joints(joints: Signal, rng: np.random.Generator) -> Signal:
    backlash = rng.normal(0, ENCODER_BACKLASH_RAD, joints.values.shape[1])
    white = rng.normal(0, ENCODER_WHITE_RAD, joints.values.shape)
    return joints.with_values(joints.values + backlash + white)


def noisy_wrench(wrench: Signal, rng: np.random.Generator) -> Signal:
    steps_s = np.diff(wrench.times_s, prepend=0)[:, None]
    white, walk = rng.standard_normal((2, *wrench.values.shape))
    error = rng.normal(0, FORCE_OFFSET_N, 6) + FORCE_WHITE_N * white
    error += np.cumsum(FORCE_WALK_N_PER_ROOT_S * np.sqrt(steps_s) * walk, axis=0)
    return wrench.with_values(wrench.values + error * np.repeat([1, TORQUE_PER_FORCE_M], 3))


def noisy_frame(frame: Image, rng: np.random.Generator) -> Image:
    shaken = translate(frame, *rng.normal(0, CAMERA_SHAKE_PX, 2))
    start = rng.integers(frame.size)
    up, down = _grain(frame.size)[:, start : start + frame.size].reshape(2, *frame.shape)
    return np.asarray(cv2.subtract(cv2.add(shaken, up), down), dtype=np.uint8)


@cache
def _grain(size: int) -> np.ndarray:
    """Noise to add and to subtract, as bytes, for which OpenCV's arithmetic is fastest.

    Drawing every pixel's noise afresh would cost more than the rest of the trial.
    """
    grain = np.random.default_rng(0).normal(0, PIXEL_WHITE, 2 * size).round()
    return np.array([grain, -grain]).clip(0).astype(np.uint8)
