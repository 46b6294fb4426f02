from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ros2_twins.analysis.referee.foresight import foresight_table
from ros2_twins.analysis.referee.leakage import Leakage
from ros2_twins.analysis.scored_twins import lives
from ros2_twins.report.referee.evidence import Evidence
from ros2_twins.report.referee.leaks import answer
from ros2_twins.trial import Channel, Look, Record, Site
from ros2_twins.worlds.families import FAMILIES
from ros2_twins.worlds.world import Change

ANCHORS, DEVELOPMENT = 16, 12
SHORT = {"development_min": DEVELOPMENT, "revision": 12}


@pytest.fixture(scope="module")
def logs_of(live_through):
    def run(family, change=None):
        streams = (
            live_through(i, {"a": {}}, family=family, change=change, only=["E"], trials=SHORT)
            for i in range(ANCHORS)
        )
        return [log for logs in streams for log in lives(logs).values()]

    return run


@pytest.fixture(scope="module")
def clean(logs_of):
    return logs_of("material")


def probe(logs):
    leakage = Leakage()
    for log in logs:
        leakage.add(log, [log])
    table = leakage.table()
    return table, answer(
        Evidence({"leakage": table, "foresight": foresight_table(pd.DataFrame(), [])})
    )


def painted(log, colours):
    """`colours(truth, slot, look)` is what the agent is shown instead."""
    events, slot = [], 0
    for event in log.events:
        slot += isinstance(event, Record)
        if isinstance(event, Look):
            event = Look(tuple(map(int, colours(log.truth, slot, event))), event.shapes)
        events.append(event)
    return replace(log, events=events)


def by_new_class(truth, slot, look):
    return truth.keys.rng("paint").permutation(6)[list(truth.world.after.classes)]


def by_change(truth, slot, look):
    pairs = zip(truth.world.before.cartridges, truth.world.after.cartridges, strict=True)
    return [0 if a != b else 1 + c for (a, b), c in zip(pairs, look.colours, strict=True)]


def by_contents(truth, slot, look):
    return [FAMILIES["material"].cartridges.index(c) // 3 for c in truth.world.after.cartridges]


def by_moment(truth, slot, look):
    return [(colour + (slot >= truth.change_slot)) % 6 for colour in look.colours]


def by_site(truth, slot, look):
    if not 0 <= (episode := slot - DEVELOPMENT - 1) < len(Site):
        return look.colours
    return [*look.colours[:-1], list(Site).index(truth.episodes[episode].fault.site)]


@pytest.mark.parametrize(
    ("colours", "target"),
    [
        (by_new_class, "new grouping"),
        (by_change, "stations that change"),
        (by_contents, "hidden contents"),
        (by_moment, "moment of the change"),
        (by_site, "fault site"),
    ],
)
def test_a_label_hidden_in_colour_is_found(clean, colours, target):
    _, found = probe([painted(log, colours) for log in clean])
    assert found.verdict == "Yes"
    assert target in found.reason


@pytest.mark.parametrize(
    ("family", "change"), [*((family, None) for family in FAMILIES), ("relational", Change.SPLIT)]
)
def test_no_leak_is_found_in_a_shipped_family(logs_of, family, change):
    table, found = probe(logs_of(family, change))
    assert found.verdict == "None found"
    assert list(table.verdict) == ["none found"] * 3 + ["no channel"] * 4


def test_looks_that_flicker_at_random_are_no_leak(clean):
    def flicker(truth, slot, look):
        return [*look.colours[:-1], truth.keys.rng("flicker", slot).integers(6)]

    table, found = probe([painted(log, flicker) for log in clean])
    assert found.verdict == "None found"
    assert list(table.verdict) == ["none found"] * 5 + ["no channel"] * 2


def test_words_that_vary_with_the_world_and_a_reward_are_found(clean, facts):
    def worded(log):
        first = replace(facts.commands[0], skill=f"push before a {log.truth.world.change}")
        return replace(log, facts=replace(facts, commands=(first, *facts.commands[1:])))

    paid = replace(facts, channels=(*facts.channels, Channel("reward", 1.0)))
    for logs, channel in (
        (map(worded, clean), "text"),
        ((replace(log, facts=paid) for log in clean), "reward"),
    ):
        table, found = probe(logs)
        assert (found.verdict, list(table.channel[table.verdict == "leak"])) == ("Yes", [channel])


def test_a_run_too_small_to_find_a_leak_does_not_deny_one(clean):
    assert probe([painted(log, by_moment) for log in clean[:8]])[1].verdict == "Not settled"
    assert probe([painted(log, by_moment) for log in clean[:10]])[1].verdict == "Yes"


def test_a_leak_in_a_third_of_one_familys_worlds_is_found(clean, logs_of):
    some = [painted(log, by_new_class) if i % 3 == 0 else log for i, log in enumerate(clean)]
    _, found = probe([*some, *logs_of("context")])
    assert found.sentence == "Yes: in material, looks give away the new grouping."


@pytest.mark.parametrize("change", [Change.SPLIT, Change.MERGE])
@pytest.mark.parametrize("name", FAMILIES)
def test_a_family_keeps_to_the_coincidence_that_it_declares(name, change):
    passed = []
    for seed in range(300):
        after = FAMILIES[name].draw(change, np.random.default_rng(seed)).after
        look = after.appearance
        colour, shape, truly = (
            np.equal.outer(x, x) for x in (look.colours, look.shapes, after.classes)
        )
        passed.append([(alike == truly).all() for alike in (colour, shape, colour & shape)])
    assert np.mean(passed, axis=0).max() < FAMILIES[name].coincidence


def test_one_agents_failure_does_not_take_an_anchor_from_the_probe(judge):
    evidence = judge({"dying": {"dies": 50}, "sound": {}}, anchors=1, copies=1)("")
    assert list(evidence.tables["leakage"].n_anchors) == [1] * 7
