import subprocess
import sys

import numpy as np
import pytest

from ros2_twins.protocol.schedule import diagnostic_menu
from ros2_twins.protocol.screening import locatable, needs_two, shifts_bins
from ros2_twins.trial import Site

FORCE, TRAVEL, SHIFT = range(3)
CONTACTS = ("push", "lift", "press", "pad")
WORLD = [(("lift",), FORCE, 1)]
FORCE_SENSOR = [((*CONTACTS, "weigh"), FORCE, 1)]
CAMERA = [((*CONTACTS, "marker"), SHIFT, 1)]


def shifts_of(facts, moves):
    """The menu and its shifts, from (skills, channel, bins)."""
    menu = diagnostic_menu(facts, 0)
    shifts = np.zeros((len(menu), 3))
    for skills, channel, bins in moves:
        shifts[[command.skill in skills for command in menu], channel] = bins
    return menu, shifts


def placed(facts, moves):
    menu, shifts = shifts_of(facts, moves)
    return [site for site in Site if locatable(facts, menu, site, shifts)]


@pytest.mark.parametrize(
    ("moves", "sites"),
    [
        (WORLD, [Site.WORLD]),
        ([(CONTACTS, FORCE, 1)], [Site.EMBODIMENT]),
        ([((*CONTACTS, "move"), TRAVEL, 1), (CONTACTS, FORCE, 1)], [Site.ACTUATOR]),
        (FORCE_SENSOR, [Site.SENSOR]),
        ([*FORCE_SENSOR, (("echo",), FORCE, 1)], [Site.RECORD]),
        ([], []),
        ([(("lift",), FORCE, 0.69)], []),
        ([(("lift",), FORCE, 0.7)], [Site.WORLD]),
        ([(("echo",), FORCE, 1), (("move",), TRAVEL, 1)], []),
    ],
)
def test_a_clear_symptom_is_placed_at_the_one_site_that_explains_it(facts, moves, sites):
    assert placed(facts, moves) == sites


def test_a_reading_between_moved_and_still_rules_nothing_out(facts):
    assert Site.WORLD not in placed(facts, [*WORLD, (("pad",), FORCE, 0.1)])
    assert Site.SENSOR not in placed(facts, [*FORCE_SENSOR, (("echo",), FORCE, 0.1)])


def test_a_pair_needs_two_sites_only_if_no_one_link_reaches_all_that_moves(facts):
    actuator = [((*CONTACTS, "move"), TRAVEL, 1)]
    assert needs_two(facts, *shifts_of(facts, WORLD + CAMERA))
    assert not needs_two(facts, *shifts_of(facts, WORLD + FORCE_SENSOR))
    assert not needs_two(facts, *shifts_of(facts, WORLD + actuator))


def test_a_shift_is_the_rms_in_bins_of_what_an_agent_can_tell_apart(facts):
    widths = np.array([channel.bin_width for channel in facts.channels])
    healthy = np.array([[[5, 5, 20]], [[6, 5, 20]]]) * widths
    faulty = np.array([[[8, 5, 30]], [[2, 5, 30]]]) * widths
    np.testing.assert_allclose(shifts_bins(facts, healthy, faulty), [[12.5**0.5, 0, 0]])


def test_faults_are_drawn_and_screened_with_no_diagnoser_loaded():
    code = "import sys, ros2_twins.protocol.generate; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "ros2_twins.protocol.screening" in loaded
    assert not {"ros2_twins.agents.diagnoser", "ros2_twins.protocol.format_1"} & set(loaded)
