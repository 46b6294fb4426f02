import numpy as np
import pytest

from ros2_twins.faults.forms import FORMS, Memory
from ros2_twins.robot.signals import Signal

RAMP = Signal(np.array([0, 1, 2, 4]) * 10**9, np.array([[1.0, 10], [2, 20], [3, 30], [4, 40]]))


def apply(form, signal, size):
    return FORMS[form].apply(signal, size, Memory(np.random.default_rng(1))).values


@pytest.mark.parametrize(
    ("form", "size", "expected"),
    [
        ("gain", -0.5, [[0.5, 5], [1, 10], [1.5, 15], [2, 20]]),
        ("bias", 2, [[3, 12], [4, 22], [5, 32], [6, 42]]),
        ("drift", 0.5, [[1, 10], [2.5, 20.5], [4, 31], [6, 42]]),
        ("delay", 1, [[1, 10], [1, 10], [2, 20], [3, 30]]),
        ("delay", 1.5, [[1, 10], [1, 10], [1, 10], [3, 30]]),
        ("freeze", 2, [[1, 10], [1, 10], [3, 30], [4, 40]]),
        ("adversarial", 2.5, [[1, 10], [1, 17.5], [1, 27.5], [1.5, 37.5]]),
    ],
)
def test_a_form_follows_its_equation(form, size, expected):
    np.testing.assert_allclose(apply(form, RAMP, size), expected)


def test_noise_has_the_stated_spread_and_no_bias():
    added = apply("noise", Signal(np.arange(10_000), np.ones(10_000)), 0.5) - 1
    assert abs(added.mean()) < 0.02
    assert added.std() == pytest.approx(0.5, rel=0.03)


def test_dropout_leaves_out_the_stated_share_and_keeps_each_sample_with_its_time():
    signal = Signal(np.arange(10_000), np.arange(10_000))
    kept = FORMS["dropout"].apply(signal, 0.2, Memory(np.random.default_rng(1)))
    assert len(kept.values) == pytest.approx(8000, rel=0.02)
    np.testing.assert_array_equal(kept.times_ns, kept.values)


def test_a_shift_moves_the_picture_up_and_right():
    frames = np.zeros((1, 9, 9, 3), np.uint8)
    frames[0, 4, 4] = 255
    moved = apply("shift", Signal(np.zeros(1, np.int64), frames), 2 * np.sqrt(2))
    assert np.argwhere(moved[0, ..., 0]).tolist() == [[2, 6]]


@pytest.mark.parametrize("form", FORMS)
def test_size_zero_is_no_fault_and_the_input_is_left_alone(form):
    values = np.random.default_rng(1).uniform(0, 255, (3, 8, 8, 3))
    signal = Signal(np.arange(3) * 10**9, values.copy())
    np.testing.assert_allclose(apply(form, signal, 0.0), values)
    assert not np.array_equal(apply(form, signal, 1.0 if form == "dropout" else 2.0), values)
    np.testing.assert_array_equal(signal.values, values)
