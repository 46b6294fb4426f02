"""Files in the formats of version 0.2. Once it is released, never rewrite their archive.

It holds a small locked run in simulation, with both evaluations, a rival, an exam, an ablation and
repeated strokes; its lock; a plan; an inventory and a calibration; a rehearsal's run with raw
signals, spare trials and an agent that was added afterwards; and a plain recording of the graph.
"""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from ros2_twins import open_run
from ros2_twins.report.plan_page import sizing_beside
from ros2_twins.ros.recorded import import_recording
from ros2_twins.study.calibration.file import load_calibration
from ros2_twins.study.folder import RunFolder
from ros2_twins.study.loading import load_study
from ros2_twins.study.lock import read_lock

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def stored(unpack):
    return unpack("format-2")


@pytest.mark.parametrize("name", ["run", "extended"])
def test_a_run_opens_whole_and_gives_every_table_that_it_gave(twins, stored, tmp_path, name):
    results = stored / name / "results"
    run = shutil.copytree(stored / name, tmp_path / name, ignore=shutil.ignore_patterns("results"))
    done = twins("analyze", run)
    assert done.returncode == 0, done.stderr
    tables = list(results.rglob("*.csv"))
    assert len(tables) > 30
    for table in tables:
        then, now = pd.read_csv(table), pd.read_csv(run / "results" / table.relative_to(results))
        pd.testing.assert_frame_equal(now[then.columns], then, atol=1e-6, obj=table.name)


def test_a_rehearsals_raw_signals_and_spare_trials_serve_one_more_agent(twins, stored, tmp_path):
    done = twins("extend", stored / "extended", "--agent", "pixels", "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    scores, reuse = open_run(tmp_path).scores, pd.read_csv(tmp_path / "reuse.csv")
    assert (set(scores.agent), scores.failed.any()) == ({"bayes", "later", "pixels"}, False)
    assert reuse.second_choices[reuse.agent == "pixels"].sum() == 0


def test_a_lock_keeps_its_hash_and_its_studies(stored):
    lock = read_lock(stored / "study.lock.json")
    assert lock == RunFolder(stored / "run").manifest.registration.lock
    assert lock.sha256 in "".join((stored / "study.preregistration.txt").read_text().split())
    assert not lock.study(held_out=True).differences(load_study(stored / "study.held-out.yaml"))


def test_the_lock_of_stage_1_opens():
    lock = read_lock(HERE.parents[1] / "docs" / "stage1" / "study.lock.json")
    assert lock.sha256.startswith("26faf609")
    assert len(lock.study(held_out=False).assignments()) == 120


def test_a_plan_still_sizes_its_study(stored):
    path = stored / "plan" / "study.yaml"
    then = json.loads(path.with_name("plan.json").read_text())["sizing"]
    assert sizing_beside(path, load_study(path)).power == then["power"]


def test_a_calibration_and_its_inventory_serve_their_study(stored, profile):
    study = load_study(stored / "table.yaml")
    assert study.inventory == RunFolder(stored / "extended").study.inventory
    calibration = load_calibration(str(stored / "calibration.json"), study, profile, "rehearsal")
    assert calibration.digest().startswith("d03031529e1da20275150178a7272402")


def test_a_plain_recording_gives_the_scores_that_its_graph_gave(stored, tmp_path):
    assert import_recording(stored / "recording" / "plain", tmp_path) == []
    run = open_run(tmp_path)
    for name in ("scores", "diagnoses"):
        then = pd.read_csv(stored / "recording" / f"{name}.csv")
        pd.testing.assert_frame_equal(getattr(run, name)[then.columns], then, atol=1e-6)
