import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.weightstats import CompareMeans, DescrStatsW

from ros2_twins.replication.perspective.measures import QUANTITIES, SURROGATES
from ros2_twins.replication.perspective.statistics import READINGS, contrasts, summarise

MEASURES = [*QUANTITIES, *(f"phi_r_{kind}" for kind in ("z", *SURROGATES))]
MEASURES += [f"{quantity}_change_{reading}" for quantity in QUANTITIES for reading in READINGS]


def null_study(seed, scale=1.0, seeds=12):
    """Every mean is 0, and a seed's episodes share most of their variance."""
    rng = np.random.default_rng(seed)
    index = pd.MultiIndex.from_product(
        [["trained", "untrained"], range(seeds), range(10)], names=["cohort", "seed", "episode"]
    )
    shared = rng.normal(size=(2 * seeds, len(MEASURES))).repeat(10, axis=0)
    values = scale * (shared + 0.5 * rng.normal(size=shared.shape))
    return pd.DataFrame(values, index, MEASURES).reset_index()


def test_tests_over_seeds_hold_their_level_where_those_over_episodes_do_not():
    tests = pd.concat(contrasts(null_study(seed), 0.1) for seed in range(8))
    assert (tests.p < 0.05).mean() < 0.1
    assert (tests.p_episodes < 0.05).mean() > 0.35


def test_intervals_and_equivalence_agree_with_statsmodels():
    episodes = null_study(0, scale=0.15)
    tests = contrasts(episodes, 0.1).set_index(["cohort", "contrast"])
    means = episodes.groupby(["cohort", "seed"]).mean()
    welch = CompareMeans.from_data(means.phi_r["trained"], means.phi_r["untrained"])
    row = tests.loc["trained - untrained"].loc["phi_r"]
    assert (row.ci_low, row.ci_high) == pytest.approx(welch.tconfint_diff(usevar="unequal"))
    changes = tests.loc["trained"].dropna(subset="margin")
    expected = [
        DescrStatsW(means[c]["trained"]).ttost_mean(-0.1, 0.1)[0] < 0.05 for c in changes.index
    ]
    assert list(changes.equivalent) == expected
    assert len(set(expected)) == 2


def test_a_summary_is_between_seeds_and_its_gap_uses_both_errors():
    episodes = null_study(1)
    row = summarise(episodes).set_index(["cohort", "measure"]).loc["trained"].loc["phi_r"]
    by_seed = episodes.phi_r[:120].to_numpy().reshape(12, 10).mean(axis=1)
    assert (row["mean"], row.sd) == pytest.approx((by_seed.mean(), by_seed.std(ddof=1)))
    assert row.gap_se == pytest.approx(
        (row["mean"] - 1.42) / np.hypot(row.sd / 12**0.5, 0.28 / 30**0.5)
    )
