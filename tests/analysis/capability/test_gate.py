import numpy as np
import pandas as pd
import pytest

from ros2_twins.analysis.capability.gate import Gate, decision
from ros2_twins.analysis.capability.sample import Sample
from ros2_twins.analysis.capability.validity import (
    concordance,
    correlations,
    predictors,
    rule_scores,
)
from ros2_twins.analysis.estimands import condition_scores
from ros2_twins.analysis.tallies import SITES
from ros2_twins.protocol.indicators import GATED, INDICATORS
from ros2_twins.study.capabilities import Capabilities
from ros2_twins.study.file import Plan

# The planted values all lie from 0 to 1.
LIMITS = {name: (0, 1)[:: row.sign] for name, row in INDICATORS.items()}
FEW = ("empowerment", "calibration", "sequences")


def sample(level=0.8, *, seed=0, anchors=80, span=0.4, agent="a", **levels):
    """Each indicator lies `level` of the way from a baseline of 0.5 to its oracle, with noise."""
    rng, readings, diagnoses = np.random.default_rng(seed), [], []
    for i in range(anchors):
        who = {"anchor": f"{i:02}", "family": "fg"[i % 2], "agent": agent, "condition": "A"}
        for name in GATED:
            way = INDICATORS[name].sign * (0.4 if name == "revision" else span)
            value = 0.5 + way * levels.get(name, level) + rng.normal(0, 0.02)
            reading = {"value": value, "baseline": 0.5, "oracle": 0.5 + way}
            readings.append(who | {"stable": i % 4 > 1, "indicator": name} | reading)
        for site in SITES:
            named = site if rng.random() < 0.9 else rng.choice(SITES)
            diagnoses.append(who | {"true_site": site, "predicted_site": named})
    return Sample(pd.DataFrame(readings), pd.DataFrame(diagnoses), LIMITS)


def gate(required=FEW, complete=True, **rule):
    return Gate(Capabilities(twins="A", required=required, **rule), Plan(), complete)


def rows(profile):
    return pd.DataFrame(profile).set_index("indicator")


def test_a_profile_above_every_threshold_passes():
    profile = gate("all").profile(sample())
    assert decision(profile) == {
        "gate": "passed",
        "required": 24,
        "passed": 24,
        "failed": "",
        "not_shown": "",
    }
    table = rows(profile)
    assert (
        table.threshold["empowerment"] < table.bound["empowerment"] < table.estimate["empowerment"]
    )
    assert (
        table.threshold["calibration"] > table.bound["calibration"] > table.estimate["calibration"]
    )


def test_no_excess_makes_up_for_one_shortfall():
    found = decision(gate().profile(sample(1.2, calibration=0.45)))
    assert (found["gate"], found["failed"]) == ("failed", "calibration")


def test_an_estimate_above_its_threshold_is_not_enough():
    close = sample()
    threshold = rows(gate().profile(close)).relative["sequences"] - 0.002
    found = decision(gate(thresholds={"sequences": threshold}).profile(close))
    assert (found["gate"], found["not_shown"]) == ("not shown", "sequences")


def test_the_revision_is_required_whatever_the_list_says():
    assert decision(gate("none").profile(sample(revision=0.1)))["failed"] == "revision"
    assert decision(gate("none").profile(sample(0.1, revision=0.9)))["gate"] == "passed"


def test_ratios_are_never_clipped_and_are_not_formed_over_a_small_span():
    table = rows(gate().profile(sample(sequences=-1.1, empowerment=1.2)))
    assert list(table.relative[["sequences", "empowerment"]]) == pytest.approx(
        [-1.1, 1.2], abs=0.03
    )
    for span in (0.004, -0.1):
        profile = gate().profile(sample(span=span))
        assert rows(profile).relative[list(FEW)].isna().all()
        assert set(rows(profile).verdict[list(FEW)]) == {"no span"}
        assert decision(profile)["gate"] == "not shown"


def test_an_incomplete_run_has_no_bound_and_no_verdict():
    profile = gate(complete=False).profile(sample())
    assert rows(profile).bound.isna().all()
    assert decision(profile)["gate"] == "not tested"


