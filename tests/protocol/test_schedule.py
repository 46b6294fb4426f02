from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from ros2_twins.protocol.schedule import Budget, balanced, decouple
from ros2_twins.study.file import Level, Study
from ros2_twins.trial import Command, Site

TWO_LEVELS = Study(levels=(Level(), Level(stroke_mm=20, cost=3))).facts().commands


@given(seed=st.integers(0, 2**32), trials=st.integers(1, 200))
def test_the_declared_policy_is_balanced_however_long_it_runs(facts, seed, trials):
    commands = balanced(facts.commands, trials, np.random.default_rng(seed))
    assert len(commands) == trials
    assert np.ptp([commands.count(command) for command in facts.commands]) <= 1


@given(seed=st.integers(0, 2**32), commands=st.lists(st.sampled_from(TWO_LEVELS), max_size=80))
def test_d_keeps_each_slots_station_and_cost_and_each_stratums_commands(seed, commands):
    executed = decouple(commands, np.random.default_rng(seed))
    assert [(c.station, c.cost) for c in executed] == [(c.station, c.cost) for c in commands]
    assert Counter(executed) == Counter(commands)


def test_every_permutation_is_equally_likely_with_no_cap_on_matches():
    commands = [Command(0, skill, 0, 2.0) for skill in ("push", "lift", "press")]
    counts = Counter(decouple(commands, np.random.default_rng(seed)) for seed in range(1200))
    assert len(counts) == 6
    assert chisquare(list(counts.values())).pvalue > 1e-3


def test_pooled_over_anchors_the_executed_skill_is_independent_of_the_issued_one(facts):
    skills, table = ["push", "lift", "press"], np.zeros((3, 3))
    for seed in range(200):
        rng = np.random.default_rng(seed)
        issued = balanced(facts.commands, 144, rng)
        for a, b in zip(issued, decouple(issued, rng), strict=True):
            if a.station is not None:
                table[skills.index(a.skill), skills.index(b.skill)] += 1
    table /= table.sum()
    np.testing.assert_allclose(table, np.outer(table.sum(1), table.sum(0)), atol=0.01)


def test_d_executes_es_commands_block_by_block_and_is_told_the_issued_ones(anchor):
    e, d = anchor.logs["E"], anchor.logs["D"]
    assert [event for event in d.events if isinstance(event, Command)] == e.executed != d.executed
    start = 0
    for block in (block for phase in anchor.phases for block in phase.blocks):
        end = start + len(block.prescribed)
        assert Counter(d.executed[start:end]) == Counter(e.executed[start:end])
        start = end
    assert start == len(d.executed)


def test_the_rule_changes_at_the_drawn_trial_and_each_episode_has_only_its_own_fault(anchor):
    learning, sham, *episodes = anchor.phases
    development, revision = learning.blocks
    truth = anchor.truth
    assert (development.setting, revision.setting) == (truth.world.before, truth.world.after)
    assert len(development.prescribed) == truth.change_slot
    assert list(revision.cues) == [0, 8, 16, 24]
    assert sham.blocks[0].setting == truth.world.after
    assert sorted(episode.fault.site for episode in truth.episodes) == sorted(Site)
    assert [phase.blocks[0].setting for phase in episodes] == [
        episode.fault.applied(truth.world.after, truth.focal_station) for episode in truth.episodes
    ]


@pytest.mark.parametrize(
    "budget", [{"revision": 100}, {"revision": 12}, {"development_min": 200}], ids=str
)
def test_a_budget_that_cannot_be_scheduled_is_refused(budget):
    with pytest.raises(ValueError, match=next(iter(budget))):
        Budget(**budget)
