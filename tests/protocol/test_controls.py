"""The rival policies, and the controls that are further twins."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from ros2_twins.agents.bayes import BayesAgent
from ros2_twins.agents.policies import Choice
from ros2_twins.protocol.conditions import LETTERS, streams_of
from ros2_twins.protocol.evaluations import Evaluation
from ros2_twins.protocol.events import LOST
from ros2_twins.protocol.rivals import RIVALS
from ros2_twins.trial import Record, Trial


def test_rivals_spend_es_quota_in_development_and_then_take_the_common_test(conduct, anchor):
    longer = {Evaluation.DEVELOPMENT: replace(anchor.truth, progress=(96,), change_slot=96 + 33)}
    tapes = conduct(protocol=replace(anchor.protocol, truths=longer), controls=list(RIVALS))
    histories = [tape for tape in tapes.values() if tape.opening.truth.part == "history"]
    assert len({tuple(tape.executed) for tape in histories}) == 3 + len(RIVALS)
    for tape in histories:
        assert Counter(c.cost for c in tape.executed) == Counter(
            c.cost for c in tapes["E"].executed
        )
    tests = streams_of(("a",), Evaluation.DEVELOPMENT, RIVALS)[len(histories) : -1]
    assert {(s.condition.chooses, s.condition.rival) for s in tests} == {(True, "")}


def test_the_untrained_twin_never_learns_and_the_late_one_uses_its_tags(anchor, watch, bits):
    life = anchor.lives["C_E"]
    untrained, late = (watch(life.events, role=LETTERS[letter]) for letter in "UR")
    early = life.twin("bayes", "C_E")
    assert np.allclose(list(untrained.answers.values()), 1 / 16)
    assert bits(late) == bits(early)
    assert late.resources[2][1] == early.resources[2][1] + len(anchor.logs["E"].trials)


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


def test_a_rival_takes_no_note_of_a_lost_trial(anchor, facts):
    log, commands = anchor.logs["E"], facts.commands[:2]
    history = [Trial(None, commands[0], Record(0, (1, 0, 0))), Trial(None, commands[1], LOST)]
    choice = Choice(commands, commands[0], False, None, np.random.default_rng(0), None, history)
    assert RIVALS["novelty"](facts, log.truth, log.oracles)(choice) == commands[1]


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

    events = anchor.lives["E"].events
    boasting = watch(events, agent=Boasts)
    assert bits(boasting) == bits(watch(events))
    assert np.isnan(boasting.resources[0]).all()
