"""The rival policies and the forks, on the real rig."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from ros2_twins.agents.bayes import BayesAgent
from ros2_twins.agents.policies import Choice
from ros2_twins.analysis.scoring import twin_equals
from ros2_twins.errors import RigError
from ros2_twins.protocol.conditions import CONTROLS, STREAM_CONTROLS
from ros2_twins.protocol.rivals import RIVALS
from ros2_twins.protocol.runner import TrialRunner
from ros2_twins.protocol.schedule import schedule
from ros2_twins.recording.stream_log import read_stream
from ros2_twins.study.anchor import simulate_anchor
from ros2_twins.study.cost import workload
from ros2_twins.study.file import Study
from ros2_twins.trial import Record, Trial


def record_anchor(anchor, profile, folder, controls):
    budget = anchor.budget.model_copy(update={"adaptive": 24})
    study = Study(seed=1000, trials=budget, oracle_draws=32, keep_raw="none", controls=controls)
    simulate_anchor(study, profile, study.assignments()[0], folder)
    return {log.condition: log for log in map(read_stream, folder.iterdir())}


@pytest.fixture(scope="module")
def logs(anchor, profile, tmp_path_factory):
    return record_anchor(anchor, profile, tmp_path_factory.mktemp("controls"), CONTROLS)


def test_no_control_changes_a_bit_of_the_main_line(anchor, logs):
    assert len(logs) == 14
    for name, alone in anchor.logs.items():
        assert (logs[name].events, logs[name].executed) == (alone.events, alone.executed)
        assert all(twin_equals(logs[name].twins[key], twin) for key, twin in alone.twins.items())


def test_a_fork_starts_as_its_parent_ended_and_then_learns_from_tags(logs):
    for row in (*STREAM_CONTROLS["adaptive"], *STREAM_CONTROLS["persistent"]):
        parent = logs[row.forks[-1]].twin("bayes", row.forks)
        fork = logs[row.name].twin("bayes", row.name)
        assert np.array_equal(fork.answers[0], parent.answers[3])
        assert not np.array_equal(fork.answers[0], fork.answers[3])

    def told_apart(answer):
        return np.abs(answer[0] - answer[1]).max()  # two skills at one station

    watcher = logs["adaptive_B_E"].twin("bayes", "adaptive_B_E").answers
    assert told_apart(watcher[0]) < 1e-9 < 0.05 < told_apart(watcher[3])


def test_the_probe_restores_ds_coupling_and_its_variant_does_not(logs):
    for name, coupled in (("adaptive_D", True), ("persistent_D", False)):
        log = logs[name]
        pairs = [(t.command, c) for t, c in zip(log.trials, log.executed, strict=True)]
        before, probed = pairs[: log.truth.inherited], pairs[log.truth.inherited :]
        assert any(issued != executed for issued, executed in before)
        assert all(issued == executed for issued, executed in probed) == coupled
        assert all(issued.stratum == executed.stratum for issued, executed in probed)


def test_rivals_spend_es_quota_and_forks_one_of_their_own(logs):
    def spent(log):
        blocks = log.trials[log.truth.inherited : log.truth.sham_slot], *log.diagnostic_blocks
        return [Counter(trial.command.cost for trial in block) for block in blocks]

    for name, log in logs.items():
        assert spent(log) == spent(logs["adaptive_E" if log.truth.inherited else "E"]), name
    assert len({tuple(logs[name].executed) for name in ("A", "E", *RIVALS)}) == 2 + len(RIVALS)


def test_the_untrained_twin_never_learns_and_the_late_one_uses_its_tags(logs):
    untrained, late, early = (logs["E"].twin("bayes", name) for name in ("U_E", "R_E", "C_E"))
    assert np.allclose(list(untrained.answers.values()), 1 / 16)
    assert twin_equals(late, early)
    assert late.resources[3][1] == 2 * early.resources[3][1]


def test_a_stream_that_fails_takes_only_its_own_forks_along(anchor, profile, tmp_path, monkeypatch):
    calls, execute = Counter(), TrialRunner.execute

    def jams_once(self, slot, command):
        calls[slot] += self._keys == anchor.keys
        if slot == 40 and calls[slot] == 1:
            raise RigError("jammed")
        return execute(self, slot, command)

    monkeypatch.setattr(TrialRunner, "execute", jams_once)
    logs = record_anchor(anchor, profile, tmp_path, ["adaptive"])
    (jammed,) = (name for name in "AED" if logs[name].ending.failure)
    failed = {name for name, log in logs.items() if log.ending.failure}
    assert failed == {name for name in logs if name.endswith(jammed)}


def picks(name, anchor, facts, history, predict=None):
    """What a rival picks among three commands, under forty random streams."""
    log, commands = anchor.logs["E"], facts.commands[:3]
    policy = RIVALS[name](facts, log.truth, log.oracles)
    trials = [Trial(None, commands[i], Record(0, (force, 0, 0))) for i, force in history]
    choices = (
        Choice(commands, commands[0], False, None, np.random.default_rng(i), predict, trials)
        for i in range(40)
    )
    return {commands.index(policy(choice)) for choice in choices}


def test_each_rival_picks_by_its_own_rule(anchor, facts):
    history = [(0, 1), (0, 1), (1, 1), (1, 1), (1, 1), (1, 5), (2, 1), (2, 1), (2, 1)]
    assert picks("random", anchor, facts, history) == {0, 1, 2}
    assert picks("coverage", anchor, facts, history) == {0}
    assert picks("novelty", anchor, facts, history) == {1}
    wrong_on_last = anchor.logs["E"].oracles.stale[:3].copy()
    wrong_on_last[2] = 1 / 16
    assert picks("oracle", anchor, facts, history, lambda _: wrong_on_last) == {2}


def test_curiosity_picks_in_proportion_to_its_surprise(anchor, facts):
    log, commands, history = anchor.logs["E"], facts.commands[:2], []
    policy = RIVALS["prediction_error"](facts, log.truth, log.oracles)
    chances = dict(zip(commands, np.exp([-1, -3]), strict=True))
    choice = Choice(
        commands, commands[0], False, None, np.random.default_rng(0),
        lambda asked: np.full((1, 3, 16), chances[asked[0]]), history,
    )  # fmt: skip
    for _ in range(1000):
        history.append(replace(log.trials[0], command=policy(choice)))
    assert np.mean([t.command == commands[1] for t in history]) == pytest.approx(0.75, abs=0.04)


def test_a_flawed_declaration_of_resources_costs_no_score(anchor, watch, bits):
    class Boasts(BayesAgent):
        def resources(self):
            return {"flops": 1e9}

    events = anchor.logs["E"].events
    boasting = watch(events, agent=Boasts)
    assert bits(boasting) == bits(watch(events))
    assert np.isnan(boasting.resources[0]).all()


def test_a_plans_workload_is_what_the_arm_and_the_operator_do(anchor, logs, facts):
    change = dict.fromkeys(("development_min", "development_max"), anchor.truth.change_slot)
    budget = anchor.budget.model_copy(update={"adaptive": 24, **change})
    work = workload(Study(anchors=1, trials=budget, controls=CONTROLS))
    assert work.trials == sum(len(log.trials) - log.truth.inherited for log in logs.values())
    phases = (p for name in ("E", "adaptive_E") for p in schedule(logs[name].truth, facts, budget))
    assert work.swaps == sum(len(phase.blocks) for phase in phases)
