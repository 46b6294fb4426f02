from math import nan

import pytest

from ros2_twins.robot.wrenches import Tare, WrenchError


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


def test_a_wrench_that_is_not_finite_is_refused():
    with pytest.raises(WrenchError, match="finite"):
        Tare(0.5).apply([0, 0, 0, 0, 0, nan])
