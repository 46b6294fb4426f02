from itertools import product

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.metrics import confusion_matrix, f1_score
from statsmodels.stats.multitest import multipletests

from ros2_twins.analysis.estimands import (
    condition_scores,
    confusion,
    estimate,
    sensitivity_to_failures,
)
from ros2_twins.errors import TwinsError

SITES = ["world", "embodiment", "actuator", "sensor", "record"]
SKILL = {"A": 0.8, "B_E": 0.3, "D": 0.55, "E": 0.6}
PAIRS = {
    "tau_tag": ("C_E", "B_E"),
    "tau_select": ("A", "E"),
    "tau_couple": ("E", "D"),
    "delta_exec_eq": ("E", "C_E"),
}
ROW = ["endpoint", "contrast"]
NOTHING = pd.DataFrame()


def tables(sizes=(12,), agents=("bayes",)):
    rng, scores, diagnoses = np.random.default_rng(0), [], []
    for (family, size), agent in product(enumerate(sizes), agents):
        for anchor, (condition, skill) in product(range(size), SKILL.items()):
            y_r = rng.beta(4 * skill, 4 * (1 - skill))
            named = [s if rng.random() < skill else rng.choice([*SITES, "none"]) for s in SITES]
            for name in (condition, "C_E") if condition == "E" else (condition,):
                keys = (f"f{family}", agent, anchor, name)
                scores.append((*keys, y_r))
                diagnoses += [(*keys, *sites) for sites in zip(SITES, named, strict=True)]
    keys = ["family", "agent", "anchor", "condition"]
    return (
        pd.DataFrame(scores, columns=[*keys, "y_r"]),
        pd.DataFrame(diagnoses, columns=[*keys, "true_site", "predicted_site"]),
    )


def score(rows):
    if "y_r" in rows:
        return rows.y_r.mean()
    options = {"labels": SITES, "average": "macro", "zero_division": 0}
    return f1_score(rows.true_site, rows.predicted_site, **options)


def pooled(table, condition):
    cells = table[table.condition == condition].groupby(["family", "agent"])
    return np.mean([score(rows) for _, rows in cells])


def contrast(table, name):
    return pooled(table, PAIRS[name][0]) - pooled(table, PAIRS[name][1])


def fail(table, rows):
    column, worst = ("y_r", 0.0) if "y_r" in table else ("predicted_site", "none")
    return table.assign(failed=rows, **{column: table[column].mask(rows, worst)})


def test_a_pooled_figure_is_the_unweighted_mean_of_its_cells():
    both = dict(zip(("Y_R", "Y_F"), tables((4, 15), ("bayes", "net")), strict=True))
    table = estimate(*both.values())
    assert list(zip(table.endpoint, table.contrast, strict=True)) == list(product(both, PAIRS))
    expected = [contrast(rows, name) for rows, name in product(both.values(), PAIRS)]
    assert table.estimate.tolist() == pytest.approx(expected, abs=1e-12)
    assert set(table.n_anchors) == {19}
    levels = condition_scores(*both.values())
    assert len(levels) == 10
    for row in levels.itertuples():
        assert row.score == pytest.approx(pooled(both[row.endpoint], row.condition), abs=1e-12)


def test_duplicating_episodes_leaves_the_intervals_unchanged():
    scores, diagnoses = tables()
    assert_frame_equal(estimate(scores, diagnoses), estimate(scores, pd.concat([diagnoses] * 3)))


def test_a_second_agent_on_the_same_anchors_adds_no_degrees_of_freedom():
    alone = tables()
    cloned = (pd.concat([table, table.assign(agent="clone")]) for table in alone)
    assert_frame_equal(estimate(*alone), estimate(*cloned))


def test_agents_with_anchors_of_their_own_are_resampled_apart():
    families = tables((6, 9))
    agents = (
        t.assign(family="f", agent=t.family, anchor=t.family + t.anchor.astype(str))
        for t in families
    )
    assert_frame_equal(estimate(*families), estimate(*agents))


def test_renaming_the_anchors_changes_no_interval_and_no_p():
    named = tables((5, 12), ("bayes", "net"))
    renamed = [t.assign(anchor=(t.anchor * 7 % 13).map("w{:03}".format)) for t in named]
    assert_frame_equal(estimate(*named), estimate(*renamed), rtol=0, atol=1e-12)


