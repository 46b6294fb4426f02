from dataclasses import replace

from ros2_twins.analysis.referee.ledger import ledger_row
from ros2_twins.report.referee.compute import answer


def test_a_gain_that_is_only_an_extra_update_budget_is_found(judge):
    evidence = judge({"greedy": {"rate": 0.2, "decodes": True, "tagged_updates": 3}})
    assert evidence.gap("development", "y_r", "C_E", "B_E").sign == 1
    assert evidence.gap("update_matched", "y_r", "C_E", "B_E").estimate <= 0
    found = answer(evidence)
    assert found.verdict == "It may be"
    assert found.reason.startswith("the two sides of τ_tag had unequal updates, and τ_tag on Y_R")
    updates = evidence.tables["ledger"].groupby("condition").updates.mean()
    assert (updates["C_E"], updates["B_E"]) == (3 * 120, 120)


def test_a_real_gain_survives_the_matching_of_its_extra_updates(judge):
    evidence = judge(
        {"able": {"rate": 0.9, "deprived_rate": 0.1, "tagged_updates": 2, "extra_from": 48}}
    )
    assert answer(evidence).verdict == "Not only"

    matching = evidence.tables["matching"]
    matching["extra_early_updates"] = matching.extra_updates
    assert "before the change, which cannot be matched" in answer(evidence).reason


def test_a_larger_model_may_explain_a_gain_only_on_the_side_that_leads(judge):
    evidence = judge({"grows": {"tagged_size": 2, "deprived_rate": 0.1}})
    found = answer(evidence)
    assert found.verdict == "It may be"
    assert "τ_tag on Y_R has too few anchors at equal parameters" in found.reason

    evidence.tables["matching"]["extra_parameters"] *= -1
    on_y_r = evidence.tables["contrasts"].query("measure == 'y_r'")
    assert (
        answer(replace(evidence, tables=evidence.tables | {"contrasts": on_y_r})).verdict
        == "Not only"
    )


def test_with_equal_budgets_the_matched_analyses_are_the_main_one(judge):
    evidence = judge({"plain": {"deprived_rate": 0.1}})
    assert answer(evidence).verdict == "No"
    main = evidence.gap("development", "y_r", "C_E", "B_E")
    assert main.sign == 1
    for analysis in ("update_matched", "parameter_matched"):
        assert evidence.gap(analysis, "y_r", "C_E", "B_E") == main

    evidence.tables["ledger"]["updates"] = float("nan")
    silent = answer(evidence)
    assert silent.verdict == "Not settled"
    assert "plain" in silent.more[0]

    evidence.tables["ledger"]["failed"] = True
    assert answer(evidence).verdict == "Not measured"


def test_the_ledger_counts_a_history_and_a_test_but_no_fault_episode(scored):
    """Development has 47 trials, and the test 1 + 5 + 72 in which a twin learns."""
    twins = scored(trials={"lead_in": 5}, only=("E", "C_E", "B_E", "newborn"))
    columns = "observations", "tags", "interactions", "updates"
    found = {name: [ledger_row(twin)[c] for c in columns] for (_, name), twin in twins.items()}
    assert found == {
        "E": [125, 125, 125, 125],
        "C_E": [125, 125, 78, 125],
        "B_E": [125, 78, 78, 125],
        "newborn": [78, 78, 78, 78],
    }
