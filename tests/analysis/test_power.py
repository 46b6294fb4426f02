import numpy as np
import pytest
from scipy import stats

from ros2_twins.analysis import power
from ros2_twins.analysis.inference import Stratum, infer, standard_errors
from ros2_twins.analysis.tallies import fault_terms, revision_terms

LEVEL = 0.05 / 6


def normal(sd, size):
    """A sample whose quantiles are the normal ones."""
    return sd * stats.norm.ppf((np.arange(size) + 0.5) / size)


@pytest.mark.parametrize(("anchors", "effect"), [(31, 0.47), (700, 0.11), (40, 0.0)])
def test_with_whole_wins_and_losses_it_is_near_the_power_of_the_sign_test(anchors, effect):
    wins = round(5000 * (1 + effect) / 2)
    gaps = np.repeat([1.0, -1.0], [wins, 5000 - wins])
    spread = power.Spread([gaps - effect])
    found = power.power(spread, anchors, effect, LEVEL, np.random.default_rng(0))
    expected = stats.binom.sf(stats.binom.isf(LEVEL, anchors, 0.5), anchors, wins / 5000)
    assert found == pytest.approx(expected, abs=0.05 if effect else 0.005)


def test_a_pilot_with_hardly_any_spread_still_needs_the_anchors_to_rule_out_a_rare_loss():
    """A steady gain of 0.1 has a p of 1.1⁻ⁿ, which is 0.05 / 6 at 50 anchors."""
    spread, rng = power.Spread([normal(0.001, 5000)]), np.random.default_rng(0)
    assert power.power(spread, 42, 0.1, LEVEL, rng) < 0.05
    assert power.power(spread, 58, 0.1, LEVEL, rng) > 0.95


def test_a_small_pilot_that_met_no_loss_does_not_promise_that_the_study_meets_none():
    """A loss in one anchor of 42 is met by three in four studies of 58 anchors."""
    spread, rng = power.Spread([normal(0.001, 20)]), np.random.default_rng(0)
    assert power.power(spread, 58, 0.1, LEVEL, rng) < 0.7


def test_a_small_pilot_asks_for_more_anchors_than_a_large_one_of_the_same_spread():
    small, large = (normal(1, size) / normal(1, size).std() for size in (8, 5000))
    spreads = power.Spread([small]), power.Spread([large])
    found = [power.power(s, 700, 0.14, LEVEL, np.random.default_rng(0)) for s in spreads]
    assert found[0] < found[1] - 0.05


def test_the_size_is_read_from_the_curve():
    curve = {n: stats.norm.cdf(0.4 * n**0.5 - 2.4) for n in (10, 20, 40, 80, 160)}
    assert power.anchors_for(0.8, curve) == pytest.approx(((2.4 + stats.norm.ppf(0.8)) / 0.4) ** 2)
    assert power.anchors_for(0.1, curve) == 10
    assert power.anchors_for(0.999, curve) == np.inf
    assert list(power.sizes_to_try(70)) == [10, 20, 30, 40, 50, 62, 70]


def test_residuals_carry_the_standard_error_of_macro_f1():
    rng = np.random.default_rng(0)
    strata = []
    for anchors in (9, 14):
        true = np.broadcast_to(np.arange(5), (anchors, 2, 2, 5))
        terms = fault_terms(true, rng.integers(6, size=true.shape))
        strata.append(Stratum(*(term.sum(axis=3) for term in terms)))
    variance = sum(r.var() / len(r) for r in power.Spread.of(strata, (0, 1)).residuals)
    assert variance**0.5 == pytest.approx(standard_errors(strata, [(0, 1)])[0])


@pytest.mark.parametrize(("passes", "sizes"), [([0.85, 0.6], (78, 122)), ([0.25, 0], (50, 78))])
def test_the_planned_size_reaches_its_power_in_the_real_test(passes, sizes):
    rng = np.random.default_rng(0)

    def study(anchors):
        y_r = (rng.random((anchors, 1, 2)) < passes) * rng.beta(6, 4, (anchors, 1, 2))
        return [Stratum(*revision_terms(y_r))]

    spread = power.Spread.of(study(3000), (0, 1))
    curve = {n: power.power(spread, n, 0.15, LEVEL, rng, 2000) for n in sizes}
    anchors = round(power.anchors_for(0.8, curve))
    tests = (infer(study(anchors), [(0, 1)], [0.95], draws=1199, rng=rng) for _ in range(600))
    assert np.mean([result.p <= LEVEL for (result,) in tests]) == pytest.approx(0.8, abs=0.05)
