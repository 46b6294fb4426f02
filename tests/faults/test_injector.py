from typing import get_args

import numpy as np
import pytest

from ros2_twins.errors import RigError
from ros2_twins.faults.forms import Target
from ros2_twins.faults.injector import Injector
from ros2_twins.faults.stream import Injection
from ros2_twins.robot.signals import Sensed, Signal
from ros2_twins.trial import Record

TIMES = np.arange(3) * 10**9
PATH = Signal(TIMES, np.array([[1.0, 1.0], [2.0, 3.0], [3.0, 5.0]]))
FRAMES = Signal(TIMES, np.full((3, 4, 4, 3), 200, np.uint8))
RECORD = Record(2, (4.0, 16.0, 10.0))


@pytest.mark.parametrize("target", [None, *get_args(Target)])
def test_an_injection_touches_only_its_own_kind_of_message(target):
    injector = Injector(target and Injection(target, "gain", 0.1), seed=1)
    sensed = injector.sensed(Sensed(PATH, PATH, FRAMES))
    same = {
        "trajectory": np.array_equal(injector.trajectory(PATH).values, PATH.values),
        "joints": np.array_equal(sensed.joints.values, PATH.values),
        "wrench": np.array_equal(sensed.wrench.values, PATH.values),
        "image": np.array_equal(sensed.frames.values, FRAMES.values),
        "record": injector.record(RECORD) == RECORD,
    }
    assert [kind for kind in same if not same[kind]] == ([target] if target else [])


def test_a_column_fault_spares_the_other_columns():
    injector = Injector(Injection("record", "gain", -0.25, column=1), seed=1)
    assert injector.record(RECORD) == Record(2, (4.0, 12.0, 10.0))


def test_an_actuator_gain_scales_the_motion_and_not_the_posture():
    faulty = Injector(Injection("trajectory", "gain", -0.5), seed=1).trajectory(PATH)
    assert faulty.values.tolist() == [[1, 1], [1.5, 2], [2, 3]]


def test_an_arm_told_to_rest_does_not_drift():
    rest = Signal(TIMES, np.ones((3, 2)))
    assert (Injector(Injection("trajectory", "drift", 1), 1).trajectory(rest).values == 1).all()


@pytest.mark.parametrize(
    ("form", "size", "expected"), [("bias", 100, 255), ("bias", -250, 0), ("gain", 1, 255)]
)
def test_faulty_pixels_saturate_and_never_wrap(form, size, expected):
    frames = Injector(Injection("image", form, size), seed=1).frames(FRAMES).values
    assert frames.dtype == np.uint8
    assert (frames == expected).all()


def test_injected_noise_is_set_by_the_seed():
    fault = Injection("record", "noise", 1.0)
    first, again, other = (Injector(fault, seed).record(RECORD) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("form", "size", "column", "expected"),
    [
        ("remapping", 1, None, (16, 10, 4)),
        ("remapping", -1, 0, (10, 16, 10)),
        ("adversarial", 5, None, (0, 11, 5)),
    ],
)
def test_a_record_can_be_crossed_or_pulled_towards_no_change(form, size, column, expected):
    assert Injector(Injection("record", form, size, column), 1).record(RECORD).values == expected


def test_a_fault_leaves_alone_what_came_before_time_0():
    early = Signal(TIMES - 10**9, PATH.values)
    faulty = Injector(Injection("joints", "bias", 10), 1).sensed(Sensed(early, early, FRAMES))
    assert faulty.joints.values.tolist() == [[1, 1], [12, 13], [13, 15]]


@pytest.mark.parametrize("target", get_args(Target))
def test_a_dropout_that_leaves_nothing_is_a_rig_error(target, simulator, facts, profile):
    injector = Injector(Injection(target, "dropout", 1), 1)
    command = next(c for c in facts.commands if c.station is not None)
    path = simulator.strokes.trajectory(command)
    width, height = profile.camera.size_px
    frames = Signal(path.times_ns[-1:], np.full((1, height, width, 3), 255, np.uint8))

    def trial(injector):
        sensed = injector.sensed(Sensed(injector.trajectory(path), path, frames))
        return injector.record(simulator.perception.record(command, sensed))

    trial(Injector(None, 1))
    with pytest.raises(RigError, match=r"lost|no usable reading"):
        trial(injector)
