import tracemalloc

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import f1_score
from statsmodels.stats.multitest import multipletests

from ros2_twins.analysis.inference import Stratum, holm, infer, pooled_scores, standard_errors
from ros2_twins.analysis.tallies import fault_terms, revision_terms

PAIR = [(0, 1)]


def means(y):
    """A stratum from scores (anchors, conditions) or (anchors, agents, conditions)."""
    y = np.asarray(y, dtype=float)
    return Stratum(*revision_terms(y[:, None] if y.ndim == 2 else y))


def differences(values):
    values = np.asarray(values, dtype=float)
    return means(np.column_stack([np.maximum(values, 0), np.maximum(-values, 0)]))


def episodes(rng, anchors, accuracies, each=2):
    """Sites (anchors, conditions, episodes). An anchor's episodes go right or wrong together."""
    accuracies = np.array(accuracies)
    true = np.broadcast_to(np.arange(5 * each) % 5, (anchors, len(accuracies), 5 * each))
    skill = rng.beta(2 * accuracies, 2 * (1 - accuracies), true.shape[:2])
    wrong = (true + rng.integers(1, 6, true.shape)) % 6
    return true, np.where(rng.random(true.shape) < skill[..., None], true, wrong)


def faults(true, predicted):
    return Stratum(*(part.sum(axis=2)[:, None] for part in fault_terms(true, predicted)))


def one(*strata, level=0.95, draws=9999, **options):
    return infer(strata, PAIR, [level], draws=draws, rng=np.random.default_rng(0), **options)[0]


def sklearn_contrast(true, predicted, weights):
    weights = np.repeat(weights, true.shape[2])
    options = {"labels": range(5), "average": "macro", "sample_weight": weights}
    a, b = (f1_score(true[:, c].ravel(), predicted[:, c].ravel(), **options) for c in (0, 1))
    return a - b


def test_the_error_of_macro_f1_follows_the_numerical_gradient_of_scikit_learns():
    true, predicted = episodes(np.random.default_rng(1), 12, [0.7, 0.4])
    influence = [
        sklearn_contrast(true, predicted, 1 + step) - sklearn_contrast(true, predicted, 1 - step)
        for step in 1e-5 * np.eye(12)
    ]
    result = one(faults(true, predicted))
    assert result.estimate == pytest.approx(sklearn_contrast(true, predicted, np.ones(12)))
    (error,) = standard_errors([faults(true, predicted)], PAIR)
    assert error == pytest.approx(np.linalg.norm(influence) / 2e-5 * (12 / 11) ** 0.5)


def test_families_are_independent_and_the_agents_of_an_anchor_are_not():
    rng = np.random.default_rng(2)
    small, large = rng.random((6, 2, 2)), rng.random((30, 1, 2))
    d_small, d_large = ((y[..., 0] - y[..., 1]).sum(axis=1) / 3 for y in (small, large))
    expected = np.hypot(stats.sem(d_small), stats.sem(d_large))
    assert standard_errors([means(small), means(large)], PAIR) == pytest.approx([expected])


@pytest.mark.parametrize("level", [0.90, 0.95])
@pytest.mark.parametrize(("wins", "anchors"), [(3, 3), (20, 20), (14, 20), (5, 40)])
def test_whole_wins_and_losses_get_clopper_and_pearsons_interval_and_the_sign_test(
    wins, anchors, level
):
    study = differences([1] * wins + [-1] * (anchors - wins))
    result, exact = one(study, level=level, draws=49_999), stats.binomtest(wins, anchors)
    limits = 2 * np.array(exact.proportion_ci(level)) - 1
    assert (result.low, result.high) == pytest.approx(limits, abs=0.012)
    assert result.p == pytest.approx(stats.binom.sf(wins - 1, anchors, 0.5), abs=0.005)
    assert one(study, draws=49_999, two_sided=True).p == pytest.approx(exact.pvalue, abs=0.01)


def test_the_draws_are_those_of_scipys_dirichlet_with_one_more_anchor():
    d = stats.expon.ppf((np.arange(15) + 0.5) / 15) / 5
    weights = stats.dirichlet.rvs(np.ones(16), 100_000, random_state=3)
    expected = np.quantile(weights @ [*d, -1], 0.025), np.quantile(weights @ [*d, 1], 0.975)
    result = one(differences(d), draws=99_999)
    assert (result.low, result.high) == pytest.approx(expected, abs=0.004)


