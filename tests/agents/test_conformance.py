"""What every shipped agent must do, on every family."""

import numpy as np
import pytest

from ros2_twins.agents.registry import AGENTS, agent_factory
from ros2_twins.errors import TwinsError
from ros2_twins.keys import Keys
from ros2_twins.protocol.schedule import balanced
from ros2_twins.sim.rig import SimRig
from ros2_twins.worlds.families import FAMILIES
from ros2_twins.worlds.world import Change


@pytest.fixture(scope="module", params=FAMILIES)
def trials(request, simulator, facts):
    keys = Keys(1000, "conformance")
    rig = SimRig(simulator, keys)
    rig.arrange(FAMILIES[request.param].draw(Change.STABLE, keys.rng("world")).before)
    commands = balanced(facts.commands, 72, keys.rng("policy"))
    return [(rig.look(i), c, rig.execute(i, c)) for i, c in enumerate(commands)]


@pytest.fixture(params=AGENTS)
def new_agent(request, facts):
    return lambda: agent_factory(request.param)(facts, 7)


@pytest.fixture
def answers(facts, trials):
    return lambda agent: agent.predict(trials[0][0], facts.commands)


def teach(agent, trials, *, tagged=True):
    for look, command, record in trials:
        agent.see(look)
        if tagged:
            agent.tag(command)
        agent.learn(record)
    return agent


@pytest.mark.parametrize("tagged", [True, False])
@pytest.mark.parametrize("count", [0, 30])
def test_answers_are_distributions(new_agent, trials, answers, facts, count, tagged):
    answer = answers(teach(new_agent(), trials[:count], tagged=tagged))
    assert answer.shape == (len(facts.commands), len(facts.channels), facts.bins)
    assert (answer >= 0).all()
    np.testing.assert_allclose(answer.sum(axis=-1), 1)


def test_the_same_seed_and_trials_give_the_same_answers_whatever_was_asked(
    new_agent, trials, answers, facts
):
    pestered = new_agent()
    for look, command, record in trials[:20]:
        pestered.see(look)
        pestered.tag(command)
        pestered.predict(look, facts.commands[::-1])
        if hasattr(pestered, "uncertainty"):
            pestered.uncertainty(look, facts.commands)
        pestered.learn(record)
    np.testing.assert_array_equal(answers(pestered), answers(teach(new_agent(), trials[:20])))


def test_an_answer_does_not_depend_on_the_rest_of_the_query(new_agent, trials, answers, facts):
    agent = teach(new_agent(), trials[:20])
    some = agent.predict(trials[0][0], facts.commands[::-5])
    np.testing.assert_allclose(some, answers(agent)[::-5], atol=1e-12)


def test_a_snapshot_can_be_restored_many_times(new_agent, trials, answers):
    agent = teach(new_agent(), trials[:15])
    state, then = agent.snapshot(), answers(agent)
    later = answers(teach(agent, trials[15:30]))
    assert not np.array_equal(later, then)
    for _ in range(2):
        agent.restore(state)
        np.testing.assert_array_equal(answers(agent), then)
        np.testing.assert_array_equal(answers(teach(agent, trials[15:30])), later)


def test_it_predicts_unseen_trials_better_than_chance(new_agent, trials, answers, facts):
    answer = answers(teach(new_agent(), trials[:48]))
    chances = [
        answer[facts.commands.index(command), range(3), facts.bins_of(record)]
        for _, command, record in trials[48:]
    ]
    assert np.log(chances).mean() > np.log(2 / facts.bins)


def test_an_unknown_agent_is_refused_with_the_valid_names():
    with pytest.raises(TwinsError, match=r"'oracle'.*bayes"):
        agent_factory("oracle")
