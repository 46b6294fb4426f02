from collections import defaultdict
from dataclasses import dataclass, field
from types import SimpleNamespace

import pytest

from ros2_twins.agents.bayes import BayesAgent
from ros2_twins.agents.policies import POLICIES
from ros2_twins.recording.stream_log import TwinLog, read_stream
from ros2_twins.keys import Keys
from ros2_twins.protocol.conditions import Tags
from ros2_twins.protocol.events import Ending
from ros2_twins.protocol.experiment import Experiment, Live
from ros2_twins.protocol.schedule import Budget, schedule
from ros2_twins.protocol.twin import Twin
from ros2_twins.protocol.yoke import replay
from ros2_twins.sim.simulator import SimRig
from ros2_twins.study.anchor import simulate_anchor
from ros2_twins.study.file import Study


@dataclass
class Tape:
    """A `Recorder` in memory, with what each of the stream's twins reported."""

    events: list = field(default_factory=list)
    commands_executed: list = field(default_factory=list)
    last: Ending | None = None
    twins: dict = field(default_factory=lambda: defaultdict(TwinLog))

    def event(self, slot, event):
        self.events.append(event)

    def executed(self, slot, command):
        self.commands_executed.append(command)

    def ending(self, ending):
        self.last = ending

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]


@pytest.fixture(scope="session")
def anchor(profile, tmp_path_factory):
    """A short anchor, run as a study runs it, and its bags by condition."""
    budget = Budget(development_min=24, development_max=30, revision=24, checkpoint_every=8, sham=9)
    study = Study(seed=1000, trials=budget, oracle_draws=32, keep_raw="none")
    folder = tmp_path_factory.mktemp("anchor")
    simulate_anchor(study, profile, study.assignments()[0], folder)
    logs = {log.condition: log for log in map(read_stream, folder.iterdir())}
    truth = logs["E"].truth
    return SimpleNamespace(
        folder=folder,
        logs=logs,
        budget=budget,
        truth=truth,
        keys=Keys(truth.seed, truth.anchor),
        phases=schedule(truth, study.facts(), budget),
    )


@pytest.fixture(scope="session")
def play(anchor, simulator, facts):
    """Run conditions of that anchor again, with some part replaced. Gives a tape a condition."""

    def run(*conditions, agents=(BayesAgent,), policy="uncertainty", phases=None, rig=None):
        tapes = [Tape() for _ in conditions]
        lives = [
            Live(condition, [Twin(a, facts, 0, tape.twins[a].report) for a in agents], tape)
            for condition, tape in zip(conditions, tapes, strict=True)
        ]
        rig = rig or SimRig(simulator, anchor.keys)
        Experiment(rig, lives, POLICIES.get(policy, policy), anchor.keys).run(
            phases or anchor.phases
        )
        return tapes

    return run


@pytest.fixture(scope="session")
def watch(facts):
    """What a fresh twin reports when it is fed some events."""

    def run(events, *, tagged=True, agent=BayesAgent, ending=None):
        log = TwinLog()
        replay(
            events,
            ending or Ending(),
            Twin(agent, facts, 0, log.report),
            Tags.PROSPECTIVE if tagged else Tags.WITHHELD,
        )
        return log

    return run


@pytest.fixture(scope="session")
def bits():
    """A twin's answers and site posteriors, in a form that compares to the last bit."""

    def of(log):
        assert log.ending == Ending()
        assert log.answers
        assert log.sites
        return [{i: v.tobytes() for i, v in part.items()} for part in (log.answers, log.sites)]

    return of
