import numpy as np
import pytest

from ros2_twins.bags.clocks import cadence

STEP = np.arange(2000)
_rng = np.random.default_rng(0)
CLOCKS = {
    "exact": STEP * 1.0,
    "jittered": STEP + _rng.uniform(-0.4, 0.4, 2000),
    "delivered in a burst now and then": np.where(STEP % 200 // 5 == 20, STEP // 5 * 5 + 4, STEP)
    + STEP / 1000,
    **{f"{hz} Hz in milliseconds": np.round(STEP * 1000 / hz) for hz in (600, 750, 900, 1100)},
}


@pytest.mark.parametrize("times", CLOCKS.values(), ids=CLOCKS)
def test_jitter_and_rounding_are_no_break_but_a_pause_among_them_is(times):
    period, gaps, stops = cadence(times)
    assert period == pytest.approx(np.ptp(times) / 1999)
    assert not (gaps | stops).any()
    assert np.flatnonzero(cadence(np.delete(times, range(1000, 1004))).gaps).tolist() == [999]


@pytest.mark.parametrize("lost", [0.002, 0.03, 0.1, 0.3])
def test_on_an_exact_clock_every_lost_sample_is_a_gap(lost):
    times = np.flatnonzero(np.random.default_rng(0).random(2000) > lost)
    np.testing.assert_array_equal(cadence(times).gaps, np.diff(times) > 1)