def test_neither_row_order_nor_the_type_of_an_anchor_changes_a_bit():
    ordered = tables((5, 12), ("bayes", "net"))
    shuffled = [t.sample(frac=1, random_state=1).astype({"anchor": str}) for t in ordered]
    assert_frame_equal(estimate(*ordered), estimate(*shuffled), check_exact=True)
    assert_frame_equal(condition_scores(*ordered), condition_scores(*shuffled), check_exact=True)


def test_six_tests_share_one_holm_family_and_the_audit_stands_apart():
    table = estimate(*tables((60,)), alpha=0.02)
    tests, audit = (table[(table.contrast == "delta_exec_eq") == x] for x in (False, True))
    rejected, adjusted, *_ = multipletests(tests.p, alpha=0.02, method="holm")
    assert 0 < rejected.sum() < 6
    assert tests.p_holm.tolist() == pytest.approx(adjusted)
    assert tests.rejected.tolist() == rejected.tolist()
    assert tests.equivalent.isna().all()
    assert audit[["p", "p_holm", "rejected"]].isna().all(axis=None)
    assert (audit.estimate == 0).all()
    assert audit.equivalent.all()


def test_an_endpoint_without_anchors_still_counts_in_the_holm_family():
    table = estimate(NOTHING, tables()[1])
    assert table.estimate[:4].isna().all()
    assert set(table.note[:4]) == {"not estimated: no anchors"}
    assert not table.rejected[:3].any()
    assert not table.equivalent[3]
    assert table.p_holm.min() == pytest.approx(6 * table.p.min())


def test_a_condition_that_was_never_run_costs_only_its_own_contrast():
    scores, diagnoses = tables()
    table = estimate(scores[(scores.condition != "D") & (scores.anchor < 7)], diagnoses)
    assert table.estimate.isna().tolist() == [i == 2 for i in range(8)]
    assert "no rows for D" in table.note[2]
    assert table.n_anchors.tolist() == [7, 7, 0, 7, 12, 12, 12, 12]


def test_one_anchor_in_a_family_gives_no_interval_and_no_decision():
    table = estimate(*tables((1, 8)))
    assert table.estimate.notna().all()
    assert table[["ci_low", "ci_high", "p_holm"]].isna().all(axis=None)
    assert not table.rejected.any()
    assert not table.equivalent.any()
    assert table.note.str.contains("at least 2 anchors").all()


def test_absent_sites_are_noted():
    _, diagnoses = tables()
    diagnoses = diagnoses[diagnoses.true_site != "sensor"]
    table = estimate(NOTHING, diagnoses)
    assert table.estimate[5] == pytest.approx(contrast(diagnoses, "tau_select"))
    assert table.note[4:].str.contains("F1 = 0 there: sensor").all()


def numbered(diagnoses):
    return diagnoses.assign(episode=diagnoses.groupby(["anchor", "condition"]).cumcount())


def of_anchor_3(table, condition=None):
    return table[(table.anchor == 3) & ((table.condition == condition) | (condition is None))]


@pytest.mark.parametrize("columns", [[], ["episode"]])
@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(lambda t: pd.concat([t, of_anchor_3(t)]), id="an anchor twice"),
        pytest.param(lambda t: pd.concat([t, of_anchor_3(t, "A")]), id="a condition twice"),
        pytest.param(lambda t: pd.concat([t, of_anchor_3(t, "A")[:1]]), id="an episode twice"),
        pytest.param(lambda t: t.drop(of_anchor_3(t, "B_E").index[0]), id="an episode missing"),
        pytest.param(
            lambda t: t.assign(
                true_site=t.true_site.mask(t.index == of_anchor_3(t, "D").index[0], "record")
            ),
            id="another fault",
        ),
    ],
)
def test_repeated_and_unpaired_episodes_are_refused_by_their_anchor(spoil, columns):
    with pytest.raises(TwinsError, match="anchor '3'"):
        estimate(NOTHING, spoil(numbered(tables()[1])).drop(columns=columns))


