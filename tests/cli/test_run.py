import hashlib
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pandas as pd
import pytest
from mcap.reader import make_reader

from ros2_twins.bags.reader import read_messages
from ros2_twins.bags.writer import BagWriter
from ros2_twins.recording.stream_log import read_stream

STREAMS = 12


def digests(folder):
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {p.relative_to(folder): hashlib.sha256(p.read_bytes()).hexdigest() for p in files}


def assert_refused(done, *phrases):
    assert done.returncode == 2
    assert "Traceback" not in done.stderr
    for phrase in phrases:
        assert phrase in done.stderr


def as_in_a_terminal():
    os.setsid()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job inherits it ignored


@contextmanager
def running_past_one_anchor(tiny, out):
    command = [sys.executable, "-m", "ros2_twins", "run", tiny, "--out", out, "--jobs", "1"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, preexec_fn=as_in_a_terminal, **pipes) as process:
        try:
            while len(list(out.glob("bags/*"))) < STREAMS:
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.02)
            yield process
        finally:
            process.kill()


def test_a_run_prints_the_table_and_the_reports_path(finished):
    out, done = finished
    assert str(out / "results" / "report.html") in done.stdout
    assert "couple" in done.stdout
    assert "Recording anchors 3/3" in done.stderr
    assert "Recording" not in done.stdout


def test_the_results_keep_the_file_contract(finished):
    estimands, scores, diagnoses = (
        pd.read_csv(finished[0] / "results" / f"{name}.csv")
        for name in ("estimands", "scores", "diagnoses")
    )
    assert " ".join(estimands.columns[:7]) == (
        "endpoint contrast estimate ci_low ci_high p_holm n_anchors"
    )
    assert list(estimands.n_anchors) == [3] * 8
    audit = estimands[estimands.contrast == "delta_exec_eq"]
    assert list(audit.estimate) == [0, 0]
    assert audit.p_holm.isna().all()
    assert set(scores.condition) == {"A", "E", "D", "B_E", "C_E", "B_A", "C_A", "newborn"}
    assert len(scores) == 3 * 8
    assert (diagnoses.groupby(["anchor", "condition", "true_site"]).size() == 1).all()
    assert len(diagnoses) == 3 * 8 * 5


def test_estimate_on_a_runs_tables_gives_the_runs_estimands(twins, finished, tmp_path):
    results = finished[0] / "results"
    twins("estimate", results / "scores.csv", results / "diagnoses.csv", "--out", tmp_path)
    ours = pd.read_csv(results / "estimands.csv").drop(columns="complete")
    theirs = pd.read_csv(tmp_path / "estimands.csv")[ours.columns]
    pd.testing.assert_frame_equal(theirs, ours, check_exact=True)


@pytest.mark.long
def test_kill_9_and_a_resume_with_two_jobs_give_the_same_bytes(
    twins_process, tiny, finished, tmp_path
):
    out = tmp_path / "run"
    with running_past_one_anchor(tiny, out) as process:
        process.kill()
        process.communicate(timeout=60)  # ends only when the workers have let go of the pipes too
    assert len(list(out.glob("bags/*"))) < 3 * STREAMS
    resumed = twins_process("run", tiny, "--out", out, "--jobs", 2)
    assert "Resuming" in resumed.stderr
    assert digests(out) == digests(finished[0])


@pytest.mark.long
def test_a_second_run_is_refused_and_ctrl_c_keeps_finished_anchors(twins, tiny, finished, tmp_path):
    out = tmp_path / "run"
    with running_past_one_anchor(tiny, out) as process:
        os.killpg(process.pid, signal.SIGSTOP)
        try:
            assert_refused(twins("run", tiny, "--out", out), "another twins command")
        finally:
            os.killpg(process.pid, signal.SIGINT)
            os.killpg(process.pid, signal.SIGCONT)
        _, stderr = process.communicate(timeout=60)
    assert process.returncode == 130
    assert "1 of 3 anchors are finished and kept" in stderr
    assert "Traceback" not in stderr
    assert digests(out / "bags").items() < digests(finished[0] / "bags").items()


