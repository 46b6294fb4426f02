from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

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
    assert (together(look.colours) == together(before)).all()
    assert (together(look.shapes) == together(before)).all()
    parted = (together(before) & ~together(after)).any()
    joined = (~together(before) & together(after)).any()
    assert (parted, joined) == (change is Change.SPLIT, change is Change.MERGE)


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
