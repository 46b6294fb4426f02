from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from ros2_twins.analysis.estimands import estimate
from ros2_twins.analysis.referee.mixed import mixed_model
from ros2_twins.analysis.referee.paired import paired
from ros2_twins.report.referee.robustness import answer
from ros2_twins.trial import Site

TAG_PASSED = {("y_r", "C_E", "B_E"): 1}


def test_an_effect_that_rests_on_the_partitions_tolerance_is_found(judge):
    evidence = judge({"quirky": {"rate": 0.8, "decodes": True, "untagged_quirk": 0.55}})
    assert evidence.gap("development", "y_r", "C_E", "B_E").sign == 1
    assert evidence.gap("partition single 0.75", "y_r", "C_E", "B_E").estimate == 0
    found = answer(replace(evidence, rejected=TAG_PASSED))
    assert found.sentence.endswith("τ_tag on Y_R is not shown under 6 of 15 partition rules.")


def test_a_plain_effect_holds_under_every_analysis(judge):
    evidence = judge(
        {"plain": {"rate": 0.8, "deprived_rate": 0.1}}, anchors=9, copies=3, mixed=True
    )
    assert answer(replace(evidence, rejected=TAG_PASSED)).verdict == "No"
    assert evidence.gap("mixed_model", "y_r", "C_E", "B_E").sign == 1
    assert answer(evidence).verdict == "Nothing to explain"

    contrasts = evidence.tables["contrasts"]
    contrasts.loc[contrasts.measure == "y_r", "n_anchors"] = 7
    assert answer(replace(evidence, rejected=TAG_PASSED)).verdict == "Not settled"


def table_of(logits):
    """From (families, anchors, agents, 2) values on the model's scale."""
    y = (expit(logits) - 0.025) / 0.95
    rows = [
        (f"f{f}", f"f{f}-{i:02}", f"agent{a}", "AE"[c], y[f, i, a, c])
        for f, i, a, c in np.ndindex(y.shape)
    ]
    return pd.DataFrame(rows, columns=["family", "anchor", "agent", "condition", "y"])


@pytest.mark.parametrize("agents", [1, 3])
def test_on_balanced_data_the_mixed_model_is_students_t_with_the_extra_anchor(agents):
    rng = np.random.default_rng(agents)
    shapes = (1, 1), (1, 2), (agents, 1), (agents, 2)
    logits = sum(
        sd * rng.normal(size=(1, 24, *s))
        for sd, s in zip((0.6, 0.4, 0.4, 0.2), shapes, strict=True)
    )
    logits[..., 0] += 0.3
    found = mixed_model(table_of(logits), "A", "E", 199_999)
    differences = (logits[0, ..., 0] - logits[0, ..., 1]).mean(axis=1)
    assert found["estimate"] == pytest.approx(differences.mean())
    ends = found["ci_low"], found["ci_high"]
    values = stats.t.rvs(23, differences.mean(), stats.sem(differences), 200_000, random_state=1)
    extra = stats.beta.rvs(1, 24, size=len(values), random_state=2)
    low, high = ((1 - extra) * values + extra * side * 2 * np.log(39) for side in (-1, 1))
    assert ends == pytest.approx((np.quantile(low, 0.025), np.quantile(high, 0.975)), abs=0.02)


def test_the_mixed_model_copes_with_no_anchor_variance_and_declines_what_it_cannot_fit():
    logits = np.random.default_rng(0).normal(size=(2, 12, 1, 1)) * [1, -1] + [0.5, 0]
    found = mixed_model(table_of(logits), "A", "E")
    assert found["estimate"] == pytest.approx(np.mean(logits[..., 0] - logits[..., 1]))
    assert found["ci_low"] < found["estimate"] < found["ci_high"]
    assert "no spread" in mixed_model(table_of(logits[..., [0, 0]]), "A", "E")["note"]
    assert "8 anchors" in mixed_model(table_of(logits[:, :7]), "A", "E")["note"]


def test_the_mixed_model_never_raises_on_small_studies_with_many_zeros():
    fitted = 0
    for seed in range(6):
        rng = np.random.default_rng(seed)
        table = table_of(np.zeros((1, 8, 2, 2)))
        table["y"] = rng.beta(6, 2, len(table)) * (rng.random(len(table)) < 0.5)
        fitted += "estimate" in mixed_model(table, "A", "E")
    assert fitted >= 5


def test_a_referees_interval_of_a_main_contrast_is_the_headlines():
    rng = np.random.default_rng(0)
    scores = table_of(rng.normal(size=(2, 10, 2, 2)).clip(-3, 3)).rename(columns={"y": "y_r"})
    diagnoses = scores.merge(pd.DataFrame({"true_site": list(map(str, Site))}), how="cross")
    diagnoses["predicted_site"] = rng.choice(diagnoses.true_site, len(diagnoses))
    headline = estimate(scores, diagnoses).query("contrast == 'tau_select'")
    columns = ["estimate", "ci_low", "ci_high", "n_anchors"]
    for (measure, table), row in zip(
        {"y_r": scores, "y_f": diagnoses}.items(), headline[columns].to_numpy(), strict=True
    ):
        found = paired(table, measure, "A", "E", 9999)
        assert [found[column] for column in columns] == pytest.approx(list(row), abs=1e-12)


def test_a_case_with_one_side_missing_is_left_out_and_no_other_measure_is_cut_at_one():
    table = table_of(np.zeros((1, 12, 2, 2)))
    table["cost"] = np.random.default_rng(0).normal(size=len(table)) + 5 * (table.condition == "A")
    lost = (table.anchor == "f0-03") & (table.agent == "agent1")
    found = paired(table[~(lost & (table.condition == "E"))], "cost", "A", "E", 999, 10)
    means = table[~lost].groupby(["condition", "agent"]).cost.mean()
    assert found["estimate"] == pytest.approx((means["A"] - means["E"]).mean())
    assert 0 < found["ci_low"] < 5 < found["ci_high"] < 10
    assert found["n_anchors"] == 12
