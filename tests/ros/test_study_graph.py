"""Whole studies through separate processes, in lock-step, against `twins run`."""

import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import Image
from std_msgs.msg import String
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from ros2_twins import open_run, shipped
from ros2_twins.analysis.scoring import twin_equals
from ros2_twins.protocol.events import Cue
from ros2_twins.protocol.twin_host import NewTwin, Question
from ros2_twins.recording.raw import read_raw
from ros2_twins.recording.resume import read_past
from ros2_twins.recording.stream_log import read_stream
from ros2_twins.ros import qos, topics
from ros2_twins.ros.encoding import decode_batch
from ros2_twins.ros.graphs import Mode, replay_graph, study_graph
from ros2_twins.settings import read_yaml


def assert_same_run(ours, theirs):
    bags = sorted(bag.name for bag in (theirs / "bags").iterdir())
    assert sorted(bag.name for bag in (ours / "bags").iterdir()) == bags
    for name in bags:
        a, b = read_stream(ours / "bags" / name), read_stream(theirs / "bags" / name)
        for part in ("events", "executed", "ending", "truth", "shared"):
            assert getattr(a, part) == getattr(b, part), name
        assert len(a.shared) == len(a.trials)
        assert a.twins.keys() == b.twins.keys()
        assert all(twin_equals(a.twins[key], b.twins[key]) for key in a.twins)
    frames = [[raw[:2] for raw in read_raw(run / "bags" / bags[0])] for run in (ours, theirs)]
    assert len(frames[0]) == 6
    assert np.array_equal(*frames)
    for table in ("estimands.csv", "scores.csv", "diagnoses.csv"):
        assert (ours / "results" / table).read_bytes() == (theirs / "results" / table).read_bytes()


def record_the_graph(lab):
    """The topics that docs/reference/runs.md recommends, as test_safe_recording.py holds."""
    overrides = read_yaml(shipped.ROOT / "config/rosbag2/qos.yaml")
    return lab.record([name.removeprefix("/twins/") for name in overrides])


def analyse_recording(twins, recorded, bag, storage):
    """The bag is written by `rosbags`, in the order of arrival."""
    with Writer(bag, version=9, storage_plugin=storage) as writer:
        kinds = {topic: kind for _, topic, kind, _ in recorded}
        types = get_typestore(Stores.LATEST)
        connections = {t: writer.add_connection(t, k, typestore=types) for t, k in kinds.items()}
        for time_ns, topic, _, data in sorted(recorded):
            writer.write(connections[topic], time_ns, data)
    done = twins("analyze", bag)
    assert done.returncode == 0, done.stderr
    return done.stdout, (
        bag.with_name(f"{bag.name}_run") / "results" / "estimands.csv"
    ).read_bytes()


def finish(lab, process):
    lab.wait(lambda: process.poll() is not None, 600)
    return process.returncode


@pytest.mark.long
def test_a_lockstep_study_equals_twins_run_and_no_twin_hears_what_it_must_not(
    lab, short, in_process, twins, tmp_path
):
    nodes = study_graph(Mode.LOCKSTEP, short, out := tmp_path / "run", view=True)
    recorded = record_the_graph(lab)
    told = lab.collect(String, topics.TWIN_IN, qos.EVENTS)
    prompts = lab.collect(String, topics.PROMPT, qos.EVENTS)
    plans = lab.collect(MarkerArray, topics.VIEW_PLAN, qos.LATCHED)
    pictures = lab.collect(Image, topics.VIEW_IMAGE, 1)
    with lab.running(nodes, fresh=True) as processes:
        lab.wait(lambda: told, 300)
        heard = lab.node.get_subscriber_names_and_types_by_node("twins", "/twins")
        assert lab.call(Trigger, topics.PAUSE).success
        lab.wait(lambda: plans and pictures)
        assert len(plans[0].markers[0].points) > 1
        processes.pop("/twins/view").kill()  # Nothing may depend on it.
        assert finish(lab, processes["/twins/experiment"]) == 0, lab.log
    assert {process.returncode for process in processes.values()} == {0}, lab.log
    assert "Traceback" not in lab.log

    assert [topic for topic, _ in heard] == [f"/twins/{topics.TWIN_IN}"]
    kinds, tested = defaultdict(set), set()
    for item in (item for message in told for item in decode_batch(message.data)[1]):
        if isinstance(item.value, Question):
            continue
        if isinstance(item.value, Cue) and item.value.kind == "warm_up":
            tested.add(item.about)
        elif isinstance(item.value, NewTwin):
            tested.discard(item.about)
        kinds[item.about, item.about in tested].add(type(item.value).__name__)
    assert len(kinds) == 2 * 8
    for (twin, in_test), found in kinds.items():
        expected = {"Cue", "Look", "Command", "Record", "Ending" if in_test else "NewTwin"}
        if not in_test and "newborn" in twin:
            expected = {"NewTwin"}
        withheld = {"Command"} if "/B" in twin and not in_test else set()
        assert found == expected - withheld, twin
    assert sum("paused" in prompt.data for prompt in prompts) == 1

    assert_same_run(out, in_process)
    shutil.rmtree(out / "results")
    assert twins("analyze", out).returncode == 0
    assert_same_run(out, in_process)
    for file in (out / "bags").glob("*/*"):
        assert file.read_bytes() == (in_process / file.relative_to(out)).read_bytes(), file.name

    expected = (in_process / "results" / "estimands.csv").read_bytes()
    assert (
        analyse_recording(twins, recorded, tmp_path / "plain", StoragePlugin.SQLITE3)[1] == expected
    )
    missed = b'"material-0001_D","slot":4,"kind":"Outcome"'
    recorded.remove(next(item for item in recorded if missed in item[3]))
    said, _ = analyse_recording(twins, recorded, tmp_path / "missed", StoragePlugin.MCAP)
    assert "Stream D of material-0001 has lost trials 4," in said


