"""Each verdict on planted contrasts. A gap that is merely not shown never gives a "No"."""

import pandas as pd
import pytest

from ros2_twins.analysis.capability.ablation import POOLED
from ros2_twins.report.ablation_section import readings
from ros2_twins.report.referee import catch_up, compute, curiosity
from ros2_twins.report.referee.evidence import Evidence

# An estimate and its interval.
LEAD, VAGUE, NIL = (0.4, 0.2, 0.6), (0.02, -0.15, 0.2), (0.0, -0.03, 0.03)
FALL = -0.3, -0.5, -0.1


def planted(gaps, **tables):
    """`gaps` is keyed by analysis, measure, treated and control, in one string."""
    rows = [
        dict(zip(("analysis", "measure", "treated", "control"), key.split(), strict=True))
        | {"estimate": estimate, "ci_low": low, "ci_high": high, "n_anchors": 40, "note": ""}
        | {"p": 0.5 if low <= 0 <= high else 0.001, "treated_score": 0.1, "control_score": 0.4}
        for key, (estimate, low, high) in gaps.items()
    ]
    who = {"anchor": "a", "agent": "", "evaluation": "adaptive", "failed": False}
    return Evidence(
        {
            "contrasts": pd.DataFrame(rows).assign(agent=""),
            "twins": pd.DataFrame([who | {"condition": "E"}]),
            "ledger": pd.DataFrame([who | {"updates": 1}]),
            "recovery": pd.DataFrame([who | {"trials": 72}]),
            "coverage": pd.DataFrame([{"condition": "E", "unmatched": 0.5}]),
        }
        | tables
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
    gaps = {f"adaptive {measure} C_E B_E": gap for measure, gap in measures.items()}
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
    assert curiosity.answer(planted(gaps)).verdict == verdict


@pytest.mark.parametrize(
    ("rivals", "verdict"), [(["novelty"], "Not settled"), (["novelty", "coverage"], "No")]
)
def test_on_y_f_only_a_rival_rules_out_coverage(rivals, verdict):
    gaps = {f"policies y_f A {control}": LEAD for control in ("E", *rivals)}
    assert curiosity.answer(planted(gaps)).verdict == verdict


@pytest.mark.parametrize(("gap", "verdict"), [(NIL, "Nothing to explain"), (VAGUE, "Not settled")])
def test_there_is_nothing_to_explain_only_if_a_gain_is_ruled_out(gap, verdict):
    gaps = {"policies y_r A E": gap, "policies y_f A E": NIL, "main y_r A E": gap}
    spent = {"evaluation": "main", "failed": False, "updates": 1, "parameters": 1}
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
