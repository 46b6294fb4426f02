import numpy as np
import pytest

from ros2_twins.trial import Look, Site
from ros2_twins.worlds.families import FAMILIES
from ros2_twins.worlds.fault_plan import FAULTS, draw_fault
from ros2_twins.worlds.mechanisms import Bolts, Contents, Magnets
from ros2_twins.worlds.setting import Cartridge, Setting

EVERYTHING = Cartridge(0.7, 1.1, 600.0, Magnets(6, 4), Bolts(()), Contents(0.3, 0.005, 500))
SOUND = Setting(Look((0,) * 6, (0,) * 6), (EVERYTHING,) * 6)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("site", Site)
def test_every_site_draws_all_of_its_two_or_more_kinds_within_their_sizes(family, site):
    rng, offered = np.random.default_rng(1), FAMILIES[family].faults
    faults = [draw_fault(site, offered, rng) for _ in range(100)]
    kinds = {name for name in offered if FAULTS[name].site is site}
    assert len(kinds) >= 2
    assert {fault.kind for fault in faults} == kinds
    assert all(min(FAULTS[f.kind].sizes) <= f.size <= max(FAULTS[f.kind].sizes) for f in faults)


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_made_at_its_site_and_nowhere_else(name):
    kind = FAULTS[name]
    faulty = kind.apply(SOUND, 3, kind.sizes[0])
    target = faulty.injection and faulty.injection.target
    swapped = [i for i, c in enumerate(faulty.cartridges) if c != SOUND.cartridges[i]]
    assert swapped == ([3] if kind.site is Site.WORLD else [])
    assert (faulty.tool != SOUND.tool) == (kind.site is Site.EMBODIMENT)
    assert (target == "trajectory") == (kind.site is Site.ACTUATOR)
    assert (target in ("joints", "wrench", "image")) == (kind.site is Site.SENSOR)
    assert (target == "record") == (kind.site is Site.RECORD)
