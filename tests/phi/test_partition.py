from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.signal import lfilter

from ros2_twins.analysis.phi import partition_stability, phi_r


@given(st.integers(0, 2**32), st.integers(1, 3))
def test_the_split_is_that_of_a_graph_built_pair_by_pair(seed, lag):
    rng = np.random.default_rng(seed)
    x = lfilter([1], [1, -0.85], rng.normal(size=(120, 3)) @ rng.normal(size=(3, 7)), axis=0)
    weights, freedom = np.zeros((7, 7)), 120 - lag - 1
    for i, j in combinations(range(7), 2):
        r = np.mean([np.corrcoef(x[:-lag, a], x[lag:, b])[0, 1] for a, b in ((i, j), (j, i))])
        p = 2 * stats.t.sf(abs(r) * np.sqrt(freedom / (1 - r**2)), freedom)
        weights[i, j] = weights[j, i] = 1e-6 - 0.5 * np.log(1 - r**2) * (p < 0.05 / 21)
    values, vectors = np.linalg.eigh(np.diag(weights.sum(1)) - weights)
    found = phi_r(x, lag=lag)
    assert found.ambiguous == (values[2] - values[1] < 1e-12)
    if not found.ambiguous:
        np.testing.assert_array_equal(found.partition, vectors[:, 1] * vectors[0, 1] > 0)


def test_unrelated_channels_are_flagged_and_halved_by_index():
    x = np.random.default_rng(0).normal(size=(400, 6))
    found = phi_r(x)
    assert found.ambiguous
    assert found.partition.tolist() == [True] * 3 + [False] * 3
    assert not phi_r(x, partition=found.partition).ambiguous


def test_an_arbitrary_split_keeps_components_whole(coupled):
    x = np.random.default_rng(0).normal(size=(300, 6))
    x[:, [0, 5]] = coupled()[:, [0, 2]]
    found = phi_r(x)
    assert found.ambiguous
    assert np.flatnonzero(found.partition).tolist() == [0, 1, 5]


def test_a_connected_graph_with_no_best_cut_is_halved_by_index(coupled):
    found = phi_r(coupled()[:, [0, 0, 0, 0]])
    assert found.ambiguous
    assert found.partition.tolist() == [True, True, False, False]


def test_stability_is_high_for_modules_lower_for_one_crowd_and_zero_for_noise(coupled):
    modules, crowd = coupled(steps=2000), coupled(steps=2000, channels=12)[:, ::2]
    noise = np.random.default_rng(0).normal(size=modules.shape)
    found = partition_stability(np.stack([modules, crowd, noise]))
    assert found[0] == 1
    assert 0 < found[1] < 0.9
    assert found[2] == 0
    assert partition_stability(crowd) == found[1]
    assert partition_stability(np.insert(crowd, 2, 7.0, axis=1)) == found[1]
