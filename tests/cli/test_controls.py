"""Controls as a user asks for them, beside the same study without any."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from ros2_twins.analysis.estimands import estimate
from ros2_twins.analysis.results import analyse
from ros2_twins.errors import TwinsError
from ros2_twins.recording.stream_log import read_stream
from ros2_twins.report.page import contents, render
from ros2_twins.study.folder import RunFolder
from ros2_twins.study.loading import load_study


@pytest.fixture(scope="module")
def controlled(twins, tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("controlled")
    (folder / "study.yaml").write_text(tiny.read_text() + "controls: All\nclocks: true\n")
    done = twins("run", folder / "study.yaml", "--out", folder / "run", "--jobs", 1)
    assert done.returncode == 0, done.stderr
    return folder / "run"


def referee(run, name):
    return pd.read_csv(run / "results" / "referee" / f"{name}.csv")


def test_controls_change_no_table_of_the_main_line(controlled, finished):
    tables = sorted((finished[0] / "results").glob("*.csv"))
    assert len(tables) == 18
    for table in (table for table in tables if table.stem not in ("anchors", "budget")):
        assert (controlled / "results" / table.name).read_bytes() == table.read_bytes(), table.name
    ours, theirs = (pd.read_csv(run / "results/anchors.csv") for run in (controlled, finished[0]))
    assert (ours.pop("robot_trials") > theirs.pop("robot_trials")).all()
    pd.testing.assert_frame_equal(ours, theirs, check_exact=True)
    ours, theirs = (pd.read_csv(run / "results/budget.csv") for run in (controlled, finished[0]))
    pd.testing.assert_frame_equal(ours[ours.evaluation != "sustained"], theirs, check_exact=True)


def test_the_frozen_evaluation_tells_twins_apart_only_by_what_they_learnt(controlled):
    scores = (
        referee(controlled, "diagnoses").groupby(["evaluation", "condition"]).log_score.agg(list)
    )
    assert scores["frozen", "E"] == scores["frozen", "C_E"] != scores["frozen", "B_E"]
    assert scores["frozen", "E"] != scores["development", "E"]


def test_the_ledger_counts_what_each_twin_got_and_only_clocks_vary(controlled, finished):
    ledger = referee(controlled, "ledger").set_index(["evaluation", "condition"]).sort_index()
    truths = [read_stream(bag).truth for bag in sorted(controlled.glob("bags/*_frozen"))]
    history = np.array([truth.progress[-1] for truth in truths])
    test = np.array([9 + truth.lead_in + 24 for truth in truths])
    for name, tagged, acts in (("A", 1, 1), ("D", 1, 1), ("C_E", 1, 0), ("B_E", 0, 0)):
        for evaluation, own, alike in (
            ("development", history, test),
            ("sustained", history + 24, 0),
        ):
            rows = ledger.loc[evaluation, name]
            assert list(rows.updates) == list(rows.observations) == list(own + alike)
            assert list(rows.tags) == list(tagged * own + alike)
            assert list(rows.interactions) == list(acts * own + alike)
    assert list(ledger.updates["development", "newborn"]) == list(test)
    assert (ledger[["learning_s", "queries_s", "cpu_s", "peak_mb"]] > 0).all(axis=None)
    assert referee(finished[0], "ledger").cpu_s.isna().all()


def test_each_question_has_a_section_that_opens_with_its_answer(controlled, finished):
    for run in (controlled, finished[0]):
        page = (run / "results" / "report.html").read_text()
        assert page.count('?</h2><span class="verdict">') == 6
        assert page.count('">\n<p class="answer"><strong>') == 6
        assert page.index("Contrasts on Y_F") < page.index("What a sceptic will ask")
        assert ">nan" not in page
    assert "Not settled:</strong> it takes 8 anchors, and this run has 3" in page
    assert "Did it leak?" in finished[1].stdout


@pytest.mark.parametrize(
    ("asked", "reason"),
    [
        ((), "retrospective is a secondary variant, which is never pooled"),
        (("--evaluation", "main,retrospective"), "its tags come after their consequences"),
        (("--evaluation", "frozen,development"), "frozen and development cannot be pooled"),
    ],
)
def test_estimate_refuses_to_pool_evaluations(twins, controlled, tmp_path, asked, reason):
    tables = (
        controlled / "results" / "referee" / f"{name}.csv" for name in ("scores", "diagnoses")
    )
    done = twins("estimate", *tables, "--out", tmp_path / "out", *asked)
    assert (done.returncode, reason in done.stderr) == (2, True), done.stderr
    assert not (tmp_path / "out").exists()


def test_python_refuses_to_pool_them_too(controlled):
    scores, diagnoses = (referee(controlled, name) for name in ("scores", "diagnoses"))
    with pytest.raises(TwinsError, match="sustained and frozen cannot be pooled"):
        estimate(
            scores.query("evaluation == 'sustained'"), diagnoses.query("evaluation == 'frozen'")
        )


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        ("analysis: {primary: [adaptive, persistent]}", "never pooled.*D stays decoupled"),
        ("analysis: {primary: Retrospective}", "never pooled.*after their consequences"),
        ("analysis: {primary: main + frozen}", "cannot be pooled"),
        ("analysis: {primary: [development, sustained]}", "cannot be pooled"),
        ("controls: curiosity", "unknown control 'curiosity'.*prediction_error"),
    ],
)
def test_a_study_that_asks_for_too_much_is_refused_with_the_reason(tmp_path, lines, reason):
    (path := tmp_path / "study.yaml").write_text(lines)
    with pytest.raises(TwinsError, match=reason):
        load_study(path)


def analysed(run, tmp_path, primary, damaged=""):
    copy = shutil.copytree(run, tmp_path / primary, ignore=shutil.ignore_patterns("study.yaml"))
    manifest = json.loads((copy / "manifest.json").read_text())
    manifest["study"]["analysis"]["primary"] = primary
    (copy / "manifest.json").write_text(json.dumps(manifest))
    for file in copy.glob(f"bags/material-0001_{damaged}/*.mcap"):
        file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    return analyse(RunFolder(copy))


def test_the_primary_evaluation_gives_the_six_tests(twins, controlled, tmp_path):
    results = analysed(controlled, tmp_path, "frozen")
    tables = (
        controlled / "results" / "referee" / f"{name}.csv" for name in ("scores", "diagnoses")
    )
    done = twins("estimate", *tables, "--out", tmp_path, "--evaluation", "Frozen")
    assert done.returncode == 0, done.stderr
    theirs, main = (pd.read_csv(f / "estimands.csv") for f in (tmp_path, controlled / "results"))
    assert list(results.estimands.estimate) == pytest.approx(list(theirs.estimate), abs=1e-12)
    assert list(theirs.estimate) != list(main.estimate)
    assert "The evaluation is <em>frozen</em>" in render(contents(results))


def test_a_damaged_control_costs_only_itself(controlled, tmp_path):
    results = analysed(controlled, tmp_path, "development", "sustained_D")
    assert results.complete
    assert list(results.damage.scored) == [True]
    probed = results.referee["contrasts"].query("analysis == 'sustained' and measure == 'y_f'")
    assert list(probed.n_anchors) == [3, 3, 2]


@pytest.mark.parametrize(("primary", "complete"), [("development", True), ("frozen", False)])
def test_damaged_frozen_trials_cost_an_anchor_only_if_they_are_primary(
    finished, tmp_path, primary, complete
):
    assert analysed(finished[0], tmp_path, primary, "frozen").complete == complete


@pytest.mark.parametrize(("bag", "condition"), [("sustained_E", "B"), ("A-bayes", "C")])
def test_a_bag_of_either_evaluation_is_replayed_to_its_stored_twin(
    twins, controlled, bag, condition
):
    bag = controlled / "bags" / f"material-0000_{bag}"
    done = twins("replay", bag, "--agent", "bayes", "--condition", condition)
    assert "equal, to the last bit" in done.stdout, done.stderr
