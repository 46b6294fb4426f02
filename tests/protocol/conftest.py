from dataclasses import replace
from types import SimpleNamespace

import pytest

from ros2_twins.agents.bayes import BayesAgent
from ros2_twins.agents.policies import POLICIES
from ros2_twins.keys import Keys
from ros2_twins.protocol.conditions import LETTERS
from ros2_twins.protocol.events import Ending
from ros2_twins.protocol.experiment import Experiment
from ros2_twins.protocol.schedule import Budget, schedule
from ros2_twins.protocol.twin_host import NewTwin, TwinHost
from ros2_twins.recording.stream_log import read_stream
from ros2_twins.study.anchor import simulate_anchor
from ros2_twins.study.file import Study
from ros2_twins.study.replaying import replay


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
def play(anchor, simulator, in_memory):
    """Run conditions of that anchor again, with some part replaced. Gives a tape a condition."""

    def run(*conditions, agents=(BayesAgent,), policy="uncertainty", phases=None, rig=None):
        host = in_memory({agent.__name__: agent for agent in agents})
        streams = [host.begin(replace(condition, yoked="")) for condition in conditions]
        rig = rig or simulator.runner(anchor.keys)
        Experiment(rig, streams, POLICIES.get(policy, policy), anchor.keys).run(
            phases or anchor.phases
        )
        for name, tape in host.tapes.items():
            tape.twins = {agent: tape.twins[agent.__name__, name] for agent in agents}
        return list(host.tapes.values())

    return run


@pytest.fixture(scope="session")
def watch(facts):
    """What a fresh twin reports when it is fed some events."""

    def run(events, *, tagged=True, agent=BayesAgent, ending=None):
        log = SimpleNamespace(events=events, ending=ending or Ending())
        twin = NewTwin("agent", "twin", LETTERS["C" if tagged else "B"], facts, 0)
        return replay(log, [twin], TwinHost({"agent": agent}))["twin"]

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
