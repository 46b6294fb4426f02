from functools import cache

import numpy as np
import pytest

from ros2_twins.keys import Keys
from ros2_twins.protocol.schedule import diagnostic_menu
from ros2_twins.trial import Look, Site
from ros2_twins.worlds.fault_plan import FAULTS
from ros2_twins.worlds.mechanisms import Bolts, Contents, Magnets
from ros2_twins.worlds.setting import Cartridge, Setting

CARTRIDGES = {
    "weaker_magnets": Cartridge(0.4, 0.6, 300.0, magnets=Magnets(6.0, 4.0)),
    "worn_bolts": Cartridge(0.4, 0.6, 300.0, bolts=Bolts(("rise",))),
    "settled_pad": Cartridge(0.4, 0.9, 300.0, contents=Contents(0.3, 0.005, 1500.0)),
    "spilt_contents": Cartridge(0.4, 0.9, 300.0, contents=Contents(0.3, 0.005, 1500.0)),
}
STATION = 2


@pytest.fixture(scope="module")
def read(simulator, facts):
    """Readings (commands, slots, channels), in bin widths. Settings share each slot's noise."""

    @cache
    def readings(setting):
        rig = simulator.runner(Keys(1000, "wiring"))
        rig.arrange(setting)
        menu = diagnostic_menu(facts, STATION)
        values = [
            [rig.execute(slot, command).record.values for slot in range(8)] for command in menu
        ]
        return np.array(values) / [channel.bin_width for channel in facts.channels]

    return readings


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_moves_its_direct_readings_and_none_off_its_link(read, facts, name):
    kind = FAULTS[name]
    (link,) = (w for w in facts.wiring if (w.site, w.channel) == (kind.site, kind.channel))
    cartridge = CARTRIDGES.get(name, Cartridge(0.7, 1.1, 600.0))
    sound = Setting(Look((0,) * 6, (0,) * 6), (cartridge,) * 6)
    change = read(kind.apply(sound, STATION, kind.sizes[1])) - read(sound)
    moved = {
        (command.skill, channel.name)
        for command, row in zip(diagnostic_menu(facts, STATION), change, strict=True)
        for channel, size in zip(facts.channels, np.abs(row).mean(axis=0), strict=True)
        if size > 0.15
    }
    assert moved
    assert moved <= {*link.direct, *link.indirect}
    # The direction of a stroke on an object can hide a bias, and a reading of 0 hides a gain.
    probes = {command.skill for command in facts.commands_at(None)}
    if name.endswith("gain"):
        probes -= {"home", "marker"}
    assert {reading for reading in link.direct if reading[0] in probes} <= moved


def test_no_two_sites_share_a_pattern(facts):
    sites = {}
    for link in facts.wiring:
        pattern = frozenset(link.direct), frozenset(link.indirect)
        assert sites.setdefault(pattern, link.site) is link.site
    assert set(sites.values()) == set(Site)
