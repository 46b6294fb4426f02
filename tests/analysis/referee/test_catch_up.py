import numpy as np
import pytest

from ros2_twins.report.referee.catch_up import answer

LEARNING_ENDS = 120


@pytest.fixture(scope="module")
def evidence(judge):
    agents = {
        "plastic": {"rate": 0.7},
        "slow": {"rate": 0.3},
        "set": {"rate": 0.7, "until": LEARNING_ENDS},
        "fading": {"rate": 0.7, "until": LEARNING_ENDS, "forgets": True},
        "equal": {"decodes": True},
        "dying": {"dies": LEARNING_ENDS + 5},
    }
    return judge(agents, ("adaptive", "persistent"), copies=24)


@pytest.mark.parametrize(
    ("agent", "verdict"),
    [
        ("plastic", "Yes"),
        ("slow", "Partly"),
        ("set", "No"),
        ("fading", "Not by learning"),
        ("dying", "Not settled"),
        ("equal", "Nothing to catch up"),
    ],
)
def test_a_passive_twin_is_said_to_catch_up_only_if_it_does(evidence, agent, verdict):
    assert answer(evidence(agent)).verdict == verdict


def test_d_catches_up_when_its_coupling_is_restored_and_not_when_it_persists(evidence):
    plastic = evidence("plastic")
    assert "restored? Yes:" in answer(plastic).more[0]
    assert plastic.gap("persistent", "y_r", "D", "persistent_D").estimate > 0.5


def test_initial_slope_and_final_are_those_of_the_curve(evidence):
    tables = evidence("").tables
    keys = ["anchor", "agent", "condition"]
    scores = tables["scores"].query("evaluation == 'adaptive'").set_index(keys)
    for key, curve in (
        tables["recovery"].query("evaluation == 'adaptive' and not failed").groupby(keys)
    ):
        slope = 100 * np.polyfit(curve.trials, curve.recovery, 1)[0]
        expected = [curve.recovery.iloc[0], slope, curve.recovery.iloc[-1]]
        assert list(scores.loc[key, ["initial", "slope", "final"]]) == pytest.approx(expected)


def test_both_probes_start_from_the_main_lines_last_answers(evidence):
    tables = evidence("").tables
    scores = tables["scores"].set_index(["evaluation", "anchor", "agent", "condition"]).sort_index()
    initial = scores.initial["adaptive"].dropna()
    assert initial.nunique() > 20
    assert (initial == scores.final["main"][initial.index]).all()
    assert np.allclose(initial, scores.area["frozen"][initial.index])
    assert list(tables["twins"].starts_as_parent.dropna()) == [True] * (9 * 5 * 6)


def test_every_twin_of_the_adaptive_probe_has_the_same_budget(evidence):
    ledger = (
        evidence("")
        .tables["ledger"]
        .query("evaluation in ('adaptive', 'persistent') and not failed")
    )
    spent = ledger[["observations", "tags", "interactions", "cost", "updates"]].drop_duplicates()
    assert spent.to_numpy().tolist() == [[72, 72, 72, 54 * 2 + 18, 72]]
