import numpy as np
import pytest
from scipy import stats

from ros2_twins.analysis.capability.bounds import Quantity, estimate, lower_bounds


def mean_of(values, worst=-10.0):
    column = np.array(values, float)[:, None]
    return Quantity(np.nan_to_num(column), 1.0 - np.isnan(column), worst)


def in_families(anchors, families=1):
    return np.arange(anchors) % families


def bounds(quantities, design, draws=9999, alpha=0.05):
    return lower_bounds(quantities, design, alpha, draws, np.random.default_rng(0))


@pytest.mark.parametrize("families", [1, 3])
@pytest.mark.parametrize(("successes", "anchors"), [(6, 6), (30, 30), (27, 30), (12, 30)])
def test_successes_and_failures_get_clopper_and_pearsons_bound(successes, anchors, families):
    quantity = mean_of(np.arange(anchors) < successes, 0)
    exact = stats.beta.ppf(0.05, successes, anchors - successes + 1)
    assert bounds([quantity], in_families(anchors, families)) == pytest.approx([exact], abs=0.015)


def test_a_sample_with_no_spread_is_never_its_own_bound():
    (bound,) = bounds([mean_of(np.ones(20), 0)], in_families(20))
    assert bound == pytest.approx(0.05 ** (1 / 20), abs=0.01)


def test_a_failure_that_the_sample_has_not_met_is_allowed_for():
    """Twins score about 0.8, and 2% of them fail with 0."""
    rng = np.random.default_rng(1)
    studies = rng.normal(0.8, 0.02, (200, 27)) * (rng.random((200, 27)) >= 0.02)
    found = [bounds([mean_of(values, 0)], in_families(27, 3), 499)[0] for values in studies]
    assert np.mean(np.array(found) <= 0.8 * 0.98) >= 0.95


def test_the_quantities_share_alpha_evenly():
    found = bounds([mean_of(np.ones(20), 0)] * 5, in_families(20), 49_999)
    assert found == pytest.approx([0.01 ** (1 / 20)] * 5, abs=0.01)


def test_families_weigh_the_same_and_an_unmeasured_quantity_has_no_bound():
    design = np.array([0, 0, 0, 0, 1, 1])
    assert estimate(mean_of([1, 1, 1, np.nan, 5, 5]), design) == 3
    assert np.isnan(bounds([mean_of(np.full(6, np.nan))], design)).all()


def test_the_bounds_hold_jointly_where_separate_ones_do_not():
    """Correlated normal, skewed, binary and zero-inflated indicators, all with a mean of 0."""
    rng, design, runs = np.random.default_rng(2), in_families(36, 3), 300
    joint = separate = 0
    for _ in range(runs):
        u = stats.norm.cdf(0.6 * rng.normal(size=36) + 0.8 * rng.normal(size=(8, 36)))
        rows = [*stats.norm.ppf(u[:2]), *(np.log(u[2:4]) + 1), *((u[4:6] > 0.2) - 0.8)]
        rows += [*(np.minimum(u[6:] - 0.5, 0) + 0.125)]
        worst = [-10] * 4 + [-0.8] * 2 + [-0.375] * 2
        quantities = [mean_of(r, w) for r, w in zip(rows, worst, strict=True)]
        joint += (bounds(quantities, design, 999) <= 0).all()
        separate += (np.mean(rows, 1) - stats.t.ppf(0.95, 35) * stats.sem(rows, axis=1) <= 0).all()
    assert stats.binomtest(joint, runs, 0.95, "less").pvalue > 0.05
    assert joint < runs
    assert separate < 0.8 * runs
