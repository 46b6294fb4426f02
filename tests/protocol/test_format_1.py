"""A study of version 0.1 keeps its diagnoser and its adaptive probe."""

from collections import Counter
from copy import deepcopy
from itertools import product

import numpy as np
import pytest
from scipy.stats import entropy

from ros2_twins.agents.diagnoser import SITE_SETS
from ros2_twins.protocol.format_1 import DIRECT, INDIRECT, BinDiagnoser
from ros2_twins.protocol.schedule import Budget, diagnostic_menu
from ros2_twins.recording.stream_log import read_stream
from ros2_twins.study.anchor import draw_anchor, simulate_anchor
from ros2_twins.study.file import Study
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


@pytest.fixture
def begun(facts, menu, prediction):
    """A diagnoser in an episode, after a sham block with this record. With none, its ε is 0.5."""

    def make(sham=USUAL, masked="", most=1):
        diagnoser = BinDiagnoser(facts, menu, masked)
        for _ in range(18 * bool(sham)):
            diagnoser.calibrate(prediction, menu[3], sham)
        diagnoser.begin_episode(prediction, most)
        return diagnoser

    return make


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
    menu, prediction, begun, site, skills, values
):
    diagnoser = begun()
    for command in menu * 3:
        read = values if command.skill in skills else (0, 0, 0)
        if command.skill == "move":  # it reads only the travel
            read = (0, read[1], 0)
        diagnoser.observe(prediction, command, Record(command.station, read))
    assert diagnoser.posterior()[list(Site).index(site)] > 0.9
    diagnoser.begin_episode(prediction)
    np.testing.assert_allclose(diagnoser.posterior(), 0.2)


def test_a_predictor_that_knows_nothing_gives_no_evidence(facts, menu, prediction, begun):
    diagnoser = begun(None)
    diagnoser.observe(np.full_like(prediction, 1 / facts.bins), menu[-1], ODD)
    np.testing.assert_allclose(diagnoser.posterior(), 0.2)


def test_a_predictor_that_erred_in_the_sham_block_is_trusted_less(menu, prediction, begun):
    echo, chances = menu[3], []
    for sham in (USUAL, Record(None, (5.0, 5.0, 5.0))):
        diagnoser = begun(sham)
        diagnoser.observe(prediction, echo, ODD)
        chances.append(diagnoser.posterior()[list(Site).index(Site.RECORD)])
    assert chances[0] > 0.6
    assert chances[1] == pytest.approx(0.2, abs=0.03)


def test_without_a_tag_the_likelihood_is_the_mean_over_the_declared_policy(
    facts, menu, prediction, begun
):
    diagnoser = begun(None)
    diagnoser.observe(prediction, None, ODD)
    expected = [
        np.mean([chance(facts, link, c, (5, 0, 0)) for link in links for c in menu[3:]])
        for links in links_by_site(facts)
    ]
    np.testing.assert_allclose(diagnoser.posterior(), expected / np.sum(expected))


def test_information_is_the_expected_fall_in_entropy(facts, menu, prediction, begun):
    diagnoser = begun(None)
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
    """The diagnoser's equation, one reading at a time, with a doubt of 0.5."""
    total = 1.0
    for channel, found in zip(facts.channels, bins, strict=True):
        reading = command.skill, channel.name
        broken = DIRECT if reading in link.direct else INDIRECT if reading in link.indirect else 0
        total *= (1 - broken) * (0.5 * (found == 0) + 0.5 / 16) + broken / 16
    return total


def test_a_masked_channel_is_no_evidence_for_a_site_or_against_it(menu, prediction, begun):
    masked, dead = (begun(masked=name) for name in ("travel_mm", ""))
    move = next(command for command in menu if command.skill == "move")
    expected = []
    for travel in (0.0, 9.0):
        masked.begin_episode(prediction)
        masked.observe(prediction, move, Record(None, (0.0, travel, 0.0)))
        expected.append(masked.posterior())
    dead.observe(prediction, move, USUAL)
    world, _, actuator, *_ = expected[0]
    assert list(expected[0]) == list(expected[1])
    assert actuator == pytest.approx(world)
    assert dead.posterior()[2] < dead.posterior()[0] / 2


