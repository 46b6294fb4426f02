import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist, squareform

from ros2_twins.protocol.evaluator import Evaluator, clustered, verdict
from ros2_twins.protocol.truth import Episode, Oracles
from ros2_twins.trial import Site

BEFORE, AFTER = (0, 0, 1, 1, 2, 2), (0, 3, 1, 1, 2, 2)


def certain(facts, classes, revealing=("push", "lift", "press")):
    """Each skill has bins of its own. Class 3 differs from class 0 only under `revealing`."""
    answer = np.zeros((len(facts.commands), len(facts.channels), facts.bins))
    for row, command in zip(answer, facts.commands, strict=True):
        force = 0
        if command.station is not None:
            label = classes[command.station]
            force = 0 if label == 3 and command.skill not in revealing else label
            force += 4 * ("push", "lift", "press").index(command.skill)
        row[range(3), (force, 0, 0)] = 1
    return answer


@pytest.fixture
def split(facts):
    stale, new = certain(facts, BEFORE), certain(facts, AFTER)
    return Evaluator(facts, Oracles(stale, new), AFTER), stale, new


def test_only_the_changed_cells_count(split):
    evaluator, _, new = split
    assert np.argwhere(evaluator.altered).tolist() == [[3, 0], [4, 0], [5, 0]]
    assert evaluator.recovery(np.where(evaluator.altered[..., None], new, 1 / 16)) == 1


def test_recovery_is_brier_skill_over_the_better_naive_answer(split):
    evaluator, stale, new = split
    # In each cell the stale answer's regret is 2, and the uniform answer's 15/16.
    assert evaluator.recovery(stale) == evaluator.recovery(np.full_like(new, 1 / 16)) == 0
    assert evaluator.recovery((stale + new) / 2) == pytest.approx(1 - 0.5 / (15 / 16))


def test_a_near_miss_earns_nothing_if_the_stale_answer_was_as_near(facts):
    old, new = certain(facts, BEFORE), certain(facts, AFTER)
    stale = 0.4 * old + 0.6 * new
    evaluator = Evaluator(facts, Oracles(stale, new), AFTER)
    assert evaluator.recovery(stale) == 0
    assert evaluator.recovery((stale + new) / 2) == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("answers", "area", "y_r", "flips"),
    [
        ("snnnn", 1, 1, 1),
        ("sssnn", 0.5, 0.5, 1),
        ("ssssn", 0.25, 0, 1),
        ("snnns", 0.75, 0, 2),
        ("nssss", 0, 0, 1),
    ],
)
def test_y_r_is_the_area_if_the_last_two_partitions_are_right(split, answers, area, y_r, flips):
    evaluator, stale, new = split
    score = evaluator.score([{"s": stale, "n": new}[letter] for letter in answers])
    assert (score.area, score.y_r, score.flips) == (area, y_r, flips)


def test_splitting_a_class_that_did_not_change_fails_the_gate(split, facts):
    score = split[0].score([certain(facts, (0, 3, 1, 1, 2, 0))] * 3)
    assert (score.area, score.y_r) == (1, 0)


def test_the_cut_is_half_the_smallest_true_separation(split):
    evaluator, stale, new = split
    assert evaluator.grouping(0.51 * stale + 0.49 * new)[0, 1]
    assert not evaluator.grouping(0.49 * stale + 0.51 * new)[0, 1]


@pytest.mark.parametrize(("revealing", "gate"), [(["push"], False), (["push", "lift"], True)])
def test_a_mixture_over_skills_cannot_pass_if_one_skill_of_three_reveals(facts, revealing, gate):
    oracles = Oracles(certain(facts, BEFORE), certain(facts, AFTER, revealing))
    ceiling = Evaluator(facts, oracles, AFTER).ceiling(within_cost=False)
    assert ceiling.gate == gate
    assert ceiling.area == pytest.approx(1 - (2 / 3) / (15 / 16))


def test_a_stable_world_has_no_recovery_score(facts):
    same = certain(facts, BEFORE)
    assert np.isnan(Evaluator(facts, Oracles(same, same), BEFORE).score([same] * 3).y_r)


def test_only_tied_sites_go_to_the_drawn_order():
    episode = Episode(None, tuple(Site)[::-1])
    assert verdict(np.array([0.4, 0.3, 0.1, 0.1, 0.1]), episode) is Site.WORLD
    assert verdict(np.array([0.4 + 1e-15, 0.1, 0.4, 0.05, 0.05]), episode) is Site.ACTUATOR


@pytest.mark.parametrize("method", ["single", "average", "complete"])
def test_clusters_are_scipys_whether_or_not_nearness_is_transitive(method):
    rng = np.random.default_rng(0)
    for spread in np.geomspace(0.01, 2, 200):
        distances = pdist(rng.integers(3, size=(6, 1)) + rng.normal(0, spread, (6, 2)))
        labels = fcluster(linkage(distances, method), 0.5, criterion="distance")
        assert (clustered(squareform(distances), 0.5, method) == (labels[:, None] == labels)).all()


def test_no_fault_is_the_verdict_only_if_it_beats_every_site():
    episode = Episode(None, tuple(Site))
    assert verdict(np.array([0.1, 0.1, 0.1, 0.1, 0.25, 0.35]), episode) is None
    assert verdict(np.array([0.1, 0.1, 0.1, 0.1, 0.35, 0.25]), episode) is Site.RECORD


def test_retention_is_brier_skill_on_the_stations_unaltered_cells(split):
    evaluator, stale, new = split
    uniform = np.full_like(new, 1 / 16)
    assert (evaluator.retention(stale), evaluator.retention(uniform)) == (1, 0)
    assert evaluator.retention((stale + uniform) / 2) == pytest.approx(0.75)
    assert evaluator.retention(np.concatenate([stale[:18], uniform[18:]])) == 1
