from dataclasses import replace

import numpy as np
import pytest

from ros2_twins.analysis.referee.coverage import coverage_rows
from ros2_twins.report.referee.curiosity import answer

# Only under `sustained` do A and E differ in how they cover the table during revision.
SUSTAINED = {"evaluation": "sustained", "anchors": 9, "copies": 16}
AGENTS = {
    "aims": {"rate": 0.45, "aims": True},
    "crams": {"rate": 0.1, "crams": True},
    "plain": {"curious": False},
}


@pytest.fixture(scope="module")
def evidence(judge):
    return judge(AGENTS, ("coverage", "oracle", "untrained"), **SUSTAINED)


def test_a_gain_that_is_only_coverage_vanishes_at_equal_coverage(evidence):
    aims = evidence("aims")
    assert aims.gap("coverage", "unweighted", "A", "E").sign == 1
    assert aims.gap("coverage", "weighted", "A", "E").estimate == pytest.approx(0, abs=1e-12)
    assert answer(aims).verdict == "It is coverage"


def test_a_gain_that_is_not_coverage_stays(evidence):
    assert evidence("crams").gap("coverage", "weighted", "A", "E").sign == 1
    assert answer(evidence("crams")).verdict == "Not coverage alone"


@pytest.mark.parametrize(("agent", "verdict"), [("aims", "It is coverage"), ("crams", "No")])
def test_curiosity_is_ruled_out_only_by_beating_a_curious_rival(evidence, agent, verdict):
    assert "no curious rival" in answer(evidence(agent)).reason
    tables = dict(evidence("").tables)
    renamed = {"coverage": "novelty"}
    tables["contrasts"] = tables["contrasts"].replace({"treated": renamed, "control": renamed})
    assert answer(replace(evidence(agent), tables=tables)).verdict == verdict


def test_with_no_gain_nothing_is_explained(evidence):
    assert answer(evidence("plain")).verdict == "Nothing to explain"


def test_a_gain_that_curiosity_also_gets_is_found(judge):
    found = answer(judge({"even": {}}, ("novelty", "random"), copies=144, evaluation="sustained"))
    assert found.verdict == "It may be"
    assert "choosing by novelty also beats E" in found.reason


def test_the_oracle_policy_leads_and_the_untrained_twin_learns_nothing(evidence):
    assert evidence("aims").gap("policies", "y_r", "oracle", "E").sign == 1
    assert evidence("").gap("predictors", "y_r", "E", "U_E").control_score == 0


def test_under_development_a_rival_chooses_the_history_and_nothing_is_weighted(judge):
    """This agent learns nothing in its test, and its choices starve no command."""
    found = judge({"even": {"until": 47}}, ("coverage",), anchors=2)
    assert found.tables["coverage"].empty
    assert not found.gap("coverage", "weighted", "A", "E").n_anchors
    initial = found.tables["scores"].groupby("condition").initial.min()
    assert list(initial[["coverage", "A", "E"]]) == [1, 1, 1]
    assert found.gap("policies", "y_r", "coverage", "E").n_anchors == 2 * 36


def test_weights_and_positivity_failures_are_those_of_a_count_by_hand(scored):
    twins = scored(AGENTS["aims"], evaluation="sustained")
    lives = {name: twins["sustained", name] for name in "AE"}
    log = lives["E"].log
    world, change = log.truth.world, log.truth.change_slot
    moved = [i for i in range(6) if world.before.cartridges[i] != world.after.cartridges[i]]
    a, e = (
        [
            (command, lives[name].log.executed[change : change + trials].count(command))
            for trials in log.truth.checkpoints[1:]
            for station in moved
            for command in log.facts.commands_at(station)
        ]
        for name in "AE"
    )
    weights = np.array([e.count(state) / a.count(state) for state in a])
    chooser, prescribed = coverage_rows(lives["A"], lives["E"])
    assert 0 < chooser["unmatched"] == pytest.approx(np.mean(weights == 0))
    assert prescribed["unmatched"] == pytest.approx(np.mean([state not in a for state in e]))
    assert chooser["largest_weight"] == pytest.approx(weights.max() / weights[weights > 0].mean())
    assert chooser["effective_share"] == pytest.approx(weights.mean() ** 2 / np.mean(weights**2))
    assert prescribed["largest_weight"] == 1
