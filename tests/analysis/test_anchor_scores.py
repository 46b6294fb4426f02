"""Both evaluations and a control in one run, from its bags, with and without damage."""

import shutil

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from ros2_twins.analysis.anchor_scores import score_anchor
from ros2_twins.analysis.results import analyse
from ros2_twins.errors import RigError
from ros2_twins.report.cautions import cautions
from ros2_twins.report.page import contents, render
from ros2_twins.report.terminal import print_results
from ros2_twins.study.folder import RunFolder
from ros2_twins.trial import Record

AGENT = {"rate": 0.9, "aims": True, "deprived_rate": 0.3}
TRIALS = {"development_min": 48, "development_max": 48, "episode": 2, "healthy_episodes": 1}


@pytest.fixture(scope="module")
def faulty(lookup):
    class Faulty(lookup):
        """In a fault episode the force is higher, so that verdicts vary."""

        def __init__(self, facts, world):
            super().__init__(facts, world)
            self.healthy = world.before, world.after

        def execute(self, slot, command):
            record = super().execute(slot, command)
            shift = np.eye(3)[0] * 2 * (self.setting not in self.healthy)
            return Record(record.station, tuple((record.values + shift).tolist()))

    return Faulty


@pytest.fixture(scope="module")
def run(recorded, faulty):
    return lambda **keys: recorded(AGENT, **{"rig": faulty, "trials": TRIALS, "anchors": 1} | keys)


@pytest.fixture(scope="module")
def both(run):
    return run(anchors=2, controls=["sustained", "coverage"])


@pytest.fixture(scope="module")
def results(both):
    return analyse(both)


def first_anchor(folder):
    """Its tables, and the referee's."""
    scores = score_anchor(folder, folder.manifest.assignments[0])
    return scores.rows.frames(), scores.referee._rows.frames()


def same(ours, theirs):
    assert len(ours)
    assert_frame_equal(ours.reset_index(drop=True), theirs.reset_index(drop=True))


def test_each_evaluation_scores_as_it_would_alone_whichever_is_beside_it(run, both):
    sustained = {"analysis": {"primary": "sustained"}}
    developing, lasting = first_anchor(both), first_anchor(run(controls="development", **sustained))
    for name in ("scores", "diagnoses", "alarms"):
        for evaluation, (own, _) in (("development", developing), ("sustained", lasting)):
            assert set(own[name].evaluation) == {evaluation}
        for evaluation in ("development", "sustained", "frozen"):
            chosen = f"evaluation == '{evaluation}' and condition in ('A', 'E', 'B_E', 'D')"
            same(*(referee[name].query(chosen) for _, referee in (developing, lasting)))
    alone, _ = first_anchor(run())
    for name in ("scores", "diagnoses", "alarms", "recovery", "twins"):
        same(developing[0][name], alone[name])


def test_the_six_tests_and_the_full_budgets_are_those_of_one_evaluation(results):
    contrasts = results.referee["contrasts"].query("question == 'catch_up' and treated == 'A'")
    select = contrasts.set_index(["analysis", "measure"]).estimate
    assert select["development", "y_r"] != select["sustained", "y_r"]
    tested = results.estimands.query("contrast == 'tau_select'").estimate
    assert list(tested) == pytest.approx([select["development", m] for m in ("y_r", "y_f")])
    full = results.budget.groupby(["evaluation", "endpoint"]).last()
    assert len(full) == 5
    for (evaluation, endpoint), row in full.iterrows():
        own = contrasts[
            (contrasts.analysis == evaluation) & (contrasts.measure == endpoint.lower())
        ]
        columns = ["treated_score", "control_score", "ci_low", "ci_high"]
        assert list(row[columns]) == pytest.approx(list(own[columns].iloc[0]))


def damaged(folder, tmp_path, *streams):
    copy = RunFolder(shutil.copytree(folder.path, tmp_path / "run"))
    for stream in streams:
        bags = list(copy.path.glob(f"bags/material-0000_{stream}"))
        assert bags
        for file in (file for bag in bags for file in bag.glob("*.mcap")):
            file.write_bytes(file.read_bytes()[:200])
    return copy


