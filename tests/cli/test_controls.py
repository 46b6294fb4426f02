"""Controls as a user asks for them, beside the same study without any."""

import json
import shutil

import pandas as pd
import pytest

from ros2_twins.analysis.estimands import estimate
from ros2_twins.analysis.results import analyse
from ros2_twins.errors import TwinsError
from ros2_twins.report.page import contents, render
from ros2_twins.study.file import load_study
from ros2_twins.study.folder import RunFolder


@pytest.fixture(scope="module")
def controlled(twins, tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("controlled")
    text = tiny.read_text().replace("trials: {", "trials: {adaptive: 24, ")
    (folder / "study.yaml").write_text(text + "controls: All\nclocks: true\n")
    done = twins("run", folder / "study.yaml", "--out", folder / "run", "--jobs", 1)
    assert done.returncode == 0, done.stderr
    return folder / "run"


def referee(run, name):
    return pd.read_csv(run / "results" / "referee" / f"{name}.csv")


def test_controls_change_no_table_of_the_main_line(controlled, finished):
    tables = sorted((finished[0] / "results").glob("*.csv"))
    assert len(tables) == 13
    for table in tables:
        assert (controlled / "results" / table.name).read_bytes() == table.read_bytes()


def test_es_frozen_probe_is_its_own_diagnosis_and_bs_is_not(controlled):
    scores = (
        referee(controlled, "diagnoses").groupby(["evaluation", "condition"]).log_score.agg(list)
    )
    assert scores["frozen", "E"] == scores["main", "E"]
    assert scores["frozen", "B_E"] != scores["main", "B_E"]


def test_the_ledger_counts_what_each_twin_got_and_only_clocks_vary(controlled, finished):
    ledger = referee(controlled, "ledger").query("evaluation == 'main'").set_index("condition")
    trials = list(pd.read_csv(controlled / "results" / "anchors.csv").change_trial + 24)
    for name, tagged, acts in (("A", 1, 1), ("D", 1, 1), ("C_E", 1, 0), ("B_E", 0, 0)):
        assert list(ledger.updates[name]) == list(ledger.observations[name]) == trials
        assert list(ledger.tags[name]) == [tagged * n for n in trials]
        assert list(ledger.interactions[name]) == [acts * n for n in trials]
    assert (ledger[["learning_s", "queries_s", "cpu_s", "peak_mb"]] > 0).all(axis=None)
    assert referee(finished[0], "ledger").cpu_s.isna().all()


def test_each_question_has_a_section_that_opens_with_its_answer(controlled, finished):
    for run in (controlled, finished[0]):
        page = (run / "results" / "report.html").read_text()
        assert page.count('?</h2>\n<p class="answer"><strong>') == 5
        assert page.index("Contrasts on Y_F") < page.index("What a sceptic will ask")
        assert ">nan" not in page
    assert "Not measured:</strong> no twin was allowed to act" in page
    assert "Did it leak?" in finished[1].stdout


@pytest.mark.parametrize(
    ("asked", "reason"),
    [
        ((), "persistent is a secondary variant, which is never pooled"),
        (("--evaluation", "main,retrospective"), "its tags come after their consequences"),
        (("--evaluation", "frozen,adaptive"), "frozen and adaptive cannot be pooled"),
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
    with pytest.raises(TwinsError, match="main and frozen cannot be pooled"):
        estimate(scores.query("evaluation == 'main'"), diagnoses.query("evaluation == 'frozen'"))


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        ("analysis: {primary: [adaptive, persistent]}", "never pooled.*D stays decoupled"),
        ("analysis: {primary: Retrospective}", "never pooled.*after their consequences"),
        ("analysis: {primary: main + frozen}", "cannot be pooled"),
        ("analysis: {primary: adaptive}", "list adaptive under controls"),
        ("controls: persistent", "variant of adaptive"),
        ("controls: adaptive\ntrials: {adaptive: 30}", "whole times checkpoint_every"),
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
        file.write_bytes(file.read_bytes()[:9000])
    return analyse(RunFolder(copy))


def test_the_primary_probe_gives_the_six_tests(twins, controlled, tmp_path):
    results = analysed(controlled, tmp_path, "adaptive")
    tables = (
        controlled / "results" / "referee" / f"{name}.csv" for name in ("scores", "diagnoses")
    )
    done = twins("estimate", *tables, "--out", tmp_path, "--evaluation", "Adaptive")
    assert done.returncode == 0, done.stderr
    theirs, main = (pd.read_csv(f / "estimands.csv") for f in (tmp_path, controlled / "results"))
    assert list(results.estimands.estimate) == pytest.approx(list(theirs.estimate), abs=1e-12)
    assert list(theirs.estimate) != list(main.estimate)
    assert "names the adaptive probe as primary" in render(contents(results))


def test_a_damaged_control_costs_only_itself_unless_it_is_primary(controlled, tmp_path):
    results = analysed(controlled, tmp_path, "main", "adaptive_D-bayes")
    assert results.complete
    assert list(results.damage.scored) == [True]
    probed = results.referee["contrasts"].query("analysis == 'adaptive' and measure == 'y_f'")
    assert list(probed.n_anchors) == [3, 3, 2]
    assert not analysed(controlled, tmp_path, "adaptive", "adaptive_D-bayes").complete


def test_a_probes_bag_is_not_replayed_as_if_it_were_the_main_lines(twins, controlled):
    bag = controlled / "bags" / "material-0000_adaptive_E-bayes"
    done = twins("replay", bag, "--agent", "bayes", "--condition", "C")
    assert (done.returncode, "belongs to the adaptive probe" in done.stderr) == (2, True)
