from copy import deepcopy
from itertools import product

import numpy as np
import pytest
from scipy.stats import entropy

from ros2_twins.agents.diagnoser import DIRECT, INDIRECT, SITE_SETS, Diagnoser
from ros2_twins.protocol.schedule import diagnostic_menu
from ros2_twins.trial import Record, Site

CONTACTS = ("push", "lift", "press", "pad")
USUAL, ODD = Record(None, (0.0, 0.0, 0.0)), Record(None, (5.0, 0.0, 0.0))


@pytest.fixture
def menu(facts):
    return diagnostic_menu(facts, 0)


@pytest.fixture
def prediction(facts, menu):
    """Every reading is expected in bin 0."""
    return np.tile(np.eye(facts.bins)[0], (len(menu), len(facts.channels), 1))


@pytest.mark.parametrize(
    ("site", "skills", "values"),
    [
        (Site.WORLD, ("push", "lift"), (5, 0, 5)),
        (Site.EMBODIMENT, CONTACTS, (5, 0, 5)),
        (Site.ACTUATOR, (*CONTACTS, "move"), (5, 5, 5)),
        (Site.SENSOR, (*CONTACTS, "weigh"), (5, 0, 0)),
        (Site.SENSOR, (*CONTACTS, "move", "home"), (0, 5, 0)),
        (Site.SENSOR, (*CONTACTS, "marker"), (0, 0, 5)),
        (Site.RECORD, (*CONTACTS, "weigh", "echo"), (5, 0, 0)),
    ],
)
def test_the_pattern_of_broken_readings_names_the_site(
    facts, menu, prediction, site, skills, values
):
    diagnoser = Diagnoser(facts, menu, doubt=0.01)
    for command in menu * 3:
        read = values if command.skill in skills else (0, 0, 0)
        if command.skill == "move":  # it reads only the travel
            read = (0, read[1], 0)
        diagnoser.observe(prediction, command, Record(command.station, read))
    assert diagnoser.posterior()[list(Site).index(site)] > 0.9
    diagnoser.begin_episode()
    np.testing.assert_allclose(diagnoser.posterior(), 0.2)


def test_a_predictor_that_knows_nothing_gives_no_evidence(facts, menu, prediction):
    diagnoser = Diagnoser(facts, menu)
    diagnoser.observe(np.full_like(prediction, 1 / facts.bins), menu[-1], ODD)
    np.testing.assert_allclose(diagnoser.posterior(), 0.2)


def test_a_predictor_that_erred_in_the_sham_block_is_trusted_less(facts, menu, prediction):
    echo, chances = menu[3], []
    for sham in (USUAL, Record(None, (5.0, 5.0, 5.0))):
        diagnoser = Diagnoser(facts, menu)
        for _ in range(18):
            diagnoser.calibrate(prediction, echo, sham)
        diagnoser.observe(prediction, echo, ODD)
        chances.append(diagnoser.posterior()[list(Site).index(Site.RECORD)])
    assert chances[0] > 0.6
    assert chances[1] == pytest.approx(0.2, abs=0.03)


def test_without_a_tag_the_likelihood_is_the_mean_over_the_declared_policy(facts, menu, prediction):
    diagnoser = Diagnoser(facts, menu, doubt=0.1)
    diagnoser.observe(prediction, None, ODD)
    expected = [
        np.mean([chance(facts, link, c, (5, 0, 0)) for link in links for c in menu[3:]])
        for links in links_by_site(facts)
    ]
    np.testing.assert_allclose(diagnoser.posterior(), expected / np.sum(expected))


def test_information_is_the_expected_fall_in_entropy(facts, menu, prediction):
    diagnoser = Diagnoser(facts, menu, doubt=0.1)
    for command, information in zip(menu, diagnoser.information(prediction), strict=True):
        left = 0
        for bins in product((0, 5), repeat=3):  # bin 5 stands for all 15 unexpected bins
            after = deepcopy(diagnoser)
            values = tuple(b * c.bin_width for b, c in zip(bins, facts.channels, strict=True))
            after.observe(prediction, command, Record(command.station, values))
            by_site = [
                np.mean([chance(facts, link, command, bins) for link in links])
                for links in links_by_site(facts)
            ]
            left += 15 ** np.count_nonzero(bins) * np.mean(by_site) * entropy(after.posterior())
        assert information == pytest.approx(np.log(5) - left)


def links_by_site(facts):
    return [[link for link in facts.wiring if link.site is site] for site in Site]


def chance(facts, link, command, bins):
    """The diagnoser's equation, one reading at a time, with a doubt of 0.1."""
    total = 1.0
    for channel, found in zip(facts.channels, bins, strict=True):
        reading = command.skill, channel.name
        broken = DIRECT if reading in link.direct else INDIRECT if reading in link.indirect else 0
        total *= (1 - broken) * (0.9 * (found == 0) + 0.1 / 16) + broken / 16
    return total


def test_a_masked_channel_is_no_evidence_for_a_site_or_against_it(facts, menu, prediction):
    masked, dead = (Diagnoser(facts, menu, 0.01, name) for name in ("travel_mm", ""))
    move = next(command for command in menu if command.skill == "move")
    expected = []
    for travel in (0.0, 9.0):
        masked.begin_episode()
        masked.observe(prediction, move, Record(None, (0.0, travel, 0.0)))
        expected.append(masked.posterior())
    dead.observe(prediction, move, USUAL)
    world, _, actuator, *_ = expected[0]
    assert list(expected[0]) == list(expected[1])
    assert actuator == pytest.approx(world)
    assert dead.posterior()[2] < dead.posterior()[0] / 2


@pytest.mark.parametrize("sites", [(Site.SENSOR,), (Site.SENSOR, Site.RECORD)])
def test_two_sites_are_named_only_if_one_cannot_explain_the_readings(
    facts, menu, prediction, sites
):
    diagnoser = Diagnoser(facts, menu, doubt=0.01)
    diagnoser.begin_episode(2)
    assert diagnoser.posterior() == pytest.approx([1 / 15] * 15)
    for command in menu * 4:
        force = Site.RECORD in sites and command.skill in (*CONTACTS, "weigh", "echo")
        values = 5 * force, 0, 5 * (command.skill in (*CONTACTS, "marker"))
        diagnoser.observe(prediction, command, Record(command.station, values))
    assert SITE_SETS[diagnoser.posterior().argmax()] == sites
