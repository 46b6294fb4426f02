"""From a pilot to a plan, a lock and a locked run, as a user does it."""

import json
import re
import shutil
from dataclasses import replace

import pandas as pd
import pytest

from ros2_twins.analysis.sizing import pilot_spreads, size_study
from ros2_twins.errors import TwinsError
from ros2_twins.report.publish import publish
from ros2_twins.ros.graphs import graph_of
from ros2_twins.study.file import Study
from ros2_twins.study.folder import RunFolder
from ros2_twins.study.loading import load_study
from ros2_twins.study.registration import Deviation

REASON = "<b>no</b> time"


@pytest.fixture(scope="module")
def plan(twins, finished, tmp_path_factory):
    out = tmp_path_factory.mktemp("plan") / "my plan"
    planned = twins("plan", finished[0], "--out", out, "--effect", 0.3, "--trial-s", 6)
    assert planned.returncode == 0, planned.stderr
    locked = twins("lock", out / "study.yaml")
    assert locked.returncode == 0, locked.stderr
    return out


@pytest.fixture(scope="module")
def run(twins, plan):
    """Two of the plan's anchors."""
    command = "run", plan / "study.yaml", "--out", plan / "run", "--anchors", 2, "--jobs", 1
    refused = twins(*command)
    assert (refused.returncode, "is locked, but anchors was" in refused.stderr) == (2, True)
    assert not (plan / "run").exists()
    done = twins(*command, "--deviate", REASON)
    assert done.returncode == 0, done.stderr
    return plan / "run"


def test_a_plan_gives_a_study_with_its_power_and_its_cost(plan, finished):
    study, tests = load_study(plan / "study.yaml"), pd.read_csv(plan / "tests.csv")
    assert study.anchors >= max(40, tests.anchors_needed.max())
    assert study.analysis.min_effect == 0.3
    assert tests.power.min() > 0.78
    cost = json.loads((plan / "plan.json").read_text())["cost"]
    piloted = pd.read_csv(finished[0] / "results" / "anchors.csv").robot_trials.mean()
    assert 1 < cost["robot_trials"] / (study.anchors * piloted) < 1.5  # a robot checks its parts
    assert cost["robot_hours"] == pytest.approx(cost["robot_trials"] * 6 / 3600, rel=0.01)
    assert (study.evaluations, study.execution) == (("development",), "shared")
    assert min(cost.values()) > 0
    assert "The pilot has 3 anchors a cell" in (plan / "plan.html").read_text()


def test_a_plan_ignores_the_pilots_own_effects(copied):
    file = copied / "results" / "referee" / "scores.csv"
    scores = pd.read_csv(file).assign(y_r=lambda t: t.y_r / 2)
    found = []
    for lead in (0, 0.5):
        scores.assign(y_r=scores.y_r + lead * (scores.condition == "A")).to_csv(file, index=False)
        found.append(pilot_spreads(RunFolder(copied), Study())["Y_R", "tau_select"].residuals[0])
    assert found[0].std() > 0
    assert found[0] == pytest.approx(found[1])


@pytest.mark.parametrize(
    ("study", "phrase"),
    [
        ({"agents": ["ensemble"]}, "agents do not include ensemble"),
        ({"analysis": {"primary": "sustained"}}, "no rows of the evaluation"),
    ],
)
def test_a_pilot_that_did_not_measure_the_study_is_refused(finished, study, phrase):
    with pytest.raises(TwinsError, match=phrase):
        size_study(RunFolder(finished[0]), Study(**study))


def test_an_unfinished_pilot_is_refused(copied):
    shutil.rmtree(copied / "bags" / "material-0002_D")
    with pytest.raises(TwinsError, match="unfinished"):
        size_study(RunFolder(copied), Study())


def test_the_preregistration_has_the_hashes_the_sizing_and_the_held_out_seed(plan):
    lock = json.loads((plan / "study.lock.json").read_text())
    text = " ".join((plan / "study.preregistration.txt").read_text().split())
    for name in ("study", "assignments", "code"):
        assert f"{name} {lock['terms'][f'{name}_sha256']}" in text
    assert "the pilot “tiny” (seed 1001, 3 anchors a cell)" in text
    assert "Its variances are rough" in text
    held_out = load_study(plan / "study.held-out.yaml")
    assert (held_out.families, held_out.seed) == (("containers",), int(lock["sha256"][:12], 16))
    assert f"with seed {held_out.seed}" in text


