import shutil
import subprocess
import sys

import pytest

from ros2_twins import shipped
from ros2_twins.bags.writer import BagWriter
from ros2_twins.errors import TwinsError
from ros2_twins.recording.messages import new
from ros2_twins.ros.graphs import graph_of
from ros2_twins.ros.launch_arguments import ARGUMENTS
from ros2_twins.ros.processes import isolated


def test_every_launch_file_has_its_arguments():
    assert {path.name for path in (shipped.ROOT / "launch").glob("*.py")} == {
        f"{name}.launch.py" for name in ARGUMENTS
    }


def test_what_a_launch_file_imports_needs_only_the_standard_library():
    script = "from ros2_twins import shipped; from ros2_twins.ros import launch_arguments, topics"
    assert subprocess.run([sys.executable, "-S", "-c", script], cwd=shipped.ROOT).returncode == 0


def test_a_rehearsal_has_every_node_and_its_leader_watches_them_all(tmp_path):
    *nodes, leader = graph_of(
        "rehearsal", {"out": str(tmp_path), "namespace": "left/", "seed": "7"}
    )
    assert leader.full_name == "/left/experiment"
    assert leader.parameters["seed"] == 7
    assert leader.parameters["nodes"].split(",") == [
        node.full_name for node in nodes if node.kind != "view"
    ]
    sensors = ["camera", "proprioception", "force"]
    assert [node.kind for node in nodes] == [
        *sensors,
        "arm",
        "tabletop_sim",
        "view",
        "yoke",
        "twins",
    ]
    assert [node.kind for node in nodes if not node.essential] == ["view"]
    assert next(node for node in nodes if node.kind == "arm").parameters["simulated"]


def test_the_number_of_processes_does_not_grow_with_the_study(tmp_path):
    sizes = [
        len(graph_of("sim", {"out": str(tmp_path), "study": s})) for s in ("shakedown", "stage2")
    ]
    assert sizes == [6, 6]
    assert len(graph_of("sim", {"out": str(tmp_path), "view": "false"})) == 5


def test_only_a_bag_with_a_robot_in_it_is_played(bag, tmp_path):
    assert graph_of("view", {"bag": str(bag)}) == []
    with pytest.raises(TwinsError, match="rate must be above 0"):
        graph_of("view", {"bag": str(bag), "rate": "0"})
    with pytest.raises(TwinsError, match="is not a bag"):
        graph_of("view", {"bag": str(tmp_path)})
    (other := BagWriter(tmp_path / "other")).write("/a", new("std_msgs/msg/String", data=""), 0)
    other.seal()
    with pytest.raises(TwinsError, match="holds no robot to show"):
        graph_of("view", {"bag": str(other.folder)})


@pytest.mark.parametrize(
    ("launch", "typed", "phrase"),
    [
        ("sim", {"seeed": "7"}, "valid values: study, out, anchors, seed"),
        ("sim", {"anchors": "2.5"}, "whole number"),
        ("sim", {"anchors": "0"}, "anchors"),
        ("rehearsal", {"resets": "maybe"}, "true or false"),
        ("sim", {"study": "audit"}, "control-constant is told the truth.*`twins run`"),
        ("rehearsal", {"study": "audit"}, "told the truth"),
        ("hardware", {}, "needs measured oracles"),
        ("hardware", {"robot": "so101"}, "cannot run the study.*would stall"),
    ],
)
def test_a_mistake_in_an_argument_is_named(launch, typed, phrase, tmp_path):
    with pytest.raises(TwinsError, match=phrase):
        graph_of(launch, {"out": str(tmp_path)} | typed)


@pytest.mark.long
def test_a_replay_is_refused_before_any_node_starts(in_process, tmp_path):
    bag = in_process / "bags" / "material-0000_E"
    with pytest.raises(TwinsError, match="told the truth"):
        graph_of("replay", {"bag": str(bag), "agent": "control-deaf"})
    with pytest.raises(TwinsError, match="no finished test"):
        graph_of("replay", {"bag": str(shutil.copytree(bag, tmp_path / bag.name))})


def test_a_simulation_shares_its_domain_with_neither_the_user_nor_another(monkeypatch):
    with isolated() as usual:
        monkeypatch.setenv("ROS_DOMAIN_ID", usual["ROS_DOMAIN_ID"])
    with isolated() as first, isolated() as second:
        assert len({e["ROS_DOMAIN_ID"] for e in (usual, first, second)}) == 3
        assert first["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
