import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.stats import multivariate_normal, zscore

from ros2_twins.analysis.phi import (
    ATOMS,
    REDUNDANCIES,
    local_atoms,
    pairwise_atoms,
    phi_r,
    sliding_phi_r,
)
from ros2_twins.errors import TwinsError

SEEDS = st.integers(0, 2**32)
EVEN = np.arange(6) % 2 == 0
NODES = {"r": [[0], [1]], "x": [[0]], "y": [[1]], "s": [[0, 1]]}
BELOW = {"r": "r", "x": "rx", "y": "ry", "s": "rxys"}


def values(result):
    return np.stack([result.phi_r, result.decoupling, result.downward, result.part_driven], -1)


def entropy(v):
    covariance = np.atleast_2d(np.cov(v.T, bias=True))
    if len(covariance) > 1:
        covariance += 1e-6 * np.trace(covariance) / len(covariance) * np.eye(len(covariance))
    return -multivariate_normal(v.mean(0), covariance).logpdf(v)


def parts(x):
    z = zscore(x)
    return np.stack([z[:, EVEN].mean(1), z[:, ~EVEN].mean(1)], 1)


@given(SEEDS, st.integers(1, 5))
def test_atoms_sum_to_the_local_mutual_information_at_each_step(coupled, seed, lag):
    x = coupled(seed)
    past, following = parts(x)[:-lag], parts(x)[lag:]
    total = entropy(past) + entropy(following) - entropy(np.hstack([past, following]))
    atoms = local_atoms(x, partition=EVEN, lag=lag).atoms
    np.testing.assert_allclose(atoms.sum(1), total, atol=1e-9)


def test_atoms_below_each_node_sum_to_its_redundancy_across_segments(coupled):
    x, segments = coupled(), np.repeat(["a", "b", "a"], 100)
    found = local_atoms(x, partition=EVEN, lag=2, segments=segments)
    steps = np.array([t for t in range(300) if t % 100 < 98])
    np.testing.assert_array_equal(found.steps, steps)
    past, following = parts(x)[steps], parts(x)[steps + 2]
    for source, _, target in ATOMS:
        given_next = [
            entropy(np.hstack([past[:, a], following[:, b]])) - entropy(following[:, b])
            for a in NODES[source]
            for b in NODES[target]
        ]
        expected = np.min([entropy(past[:, a]) for a in NODES[source]], 0) - np.min(given_next, 0)
        below = [ATOMS.index(f"{a}t{b}") for a in BELOW[source] for b in BELOW[target]]
        np.testing.assert_allclose(found.atoms[:, below].sum(1), expected, atol=1e-9)


@pytest.mark.parametrize("steps", [300, 301])
@pytest.mark.parametrize(("redundancy", "summary"), [("pointwise", np.median), ("ccs", np.mean)])
def test_phi_r_and_its_groups_summarise_nine_atoms(coupled, steps, redundancy, summary):
    x = coupled(steps=steps)
    atoms = dict(zip(ATOMS, local_atoms(x, redundancy=redundancy).atoms.T, strict=True))
    groups = [["sts"], ["stx", "sty", "str"], ["xts", "yts", "rts", "xty", "ytx"]]
    expected = [summary(sum(atoms[name] for group in groups for name in group))]
    expected += [sum(summary(atoms[name]) for name in group) for group in groups]
    result = phi_r(x, redundancy=redundancy)
    np.testing.assert_allclose(values(result), expected, atol=1e-12)
    assert result.redundancy == redundancy


@given(SEEDS, st.sampled_from(REDUNDANCIES))
def test_swapping_the_parts_changes_nothing(coupled, seed, redundancy):
    x = coupled(seed)
    one, other = (phi_r(x, partition=mask, redundancy=redundancy) for mask in (EVEN, ~EVEN))
    np.testing.assert_allclose(values(one), values(other), atol=1e-9)


@given(SEEDS, st.sampled_from(REDUNDANCIES), st.integers(-250, 250), st.floats(-1e3, 1e3))
def test_units_and_order_of_channels_change_nothing(coupled, seed, redundancy, power, shift):
    x = coupled(seed)
    moved = x.copy()
    moved[:, 2] = (x[:, 2] + shift) * 10.0**power
    moved = np.random.default_rng(seed).permutation(moved, axis=1)
    one, other = (values(phi_r(each, redundancy=redundancy)) for each in (x, moved))
    np.testing.assert_allclose(one, other, atol=1e-8)


@pytest.mark.parametrize("lag", [1, 2])
def test_independent_autoregressions_have_their_closed_form(lag):
    noise = np.random.default_rng(0).normal(size=(2, 100_000))
    x = np.stack([lfilter([1], [1, -0.8], noise[0]), lfilter([1], [1, -0.6], noise[1])], 1)
    strong, weak = -0.5 * np.log(1 - np.array([0.8, 0.6]) ** (2 * lag))
    expected = dict.fromkeys(ATOMS, 0.0) | {"xtx": strong, "yty": weak, "sts": 2 * weak}
    expected |= {"rts": weak, "str": weak} | dict.fromkeys(["xts", "yts", "stx", "sty"], -weak)
    found = pairwise_atoms(x, lag=lag).atoms[0]
    np.testing.assert_allclose(found, list(expected.values()), atol=0.015)


