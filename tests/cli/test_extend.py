"""One more agent for a finished run. A table with addressed noise stands in for a robot."""

import hashlib
import shutil
import sys
from collections import Counter
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from types import ModuleType
from unittest import mock

import numpy as np
import pandas as pd
import pytest

from ros2_twins import TwinsError, open_run
from ros2_twins.agents.registry import AGENTS
from ros2_twins.analysis.anchor_scores import score_anchor
from ros2_twins.analysis.results import analyse
from ros2_twins.analysis.tables import csv_text
from ros2_twins.protocol.rig import Reset
from ros2_twins.protocol.yoke import Yoke
from ros2_twins.recording.stream_writer import StreamWriter
from ros2_twins.study import extension
from ros2_twins.study.anchor import draw_anchor, host_for, record_anchor, simulator_for
from ros2_twins.study.extension import check_extension
from ros2_twins.study.file import Study
from ros2_twins.study.folder import RunFolder
from ros2_twins.study.manifest import Manifest
from ros2_twins.study.robot_time import TimedTable
from ros2_twins.trial import Record

TRIALS = {"development_min": 4, "development_max": 4, "revision": 2, "checkpoint_every": 1}
TRIALS |= {"sham": 1, "episode": 1, "lead_in": 0, "healthy_episodes": 0}
KEYS = {"seed": 1000, "anchors": 1, "oracle_draws": 16, "keep_raw": "none", "trials": TRIALS}
KEYS |= {"inventory": "standard"}
NEW, RAW = {"use": "new"}, {"use": "new", "observation": "raw"}


class Hasher:
    """Its answers and its choices depend on its seed, and on every bit that it has been given."""

    def __init__(self, facts, seed):
        self.digest = hashlib.sha256(str(seed).encode()).digest()

    def see(self, event):
        parts = (
            v.tobytes() if hasattr(v, "shape") else repr(v).encode() for v in vars(event).values()
        )
        self.digest = hashlib.sha256(self.digest + b"".join(parts)).digest()

    tag = learn = see

    def predict(self, look, commands):
        answer = np.frombuffer(self.digest[:16], np.uint8) + 1.0
        return np.tile(answer / answer.sum(), (len(commands), 3, 1))

    def choose(self, look, allowed):
        return allowed[self.digest[0] % len(allowed)]


@pytest.fixture(scope="module", autouse=True)
def quick_agents():
    """`old` and `new` run in this process, as shipped agents do."""
    (module := ModuleType("hashers")).Hasher = Hasher
    sys.modules["hashers"] = module
    with (
        mock.patch.dict(AGENTS, old="hashers:Hasher", new="hashers:Hasher"),
        mock.patch("ros2_twins.protocol.probe_stream.TRIALS", 2),  # They have no latents to read.
    ):
        yield


@pytest.fixture(scope="module")
def drawn(profile):
    return cache(
        lambda text: draw_anchor(s := Study.model_validate_json(text), profile, s.assignments()[0])
    )


@pytest.fixture(scope="module")
def record(profile, drawn, tmp_path_factory):
    """A run of one anchor, in simulation or on each of some `tables` until one finishes it."""

    def run(*agents, tables=(), **keys):
        study, path = Study(agents=("old", *agents), **KEYS | keys), tmp_path_factory.mktemp("run")
        kind = "rehearsal" if tables else "simulation"
        folder = RunFolder.create(path, Manifest.of(study, profile, rig=kind))
        (anchor,) = study.assignments()
        protocol = drawn(study.model_dump_json(exclude={"agents", "spare_trials"}))
        for rig in [table.rig for table in tables] or [
            simulator_for(study, profile).rig(study.disturbances)
        ]:
            bags = folder.recording(anchor)
            with closing(Yoke(host_for(study, protocol), partial(StreamWriter, bags))) as yoke:
                try:
                    record_anchor(study, profile, anchor, protocol, rig, yoke, bags)
                except KeyboardInterrupt:
                    continue
            folder.commit(anchor, bags)
        return folder

    return run


@pytest.fixture(scope="module")
def simulated(record):
    return record(spare_trials=4)


@pytest.fixture(scope="module")
def both(record):
    return record(RAW, spare_trials=4)


class Robot(TimedTable):
    stop = None

    def stroke(self, command, trajectory):
        if self.strokes == self.stop:
            raise KeyboardInterrupt
        return super().stroke(command, trajectory)


@pytest.fixture(scope="module")
def robot(record, profile, simulator):
    """A run with every spare trial that a twin could ask for. It was stopped among the first."""
    tables = [Robot(simulator, profile, Study(**KEYS)) for _ in range(2)]
    tables[0].stop = 40
    return record(tables=tables, spare_trials=4), tables


def extend(source, agent, out):
    checked = check_extension(source, agent, out)
    with checked.folder() as folder:
        return checked.record(folder, 1, quiet=True)


