import tracemalloc

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import f1_score
from statsmodels.stats.multitest import multipletests

from ros2_twins.analysis.inference import (
    Method,
    Stratum,
    holm,
    infer,
    pooled_scores,
    standard_errors,
)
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
    assert result.error == pytest.approx(np.linalg.norm(influence) / 2e-5 * (12 / 11) ** 0.5)


def test_families_are_independent_and_the_agents_of_an_anchor_are_not():
    rng = np.random.default_rng(2)
    small, large = rng.random((6, 2, 2)), rng.random((30, 1, 2))
    d_small, d_large = ((y[..., 0] - y[..., 1]).sum(axis=1) / 3 for y in (small, large))
    expected = np.hypot(stats.sem(d_small), stats.sem(d_large))
    assert standard_errors([means(small), means(large)], PAIR) == pytest.approx([expected])


@pytest.mark.parametrize("level", [0.90, 0.95])
def test_on_normal_scores_the_bootstrap_agrees_with_students_t(level):
    d = 0.03 + 0.1 * stats.norm.ppf((np.arange(60) + 0.5) / 60)
    result, test = one(differences(d), level=level, draws=49_999), stats.ttest_1samp(d, 0)
    assert (result.low, result.high) == pytest.approx(test.confidence_interval(level), abs=6e-4)
    assert result.p == pytest.approx(test.pvalue / 2, abs=0.002)
    assert one(differences(-d), draws=49_999).p == pytest.approx(1 - test.pvalue / 2, abs=0.002)
    both = one(differences(-d), draws=49_999, two_sided=True)
    assert both.p == pytest.approx(test.pvalue, abs=0.004)


def test_on_skewed_scores_the_interval_is_the_textbook_bootstrap_t():
    rng = np.random.default_rng(3)
    d = stats.expon.ppf((np.arange(15) + 0.5) / 15) / 5
    samples = rng.choice(d, (100_000, 15))
    t = (samples.mean(axis=1) - d.mean()) / stats.sem(samples, axis=1)
    expected = d.mean() - stats.sem(d) * np.quantile(t, [0.975, 0.025])
    result = one(differences(d), draws=99_999)
    assert (result.low, result.high) == pytest.approx(expected, abs=0.003)
    assert result.high - d.mean() > 1.3 * (d.mean() - result.low)


def test_anchors_are_resampled_within_their_family():
    spread = np.linspace(-0.01, 0.01, 20)
    result = one(differences(0.8 + spread), differences(-0.4 + spread))
    assert 0.195 < result.low < 0.2 < result.high < 0.205


def test_the_smallest_p_is_one_over_the_draws_plus_one():
    assert one(differences(np.linspace(0.4, 0.6, 30))).p == 1 / 10_000


def test_identical_conditions_give_an_exact_zero_and_no_evidence():
    result = one(means(np.random.default_rng(4).random((25, 1)).repeat(2, axis=1)))
    assert (result.estimate, result.low, result.high, result.p) == (0, 0, 0, 1)


@pytest.mark.parametrize("anchors", [2, 3, 6])
def test_a_constant_difference_earns_only_the_p_of_a_sign_test(anchors):
    base = np.random.default_rng(5).random(anchors) / 2
    better = np.column_stack([base + 0.3, base])
    result = one(means(better))
    assert result.method is Method.NO_SPREAD
    assert (result.low, result.high) == pytest.approx((0.3, 0.3))
    sign_test = stats.binomtest(anchors, anchors, alternative="greater").pvalue
    assert result.p == pytest.approx(sign_test, rel=0.25)
    assert one(means(better[:, ::-1])).p == 1


def test_one_episode_a_site_is_not_mistaken_for_certainty():
    true = np.broadcast_to(np.arange(5)[:, None, None], (5, 2, 1))
    predicted = true.copy()
    predicted[0, 1] = 5
    result = one(faults(true, predicted))
    assert result.estimate == pytest.approx(0.2)
    assert np.isnan([result.low, result.high]).all()
    assert result.p == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("values", [[0.30, 0.32], [0.30, 0.32, 0.37]])
def test_two_or_three_anchors_get_students_interval_and_cannot_reject(values):
    result = one(differences(values))
    assert result.method is Method.SPARSE
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (result.low, result.high) == pytest.approx(expected)
    assert result.p > 0.1


def test_two_anchors_that_differ_among_many_that_tie_prove_nothing():
    result = one(differences([0.5, 0.5] + [0] * 38))
    assert result.p > 0.1
    assert result.low <= 0
    assert 0.5 * stats.binomtest(2, 40).proportion_ci().high <= result.high < 0.2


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
    assert 0.925 <= np.mean([r.low <= truth <= r.high for r in results]) <= 0.975


def test_familywise_error_is_near_alpha_under_the_null_at_twenty_anchors():
    rng, runs, errors = np.random.default_rng(8), 1000, 0
    pairs = [(0, 1), (2, 0), (0, 3)]
    for _ in range(runs):
        y_r = means(rng.beta(5, 3, (20, 4)) * (rng.random((20, 4)) < 0.7))
        y_f = faults(*episodes(rng, 20, [0.6] * 4, each=1))
        p = [r.p for y in (y_r, y_f) for r in infer([y], pairs, [0.95] * 3, draws=599, rng=rng)]
        errors += (holm(np.array(p)) <= 0.05).any()
    assert 0.02 <= errors / runs <= 0.07


def test_memory_does_not_grow_with_draws_times_anchors():
    stratum = means(np.random.default_rng(9).random((2000, 2)))
    tracemalloc.start()
    try:
        one(stratum)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2000 * 9999 * 8 / 10


def test_where_most_anchors_tie_the_result_is_never_bolder_than_students():
    values = [0.7, 0.6, 0.5, 0.8, 0.65, 0.55, 0.3] + [0] * 33
    result, expected = one(differences(values)), stats.ttest_1samp(values, 0, alternative="greater")
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert result.method is Method.MOSTLY_TIED
    assert result.p == pytest.approx(expected.pvalue, abs=2e-4)
    assert result.p >= expected.pvalue
    assert result.low == pytest.approx(low)
    assert result.high > high
