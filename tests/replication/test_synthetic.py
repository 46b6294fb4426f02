import numpy as np
import pandas as pd
import pytest
from scipy import stats

from ros2_twins.analysis.estimands import PAIRS, estimate
from ros2_twins.analysis.inference import Stratum, infer
from ros2_twins.analysis.tallies import fault_terms
from ros2_twins.replication.synthetic import references, replicate, sample
from ros2_twins.replication.synthetic_worlds import fault_episodes, permuted

# From an independent implementation with 400,000 anchors: tag, select, couple.
EXPECTED = {
    ("as published", "Y_R"): (0.331, 0.234, 0.330),
    ("as published", "Y_F"): (0.534, 0.101, 0.602),
    ("ties fail", "Y_R"): (0.306, 0.260, 0.344),
    ("ties pass", "Y_R"): (0.354, 0.212, 0.317),
    ("D by uniform permutation", "Y_R"): (0.331, 0.235, 0.211),
    ("D by uniform permutation", "Y_F"): (0.534, 0.100, 0.534),
}


@pytest.fixture(scope="module")
def readings():
    return references(seed=0, anchors=100_000)


@pytest.mark.parametrize(("reading", "endpoint"), EXPECTED)
def test_each_reading_gives_the_independent_reference(readings, reading, endpoint):
    rows = readings[(readings.reading == reading) & (readings.endpoint == endpoint)]
    *contrasts, audit = rows.reference
    assert contrasts == pytest.approx(EXPECTED[reading, endpoint], abs=0.006)
    assert audit == 0


def test_intervals_cover_at_least_at_their_nominal_rate_over_many_seeds():
    truth = np.array([*EXPECTED["as published", "Y_R"], *EXPECTED["as published", "Y_F"]])
    covered = []
    for seed in range(40):
        table = estimate(*sample(seed, 100), draws=399, seed=seed).drop(index=[3, 7])
        covered.append((table.ci_low <= truth) & (truth <= table.ci_high))
    assert np.mean(covered) >= 0.93


def test_a_capped_permutation_keeps_the_commands_and_is_uniform_under_its_cap():
    commands = np.tile(np.arange(12) % 2, (7400, 1))
    executed = permuted(np.random.default_rng(0), commands, 0.25)
    assert (executed.sum(axis=1) == 6).all()
    assert (executed == commands).sum(axis=1).max() == 2
    counts = np.unique(executed, axis=0, return_counts=True)[1]
    assert len(counts) == 1 + 6 * 6
    assert stats.chisquare(counts).pvalue > 0.001


def test_the_quoted_table_is_the_published_one(shared_data):
    published = pd.read_csv(shared_data / "synthetic" / "published.csv")
    theirs = published[["estimate", "ci_low", "ci_high", "monte_carlo_reference"]].to_numpy()
    quoted = replicate(0, 10, 1000).estimands.filter(like="published_").to_numpy()
    assert quoted == pytest.approx(theirs, abs=1e-6)


def test_scores_are_distributed_as_in_the_published_study(shared_data):
    published = pd.read_csv(shared_data / "synthetic" / "scores.csv")
    ours = sample(0, 20_000)[0]
    for condition, rows in published.groupby("condition"):
        mine = ours.y_r[ours.condition == condition]
        assert stats.ks_2samp(rows.y_r.round(9), mine.round(9)).pvalue > 0.001


def test_intervals_of_macro_f1_cover_with_one_episode_in_each_of_20_anchors():
    """A site then rests on about four episodes, so one more anchor can move the score far."""
    rng, pairs, covered = np.random.default_rng(0), list(PAIRS.values())[:3], []
    terms = fault_terms(*fault_episodes(rng, 20 * 600, True))
    for study in zip(*(part.reshape(600, 20, 1, 5, 5) for part in terms), strict=True):
        found = infer([Stratum(*study)], pairs, [0.95] * 3, draws=399, rng=rng)
        truths = EXPECTED["as published", "Y_F"]
        covered.append([r.low <= truth <= r.high for r, truth in zip(found, truths, strict=True)])
    assert np.mean(covered, axis=0).min() >= 0.93