@pytest.mark.long
def test_a_twins_death_stops_the_run_and_the_arm(lab, short, tmp_path):
    nodes = study_graph(Mode.LOCKSTEP, short, tmp_path / "run")
    victim = next(node.full_name for node in nodes if node.kind == "twins")
    states = lab.collect(String, topics.ARM_STATE, qos.EVENTS)
    processes = lab.start(*nodes)
    lab.wait(lambda: states and '"enabled":true' in states[-1].data, 300)
    processes[victim].kill()
    assert finish(lab, processes["/twins/experiment"]) == 2
    assert f"{victim} has died" in lab.log
    lab.wait(lambda: '"enabled":false' in states[-1].data)


@pytest.mark.long
def test_kill_9_of_any_node_stops_the_run_and_a_resume_loses_no_trial(
    lab, short, in_process, facts, twins, tmp_path
):
    out = tmp_path / "run"
    nodes = study_graph(Mode.LOCKSTEP, short, out)
    victims = {node.kind: node.full_name for node in nodes}
    assert nodes[-1].parameters["nodes"].split(",") == [node.full_name for node in nodes[:-1]]
    recorded = record_the_graph(lab)
    states = lab.collect(String, topics.ARM_STATE, qos.EVENTS)
    strokes = lab.collect(String, topics.ARM_ORDER, qos.EVENTS)

    def stored():
        bags = [*out.glob("partial/*/*"), *out.glob("bags/*")]
        return sum(len(read_past(bag, facts).records) for bag in bags)

    def sent():
        return sum('"stroke"' in order.data for order in strokes)

    for victim in victims.values():
        with lab.running(nodes) as processes:
            goal = sent() + 8
            lab.wait(lambda goal=goal: sent() >= goal, 300)
            processes[victim].kill()
            if victim != "/twins/experiment":
                assert finish(lab, processes["/twins/experiment"]) == 2
                assert f"{victim} has died" in lab.log
            if victim != "/twins/arm":
                lab.wait(lambda: '"enabled":false' in states[-1].data)
    assert 0 < stored() < len(open_run(in_process).trials())
    with lab.running(nodes, fresh=True) as processes:
        assert finish(lab, processes["/twins/experiment"]) == 0, lab.log
    executed = pd.read_csv(in_process / "results" / "anchors.csv").robot_trials.sum()
    # Only the trial in flight is repeated. This listener may miss a new node's first orders.
    assert sent() <= executed + len(victims)
    assert_same_run(out, in_process)
    # A recorder may log a resume's manifest late, so nothing must hang on its place.
    for manifest in [item for item in recorded if item[1].endswith("manifest")][1:]:
        recorded.remove(manifest)
    _, estimands = analyse_recording(twins, recorded, tmp_path / "plain", StoragePlugin.MCAP)
    assert estimands == (in_process / "results" / "estimands.csv").read_bytes()


@pytest.mark.long
def test_a_users_family_and_raw_agent_run_through_the_graph(lab, short, twins, tmp_path):
    for example in ("recall.py", "springs.py"):
        shutil.copy(Path(__file__).resolve().parents[2] / "examples" / example, tmp_path)
    study = tmp_path / "families.yaml"
    study.write_text(
        Path(short).read_text().replace("anchors: 2", "anchors: 1")
        + "families: ['springs:Springs']\n"
        + "agents: [{use: 'recall:Recall', observation: raw}]\n"
    )
    assert twins("run", study, "--out", tmp_path / "theirs").returncode == 0
    processes = lab.start(*study_graph(Mode.LOCKSTEP, str(study), tmp_path / "ours"))
    assert finish(lab, processes["/twins/experiment"]) == 0, lab.log
    assert_same_run(tmp_path / "ours", tmp_path / "theirs")


@pytest.mark.long
def test_a_bag_is_replayed_to_twins_in_another_process(lab, in_process):
    processes = lab.start(
        *replay_graph(in_process / "bags" / "material-0001_E", "bayes", "b, C, R"), fresh=True
    )
    assert finish(lab, processes["/twins/replay"]) == 0, lab.log
    for condition in ("B_E", "C_E"):
        assert f"to the last bit, those that the bag stores for {condition}" in lab.log
    assert "bayes as R_E" in lab.log


@pytest.mark.long
def test_a_repeated_message_ends_the_run_with_its_name(lab, short, tmp_path):
    echo = lab.node.create_publisher(String, topics.STREAM_EVENTS, qos.EVENTS)
    batches = lab.collect(String, topics.STREAM_EVENTS, qos.EVENTS)
    processes = lab.start(*study_graph(Mode.LOCKSTEP, short, tmp_path / "run"))
    lab.wait(lambda: len(batches) > 1 and echo.get_subscription_count() == 2, 300)
    echo.publish(batches[0])
    assert finish(lab, processes["/twins/experiment"]) == 2
    assert "came twice" in lab.log


@pytest.mark.long
def test_stations_that_do_not_reset_get_live_execution(lab, short, tmp_path):
    nodes = study_graph(Mode.LOCKSTEP, short, tmp_path / "run", anchors=1, resets=False)
    assert finish(lab, lab.start(*nodes)["/twins/experiment"]) == 0, lab.log
    trials = open_run(tmp_path / "run").trials()
    assert "execution: live" in (tmp_path / "run" / "study.yaml").read_text()
    assert trials.shared_trial.isna().all()
    assert list(pd.read_csv(tmp_path / "run/results/anchors.csv").robot_trials) == [len(trials)]
