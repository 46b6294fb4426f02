from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu

from ros2_twins.analysis.capability.metacognition import Claims, metacognition

FREQUENCIES = np.random.default_rng(0).dirichlet([0.5] * 4, 200)


def test_true_frequencies_are_calibrated_and_as_sensitive_as_can_be():
    found = metacognition(Claims.of(FREQUENCIES, FREQUENCIES), FREQUENCIES)
    for value, baseline, oracle in found.values():
        assert value == pytest.approx(oracle, abs=1e-8)
        assert abs(baseline - oracle) > 0.05


def test_certainty_with_the_same_claims_scores_each_baseline():
    certain = np.eye(4)[FREQUENCIES.argmax(axis=1)]
    for value, baseline, _ in metacognition(Claims.of(certain, FREQUENCIES), FREQUENCIES).values():
        assert value == pytest.approx(baseline)


def test_a_uniform_answer_is_calibrated_but_not_sensitive():
    claims = Claims.of(np.full_like(FREQUENCIES, 0.25), FREQUENCIES)
    assert claims.calibration_error() == pytest.approx(0, abs=1e-8)
    assert claims.sensitivity() == pytest.approx(0.5)


def test_errors_in_opposite_directions_do_not_cancel():
    assert Claims(np.array([0.95, 0.35]), np.array([0.75, 0.55])).calibration_error() == (
        pytest.approx(0.2)
    )


@given(st.integers(0, 10**6))
def test_sensitivity_is_mann_and_whitneys_statistic(seed):
    rng = np.random.default_rng(seed)
    confidence, right = rng.integers(5, size=30) / 5, rng.permutation(30) < 18
    u = mannwhitneyu(confidence[right], confidence[~right]).statistic
    assert Claims(confidence, right * 1.0).sensitivity() == pytest.approx(u / (18 * 12))


def test_risks_are_the_mean_over_every_order_of_tied_claims():
    confidence, accuracy = np.array([0.9, 0.5, 0.9, 0.5, 0.7]), np.array([1, 0, 0.5, 0.8, 0.2])
    orders = [list(o) for o in permutations(range(5)) if (np.diff(confidence[list(o)]) <= 0).all()]
    risks = [np.cumsum(1 - accuracy[order]) / np.arange(1, 6) for order in orders]
    assert Claims(confidence, accuracy).risks() == pytest.approx(np.mean(risks, axis=0))