def test_a_lock_is_never_replaced(twins, plan, tmp_path):
    copy = shutil.copytree(plan, tmp_path / "copy", ignore=shutil.ignore_patterns("run"))
    before = (copy / "study.lock.json").read_bytes()
    assert twins("lock", copy / "study.yaml").returncode == 0
    (copy / "study.yaml").write_text("seed: 9")
    done = twins("lock", copy / "study.yaml")
    assert (done.returncode, "is never replaced" in done.stderr) == (2, True)
    assert (copy / "study.lock.json").read_bytes() == before


def test_a_launch_keeps_to_the_lock_too(plan, tmp_path):
    typed = {"study": str(plan / "study.yaml"), "out": str(tmp_path / "run"), "seed": "3"}
    with pytest.raises(TwinsError, match="is locked, but seed was"):
        graph_of("sim", typed)
    assert graph_of("sim", typed | {"deviate": "why"})[-1].parameters["deviate"] == "why"


def test_an_analysis_while_a_bag_is_away_leaves_no_deviation(twins, run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "run", ignore=shutil.ignore_patterns("results"))
    bag = shutil.move(copy / "bags" / "material-10001_D", tmp_path)
    assert "no files for a paper" in twins("analyze", copy, "--paper").stdout
    assert not (copy / "results" / "paper").exists()
    shutil.move(bag, copy / "bags")
    (mine := copy / "results" / "draft.pdf").write_text("ours")
    publish(RunFolder(copy))
    methods = "results/paper/methods.txt"
    assert (copy / methods).read_text() == (run / methods).read_text()
    assert mine.read_text() == "ours"


def test_the_report_lists_every_deviation_and_ends_with_its_methods(twins, run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "run", ignore=shutil.ignore_patterns("results"))
    (recorded := tmp_path / "recorded").mkdir()
    for bag in list(copy.glob("bags/material-10001_*")):
        shutil.move(bag, recorded)
    publish(folder := RunFolder(copy))
    folder.commit(folder.unfinished()[0], recorded)
    assert "departs from its lock" in twins("analyze", copy).stdout
    page = (copy / "results" / "report.html").read_text()
    listed = page[page.index("Deviations from the lock") : page.index("<h2>Methods")]
    assert listed.count("<li>") == 2
    assert "is now 2. The reason given: “&lt;b&gt;no&lt;/b&gt; time”" in listed
    assert "looked at with 1 of 2 anchors finished" in listed
    last = page.rpartition("<p")[2]
    assert "numbered from 10000 under seed 1001" in last
    assert "with 2 deviations since" in last


def test_figures_and_tables_are_saved_for_a_paper(run):
    paper = run / "results" / "paper"
    page = (run / "results" / "report.html").read_text()
    assert len(list(paper.glob("*.pdf"))) == page.count("data:image/svg") - 1 >= 6
    assert (paper / "contrasts-on-y-r.pdf").read_bytes().startswith(b"%PDF")
    rows = [line.split(" & ") for line in (paper / "contrasts.tex").read_text().splitlines()[4:12]]
    expected = pd.read_csv(run / "results" / "estimands.csv")
    estimates = [float(row[2].strip("$")) for row in rows]
    assert estimates == pytest.approx(list(expected.estimate), abs=5e-4)
    assert ["dagger" in row[3] for row in rows] == list(expected.note.notna())
    methods = (paper / "methods.txt").read_text()
    assert f"is now 2. {REASON}" in methods
    assert "The run, with 2 anchors a cell, is below the benchmark's floor" in methods


def test_any_run_can_be_saved_so_and_does_not_claim_a_lock(twins, copied):
    assert twins("analyze", copied, "--paper").returncode == 0
    assert (copied / "results/paper/methods.txt").read_text().endswith("not locked beforehand.\n")


def test_an_unlocked_runs_deviations_are_shown_and_no_lock_is_spoken_of(copied):
    changed = (Deviation("the code of ros2_twins has changed", REASON),)
    publish(RunFolder.create(copied, replace(RunFolder(copied).manifest, deviations=changed)))
    page = re.sub(r'"data:[^"]*"', "", (copied / "results" / "report.html").read_text())
    assert "deviations: 1</a>" in page
    assert "<li>the code of ros2_twins has changed. The reason given: “&lt;b&gt;no" in page
    assert "not locked beforehand. The run was resumed with 1 deviation" in page
    assert not re.search(r"\block\b", page)
