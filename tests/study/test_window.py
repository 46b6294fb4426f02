"""`twins run --gui`."""

import multiprocessing
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from ros2_twins.keys import Keys
from ros2_twins.protocol.runner import TrialRunner
from ros2_twins.recording.stream_log import read_stream
from ros2_twins.robot.bullet import Client
from ros2_twins.sim.display import Animation, Display, Executed
from ros2_twins.study.anchor import simulate_anchor
from ros2_twins.study.file import Study
from ros2_twins.study.window import Window, open_window


@pytest.fixture(scope="module")
def executed(bag, simulator, facts):
    """A function that makes a stroke, and gives it with its record."""
    runner = TrialRunner(simulator.rig(), simulator.perception, Keys(0, "window"))
    runner.arrange(setting := read_stream(bag).truth.world.before)

    def execute(station, skill):
        command = next(c for c in facts.commands if (c.station, c.skill) == (station, skill))
        outcome, trajectory = runner.execute(0, command), simulator.strokes.trajectory(command)
        return Executed(setting, command, trajectory, outcome.sensed.joints), outcome.record

    return execute


def test_a_window_is_sent_the_real_strokes_and_closing_it_changes_no_byte(bag, profile, tmp_path):
    trials = {"development_min": 6, "development_max": 6, "revision": 6, "checkpoint_every": 3}
    trials |= {"sham": 2, "episode": 2}
    study = Study(seed=1000, trials=trials, oracle_draws=32, analysis={"primary": "sustained"})
    ours, theirs = multiprocessing.Pipe()

    def watch_and_close():
        with theirs:
            return [(theirs.recv(), theirs.send(True))[0] for _ in range(5)]

    with ours, ThreadPoolExecutor(1) as pool:
        watching = pool.submit(watch_and_close)
        simulate_anchor(study, profile, study.assignments()[0], tmp_path, Window(ours))
    first = {read_stream(stream).executed[0] for stream in tmp_path.iterdir()}
    assert first <= {stroke.command for stroke in watching.result()}
    for file in bag.parent.glob("*/*"):
        assert file.read_bytes() == (tmp_path / file.relative_to(bag.parent)).read_bytes()


def test_the_arm_never_jumps_and_each_cap_ends_where_the_camera_saw_it(
    profile, simulator, executed
):
    animation, angles_rad = Animation(profile, simulator.strokes), [simulator.strokes.parked_rad]
    for station, skill in ((0, "push"), (5, "lift"), (2, "press")):
        stroke, record = executed(station, skill)
        *_, last = poses = animation.poses(stroke)
        angles_rad += [pose.angles_rad for pose in poses]
        slide, rise, plunger = 1000 * last.moved_m
        assert last.touched == station
        assert np.hypot(slide, rise - plunger) == pytest.approx(record.values[2], abs=1.5)
        np.testing.assert_allclose(last.angles_rad, stroke.joints.values[-1])
    tips_m = simulator.strokes.arm.position(np.array(angles_rad))
    assert np.linalg.norm(np.diff(tips_m, axis=0), axis=1).max() < 0.01


def test_the_display_leaves_its_arm_at_the_strokes_end(profile, simulator, study, executed):
    stroke, _ = executed(3, "press")
    Display(bullet := Client(), profile, study.strokes_m).play(stroke)
    joints = [bullet.joints_of(0)[name] for name in simulator.strokes.arm.joint_names]
    shown_rad = [state[0] for state in bullet.getJointStates(0, joints)]
    bullet.disconnect()
    np.testing.assert_allclose(shown_rad, stroke.joints.values[-1])


@pytest.mark.parametrize(
    ("options", "phrase"),
    [((), "DISPLAY is not set"), (("--cluster", "tcp://127.0.0.1:1"), "leave out one")],
)
def test_a_window_that_cannot_open_is_one_error_and_no_run(
    twins, options, phrase, monkeypatch, tmp_path, capfd
):
    monkeypatch.delenv("DISPLAY", raising=False)
    done = twins("run", "quickstart", "--out", tmp_path / "run", "--gui", *options)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert phrase in done.stderr
    assert capfd.readouterr() == ("", "")
    assert not (tmp_path / "run").exists()


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("Xvfb"), reason="it needs Xvfb, with OpenGL")
def test_a_real_window_shows_a_stroke_and_may_lose_its_screen(
    profile, study, executed, monkeypatch
):
    stroke, _ = executed(3, "press")
    screen = ["Xvfb", "-displayfd", "1", "-screen", "0", "320x240x24", "-nolisten", "tcp"]
    with subprocess.Popen(screen, stdout=subprocess.PIPE, text=True) as server:
        try:
            monkeypatch.setitem(os.environ, "DISPLAY", f":{server.stdout.readline().strip()}")
            with open_window(profile, study.strokes_m) as window:
                window.show(stroke)
                assert not window.pipe.closed
                server.terminate()
                server.wait()
                window.show(stroke)
                assert window.pipe.closed or not window.answers()
        finally:
            server.terminate()
