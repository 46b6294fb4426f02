import numpy as np
import pytest

from ros2_twins.report.referee.catch_up import answer

DEVELOPMENT = 47


@pytest.fixture(scope="module")
def evidence(judge):
    agents = {
        "plastic": {"rate": 0.7},
        "slow": {"rate": 0.9, "deprived_rate": 0.15},
        "set": {"rate": 0.9, "deprived_rate": 0.0},
        "fading": {"rate": 0.7, "until": DEVELOPMENT, "forgets": True},
        "equal": {"decodes": True},
        "dying": {"dies": DEVELOPMENT + 5},
    }
    return judge(agents, copies=54)


@pytest.fixture(scope="module")
def probed(judge):
    """A study of format 1, with its adaptive probe."""
    options = {"evaluation": "sustained", "study_format": 1}
    return judge({"plastic": {"rate": 0.7}}, ("adaptive", "persistent"), copies=54, **options)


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


def test_d_catches_up_once_its_coupling_is_restored(evidence):
    assert "restored? Yes:" in answer(evidence("plastic")).more[0]


def test_a_study_in_which_no_twin_may_act_does_not_answer(judge):
    found = answer(judge({"plain": {}}, anchors=1, evaluation="sustained"))
    assert found.verdict == "Not measured"


def test_in_the_adaptive_probe_d_catches_up_unless_its_decoupling_persists(probed):
    assert answer(probed).verdict == "Yes"
    assert "restored? Yes:" in answer(probed).more[0]
    assert probed.gap("persistent", "y_r", "D", "persistent_D").estimate > 0.5


def test_the_probes_initial_slope_and_final_are_those_of_the_curve(probed):
    tables = probed.tables
    keys = ["anchor", "agent", "condition"]
    scores = tables["scores"].query("evaluation == 'adaptive'").set_index(keys)
    for key, curve in (
        tables["recovery"].query("evaluation == 'adaptive' and not failed").groupby(keys)
    ):
        slope = 100 * np.polyfit(curve.trials, curve.recovery, 1)[0]
        expected = [curve.recovery.iloc[0], slope, curve.recovery.iloc[-1]]
        assert list(scores.loc[key, ["initial", "slope", "final"]]) == pytest.approx(expected)


def test_both_probes_start_from_the_main_lines_last_answers(probed):
    tables = probed.tables
    scores = tables["scores"].set_index(["evaluation", "anchor", "agent", "condition"]).sort_index()
    initial = scores.initial["adaptive"].dropna()
    assert initial.nunique() > 4
    assert (initial == scores.final["sustained"][initial.index]).all()
    assert np.allclose(initial, scores.area["frozen"][initial.index])
    assert list(tables["twins"].starts_as_parent.dropna()) == [True] * (4 * 6)


def test_every_twin_of_the_adaptive_probe_has_the_same_budget(probed):
    ledger = probed.tables["ledger"].query(
        "evaluation in ('adaptive', 'persistent') and not failed"
    )
    spent = ledger[["observations", "tags", "interactions", "cost", "updates"]].drop_duplicates()
    assert spent.to_numpy().tolist() == [[72, 72, 72, 54 * 2 + 18, 72]]
