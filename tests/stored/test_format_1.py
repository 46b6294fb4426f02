"""Files as an earlier release stored them. Never rewrite an archive: a new format adds one.

Each holds a small locked run in simulation, with controls, an exam, an ablation and its results;
the lock; a calibration; and a checkpoint of the perspective replication.
"""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ros2_twins import open_run
from ros2_twins.analysis.sizing import pilot_spreads
from ros2_twins.errors import TwinsError
from ros2_twins.keys import Keys
from ros2_twins.replication.perspective.agent import Variant
from ros2_twins.replication.perspective.sizes import Size
from ros2_twins.replication.perspective.store import Store
from ros2_twins.replication.perspective.study import seeds_of
from ros2_twins.replication.perspective.training import weights_of
from ros2_twins.robot.profile import load_profile
from ros2_twins.ros.recorded import import_recording
from ros2_twins.study.calibration.file import load_calibration
from ros2_twins.study.calibration.format_1 import FILE_1
from ros2_twins.study.calibration.measure import calibrate
from ros2_twins.study.file import Study
from ros2_twins.study.folder import RunFolder
from ros2_twins.study.loading import load_study
from ros2_twins.study.lock import read_lock
from ros2_twins.study.manifest import robot_digest, same_robot
from ros2_twins.worlds.setting import Setting

HERE = Path(__file__).parent
# Format 1 had these from a studentised bootstrap. Estimates and everything else must stay.
INFERRED = ["ci_low", "ci_high", "p", "p_holm", "note", "rejected", "equivalent", "bound"]


@pytest.fixture(scope="module")
def stored(unpack):
    return unpack("format-1")


def test_a_run_opens_whole_and_gives_every_table_that_it_gave(twins, stored, tmp_path):
    run = shutil.copytree(
        stored / "run", tmp_path / "run", ignore=shutil.ignore_patterns("results")
    )
    done = twins("run", stored / "study.yaml", "--out", run)
    assert (done.returncode, "already recorded" in done.stderr) == (0, True), done.stderr
    tables = list((stored / "run" / "results").rglob("*.csv"))
    assert len(tables) > 30
    for table in tables:
        then, now = pd.read_csv(table), pd.read_csv(run / table.relative_to(stored / "run"))
        assert set(then) <= set(now)
        estimated = {"estimate", "decrement", "concordance"} & set(then)
        kept = then.drop(columns=INFERRED if estimated else [], errors="ignore")
        pd.testing.assert_frame_equal(now[kept.columns], kept, atol=1e-6, obj=table.name)
    for name in ("paper/methods.txt", "report.html"):
        text = (run / "results" / name).read_text()
        assert "come from a Bayesian bootstrap" in text
        assert "were not preregistered: the lock named a studentised bootstrap" in text


def test_a_bag_can_be_replayed_to_the_score_that_it_stores(twins, stored):
    scores = pd.read_csv(stored / "run/results/scores.csv")
    row = scores[scores.condition == "C_E"].sort_values("area").iloc[-1]
    bag = stored / "run" / "bags" / f"{row.anchor}_E"
    assert row.area > 0
    done = twins("replay", bag, "--agent", "bayes", "--condition", "C")
    assert f"area {row.area:.3f}" in done.stdout


def test_a_run_cannot_size_a_study_whose_twins_are_frozen_at_another_point(stored):
    pilot = RunFolder(stored / "run")
    study = Study(families=pilot.study.families, analysis={"primary": "frozen"})
    with pytest.raises(TwinsError, match="not frozen at the point"):
        pilot_spreads(pilot, study)


def test_a_lock_keeps_its_hash_and_its_studies(stored):
    lock = read_lock(stored / "study.lock.json")
    assert lock == RunFolder(stored / "run").manifest.registration.lock
    held_out = load_study(stored / "study.held-out.yaml", planned_earlier=True)
    assert not lock.study(held_out=True).differences(held_out)
    assert (held_out.evaluations, held_out.execution) == (("sustained",), "live")


def test_the_lock_of_the_first_stage_1_opens():
    lock = read_lock(HERE / "stage1-format-1.lock.json")
    assert lock.sha256.startswith("0a8a153b")
    assert len(lock.study(held_out=False).assignments()) == 120


