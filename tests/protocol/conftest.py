from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest

from ros2_twins.agents.bayes import BayesAgent
from ros2_twins.agents.policies import POLICIES
from ros2_twins.errors import RigError
from ros2_twins.keys import Keys
from ros2_twins.protocol.checked_stations import CheckedStations
from ros2_twins.protocol.conditions import LETTERS, E, streams_of
from ros2_twins.protocol.events import Ending
from ros2_twins.protocol.execution import SharedExecution
from ros2_twins.protocol.experiment import Experiment
from ros2_twins.protocol.rig import RealTable, Rig, Scene
from ros2_twins.protocol.runner import Outcome, Runner, Sight
from ros2_twins.protocol.schedule import Budget, schedule
from ros2_twins.protocol.truth import Part
from ros2_twins.protocol.twin_host import NewTwin, TwinHost
from ros2_twins.recording.stream_log import read_stream
from ros2_twins.sim.simulator import SimulatedTable
from ros2_twins.study.anchor import draw_anchor, simulate_anchor
from ros2_twins.study.file import Study
from ros2_twins.study.replaying import replay
from ros2_twins.trial import Look, Record
from ros2_twins.worlds.disturbances import UNDISTURBED
from ros2_twins.worlds.setting import Cartridge, Setting

BUDGET = Budget(
    development_min=24, development_max=30, revision=16, checkpoint_every=8, sham=9, episode=3,
    lead_in=6,
)  # fmt: skip


@pytest.fixture(scope="session")
def anchor(profile, tmp_path_factory):
    """A short anchor, run as a study runs it.

    `logs` has the streams with no test in them, `tests` each twin's test, and `lives` that test
    after its history. `phases` are those of a whole life.
    """
    study = Study(seed=1000, trials=BUDGET, oracle_draws=32, keep_raw="none")
    folder, assignment = tmp_path_factory.mktemp("anchor"), study.assignments()[0]
    simulate_anchor(study, profile, assignment, folder)
    read = list(map(read_stream, folder.iterdir()))
    logs = {log.condition: log for log in read if log.truth.part is not Part.TEST}
    tests = {log.condition: log for log in read if log.truth.part is Part.TEST}
    truth, facts = tests["E"].truth, study.facts()
    return SimpleNamespace(
        study=study,
        folder=folder,
        logs=logs,
        tests=tests,
        lives={n: test.after(logs[n[-1]]) for n, test in tests.items() if n != "newborn"},
        budget=BUDGET,
        truth=truth,
        keys=truth.keys,
        protocol=draw_anchor(study, profile, assignment),
        phases=schedule(logs["E"].truth, facts, BUDGET) + schedule(truth, facts, BUDGET),
    )


@pytest.fixture(scope="session")
def play(anchor, simulator, in_memory):
    """Run conditions of that anchor again, each as one stream for a whole life, on tapes."""

    def run(*conditions, agents=(BayesAgent,), policy="uncertainty", phases=None, rig=None):
        host = in_memory({agent.__name__: agent for agent in agents})
        streams = [host.begin(replace(condition, yoked="")) for condition in conditions]
        execution = SharedExecution(rig or simulator.runner(anchor.keys), anchor.keys)
        Experiment(execution, streams, POLICIES.get(policy, policy), anchor.keys).run(
            phases or anchor.phases
        )
        for name, tape in host.tapes.items():
            tape.twins = {agent: tape.twins[agent.__name__, name] for agent in agents}
        return list(host.tapes.values())

    return run


@pytest.fixture(scope="session")
def prescribed(play):
    """The tape of a life in which every command is the declared policy's."""
    return play(E)[0]


class Table(Runner):
    """A `Runner` that adds noise to one simulated record of each command in each setting.

    Unless it `repeats`, its noise ignores the slot and the draw, as a robot's does. `jams` is asked
    before each stroke, and with no command before each look.
    """

    def __init__(self, typical, *, repeats=True, jams=lambda slot, command: False):
        self.typical, self.repeats, self.jams = typical, repeats, jams
        self.strokes, self.looks, self.rng = [], [], np.random.default_rng(0)

    def arrange(self, setting):
        self.setting = setting

    def look(self, slot):
        self.looks.append(slot)
        if self.jams(slot, None):
            raise RigError("dark")
        return Sight(self.setting.appearance)

    def execute(self, slot, command, draw=None):
        self.strokes.append((slot, command, self.setting))
        if self.jams(slot, command):
            raise RigError("jammed")
        rng = np.random.default_rng(slot if draw is None else draw) if self.repeats else self.rng
        values = rng.normal(self.typical(self.setting, command), 0.1)
        return Outcome(Record(command.station, tuple(values.tolist())))


@pytest.fixture(scope="session")
def table(simulator):
    @cache
    def typical(setting, command):
        runner.arrange(setting)
        return runner.execute(0, command).record.values

    runner = simulator.runner(Keys(1000, "table"))
    return lambda **options: Table(typical, **options)


