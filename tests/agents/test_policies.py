import numpy as np

from ros2_twins.agents.policies import Choice, uncertainty


def choose(facts, values, *, diagnosing, seed=0):
    def value(commands):
        return np.array([values.get(command, 0.0) for command in commands])

    rng = np.random.default_rng(seed)
    return uncertainty(Choice(facts.commands, facts.commands[0], diagnosing, value, rng, None, ()))


def test_it_keeps_to_the_prescribed_tier_while_learning_and_not_while_diagnosing(facts):
    on_station, probe = facts.commands[4], facts.commands[-1]
    values = {on_station: 1.0, probe: 2.0}
    assert choose(facts, values, diagnosing=False) == on_station
    assert choose(facts, values, diagnosing=True) == probe


def test_ties_are_broken_at_random(facts):
    tied = dict.fromkeys(facts.commands[3:6], 1.0)
    assert {choose(facts, tied, diagnosing=False, seed=seed) for seed in range(40)} == set(tied)
