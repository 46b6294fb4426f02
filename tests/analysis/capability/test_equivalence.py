from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import wasserstein_distance

from ros2_twins.analysis.capability.equivalence import (
    adjusted_rand,
    approximate_rows,
    profile_distances,
    together,
)
from ros2_twins.trial import Look


@pytest.mark.parametrize(
    ("first", "second", "index"),
    [
        ([0, 0, 1, 1], [1, 1, 0, 0], 1),
        ([0, 0, 0, 0], [0, 0, 0, 0], 1),
        ([0, 0, 1, 2], [0, 0, 1, 1], 4 / 7),
        ([0, 0, 0, 0], [0, 1, 2, 3], 0),
        ([0, 0, 1, 1], [0, 1, 0, 1], -0.5),
    ],
)
def test_the_adjusted_rand_index_has_its_known_values(first, second, index):
    assert adjusted_rand(together(first), together(second)) == pytest.approx(index)


def test_the_distance_is_scipys_earth_movers_distance_at_the_worst_reading(facts):
    answer, bins = np.random.default_rng(0).dirichlet([0.2] * 16, (24, 3)), range(16)
    first, second = answer[0:3].reshape(9, 16), answer[3:6].reshape(9, 16)
    worst = max(wasserstein_distance(bins, bins, p, q) for p, q in zip(first, second, strict=True))
    assert profile_distances(answer, facts)[0, 1] == pytest.approx(worst)


def test_a_chain_of_similar_classes_is_no_partition_and_its_groups_depend_on_the_rule(facts):
    forces = [0, 0, 2, 4, 12, 12]
    bins = [[0 if c.station is None else forces[c.station], 0, 0] for c in facts.commands]
    oracle, setting = np.eye(16)[bins], {"appearance": Look((0,) * 6, (0,) * 6), "classes": forces}
    log = SimpleNamespace(
        facts=facts,
        oracles=SimpleNamespace(new=oracle),
        truth=SimpleNamespace(world=SimpleNamespace(after=SimpleNamespace(**setting))),
    )
    rows = pd.DataFrame(approximate_rows(oracle, log)).set_index(["linkage", "tolerance_bins"])
    assert (rows.agreement == 1).all()
    assert list(rows.true_groups["complete"]) == [4, 4, 3, 2]
    assert list(rows.true_groups["single"]) == [4, 4, 2, 2]
    assert list(rows.are_classes["complete"]) == [True, True, False, False]
    assert list(rows.transitive["complete"]) == [True, True, False, True]
