"""Each verdict on planted contrasts. A gap that is merely not shown never gives a "No"."""

import pandas as pd
import pytest

from ros2_twins.analysis.capability.ablation import POOLED
from ros2_twins.report.ablation_section import readings
from ros2_twins.report.referee import catch_up, compute, curiosity, history
from ros2_twins.report.referee.evidence import Evidence

# An estimate and its interval.
LEAD, VAGUE, NIL = (0.4, 0.2, 0.6), (0.02, -0.15, 0.2), (0.0, -0.03, 0.03)
FALL = -0.3, -0.5, -0.1


def planted(gaps, own="development", **tables):
    """`gaps` is keyed by analysis, measure, treated and control, in one string."""
    rows = [
        dict(zip(("analysis", "measure", "treated", "control"), key.split(), strict=True))
        | {"estimate": estimate, "ci_low": low, "ci_high": high, "n_anchors": 40, "note": ""}
        | {"p": 0.5 if low <= 0 <= high else 0.001, "treated_score": 0.1, "control_score": 0.4}
        for key, (estimate, low, high) in gaps.items()
    ]
    who = {"anchor": "a", "agent": "", "evaluation": own, "failed": False}
    return Evidence(
        {
            "contrasts": pd.DataFrame(rows).assign(agent=""),
            "twins": pd.DataFrame([who | {"condition": "E"}]),
            "ledger": pd.DataFrame([who | {"condition": "E", "updates": 1}]),
            "recovery": pd.DataFrame([who | {"trials": 72}]),
            "coverage": pd.DataFrame([{"condition": "E", "unmatched": 0.5}]),
        }
        | tables,
        primary=own,
        own_evaluation=own,
    )


@pytest.mark.parametrize(
    ("initial", "rise", "final", "verdict"),
    [
        (NIL, NIL, NIL, "Nothing to catch up"),
        (VAGUE, VAGUE, VAGUE, "Not settled"),
        (LEAD, NIL, LEAD, "No"),
        (LEAD, VAGUE, LEAD, "Not fully"),
        (LEAD, VAGUE, VAGUE, "Not settled"),
        (LEAD, FALL, LEAD, "Partly"),
        (LEAD, FALL, VAGUE, "At least partly"),
        (LEAD, FALL, NIL, "Yes"),
    ],
)
def test_catching_up_is_affirmed_or_denied_only_by_an_interval(initial, rise, final, verdict):
    measures = {"initial": initial, "rise": rise, "final": final}
    gaps = {f"development {measure} C_E B_E": gap for measure, gap in measures.items()}
    assert catch_up.answer(planted(gaps)).verdict == verdict


@pytest.mark.parametrize(
    ("weighted", "explained", "verdict"),
    [
        (LEAD, VAGUE, "No"),
        (LEAD, LEAD, "Partly coverage"),
        ((0.02, -0.02, 0.06), LEAD, "At least partly coverage"),
        (VAGUE, VAGUE, "Not settled"),
        (NIL, LEAD, "It is coverage"),
    ],
)
def test_beating_a_curious_rival_does_not_rule_out_coverage(weighted, explained, verdict):
    gaps = {"policies y_r A E": LEAD, "policies y_f A E": NIL, "policies y_r A novelty": LEAD}
    measures = {"unweighted": LEAD, "weighted": weighted, "explained": explained}
    gaps |= {f"coverage {measure} A E": gap for measure, gap in measures.items()}
    assert curiosity.answer(planted(gaps, "sustained")).verdict == verdict


@pytest.mark.parametrize(
    ("rivals", "verdict"), [(["novelty"], "Not settled"), (["novelty", "coverage"], "No")]
)
@pytest.mark.parametrize(
    ("own", "measure"), [("sustained", "y_f"), ("development", "y_f"), ("development", "y_r")]
)
def test_where_nothing_is_weighted_only_a_rival_rules_out_coverage(own, measure, rivals, verdict):
    gaps = {"policies y_f A E": NIL}
    gaps |= {f"policies {measure} A {control}": LEAD for control in ("E", *rivals)}
    assert curiosity.answer(planted(gaps, own)).verdict == verdict


@pytest.mark.parametrize(
    ("y_r", "y_f", "verdict"),
    [
        (LEAD, LEAD, "Yes"),
        (LEAD, VAGUE, "On Y_R"),
        (NIL, LEAD, "On Y_F"),
        (FALL, LEAD, "On Y_F, but it harms Y_R"),
        (VAGUE, FALL, "It harms Y_F"),
        (FALL, FALL, "It harms Y_R and Y_F"),
        (NIL, NIL, "No"),
        (NIL, VAGUE, "Not settled"),
        (None, NIL, "Not on Y_F"),
        (None, None, "Not measured"),
    ],
)
def test_a_history_is_said_to_beat_none_or_not_only_by_an_interval(y_r, y_f, verdict):
    gaps = {f"newborn {m} E newborn": gap for m, gap in (("y_r", y_r), ("y_f", y_f)) if gap}
    assert history.answer(planted(gaps | {"newborn y_r A newborn": LEAD})).verdict == verdict


def test_a_lead_over_the_newborn_is_not_believed_if_newborns_failed_or_anchors_are_few():
    gaps = {f"newborn {measure} E newborn": LEAD for measure in ("y_r", "y_f")}
    failed = pd.DataFrame([{"evaluation": "development", "condition": "newborn", "failed": True}])
    assert "in newborn failed" in history.answer(planted(gaps, twins=failed)).sentence
    evidence = planted(gaps)
    evidence.tables["contrasts"]["n_anchors"] = 7
    assert history.answer(evidence).verdict == "Not settled"


def test_the_history_question_names_its_evaluation_unless_that_is_the_primary_one():
    gaps = {"newborn y_f E newborn": LEAD}
    said = [history.answer(planted(gaps, own)).reason for own in ("development", "sustained")]
    assert [text.startswith("in the development evaluation") for text in said] == [False, True]


@pytest.mark.parametrize(("gap", "verdict"), [(NIL, "Nothing to explain"), (VAGUE, "Not settled")])
def test_there_is_nothing_to_explain_only_if_a_gain_is_ruled_out(gap, verdict):
    gaps = {"policies y_r A E": gap, "policies y_f A E": NIL, "development y_r A E": gap}
    spent = {"evaluation": "development", "failed": False, "updates": 1, "parameters": 1}
    ledger = pd.DataFrame({"condition": ["A", "E", "C_E", "B_E", "D"], "agent": "a"} | spent)
    extra = {"extra_early_updates": 0, "extra_updates": 5, "same_size": True}
    evidence = planted(
        gaps,
        ledger=ledger.assign(learning_s=float("nan")),
        matching=pd.DataFrame([{"contrast": "tau_select"} | extra]),
    )
    assert curiosity.answer(evidence).verdict == compute.answer(evidence).verdict == verdict


def test_an_ablation_with_too_few_anchors_for_a_test_is_not_said_to_show_no_loss():
    row = {"ablation": "update_lock", "agent": POOLED, "family": POOLED, "complete": True}
    untested = pd.DataFrame([row | {"p": float("nan"), "shown": pd.NA, "gain_shown": pd.NA}] * 3)
    (reading,) = readings(untested)
    assert reading["answer"] == "not tested"