@pytest.mark.long
def test_a_write_that_fails_loses_no_finished_anchor(twins_process, tiny, copied):
    for bag in copied.glob("bags/material-0002_*"):
        shutil.rmtree(bag)
    before = digests(copied)
    limit = (resource.RLIMIT_FSIZE, (20_000, 20_000))
    done = twins_process(
        "run", tiny, "--out", copied, preexec_fn=lambda: resource.setrlimit(*limit)
    )
    assert_refused(done, "2 of 3 anchors are finished and kept")
    assert digests(copied) == before


def test_a_moved_folder_is_analysed_to_the_same_bytes_without_physics(finished, copied):
    shutil.rmtree(copied / "results")
    blocked = "import sys; sys.modules.update(pybullet=None, torch=None, rclpy=None)"
    script = f"{blocked}; from ros2_twins.cli import main; main()"
    subprocess.run([sys.executable, "-c", script, "analyze", copied], check=True)
    assert digests(copied) == digests(finished[0])


def test_running_a_finished_study_again_records_nothing(twins, finished, copied):
    done = twins("run", copied / "study.yaml", "--out", copied)
    assert "already recorded" in done.stderr
    assert digests(copied) == digests(finished[0])


@pytest.mark.parametrize(("flag", "was"), [("--seed", "seed was 1001"), ("--anchors", "was 3")])
def test_a_changed_study_is_refused_and_changes_nothing(twins, tiny, finished, copied, flag, was):
    assert_refused(twins("run", tiny, "--out", copied, flag, 7), was, "another --out")
    assert digests(copied) == digests(finished[0])


def test_an_edited_analysis_plan_is_refused(twins, copied):
    copy = copied / "study.yaml"
    copy.write_text(copy.read_text().replace("alpha: 0.05", "alpha: 0.2"))
    assert_refused(twins("analyze", copied), "analysis.alpha was 0.05 and is now 0.2")


