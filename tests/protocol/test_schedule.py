from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from ros2_twins.protocol.schedule import Budget, balanced, decouple, schedule
from ros2_twins.protocol.truth import Part
from ros2_twins.study.file import Level, Study
from ros2_twins.trial import Command, Site
from ros2_twins.worlds.families import family_of
from ros2_twins.worlds.world import Change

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


def test_d_executes_es_commands_and_is_told_the_issued_ones(anchor):
    e, d = anchor.logs["E"], anchor.logs["D"]
    assert [event for event in d.events if isinstance(event, Command)] == e.executed != d.executed
    assert Counter(d.executed) == Counter(e.executed)


@pytest.mark.parametrize("part", [Part.TEST, Part.WHOLE])
def test_each_episode_adds_only_its_own_fault_to_the_table_of_its_time(anchor, facts, part):
    truth = replace(anchor.truth, part=part)
    phases, world = schedule(truth, facts, anchor.budget), truth.world
    sham, *episodes = phases[:-1] if part is Part.TEST else phases[1:]
    early, revision = phases[-1 if part is Part.TEST else 0].blocks
    assert (early.setting, revision.setting) == (world.before, world.after)
    assert len(early.prescribed) == (truth.lead_in if part is Part.TEST else truth.change_slot)
    assert list(revision.cues) == [0, 8, 16]
    healthy = world.before if part is Part.TEST else world.after
    assert sham.blocks[0].setting == healthy
    assert sorted(fault.site for fault in truth.faults.values()) == sorted(Site)
    assert [phase.blocks[0].setting for phase in episodes] == [
        episode.fault.applied(healthy, truth.focal_station) if episode.fault else healthy
        for episode in truth.episodes
    ]
    assert len(episodes) == 6
    for block in (block for phase in phases for block in phase.blocks):
        assert Counter(block.decoupled) == Counter(block.prescribed)


def test_no_two_blocks_of_an_anchor_have_one_name_and_each_part_has_its_total(anchor, facts):
    world, names = family_of("material+correlated").draw(Change.SPLIT, anchor.keys.rng("")), []
    for part in Part:
        truth = replace(anchor.truth, part=part, world=world)
        blocks = [b for phase in schedule(truth, facts, anchor.budget) for b in phase.blocks]
        assert sum(len(block.prescribed) for block in blocks) == anchor.budget.total(truth)
        names += [block.name for block in blocks if part is not Part.FROZEN]
    assert len(set(names)) == len(names)


@pytest.mark.parametrize(
    "budget",
    [{"revision": 100}, {"revision": 12}, {"development_min": 200, "development_max": 199}],
    ids=str,
)
def test_a_budget_that_cannot_be_scheduled_is_refused(budget):
    with pytest.raises(ValueError, match=next(iter(budget))):
        Budget(**budget)