@pytest.mark.parametrize(
    ("stream", "costs"),
    [
        ("sustained_D", "evaluation == 'sustained' and condition == 'D'"),
        ("frozen", "evaluation == 'frozen' or condition == 'prescribed_residuals'"),
        ("coverage", "condition == 'coverage'"),
        ("test_coverage-bayes", "condition == 'coverage'"),
    ],
)
def test_a_damaged_bag_outside_the_six_tests_costs_only_its_own_rows(both, tmp_path, stream, costs):
    (whole, all_rows), (left, rows) = map(first_anchor, (both, damaged(both, tmp_path, stream)))
    assert left["damage"][["stream", "scored"]].to_numpy().tolist() == [[stream, True]]
    for name in ("scores", "diagnoses"):
        same(left[name], whole[name])
        assert len(all_rows[name].query(costs))
        same(rows[name], all_rows[name].query(f"not ({costs})"))


@pytest.mark.parametrize("stream", ["D", "test_B_E-bayes"])
def test_a_damaged_history_or_test_takes_its_anchor_along(both, tmp_path, stream):
    tables, _ = first_anchor(damaged(both, tmp_path, stream))
    assert list(tables["damage"].scored) == [False]
    assert tables["scores"].empty


def test_with_every_test_lost_no_other_kind_of_frozen_twin_stands_in(run, tmp_path):
    folder = run(controls="development", analysis={"primary": "sustained"})
    _, referee = first_anchor(damaged(folder, tmp_path, "development_test_*"))
    assert set(referee["scores"].evaluation) == {"sustained"}


def test_the_report_opens_when_a_bag_of_the_evaluation_beside_is_lost_everywhere(both, tmp_path):
    folder = damaged(both, tmp_path, "sustained_D", "frozen")
    for name in ("sustained_D", "frozen"):
        for file in folder.path.glob(f"bags/material-0001_{name}/*.mcap"):
            file.write_bytes(b"")
    results = analyse(folder)
    assert results.complete
    page = render(contents(results))
    assert "What a mixture over skills could reach" in page
    assert "A frozen twin" not in page


@pytest.mark.parametrize("execution", ["shared", "live"])
def test_robot_trials_are_the_strokes_that_the_rig_completed(run, lookup, execution):
    strokes = []

    class Counting(lookup):
        def __init__(self, facts, world):
            super().__init__(facts, world)
            self.oracle = lookup(facts, world).oracle

        def execute(self, slot, command):
            if slot == 51:  # in an episode
                raise RigError("jammed")
            strokes.append(command)
            return super().execute(slot, command)

    tables, _ = first_anchor(run(rig=Counting, execution=execution))
    assert list(tables["anchors"].robot_trials) == [len(strokes)]
    assert len(tables["lost"])


def test_under_frozen_a_lost_episode_is_bounded_and_y_r_is_not_called_revision(run, faulty, capsys):
    class Jamming(faulty):
        def execute(self, slot, command):
            if slot == 51:  # the first episode with a fault
                raise RigError("jammed")
            return super().execute(slot, command)

    results = analyse(run(rig=Jamming, analysis={"primary": "frozen"}))
    assert not results.twins.failed.any()
    assert set(results.scores.evaluation) == {"frozen"}
    assert set(results.diagnoses.episode[results.diagnoses.failed]) == {1}
    assert any("cut short 9 episodes" in caution for caution in cautions(results))
    page = render(contents(results))
    assert "Adverse bounds" in page
    assert "equal the estimates above" not in page
    assert "is the competence on the table before the rule change" in page
    print_results(results)
    assert "no measure of revision" in capsys.readouterr().out


def test_the_battery_is_recorded_once_when_another_evaluation_runs_beside(run):
    exam = {"twins": "newborn", "required": "revision", "sequences": 1, "puzzles": 1, "choices": 2}
    folder = run(controls="sustained", capabilities=exam)
    scores = score_anchor(folder, folder.manifest.assignments[0])
    assert scores.rows.frames()["damage"].empty
    assert set(scores.profiler.tables()["profile"].condition) == {"newborn"}


def test_residuals_on_prescribed_trials_owe_nothing_to_the_agent(recorded, faulty):
    keys = {"rig": faulty, "trials": TRIALS | {"episode": 9}, "anchors": 1}
    tables = (first_anchor(recorded(agent, **keys))[1] for agent in (AGENT, {"rate": 0.1}))
    ours, theirs = (t["diagnoses"].query("condition == 'prescribed_residuals'") for t in tables)
    same(ours, theirs)
    assert set(ours.predicted_site) == {"record"}  # Every command's force is off, the echo's too.