def test_a_calibration_gives_the_digest_and_the_oracles_that_it_gave(stored, profile):
    """The two hashes come from the code that wrote format 1."""
    study = Study(oracle_draws=32)
    calibration = load_calibration(str(stored / "calibration.json"), study, profile, "rehearsal")
    tables = [Setting(None, study.cartridges()[i : i + 6]) for i in (0, 6, 12)]
    oracles = np.array([calibration.frequencies(study, table) for table in tables])
    assert calibration.digest().startswith("97b8e598571c4af891ec6dbd0d176502")
    assert hashlib.sha256(oracles.tobytes()).hexdigest().startswith("8580bd16b5b9ac0e682f6ab5")


def test_a_calibration_outlives_a_new_limit_but_not_a_new_lens_or_dead_readings(
    stored, profile, tmp_path
):
    path, study = stored / "calibration.json", Study(oracle_draws=32)
    patient = profile.model_copy(
        update={"limits": profile.limits.model_copy(update={"silence_s": 2}), "recovery": "Call."}
    )
    assert FILE_1.validate_json(path.read_bytes()).fits(patient)
    unrectified = profile.topics.model_copy(update={"camera_info": None})
    with pytest.raises(TwinsError, match="another robot profile"):
        load_calibration(
            str(path), study, profile.model_copy(update={"topics": unrectified}), "rehearsal"
        )
    with pytest.raises(TwinsError, match="has 32 of 33 records"):
        load_calibration(str(path), Study(oracle_draws=33), profile, "rehearsal")
    data = json.loads(path.read_text())
    for entry in data["entries"]:
        entry["records"] = [[0, 0, 0]] * 32
    (zeros := tmp_path / "zeros.json").write_text(json.dumps(data))
    with pytest.raises(TwinsError, match="force_n is dead"):
        load_calibration(str(zeros), study, profile, "rehearsal")


def test_a_calibration_is_rewritten_only_to_mend_it_and_a_copy_is_kept(
    stored, profile, simulator, tmp_path
):
    study, path = Study(oracle_draws=32), Path(shutil.copy(stored / "calibration.json", tmp_path))
    runner, totals = simulator.runner(Keys(0, "calibration")), []
    rest = study, profile, "simulation", path, lambda done, total, text: totals.append(total)
    calibrate(runner, *rest)
    assert path.read_bytes() == (stored / "calibration.json").read_bytes()
    data = json.loads(path.read_text())
    (weighed,) = (entry for entry in data["entries"] if entry["subject"]["skill"] == "weigh")
    weighed["records"] = [[3.0 + i / 100, 0.0, 0.0] for i in range(32)]
    path.write_text(misweighed := json.dumps(data))
    with pytest.raises(TwinsError, match=r"`weigh` reads 3\.2 N.*wrench_includes_tool"):
        load_calibration(str(path), study, profile, "rehearsal")
    calibrate(runner, *rest)
    assert (totals[-1], json.loads(path.read_text())["format"]) == (32, 2)
    assert [copy.read_text() for copy in tmp_path.glob("calibration-*.json")] == [misweighed]
    mended = load_calibration(str(path), study, profile, "rehearsal")
    assert sum(len(entry.strokes) for entry in mended.entries) == (18 * 3 + 5) * 32


def test_a_shipped_profile_is_the_same_robot_as_it_was_and_no_other_is(stored, profile):
    then = RunFolder(stored / "run").manifest.robot_sha256
    assert then != robot_digest(profile)
    assert same_robot(then, robot_digest(profile))
    for other in (load_profile("ur5e"), profile.model_copy(update={"recovery": "Restart it."})):
        assert not same_robot(then, robot_digest(other))


def test_a_checkpoint_resumes_with_its_weights(stored):
    size = Size(seeds=1, training_episodes=1, replay_episodes=1)
    store, seeds = Store(stored / "perspective", 1005, size), seeds_of(1005, size, trained=True)
    resumed = weights_of(store.train("trained", seeds, Variant(), advance=pytest.fail))
    with np.load(stored / "perspective" / "checkpoints" / "trained-1.npz") as kept:
        assert resumed.keys() == kept.keys() - {"format"}
        assert all(np.array_equal(values, kept[name]) for name, values in resumed.items())


def test_a_plain_recording_of_the_first_graph_gives_the_scores_that_it_gave(unpack, tmp_path):
    recording = unpack("recording-1")
    assert import_recording(recording / "plain", tmp_path / "run") == []
    run = open_run(tmp_path / "run")
    for name in ("scores", "diagnoses"):
        then = pd.read_csv(recording / f"{name}.csv")
        pd.testing.assert_frame_equal(getattr(run, name)[then.columns], then, atol=1e-6)