def test_named_episodes_may_be_more_in_one_anchor_but_must_be_the_same_in_its_conditions():
    diagnoses = tables()[1]
    longer = numbered(pd.concat([diagnoses, of_anchor_3(diagnoses)], ignore_index=True))
    assert estimate(NOTHING, longer).estimate[5] == pytest.approx(contrast(longer, "tau_select"))
    longer.loc[of_anchor_3(longer, "A").index[0], "episode"] = 99
    with pytest.raises(TwinsError, match=r"anchor '3'.*as episode '0'"):
        estimate(NOTHING, longer)


def test_a_malformed_frame_is_refused_and_not_thinned():
    scores, diagnoses = tables(agents=("bayes", "net"))
    with pytest.raises(TwinsError, match="row 3: y_r is empty"):
        estimate(scores.assign(y_r=scores.y_r.mask(scores.index == 3)), diagnoses)
    with pytest.raises(TwinsError, match="no row for condition A"):
        estimate(scores.iloc[1:], diagnoses)
    with pytest.raises(TwinsError, match="no rows for agent 'bayes'"):
        estimate(scores.iloc[5:], diagnoses)
    with pytest.raises(TwinsError, match="diagnoses have no 'agent' column"):
        estimate(scores, diagnoses.drop(columns="agent"))


def test_the_confusion_matrix_is_scikit_learns_with_a_column_for_misses():
    rows = tables()[1].iloc[7:]
    labels = [*SITES, "none"]
    expected = confusion_matrix(rows.true_site, rows.predicted_site, labels=labels)[:5]
    assert confusion(rows).loc[SITES, labels].to_numpy().tolist() == expected.tolist()
    assert confusion(rows[:0]).to_numpy().tolist() == [[0] * 6] * 5


def test_a_failure_stays_in_the_denominator_and_leaves_the_complete_cases():
    both = [
        fail(t, (t.condition == "A") & (t.anchor < 2) & (t.family == "f0")) for t in tables((5, 8))
    ]
    table, main = sensitivity_to_failures(*both), estimate(*both)
    assert table.itt.tolist() == pytest.approx(main.estimate.tolist())
    assert set(main.n_anchors) == {13}
    assert table.n_complete.tolist() == [13, 11, 13, 13] * 2
    kept = [contrast(t[(t.anchor >= 2) | (t.family != "f0")], "tau_select") for t in both]
    assert table.complete_case[[1, 5]].tolist() == pytest.approx(kept)
    for column in ("complete_case", "adverse_low", "adverse_high"):
        assert table[column][[0, 4]].tolist() == pytest.approx(table.itt[[0, 4]].tolist())


@pytest.mark.parametrize("lost", [[("A", 0), ("A", 1), ("E", 3)], [("A", 2), ("A", 7), ("E", 0)]])
def test_adverse_bounds_are_the_extremes_of_all_that_failed_rows_could_have_held(lost):
    both = []
    for table in tables((8,)):
        place = zip(table.condition, table.groupby("condition").cumcount(), strict=True)
        both.append(fail(table, np.array([row in lost for row in place])))
    bounds = sensitivity_to_failures(*both).set_index(ROW)
    cases = [("Y_R", "y_r", [0.0, 1.0]), ("Y_F", "predicted_site", [*SITES, "none"])]
    for table, (endpoint, column, values) in zip(both, cases, strict=True):
        reach = {"A": [], "E": []}
        for condition, found in reach.items():
            rows = table[table.condition == condition].copy()
            for filling in product(values, repeat=rows.failed.sum()):
                rows.loc[rows.failed, column] = list(filling)
                found.append(score(rows))
        row = bounds.loc[endpoint, "tau_select"]
        assert row.adverse_low == pytest.approx(min(reach["A"]) - max(reach["E"]))
        assert row.adverse_high == pytest.approx(max(reach["A"]) - min(reach["E"]))


def test_a_cell_with_no_complete_case_gives_no_complete_case_estimate():
    both = [fail(t, (t.condition == "D") & (t.agent == "net")) for t in tables((4,), ("a", "net"))]
    table = sensitivity_to_failures(*both)
    assert table.complete_case.isna().tolist() == [False, False, True, False] * 2