def test_fault_localisation_is_y_f():
    own = sample()
    y_f = condition_scores(own.diagnoses.assign(y_r=0.0).iloc[:0], own.diagnoses).score.iloc[-1]
    assert own.mean("fault_localisation") == pytest.approx(y_f)


def test_lower_thresholds_pass_more():
    found = gate().sensitivity(sample(0.9, sequences=0.45, calibration=0.7))
    assert [row["passed"] for row in found] == [4, 4, 3, 2]


def test_a_twin_that_never_revises_does_not_pass_at_a_threshold_of_0():
    never = sample()
    never.readings.loc[never.readings.indicator == "revision", ["value", "baseline"]] = 0.0
    assert decision(gate(threshold=0.0).profile(never))["failed"] == "revision"


def test_having_nothing_to_regret_is_no_lead():
    learner, inert = sample(), sample(0.2, seed=1, regret=1.2)
    rule = gate(("empowerment", "regret"))
    assert rule.compare(learner, inert)["shown"] == "first dominates"
    assert "entropy_reduction" in rule.compare(learner, inert)["first_better"]
    assert list(rule_scores([rule.profile(learner), rule.profile(inert)])["pareto"]) == [1, -1]


def test_profiles_are_compared_component_by_component():
    good, poor, mixed = sample(), sample(0.4, seed=1), sample(0.4, seed=2, calibration=1.1)
    assert gate().compare(good, poor)["shown"] == "first dominates"
    assert gate().compare(poor, good)["by_estimates"] == "second dominates"
    assert gate().compare(good, mixed) == {
        "by_estimates": "incomparable",
        "shown": "incomparable",
        "first_better": "empowerment sequences revision",
        "second_better": "calibration",
    }
    assert list(gate().compare(good, good).values()) == ["equal", "", "", ""]


def test_concordance_counts_pairs_and_gives_a_tie_half():
    outcomes = np.array([[1, 2, 3, 4], [4, 3, 2, 1], [1, 1, 3, 2]])
    assert concordance(np.array([1, 2, 3, 4]), outcomes) == pytest.approx([1, 0, 4 / 5])
    assert concordance(np.array([0, 0, 1, 1]), outcomes[0]) == pytest.approx(5 / 6)


def test_only_the_scalar_lets_an_excess_make_up_for_a_shortfall():
    systems = sample(0.7), sample(1.2, calibration=0.4), sample(0.2)
    scores = rule_scores([gate().profile(system) for system in systems])
    assert list(scores["gate"]) == [1, 0, 0]
    assert list(scores["pareto"]) == [1, 1, -2]
    assert (scores["weakest"].argmax(), scores["scalar"].argmax()) == (0, 1)


def test_the_rule_that_transfer_was_planted_to_follow_predicts_it_best():
    """Transfer follows the weakest indicator, and a high level goes with a weak calibration."""
    samples = {}
    for i, (level, weakest) in enumerate([(0.6, 0.6), (0.9, 0.4), (1.2, 0.2), (0.8, 0.8), (1, 0)]):
        transfer = {name: weakest for name in GATED if name.startswith("transfer")}
        levels = transfer | {"calibration": weakest}
        samples[str(i), "A"] = sample(level, seed=i, anchors=240, agent=str(i), **levels)
    readings = pd.concat(own.readings for own in samples.values())
    scores = readings[readings.indicator == "revision"].rename(columns={"value": "y_r"})
    found = predictors(samples, scores, gate()).set_index(["target", "rule"]).concordance
    assert found["transfer", "weakest"] == 1
    assert found["transfer", "gate"] == pytest.approx(0.8)
    assert found["transfer", "scalar"] < 0.5
    assert found["revision", "prediction"] == 1

    profile = pd.concat(
        pd.DataFrame(gate().profile(own)).assign(agent=agent, condition="A")
        for (agent, _), own in samples.items()
    )
    pairs = correlations(profile, readings).set_index(["first", "second"])
    assert pairs.between_systems["empowerment", "sequences"] == pytest.approx(1)
    assert pairs.between_systems["empowerment", "calibration"] == pytest.approx(-0.8)
    assert pairs.within_systems.abs().max() < 0.3
