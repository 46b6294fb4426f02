import numpy as np
import pytest

from ros2_twins.agents.bayes import BayesAgent
from ros2_twins.agents.neural.ensemble import EnsembleAgent
from ros2_twins.agents.neural.observer import PerspectiveAgent
from ros2_twins.agents.neural.replay import Replay
from ros2_twins.agents.policies import best
from ros2_twins.agents.sorting import Records
from ros2_twins.trial import Look, Record, Trial, UntaggedTrial

LOOK = Look((0, 1, 2, 0, 1, 2), (0, 1, 2, 0, 1, 2))
FORCES_N = {"push": 2.5, "lift": 7.5, "press": 12.5}


def rounds(commands, count, forces_n=FORCES_N):
    return [
        Trial(LOOK, command, Record(command.station, (forces_n[command.skill], 5.25, 5.25)))
        for _ in range(count)
        for command in commands
    ]


def teach(agent, trials, *, tagged=True):
    for trial in trials:
        agent.see(trial.look)
        if tagged:
            agent.tag(trial.command)
        agent.learn(trial.record)
    return agent


@pytest.mark.parametrize("kind", [EnsembleAgent, PerspectiveAgent])
def test_a_network_learns_each_commands_outcome_and_forgets_it_for_a_new_one(kind, facts):
    commands = facts.commands_at(0)
    agent = teach(kind(facts, 0), rounds(commands, 30))
    assert agent.predict(LOOK, commands)[:, 0].argmax(-1).tolist() == [2, 7, 12]
    teach(agent, rounds(commands, 30, FORCES_N | {"lift": 4.5}))
    assert agent.predict(LOOK, commands)[:, 0].argmax(-1).tolist() == [2, 4, 12]


def test_with_no_tag_the_ensemble_learns_the_mixture_over_a_stations_commands(facts):
    commands = facts.commands_at(0)
    agent = teach(EnsembleAgent(facts, 0), rounds(commands, 60), tagged=False)
    thirds = np.add.reduceat(agent.predict(LOOK, commands)[:, 0], [0, 5, 10], axis=-1)
    np.testing.assert_allclose(thirds, 1 / 3, atol=0.1)


def test_the_ensemble_disagrees_most_about_a_station_that_it_has_not_touched(facts):
    trials = [
        trial
        for _ in range(8)
        for station, force_n in ((0, 2.5), (1, 12.5))
        for trial in rounds(facts.commands_at(station), 1, dict.fromkeys(FORCES_N, force_n))
    ]
    agent = teach(EnsembleAgent(facts, 0), trials)
    doubt = [agent.uncertainty(LOOK, facts.commands_at(station)) for station in range(3)]
    assert doubt[2].min() > max(doubt[0].max(), doubt[1].max())


def test_g_is_slow_and_moves_with_the_records(facts):
    commands = facts.commands_at(0)
    agent, trials = PerspectiveAgent(facts, 0), rounds(commands, 40)
    g = agent.latents(trials)
    assert g.shape == (120, 12)
    # A step goes a tenth of the way to a normalised vector, whose norm is at most √12.
    assert np.linalg.norm(np.diff(g, axis=0), axis=1).max() <= 0.2 * 12**0.5
    other = agent.latents([*trials[:60], *rounds(commands, 20, dict.fromkeys(FORCES_N, 0.5))])
    np.testing.assert_allclose(other[:60], g[:60], atol=1e-6)
    assert np.abs(other[60:] - g[60:]).max() > 0.01


@pytest.mark.parametrize("kind", [EnsembleAgent, PerspectiveAgent, BayesAgent])
def test_an_agent_that_chooses_keeps_coming_back_to_every_command(kind, facts):
    agent, rng, commands, chosen = (
        kind(facts, 0),
        np.random.default_rng(0),
        facts.station_commands,
        [],
    )
    for _ in range(126):
        chosen.append(command := best(commands, agent.uncertainty(LOOK, commands), rng))
        noise_n = 1.5 if command.station == 0 else 0.2  # It stays unsure of one station.
        force_n = rng.normal(FORCES_N[command.skill], noise_n)
        teach(agent, [Trial(LOOK, command, Record(command.station, (force_n, 5.25, 5.25)))])
    assert set(chosen[:54]) == set(chosen[54:]) == set(commands)


def test_a_record_fades_with_age_and_when_its_commands_latest_contradicts_it(facts):
    records, (push, lift, _) = Records.none(facts), facts.commands_at(0)
    for command, force_n in ((push, 2.5), (lift, 7.5), (push, 5.5), (push, 5.6)):
        records = records.with_one(facts, command, Record(0, (force_n, 5.25, 5.25)))
    expected = np.zeros((4, len(facts.commands)))
    expected[range(4), [0, 1, 0, 0]] = [0.1, 1, 1, 1] * 0.5 ** (np.array([3, 2, 1, 0]) / 40)
    np.testing.assert_allclose(Replay(facts).weights(records, LOOK), expected, atol=1e-9)


def test_g_is_read_with_tags_or_without(facts):
    agent, trials = PerspectiveAgent(facts, 0), rounds(facts.commands_at(0), 2)
    untagged = [UntaggedTrial(trial.look, None, trial.record) for trial in trials]
    assert np.abs(agent.latents(untagged) - agent.latents(trials)).max() > 1e-3


def test_stations_whose_records_of_a_skill_agree_lend_them_to_each_other(facts):
    records, pushes = Records.none(facts), [facts.commands_at(station)[0] for station in range(3)]
    taught = [*zip(pushes, (2.5, 3.0, 9.0), strict=True), (facts.commands_at(1)[1], 2.5)]
    for command, force_n in taught:
        records = records.with_one(facts, command, Record(command.station, (force_n, 5.25, 5.25)))
    first = Replay(facts).weights(records, LOOK)[0] / 0.5 ** (3 / 40)
    lent = [first[facts.commands.index(command)] for command, _ in taught]
    np.testing.assert_allclose(lent, [1, np.exp(-0.5), 0, 0], atol=1e-9)
