"""What every family must do."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ros2_twins.keys import Keys
from ros2_twins.protocol.generate import Generator, identifiable
from ros2_twins.protocol.truth import Assignment, Oracles
from ros2_twins.trial import Site
from ros2_twins.worlds.families import FAMILIES
from ros2_twins.worlds.world import Change


def together(codes):
    return np.equal.outer(codes, codes)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("change", Change)
@given(seed=st.integers(0, 2**32))
def test_looks_predict_the_classes_until_the_change(family, change, seed):
    world = FAMILIES[family].draw(change, np.random.default_rng(seed))
    assert world == FAMILIES[family].draw(change, np.random.default_rng(seed))
    look, before, after = world.before.appearance, world.before.classes, world.after.classes
    assert world.after.appearance == look
    assert (together(before) >= together(look.colours) & together(look.shapes)).all()
    parted = (together(before) & ~together(after)).any()
    joined = (~together(before) & together(after)).any()
    assert (parted, joined) == (change is Change.SPLIT, change is Change.MERGE)
    assert (world.before == world.after) == (change is Change.STABLE)
    assert min(len(set(before)), len(set(after))) >= 2
    assert {*world.before.cartridges, *world.after.cartridges} <= {*FAMILIES[family].cartridges}


@pytest.mark.parametrize("family", FAMILIES)
def test_an_anchor_is_identifiable_on_fresh_noise_and_has_a_fault_at_every_site(
    family, simulator, study, facts
):
    keys = Keys(1000, f"{family}-0000")
    first, second = (
        Generator(simulator.runner(Keys(1000, name)), facts, keys, 32) for name in "ab"
    )
    truths, _ = first.anchor(
        Assignment(keys.anchor, family, Change.SPLIT), study.trials, study.evaluations
    )
    (truth,) = truths.values()
    world = truth.world
    fresh = [second.frequencies(s, facts.commands, 32) for s in (world.before, world.after)]
    assert identifiable(facts, world, Oracles(*fresh))
    assert sorted(fault.site for fault in truth.faults.values()) == sorted(Site)
    assert {fault.kind for fault in truth.faults.values()} <= {*FAMILIES[family].faults}


def test_no_two_families_share_a_cartridge_and_the_held_out_one_shares_no_fault():
    cartridges = [c for family in FAMILIES.values() for c in family.cartridges]
    assert len(set(cartridges)) == len(cartridges)
    (held_out,) = (family for family in FAMILIES.values() if family.held_out)
    others = {kind for f in FAMILIES.values() if not f.held_out for kind in f.faults}
    assert not others & {*held_out.faults}


@pytest.mark.parametrize("change", [Change.SPLIT, Change.MERGE])
def test_one_two_and_three_skills_reveal_a_material_change_about_equally_often(change):
    def felt(c):
        return np.array([c.mass_kg * c.friction, c.mass_kg, c.stiffness_n_m])

    counts = Counter()
    for seed in range(600):
        world = FAMILIES["material"].draw(change, np.random.default_rng(seed))
        pairs = zip(world.before.cartridges, world.after.cartridges, strict=True)
        counts[max((felt(old) != felt(new)).sum() for old, new in pairs)] += 1
    assert set(counts) == {1, 2, 3}
    assert min(counts.values()) > 150
