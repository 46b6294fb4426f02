"""The launch files, under the real `ros2 launch`, wherever the package is built and sourced."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
from geometry_msgs.msg import WrenchStamped

from ros2_twins.ros import qos
from ros2_twins.ros.processes import NodeSpec

pytest.importorskip("launch_ros", reason="launch_ros comes only with a ROS installation")
if not shutil.which("ros2") or subprocess.run(["ros2", "pkg", "prefix", "ros2_twins"]).returncode:
    pytest.skip("build the package with colcon and source it", allow_module_level=True)
pytestmark = pytest.mark.long


def launch(name, **arguments):
    return [
        "ros2",
        "launch",
        "ros2_twins",
        f"{name}.launch.py",
        *(f"{k}:={v}" for k, v in arguments.items()),
    ]


def run(command):
    return subprocess.run(command, capture_output=True, text=True, timeout=900)


def test_sim_runs_a_study_analyses_it_and_exits(short, in_process, tmp_path):
    done = run(launch("sim", study=short, out=tmp_path / "a run", anchors=2, seed=1004))
    assert done.returncode == 0, done.stdout
    assert "Report: " in done.stdout
    ours, theirs = (out / "results/estimands.csv" for out in (tmp_path / "a run", in_process))
    assert ours.read_bytes() == theirs.read_bytes()


def test_replay_prints_the_twins_scores(in_process):
    done = run(launch("replay", bag=in_process / "bags/material-0000_A-bayes"))
    assert done.returncode == 0, done.stdout
    assert done.stdout.count("equal, to the last bit") == 2


@pytest.mark.parametrize(
    ("name", "arguments", "phrase"),
    [
        ("sim", {"anchors": "many"}, "anchors must be a whole number"),
        ("rehearsal", {"robot": "ur5"}, "ur3e"),
        ("sim", {"seeed": 7}, "unknown argument 'seeed'"),
        ("hardware", {}, "needs measured oracles"),
    ],
)
def test_a_mistake_is_named_before_any_node_starts(name, arguments, phrase, tmp_path):
    done = run(launch(name, out=tmp_path / "run", **arguments))
    assert done.returncode
    assert phrase in done.stdout + done.stderr
    assert "process started" not in done.stdout


def test_a_node_that_fails_fails_the_launch(short, in_process):
    done = run(launch("sim", study=short, out=in_process, seed=1))
    assert done.returncode
    assert "holds a different run" in done.stdout


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM], ids=lambda ending: ending.name)
def test_the_injector_alone_sits_between_two_topics_and_ends_with_the_launch(lab, ending):
    source = lab.node.create_publisher(WrenchStamped, "/ft", qos.SAMPLES)
    faulty = lab.collect(WrenchStamped, "/ft_faulty", qos.SAMPLES)
    command = launch(
        "fault_injector", target="wrench", input="/ft", output="/ft_faulty", form="bias", size=2
    )
    with subprocess.Popen(command, env=os.environ | lab.environment, process_group=0) as process:
        try:
            lab.wait(lambda: source.publish(WrenchStamped()) or faulty)
            process.send_signal(ending)
            lab.wait(lambda: not source.get_subscription_count())
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
    assert faulty[0].wrench.force.x == 2


def test_a_calibration_is_launched_and_passes_on_its_nodes_failure(lab, short, tmp_path):
    lab.start(NodeSpec("tabletop_sim"))
    out, environment = tmp_path / "calibration.json", os.environ | lab.environment
    command = [sys.executable, "-m", "ros2_twins", "calibrate", "oracles", short, "--out", out]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, "ended early" in done.stderr) == (2, True)
    assert "a tabletop_sim is running" in done.stdout