def relabelled(source, path, **changes):
    shutil.copytree(source.path, path)
    return RunFolder.create(path, replace(source.manifest, **changes))


@cache
def logs(folder):
    return {stream.name: folder.read(folder.finished()[0], stream) for stream in folder.streams}


def lives(folder):
    def said(twin):
        return twin.ending, np.array([*twin.progress.values(), *twin.answers.values()]).tobytes()

    return {
        name: (log.events, log.executed, log.shared, {w: said(t) for w, t in log.twins.items()})
        for name, log in logs(folder).items()
    }


def files(path):
    return {file: file.read_bytes() for file in sorted(path.rglob("*")) if file.is_file()}


def anchor_row(folder):
    return score_anchor(folder, folder.finished()[0]).rows.frames()["anchors"].iloc[0]


def test_the_command_gives_every_table_of_a_run_that_had_both_agents(
    simulated, both, twins, tmp_path
):
    before = files((source := simulated).path)
    with mock.patch.dict(AGENTS, old="gone:Agent"):
        done = twins(
            "extend", source.path, "--agent", "{use: new, observation: raw}", "--out", tmp_path
        )
    assert done.returncode == 0, done.stderr
    tables = {f"{name}.csv": csv_text(table) for name, table in analyse(both).tables().items()}
    results = tmp_path / "results"
    assert {str(f.relative_to(results)): f.read_text() for f in results.rglob("*.csv")} == tables
    assert lives(extended := RunFolder(tmp_path)) == lives(both)
    assert len(extended.read(extended.finished()[0], extended.streams[0]).began_ns) == 4
    assert "new was added after the run had finished" in (results / "report.html").read_text()
    assert files(source.path) == before


def test_live_sustained_trials_and_their_controls_are_those_of_both_agents(record, tmp_path):
    keys = {"execution": "live", "analysis": {"primary": "sustained"}}
    keys |= {"controls": ["random", "oracle", "retrospective"]}
    source = record(**keys)
    assert lives(extend(source, NEW, tmp_path / "out")) == lives(record(NEW, **keys))
    on_robot = relabelled(source, tmp_path / "robot", rig="hardware")
    extended = extend(on_robot, NEW, tmp_path / "borrowed")
    assert anchor_row(extended).robot_trials == anchor_row(source).robot_trials
    assert lives(extended)["D"][:2] == lives(source)["D"][:2]
    read = RunFolder.read
    unreset = lambda *a: replace(read(*a), resets={0: Reset(9.0, 3.0)})  # noqa: E731
    with mock.patch.object(RunFolder, "read", unreset), pytest.raises(TwinsError, match="to rest"):
        extend(on_robot, NEW, tmp_path / "unreset")


def test_a_stored_trial_keeps_the_wear_that_it_first_met_through_two_extensions(record, tmp_path):
    def first_slots(folder):
        met = [(n, slot) for log in logs(folder).values() for slot, n in log.shared.items()]
        return dict(sorted(met, reverse=True))

    drift = {"force_drift_percent_per_100_trials": 10}
    source = record(disturbances=drift, controls=["sustained"])
    once = extend(source, NEW, tmp_path / "once")
    met = first_slots(once)
    assert any(met[number] < slot for number, slot in first_slots(source).items())
    twice = extend(once, {"use": "new", "name": "again"}, tmp_path / "twice")
    records = {}
    for log in [*logs(source).values(), *logs(twice).values()]:
        for slot, number in log.shared.items():
            assert records.setdefault(number, log.trials[slot].record) == log.trials[slot].record


def test_spare_trials_are_counted_once_and_change_no_twin_and_no_visit(robot, simulated):
    folder, (stopped, resumed) = robot
    assert lives(folder) == lives(simulated)
    strokes = stopped.strokes + resumed.strokes
    assert anchor_row(folder).robot_trials == strokes > 2 * anchor_row(simulated).robot_trials
    assert resumed.visits == 2  # to set the table again, and to change the rule
    assert not (simulated.path / "spare").exists()


def test_with_enough_spares_a_raw_agent_lives_as_if_it_had_been_there(robot, both, tmp_path):
    source = robot[0]
    with mock.patch("ros2_twins.study.extended_anchor.simulator_for", side_effect=AssertionError):
        extended = extend(source, RAW, tmp_path / "out")
    assert lives(extended) == lives(both)
    table = pd.read_csv(extended.path / "reuse.csv")
    assert (len(table), table.reused.sum(), table.second_choices.sum()) == (9, 0, 0)
    assert anchor_row(extended).equals(anchor_row(source))
    assert [*files(extended.path / "spare").values()] == [*files(source.path / "spare").values()]


