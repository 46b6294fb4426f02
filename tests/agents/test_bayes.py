"""The agent on a toy table whose classes and change point are known."""

import numpy as np
import pytest

from ros2_twins.agents.bayes import CHANGE_EVERY, BayesAgent
from ros2_twins.agents.partitions import partitions_of
from ros2_twins.agents.regimes import PSEUDOCOUNT, Belief
from ros2_twins.protocol.schedule import balanced
from ros2_twins.trial import Look, Record

PAIRS = (0, 0, 1, 1, 2, 2)
LOOK = Look(PAIRS, PAIRS)


def teach(agent, facts, classes, trials, seed, *, tagged=True):
    """A class adds 3 N, and a skill 1 N, under noise of 0.3 N."""
    rng = np.random.default_rng(seed)
    menu = [command for command in facts.commands if command.station is not None]
    for command in balanced(menu, trials, rng):
        force_n = 1.5 + 3 * classes[command.station] + menu.index(command) % 3
        agent.see(LOOK)
        if tagged:
            agent.tag(command)
        agent.learn(Record(command.station, (rng.normal(force_n, 0.3), 16.0, 10.0)))
    return agent


def partition(agent):
    belief = Belief(agent.snapshot().regimes)
    return tuple(partitions_of(6).labels[belief.classes.argmax()]), belief.classes.max()


def test_there_are_bell_number_many_partitions():
    assert [len(partitions_of(n).labels) for n in range(2, 7)] == [2, 5, 15, 52, 203]


def test_before_any_record_it_groups_by_appearance(facts):
    agent = BayesAgent(facts, 0)
    agent.see(LOOK)
    assert partition(agent)[0] == PAIRS


@pytest.mark.parametrize("seed", range(3))
def test_evidence_overturns_the_appearance_prior(facts, seed):
    across_looks = (0, 1, 0, 2, 1, 2)
    found, chance = partition(teach(BayesAgent(facts, 0), facts, across_looks, 90, seed))
    assert found == across_looks
    assert chance > 0.9


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("after", [(0, 3, 1, 1, 2, 2), (0, 0, 0, 0, 2, 2)], ids=["split", "merge"])
def test_it_finds_the_change_point_and_the_new_classes(facts, after, seed):
    agent = teach(BayesAgent(facts, 0), facts, PAIRS, 90, seed)
    regimes = teach(agent, facts, after, 72, seed + 10).snapshot().regimes
    # The change cannot be placed more finely than the visits to the stations that it moved.
    near = np.abs(regimes.started - 90) <= 3 * CHANGE_EVERY
    assert Belief(regimes).regimes[near].sum() > 0.8
    answers = agent.predict(LOOK, facts.commands[:18]).reshape(6, -1, facts.bins)
    apart = np.abs(answers[:, None] - answers).sum(axis=-1).max(axis=-1) / 2
    np.testing.assert_allclose(apart, np.not_equal.outer(after, after), atol=0.2)


def test_it_keeps_its_classes_in_a_stable_world(facts):
    agent = teach(BayesAgent(facts, 0), facts, PAIRS, 162, 0)
    found, chance = partition(agent)
    assert found == PAIRS
    assert chance > 0.9


def test_a_missing_tag_is_no_particular_command(facts):
    agent = teach(BayesAgent(facts, 0), facts, PAIRS, 90, 0, tagged=False)
    push, lift, press = agent.predict(LOOK, facts.commands_at(0))[:, 0]
    np.testing.assert_allclose([lift, press], [push, push])
    np.testing.assert_allclose(push[1:4], 1 / 3, atol=0.15)


def test_a_probe_is_learned_as_a_dirichlet(facts):
    agent, probe = BayesAgent(facts, 0), facts.commands_at(None)[0]
    for force_n in (5.5, 5.5, 6.5):
        agent.see(LOOK)
        agent.tag(probe)
        agent.learn(Record(None, (force_n, 0.0, 0.0)))
    alpha = np.full((3, facts.bins), PSEUDOCOUNT)
    alpha[0, 5:7] += (2, 1)
    alpha[1:, 0] += 3
    mean = alpha / alpha.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(agent.predict(LOOK, [probe])[0], mean)
    variance = (mean * (1 - mean)).sum() / (alpha[0].sum() + 1)
    assert agent.uncertainty(LOOK, [probe])[0] == pytest.approx(variance)


def test_it_is_least_sure_of_the_station_that_surprised_it(facts):
    agent = teach(BayesAgent(facts, 0), facts, PAIRS, 90, 0)
    agent.see(LOOK)
    agent.tag(facts.commands_at(3)[0])
    agent.learn(Record(3, (14.5, 16.0, 10.0)))
    menu = facts.commands[:18]
    assert menu[agent.uncertainty(LOOK, menu).argmax()].station == 3