@pytest.mark.parametrize("families", [1, 4])
def test_a_small_steady_gain_earns_the_chance_of_missing_the_loss_that_would_cancel_it(families):
    result = one(*[differences([0.05] * (20 // families))] * families)
    assert result.p == pytest.approx((1 / 1.05) ** 20, abs=0.015)


def test_a_small_family_is_as_open_to_a_rare_loss_as_its_own_size_makes_it():
    result = one(differences([0.0] * 5), differences([0.0] * 500))
    assert result.low < -(1 - 0.025 ** (1 / 5)) / 2


@pytest.mark.parametrize("anchors", [20, 40])
def test_a_gate_that_is_lost_in_one_anchor_of_twenty_does_not_break_the_error_rate(anchors):
    rng = np.random.default_rng(anchors)
    gaps = np.where(rng.random((300, anchors)) < 0.05, -0.7, 0.7 / 19)
    gaps += rng.normal(0, 0.02, gaps.shape)
    results = [infer([differences(d)], PAIR, [0.95], draws=999, rng=rng)[0] for d in gaps]
    assert np.mean([r.p <= 0.05 / 6 for r in results]) <= 0.01
    assert np.mean([r.low <= 0 <= r.high for r in results]) >= 0.95


def test_an_interval_excludes_zero_exactly_when_its_test_rejects():
    noise = np.random.default_rng(0).normal(0, 0.2, 20)
    results = [
        one(differences(noise + shift), draws=999, two_sided=True)
        for shift in np.linspace(-0.4, 0.4, 161)
    ]
    rejected = [r.p <= 0.05 for r in results]
    assert rejected == [r.low > 0 or r.high < 0 for r in results]
    assert 20 < sum(rejected) < 140


def test_anchors_are_reweighted_within_their_family():
    apart = one(differences([0.8] * 200), differences([-0.4] * 200))
    alike = one(differences([0.2] * 200), differences([0.2] * 200))
    assert (apart.low, apart.high) == pytest.approx((alike.low, alike.high))


def test_many_families_of_two_keep_their_whole_variance():
    gaps = np.random.default_rng(1).choice([-0.9, 0.9], (200, 2))
    result = one(*map(differences, gaps), draws=1999)
    error = np.linalg.norm(stats.sem(gaps, axis=1)) / 200
    assert (result.high - result.low) / 2 == pytest.approx(1.96 * error, rel=0.1)


def test_the_smallest_p_is_one_over_the_draws_plus_one():
    assert one(differences(np.linspace(0.4, 0.6, 60))).p == 1 / 10_000


def test_identical_conditions_give_an_exact_zero_and_no_evidence():
    result = one(means(np.random.default_rng(4).random((25, 1)).repeat(2, axis=1)))
    assert (result.estimate, result.p) == (0, 1)
    assert -result.low == result.high == pytest.approx(1 - 0.025 ** (1 / 25), abs=0.006)


def test_one_episode_a_site_is_not_mistaken_for_certainty():
    true = np.broadcast_to(np.arange(5)[:, None, None], (5, 2, 1))
    predicted = true.copy()
    predicted[0, 1] = 5
    result = one(faults(true, predicted))
    assert result.estimate == pytest.approx(0.2)
    assert result.low < 0 < 0.5 < result.high


def test_a_family_of_one_anchor_gives_an_estimate_and_no_interval():
    result = one(differences([0.2, 0.4]), differences([0.1]))
    assert result.estimate == pytest.approx(0.2)
    assert np.isnan([result.low, result.high, result.p]).all()


def test_holm_agrees_with_statsmodels_and_counts_a_missing_test():
    for p in np.random.default_rng(6).random((4, 6)).round(1) ** 3:
        assert holm(p) == pytest.approx(multipletests(p, method="holm")[1])
    assert holm(np.array([0.02, np.nan, 0.001])) == pytest.approx(
        [0.04, np.nan, 0.003], nan_ok=True
    )


def test_intervals_cover_when_the_episodes_of_an_anchor_are_correlated():
    rng = np.random.default_rng(7)
    truth = np.subtract(*pooled_scores([faults(*episodes(rng, 30_000, [0.7, 0.4]))]))
    studies = (faults(*episodes(rng, 20, [0.7, 0.4])) for _ in range(800))
    results = [infer([study], PAIR, [0.95], draws=399, rng=rng)[0] for study in studies]
    assert 0.95 <= np.mean([r.low <= truth <= r.high for r in results]) < 1


def test_familywise_error_is_within_alpha_under_the_null_at_twenty_anchors():
    rng, runs, errors = np.random.default_rng(8), 300, 0
    pairs = [(0, 1), (2, 0), (0, 3)]
    for _ in range(runs):
        y_r = means(rng.beta(5, 3, (20, 4)) * (rng.random((20, 4)) < 0.7))
        y_f = faults(*episodes(rng, 20, [0.6] * 4, each=1))
        p = [r.p for y in (y_r, y_f) for r in infer([y], pairs, [0.95] * 3, draws=599, rng=rng)]
        errors += (holm(np.array(p)) <= 0.05).any()
    assert errors / runs <= 0.05


def test_memory_does_not_grow_with_draws_times_anchors():
    stratum = means(np.random.default_rng(9).random((2000, 2)))
    tracemalloc.start()
    try:
        one(stratum)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2000 * 9999 * 8 / 10