def test_a_folder_of_other_files_is_left_alone(twins, tiny, tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    assert_refused(twins("run", tiny, "--out", tmp_path), "holds other files")
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


@pytest.fixture
def unanalysed(copied):
    shutil.rmtree(copied / "results")


@pytest.mark.parametrize("lost", ["material-0002_D", "material-0001_E/material-0001_E_0.mcap"])
def test_complete_results_are_never_replaced_by_incomplete_ones(twins, copied, tmp_path, lost):
    (copied / "bags" / lost).rename(tmp_path / "away")
    before = digests(copied)
    assert_refused(twins("analyze", copied), "material-000", "are kept as they are", "--out")
    assert "incomplete: 2 of 3" in twins("analyze", copied, "--out", tmp_path / "rest").stdout
    assert digests(copied) == before


def test_a_run_is_analysed_into_out_without_a_write_to_it(twins, finished, copied, tmp_path):
    def stamps():
        return {path: path.stat().st_ctime_ns for path in [copied, *copied.rglob("*")]}

    before = stamps()
    done = twins("analyze", copied, "--out", tmp_path / "mine")
    assert str(tmp_path / "mine" / "results" / "report.html") in done.stdout
    assert digests(tmp_path / "mine" / "results") == digests(finished[0] / "results")
    assert_refused(twins("analyze", copied, "--out", finished[0]), "holds other files")
    assert stamps() == before


@pytest.mark.usefixtures("unanalysed")
def test_an_unfinished_run_says_so_and_tests_nothing(twins, copied):
    shutil.rmtree(copied / "bags" / "material-0002_D")
    assert "incomplete: 2 of 3" in twins("analyze", copied).stdout
    estimands = pd.read_csv(copied / "results" / "estimands.csv")
    assert estimands[["p_holm", "p", "rejected", "equivalent"]].isna().all(axis=None)
    assert not estimands.complete.any()
    assert list(estimands.n_anchors) == [2] * 8
    assert 'class="banner">This run is incomplete' in (copied / "results/report.html").read_text()


def test_a_bag_of_another_anchor_is_not_scored(twins, copied):
    shutil.rmtree(copied / "bags" / "material-0002_D")
    shutil.copytree(copied / "bags" / "material-0001_D", copied / "bags" / "material-0002_D")
    assert_refused(twins("analyze", copied), "material-0002_D", "anchor material-0001")


@pytest.mark.usefixtures("unanalysed")
def test_lost_passive_twins_are_damage_and_not_a_score_of_zero(twins, copied):
    bag = copied / "bags" / "material-0001_E"
    kept = list(read_messages(bag, lambda topic: "/B_E/" not in topic and "/raw/" not in topic))
    shutil.rmtree(bag)
    writer = BagWriter(bag)
    for topic, message in kept:
        writer.write(topic, message, 0)
    writer.seal()
    assert (
        "E of material-0001 has lost no trial, and the anchor is left out"
        in twins("analyze", copied).stdout
    )
    assert "material-0001" not in (copied / "results" / "scores.csv").read_text()


@pytest.mark.usefixtures("unanalysed")
def test_a_damaged_run_says_which_trials_are_lost(twins, copied):
    file = copied / "bags" / "material-0001_D" / "material-0001_D_0.mcap"
    with file.open("rb") as stream:
        chunks = make_reader(stream).get_summary().chunk_indexes  # one a trial, then the endings
    last = len(read_stream(file.parent).trials) - 1
    data = bytearray(file.read_bytes())
    data[chunks[7].chunk_start_offset + chunks[7].chunk_length - 9] ^= 1
    file.write_bytes(data[: chunks[20].chunk_start_offset + 30])
    before = digests(copied / "bags")
    done = twins("analyze", copied)
    assert f"Stream D of material-0001 has lost trials 7, 20-{last}," in done.stdout
    estimands = pd.read_csv(copied / "results" / "estimands.csv")
    assert (list(estimands.n_anchors), estimands.p_holm.count()) == ([2] * 8, 0)
    assert len(pd.read_csv(copied / "results" / "damage.csv")) == 1
    assert digests(copied / "bags") == before


def test_damage_that_costs_no_message_is_told_and_changes_no_estimate(twins, finished, copied):
    file = copied / "bags" / "material-0000_E" / "material-0000_E_0.mcap"
    file.write_bytes(file.read_bytes()[:-20])
    assert "has lost no trial, and the anchor is still scored" in twins("analyze", copied).stdout
    ours, theirs = (out / "results" / "estimands.csv" for out in (copied, finished[0]))
    assert ours.read_bytes() == theirs.read_bytes()


@pytest.mark.parametrize("condition", ["B", "c"])
def test_replay_gives_the_stored_twins_score(twins, finished, condition):
    out = finished[0]
    done = twins(
        "replay", out / "bags/material-0000_E", "--agent", "bayes", "--condition", condition
    )
    scores = pd.read_csv(out / "results" / "scores.csv").set_index(["anchor", "condition"])
    assert f"area {scores.area['material-0000', f'{condition.upper()}_E']:.3f}" in done.stdout
    assert "equal, to the last bit" in done.stdout
    assert f"the trials that {condition.upper()}_E chose in its test" in done.stdout


def test_replay_needs_a_development_and_a_test_of_the_same_anchor(twins, copied):
    def replay(bag):
        return twins("replay", copied / "bags" / bag, "--agent", "bayes", "--condition", "C")

    for stream in ("test_E-bayes", "test_newborn-bayes", "frozen"):
        assert_refused(replay(f"material-0000_{stream}"), "does not begin with a twin's dev")
    shutil.rmtree(own := copied / "bags" / "material-0000_test_C_E-bayes")
    assert "the trials that E chose in its test" in replay("material-0000_E").stdout
    shutil.rmtree(copied / "bags" / "material-0000_test_E-bayes")
    assert_refused(replay("material-0000_E"), "no finished test")
    (copied / "bags" / "material-0001_test_C_E-bayes").rename(own)
    assert_refused(replay("material-0000_E"), "not of the same anchor")


def test_replay_names_the_valid_agents(twins, finished):
    bag = finished[0] / "bags" / "material-0000_E"
    assert_refused(twins("replay", bag, "--agent", "bays", "--condition", "B"), "bayes")


def test_help_loads_nothing_heavy():
    script = "import sys, ros2_twins.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pybullet", "torch", "rclpy", "numpy", "pandas"} & set(loaded)