def test_a_delayed_copy_of_a_fair_coin_transfers_one_bit():
    coin = np.random.default_rng(0).integers(2, size=20_001)
    found = pairwise_atoms(np.stack([coin[1:], coin[:-1]], 1), redundancy="mmi-binary").atoms[0]
    np.testing.assert_allclose(found, np.log(2) * (np.array(ATOMS) == "xty"), atol=1e-3)


@pytest.mark.parametrize("redundancy", REDUNDANCIES[1:])
def test_all_pairs_at_once_equal_each_pair_alone(coupled, redundancy):
    x = coupled(channels=4, batch=(2,))
    options = {"lag": 2, "segments": np.arange(300) // 70, "redundancy": redundancy}
    found = pairwise_atoms(x, **options)
    assert found.atoms.shape == (2, 6, 16)
    for k, pair in enumerate(found.pairs):
        alone = local_atoms(x[..., pair], **options).atoms.mean(1)
        np.testing.assert_allclose(found.atoms[:, k], alone, atol=1e-10)


@pytest.mark.parametrize("redundancy", REDUNDANCIES[1:])
def test_pairs_name_constant_and_copied_channels_and_stay_finite(coupled, redundancy):
    x = coupled(channels=3)
    x[:, 1], x[:, 2] = 0.1, x[:, 0]
    found = pairwise_atoms(x, redundancy=redundancy)
    assert np.isfinite(found.atoms).all()
    assert found.constant.tolist() == [False, True, False]
    assert found.singular.tolist() == [False, "binary" not in redundancy, False]
    assert [ATOMS[k] for k in np.flatnonzero(np.abs(found.atoms[0]) > 1e-9)] == ["xtx"]


@pytest.mark.parametrize("redundancy", REDUNDANCIES)
def test_a_batch_equals_its_episodes_with_their_constant_channels_dropped(coupled, redundancy):
    x = coupled(batch=(40,))
    x[3, :, 0], x[35, :, 4] = 0.1, -1e300
    x[3, ::2, 0] = np.nextafter(0.1, 1)
    batch = phi_r(x, redundancy=redundancy)
    assert np.argwhere(batch.constant).tolist() == [[3, 0], [35, 4]]
    for k, live in enumerate(~batch.constant):
        alone = phi_r(x[k][:, live], redundancy=redundancy)
        assert isinstance(alone.phi_r, float)
        np.testing.assert_allclose(values(batch)[k], values(alone), atol=1e-10)
        np.testing.assert_array_equal(batch.partition[k, live], alone.partition)


def test_windows_lie_inside_segments_and_equal_their_slices(coupled):
    x, masks = coupled(batch=(2,)), np.stack([EVEN, np.arange(6) < 2])
    starts, found = sliding_phi_r(x, 60, step=35, segments=np.arange(300) >= 130, partition=masks)
    assert starts.tolist() == [0, 35, 70, 130, 165, 200, 235]
    for k, start in enumerate(starts):
        alone = phi_r(x[:, start : start + 60], partition=masks)
        np.testing.assert_allclose(values(found)[:, k], values(alone), atol=1e-10)
    with pytest.raises(TwinsError, match="longest unbroken stretch has 300"):
        sliding_phi_r(x, 301)


@pytest.mark.parametrize("redundancy", REDUNDANCIES)
@pytest.mark.parametrize("row", [0, 150, 299])
def test_a_spike_gives_a_finite_result(coupled, redundancy, row):
    x = coupled()
    x[row, 1] = 1e12
    assert np.isfinite(values(phi_r(x, redundancy=redundancy))).all()


@pytest.mark.parametrize("redundancy", ["pointwise", "mmi", "ccs"])
def test_parts_that_are_copies_are_finite_and_flagged(coupled, redundancy):
    copies = phi_r(coupled()[:, [0, 0]], redundancy=redundancy)
    assert np.isfinite(values(copies)).all()
    assert copies.singular
    assert not phi_r(coupled(), redundancy=redundancy).singular


def spoiled(x, place, value):
    x[place] = value
    return x


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda x: spoiled(x, (37, 7, 2), np.nan), {}, "episode 37: channel 2 .* row 7"),
        (lambda x: np.ma.masked_equal(x[0], x[0, 4, 1]), {}, "^channel 1 .* row 4"),
        (lambda x: spoiled(x, np.s_[33, :, 1:], 2), {}, "episode 33: 5 of the 6 channels"),
        (lambda x: x[0, :, 0], {}, "one channel"),
        (lambda x: x[:, :5], {}, "5 steps give 4 pairs"),
        (lambda x: x * 1j, {}, "real numbers"),
        (lambda x: x, {"lag": 0}, "lag is 0"),
        (lambda x: x, {"lag": 400}, "0 pairs"),
        (lambda x: x, {"segments": [0, 1]}, "one label a step"),
        (lambda x: x, {"partition": [0, 1, 0, 1, 0, 1]}, "boolean mask"),
        (lambda x: x, {"partition": [True] * 6}, "one side"),
        (lambda x: x, {"redundancy": "least"}, "valid values: pointwise"),
        (lambda x: x[..., [0, 0, 1]] * [1, -1, 1], {}, "channels 0, 1 .* cancel"),
    ],
)
def test_what_cannot_be_measured_is_refused_with_its_cause(coupled, change, options, message):
    with pytest.raises(TwinsError, match=message):
        phi_r(change(coupled(batch=(40,))), **options)


def test_a_large_batch_takes_less_memory_than_its_input(coupled):
    x = coupled(batch=(1500,))
    tracemalloc.start()
    phi_r(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 3
