import numpy as np
import pytest
from scipy.signal import lfilter

from ros2_twins.analysis.phi import SURROGATES, phi_r, sign_flips, surrogate
from ros2_twins.analysis.phi.controls import surrogate_pairs
from ros2_twins.analysis.phi.series import lag_pairs
from ros2_twins.errors import TwinsError


@pytest.mark.parametrize("kind", SURROGATES)
def test_a_surrogate_depends_on_its_seed_and_leaves_the_input_alone(coupled, kind):
    x = np.stack([coupled()] * 2)
    made = surrogate(x, kind, 1)
    np.testing.assert_array_equal(x[0], coupled())
    np.testing.assert_array_equal(made, surrogate(x, kind, 1))
    assert made.shape == x.shape
    assert not np.allclose(made, surrogate(x, kind, 2))
    assert not np.allclose(made[0], made[1])


@pytest.mark.parametrize("kind", SURROGATES)
def test_a_surrogate_keeps_each_segments_level_and_a_constant_constant(coupled, kind):
    segments = np.repeat(np.arange(4), [100, 99, 1, 100])
    x = coupled() + 10 * segments[:, None]
    x[:, 2] = 0.1
    made = surrogate(x, kind, 0, segments=segments)
    assert (made[:, 2] == 0.1).all()
    for k in range(4):
        np.testing.assert_allclose(made[segments == k].mean(0), x[segments == k].mean(0))


def test_a_shuffle_keeps_whole_rows(coupled):
    x = coupled()
    assert sorted(surrogate(x, "shuffle", 0).tolist()) == sorted(x.tolist())


@pytest.mark.parametrize("steps", [2000, 2001])
@pytest.mark.parametrize("kind", ["shift", "phase"])
def test_shifts_and_phases_keep_spectra_and_remove_coupling(coupled, kind, steps):
    x = coupled(steps=steps)
    made = surrogate(x, kind, 0)
    np.testing.assert_allclose(*(np.abs(np.fft.rfft(each, axis=0)) for each in (x, made)))
    assert np.corrcoef(x.T)[0, 2] > 0.6
    assert abs(np.corrcoef(made.T)[0, 2]) < 0.2


@pytest.mark.parametrize("kind", ["shift", "phase"])
def test_surrogates_of_pairs_keep_each_channels_memory_exactly_and_no_coupling(coupled, kind):
    x, pairs = coupled(steps=3000), lag_pairs(3000, 2, np.arange(3000) // 5)
    made = surrogate_pairs(x[None], kind, 0, pairs)[0]
    for k in range(x.shape[1]):
        own = np.cov(x[pairs.past, k], x[pairs.next, k])
        np.testing.assert_allclose(np.cov(made[::2, k], made[1::2, k]), own)
    assert abs(np.corrcoef(made.T)[0, 2]) < 0.2


def test_phases_expose_the_phi_r_of_independent_channels_and_a_shuffle_does_not():
    x = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=(30, 420, 12)), axis=1)
    own = phi_r(x).phi_r.mean()
    assert own > 0.5
    assert phi_r(surrogate(x, "phase", 0)).phi_r.mean() == pytest.approx(own, abs=0.1)
    assert phi_r(surrogate(x, "shuffle", 0)).phi_r.mean() < 0.03


def test_sign_flips_are_the_phi_r_of_other_sign_conventions(coupled):
    x = coupled(channels=3)
    possible = np.array([phi_r(x).phi_r, phi_r(x * [1, 1, -1]).phi_r])
    near = np.isclose(sign_flips(x)[:, None], possible)
    assert (near.sum(1) == 1).all()
    assert near.any(0).all()
    np.testing.assert_allclose(sign_flips(np.stack([-x, x]))[1], sign_flips(x))


def test_a_flip_that_cancels_a_part_names_the_duplicates(coupled):
    with pytest.raises(TwinsError, match="duplicates"):
        sign_flips(coupled()[:, [0, 0, 1]])