@pytest.mark.parametrize("sites", [(Site.SENSOR,), (Site.SENSOR, Site.RECORD)])
def test_two_sites_are_named_only_if_one_cannot_explain_the_readings(
    menu, prediction, begun, sites
):
    diagnoser = begun(most=2)
    assert diagnoser.posterior() == pytest.approx([1 / 15] * 15)
    for command in menu * 4:
        force = Site.RECORD in sites and command.skill in (*CONTACTS, "weigh", "echo")
        values = 5 * force, 0, 5 * (command.skill in (*CONTACTS, "marker"))
        diagnoser.observe(prediction, command, Record(command.station, values))
    assert SITE_SETS[diagnoser.posterior().argmax()] == sites


BUDGET = Budget(
    development_min=24, development_max=24, revision=8, checkpoint_every=4, sham=2, episode=2,
    adaptive=12,
)  # fmt: skip
STUDY = Study(
    format=1, seed=1000, trials=BUDGET, oracle_draws=16, controls=["adaptive", "persistent"],
    keep_raw="none",
)  # fmt: skip


@pytest.fixture(scope="module")
def logs(profile, tmp_path_factory):
    simulate_anchor(STUDY, profile, STUDY.assignments()[0], folder := tmp_path_factory.mktemp("1"))
    return {log.condition: log for log in map(read_stream, folder.iterdir())}


def test_its_streams_are_live_and_whole_with_no_healthy_episode_and_no_verdict_of_none(logs):
    assert len(logs) == 3 + 6
    for name, log in logs.items():
        assert (log.truth.part, log.shared, len(log.truth.episodes)) == ("whole", {}, 5)
        assert np.shape(list(log.twin("bayes", name).sites.values())) == (5, 5)


def test_a_fork_starts_as_its_parent_ended_and_then_learns_from_tags(logs):
    for row in (stream.condition for stream in STUDY.streams()[3:]):
        parent = logs[row.forks[-1]].twin("bayes", row.forks)
        fork = logs[row.name].twin("bayes", row.name)
        assert np.array_equal(fork.answers[0], parent.answers[2])
        assert not np.array_equal(fork.answers[0], fork.answers[3])

    def told_apart(answer):
        return np.abs(answer[0:18:3] - answer[1:18:3]).max()  # two skills at one station

    watcher = logs["adaptive_B_E"].twin("bayes", "adaptive_B_E").answers
    assert told_apart(watcher[0]) < 1e-9 < 0.05 < told_apart(watcher[3])


def test_the_probe_restores_ds_coupling_and_its_variant_does_not(logs):
    for name, coupled in (("adaptive_D", True), ("persistent_D", False)):
        log = logs[name]
        pairs = [(t.command, c) for t, c in zip(log.trials, log.executed, strict=True)]
        before, probed = pairs[: log.truth.inherited], pairs[log.truth.inherited :]
        assert any(issued != executed for issued, executed in before)
        assert all(issued == executed for issued, executed in probed) == coupled
        assert all(issued.stratum == executed.stratum for issued, executed in probed)


def test_forks_spend_one_quota_of_their_own(logs):
    def spent(log):
        blocks = log.trials_in("adaptive"), *log.episodes.values()
        return [Counter(trial.command.cost for trial in block) for block in blocks]

    assert spent(logs["adaptive_E"])[0].total() == 12
    assert all(
        spent(log) == spent(logs["adaptive_E"]) for log in logs.values() if log.truth.inherited
    )


def test_a_stream_that_fails_takes_only_its_own_forks_along(profile, conduct, table):
    protocol, jams = draw_anchor(STUDY, profile, STUDY.assignments()[0]), iter([True])
    rig = table(jams=lambda slot, command: slot == 28 and next(jams, False))
    tapes = conduct(rig, protocol=protocol, controls=["adaptive"]).values()
    failed = [tape.opening.condition for tape in tapes if tape.ending.failure]
    assert failed == [t.opening.condition for t in tapes if t.opening.condition.endswith(failed[0])]