def test_without_spares_no_trial_is_invented_and_each_departure_is_counted(simulated, tmp_path):
    source = relabelled(simulated, tmp_path / "run", rig="hardware")
    extended = extend(source, NEW, tmp_path / "out")
    made = {
        number: (log.executed[slot], log.trials[slot].record, log.blocks[slot])
        for log in logs(source).values()
        for slot, number in log.shared.items()
    }
    table = pd.read_csv(extended.path / "reuse.csv").set_index("stream")
    lived = logs(extended)
    for name, row in table.iterrows():
        log = lived[name]
        assert not any(twin.ending and twin.ending.failure for twin in log.twins.values())
        met = [(number, log.blocks[slot]) for slot, number in log.shared.items()]
        assert [made[n][:2] for n, _ in met] == [(t.command, t.record) for t in log.trials]
        foreign = sum(made[number][2] != block for number, block in met)
        own = Counter(number for number, block in met if made[number][2] == block)
        assert (row.reused, row.from_other_blocks) == (foreign + own.total() - len(own), foreign)
    assert table.reused.sum() > 0 < table.second_choices.sum()
    assert f"{table.reused.sum()} (" in extended.manifest.deviations[-1].what
    assert anchor_row(extended).robot_trials == anchor_row(source).robot_trials
    again = extend(extended, {"use": "old", "name": "again"}, tmp_path / "again")
    table = pd.read_csv(again.path / "reuse.csv").groupby("agent")[["reused", "second_choices"]]
    assert table.sum().any(axis=1).to_dict() == {"new": True, "again": False}
    with pytest.raises(TwinsError, match="lacks the raw signals"):
        extend(source, RAW, tmp_path / "raw")


def test_an_interrupted_extension_resumes_with_the_same_agent_only(simulated, twins, tmp_path):
    command = "extend", simulated.path, "--out", tmp_path, "--agent"
    with mock.patch.object(extension, "extend_anchor", side_effect=KeyboardInterrupt):
        done = twins(*command, "new")
    assert (done.returncode, "same command to resume" in done.stderr) == (130, True)
    assert "holds a different run: agents was" in twins(*command, "bayes").stderr
    assert "`twins extend`" in twins("run", tmp_path / "study.yaml", "--out", tmp_path).stderr
    assert extend(simulated, "new", tmp_path).finished()
    with mock.patch.object(extension, "extend_anchor", side_effect=AssertionError):
        assert len(extend(simulated, "new", tmp_path).manifest.deviations) == 1


def test_an_entry_in_a_file_is_found_beside_it_and_hashed(simulated, tmp_path):
    (tmp_path / "mine.py").write_text(
        "class Agent:\n    see = tag = learn = predict = __init__ = lambda *_, keep=0: None\n"
    )
    (tmp_path / "w.npy").write_text("weights")
    entry = "use: mine:Agent\nname: Fast\nparams: {keep: 1}\nfiles: [w.npy]\n"
    (tmp_path / "fast.yaml").write_text(entry)
    manifest = check_extension(simulated, tmp_path / "fast.yaml", tmp_path / "out").manifest
    assert manifest.agents_sha256["fast"].keys() == {"mine.py", "w.npy"}
    assert manifest.study.agent("fast").params == {"keep": 1}


def test_a_simulator_that_gives_other_trials_is_refused(simulated, simulator, tmp_path):
    other = lambda command, *_: Record(command.station, (1.0, 2.0, 3.0))  # noqa: E731
    with (
        mock.patch.object(type(simulator.perception), "record", staticmethod(other)),
        pytest.raises(TwinsError, match=r"does not give the trials .* now reads \(1.0, 2.0"),
    ):
        open_run(simulated.path).extend("new", tmp_path, jobs=1, quiet=True)


@pytest.mark.parametrize(
    ("agent", "out", "harm", "phrase"),
    [
        ("OLD", "out", None, "a name of its own"),
        ("{use: new", "out", None, "not valid YAML"),
        ("{use: new, speed: 2}", "out", None, "unknown key 'speed'"),
        ("gone.yaml", "out", None, "No such file"),
        ("new", "run/inner", None, "must lie outside"),
        ("new", ".", None, "holds other files"),
        ("new", "other", lambda bag: shutil.copytree(bag.parents[1], "other"), "no extension of"),
        ("new", "out", shutil.rmtree, "only a finished run"),
        ("new", "out", lambda bag: next(bag.glob("*.mcap")).write_text("x"), "A damaged run"),
    ],
)
def test_a_mistake_gives_one_message(
    simulated, twins, tmp_path, monkeypatch, agent, out, harm, phrase
):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(simulated.path, tmp_path / "run")
    if harm:
        harm(next(tmp_path.glob("run/bags/*0_D")))
    done = twins("extend", "run", "--agent", agent, "--out", out)
    assert (done.returncode, phrase in done.stderr) == (2, True), done.stderr
