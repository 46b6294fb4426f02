from dataclasses import replace
from math import inf, nan
from types import SimpleNamespace

import numpy as np
import pytest

from ros2_twins.bags.reader import read_messages
from ros2_twins.bags.writer import BagWriter
from ros2_twins.faults.injector import Injector
from ros2_twins.faults.stream import Injection
from ros2_twins.keys import Keys
from ros2_twins.recording.messages import encode, from_text
from ros2_twins.recording.raw import WRENCH, RawWriter
from ros2_twins.robot.signals import Sensed, Signal
from ros2_twins.robot.wrenches import Tare, WrenchError, wrench_of
from ros2_twins.sim.rehearsal import DEFAULT_SETTING


def test_a_tare_is_the_mean_of_the_latest_readings_and_there_is_none_before():
    tare = Tare(silence_s=0.5)
    for time_s, value in [(0, 100), (0.95, 1), (1, 3)]:
        tare.remember([value] * 6, time_s)
    assert tare.apply([5] * 6) == [5] * 6
    assert tare.zero(1.2) == 2
    assert tare.apply([5] * 6) == [3] * 6


def test_a_silent_sensor_cannot_be_tared():
    tare = Tare(silence_s=0.5)
    tare.remember([1] * 6, 0)
    with pytest.raises(WrenchError, match="silent"):
        tare.zero(0.6)
    assert tare.offset is None


@pytest.mark.parametrize("wrench", [[0, nan, 0, 0, 0, 0], [inf] + [0] * 5, [0] * 5 + [-inf]])
def test_an_unknown_force_or_an_infinite_torque_is_refused(wrench):
    with pytest.raises(WrenchError, match="finite"):
        Tare(0.5).apply(wrench)


def test_an_absent_torque_stays_absent_and_spoils_no_other_reading():
    tare = Tare(silence_s=0.5)
    tare.remember([1, 1, 1, nan, nan, 1], 0)
    tare.remember([3, 3, 3, nan, 4, 3], 0)
    tare.zero(0)
    np.testing.assert_equal(tare.apply([5, 5, 5, nan, 5, nan]), [3, 3, 3, nan, 1, nan])


@pytest.mark.parametrize("form", ["gain", "bias", "drift", "noise", "delay", "adversarial"])
def test_a_faulty_strokes_record_does_not_need_its_torques(simulator, facts, form):
    rig = simulator.runner(Keys(0, "a"))
    rig.arrange(DEFAULT_SETTING)
    injector = Injector(Injection("wrench", form, 0.4), seed=1)
    for command in (c for c in facts.commands if c.station in (0, None) and c.skill != "echo"):
        whole = rig.execute(0, command).sensed
        forces = whole.wrench.with_values(whole.wrench.values * [1, 1, 1, nan, nan, nan])
        faulty = injector.sensed(replace(whole, wrench=forces))
        assert np.isnan(faulty.wrench.values[:, 3:]).all()
        read = simulator.perception.record
        assert read(command, faulty) == read(command, injector.sensed(whole))


def test_absent_torques_are_stored_as_absent(tmp_path):
    times_ns, values = np.arange(3), np.tile([1, -2, 5.5, nan, nan, nan], (3, 1))
    frames = Signal(times_ns[:1], np.zeros((1, 2, 2, 3), np.uint8))
    sensed = Sensed(Signal(times_ns, np.zeros((3, 1))), Signal(times_ns, values), frames)
    bag = BagWriter(tmp_path / "bag")
    RawWriter(bag, ["a"]).stroke(from_text(Sensed, SimpleNamespace(data=encode(sensed))), 0)
    bag.seal()
    stored = [wrench_of(message) for _, message in read_messages(tmp_path / "bag", WRENCH.__eq__)]
    np.testing.assert_equal(stored, values)