class Tally:
    """A quick agent that counts outcomes. `heard` has all that it was given."""

    def __init__(self, facts, seed):
        self.facts, self.heard = facts, []
        self.rows = {command: i for i, command in enumerate(facts.commands)}
        self.counts = np.full((len(facts.commands), len(facts.channels), facts.bins), 0.02)

    def see(self, look):
        self.heard.append(look)
        self.command = None

    def tag(self, command):
        self.heard.append(command)
        self.command = command

    def learn(self, record):
        self.heard.append(record)
        causes = [self.command] if self.command else self.facts.commands_at(record.station)
        self.counts = self.counts.copy()
        for cause in causes:
            self.counts[self.rows[cause], range(3), self.facts.bins_of(record)] += 1 / len(causes)

    def predict(self, look, commands):
        counts = self.counts[[self.rows[command] for command in commands]]
        return counts / counts.sum(axis=-1, keepdims=True)

    def snapshot(self):
        return self.counts

    def restore(self, state):
        self.counts = state


@pytest.fixture(scope="session")
def tally():
    return Tally


@pytest.fixture(scope="session")
def conduct(anchor, table, in_memory):
    """Run the whole protocol of that anchor in memory, on a `Table`. Gives the tapes by name.

    Each tape's `learners` has its twins' agents. `rows` are further arguments of `streams_of`.
    """

    def run(runner=None, agents=None, protocol=anchor.protocol, **rows):
        made, learners = [], {}

        def kept(kind):
            return lambda facts, seed: made.append(kind(facts, seed)) or made[-1]

        host = in_memory({name: kept(kind) for name, kind in (agents or {"tally": Tally}).items()})

        def begin(stream):
            truth, row = protocol.truth_for(stream), stream.condition
            begun = host.begin(row, stream.agents, stream.name, truth)
            tape = host.tapes[stream.name]
            who = [(twin.agent, twin.condition) for twin in tape.opening.twins]
            learners.update(zip(who, made, strict=False))
            tape.learners, tape.trials = {one: learners[one] for one in who}, begun.trials
            made.clear()
            return begun

        streams = streams_of(tuple(host.agents), next(iter(protocol.truths)), **rows)
        protocol.run(runner or table(), streams, begin)
        return host.tapes

    return run


@pytest.fixture(scope="session")
def untroubled(conduct):
    return conduct()


@pytest.fixture(scope="session")
def gist():
    """All that a tape or a bag holds of a stream, in a form that compares to the last bit."""

    def of(log):
        def said(twin):
            parts = twin.progress, twin.answers, twin.paths, twin.latents, twin.exam
            return twin.ending, [{i: np.array(v).tobytes() for i, v in p.items()} for p in parts]

        return log.events, log.executed, log.ending, {w: said(t) for w, t in log.twins.items()}

    return of


@pytest.fixture(scope="session")
def watch(facts):
    """What a fresh twin reports when it is fed some events."""

    def run(events, *, tagged=True, agent=BayesAgent, ending=None, role=None):
        log = SimpleNamespace(events=events, ending=ending or Ending())
        twin = NewTwin("agent", "twin", role or LETTERS["C" if tagged else "B"], facts, 0)
        return replay(log, twin, TwinHost({"agent": agent}))

    return run


@pytest.fixture(scope="session")
def bits():
    """A twin's answers and site posteriors, in a form that compares to the last bit."""

    def of(log):
        assert log.ending == Ending()
        assert log.answers
        assert log.sites
        parts = log.progress, log.answers, log.sites
        return [{i: v.tobytes() for i, v in part.items()} for part in parts]

    return of


class HandSetTable(SimulatedTable):
    """A table that is set by hand. `troubles` has what the next calls of a method raise.

    `mistake` is what the operator gets wrong, until `mends` prompts have been answered.
    """

    repeatable = False
    first = Setting(Look((0, 1, 2, 3, 4, 5), (0, 1, 2) * 2), (Cartridge(0.7, 1.1, 600.0),) * 6)

    def __init__(self, simulator, profile, *, resets=True, mistake=None, mends=0, **troubles):
        super().__init__(simulator, UNDISTURBED)
        self.troubles, self.mistake, self.mends = troubles, mistake or {}, mends
        self.steps, self.prompts, self.waits, self.notes, self.pause = [], [], [], [], False
        self.fit(Scene(self.first, 0, ""))
        vision, wait = simulator.perception.vision, self.waits.append
        stations = CheckedStations(self, self, self, vision, profile.table, self.fit, wait, resets)
        self.rig = Rig(self, self, stations, self, RealTable(), resets)

    def fit(self, scene):
        self.wanted = scene
        mistake = self.mistake if len(self.prompts) < self.mends else {}
        self.set(replace(scene, setting=replace(scene.setting, **mistake)))

    def noted(self, kind):
        return [note.text for note in self.notes if note.kind == kind]

    def withdraw(self):
        self.step("withdraw")

    def put_back(self, station):
        self.step(f"put back {station}")

    def step(self, name):
        self.steps.append(name)
        if self.troubles.get(name) and (trouble := self.troubles[name].pop(0)):
            raise trouble

    def park(self):
        self.step("park")

    def stroke(self, command, trajectory):
        self.step("stroke")
        return super().stroke(command, trajectory)

    def view(self):
        self.step("view")
        return super().view()

    def ask(self, text):
        self.step("ask")
        self.prompts.append(text)
        self.fit(self.wanted)

    def wants_pause(self):
        asked, self.pause = self.pause, False
        return asked


@pytest.fixture(scope="session")
def hand_set_table():
    return HandSetTable
