from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from ros2_twins.agents.bayes import BayesAgent
from ros2_twins.protocol.conditions import LETTERS, E
from ros2_twins.protocol.events import Cue
from ros2_twins.protocol.execution import SharedExecution
from ros2_twins.protocol.experiment import Experiment
from ros2_twins.protocol.twin_host import NewTwin
from ros2_twins.protocol.yoke import TwinFeed
from ros2_twins.recording.completeness import SequenceError, in_order
from ros2_twins.trial import Command, Record


def first_station_tag(events):
    return next(i for i, e in enumerate(events) if isinstance(e, Command) and e.station is not None)


@pytest.mark.parametrize("stream", ["E", "A"])
def test_a_tagged_twin_fed_from_the_bag_is_bit_identical_to_the_live_one(
    anchor, watch, bits, stream
):
    live, tagged, untagged = (
        bits(anchor.lives[name].twins["bayes", name])
        for name in (stream, f"C_{stream}", f"B_{stream}")
    )
    assert tagged == live == bits(watch(anchor.lives[stream].events))
    assert untagged != live


@pytest.mark.parametrize("late", [False, True], ids=["dropped", "late"])
def test_one_dropped_or_late_tag_breaks_the_equivalence(anchor, watch, bits, late):
    log = anchor.lives["E"]
    events = list(log.events)
    tag = events.pop(i := first_station_tag(events))
    if late:
        events.insert(i + 1, tag)
    assert bits(watch(events)) != bits(log.twins["bayes", "E"])


def test_scrambling_the_hidden_tags_of_development_leaves_b_bit_identical(
    anchor, facts, watch, bits
):
    life, rng = anchor.lives["B_E"], np.random.default_rng(1)
    scrambled = [
        rng.choice(facts.commands_at(event.station)) if isinstance(event, Command) else event
        for event in anchor.logs["E"].events[:-1]
    ] + anchor.tests["B_E"].events
    assert bits(watch(scrambled, tagged=False)) == bits(life.twins["bayes", "B_E"])
    assert bits(watch(scrambled, tagged=True)) != bits(watch(life.events, tagged=True))


def test_a_tag_after_its_record_is_refused(anchor):
    look, tag, record = anchor.logs["E"].events[:3]
    assert list(in_order([(0, look), (0, tag), (0, record)])) == [look, tag, record]
    with pytest.raises(SequenceError, match="tag of trial 0 was due"):
        list(in_order([(0, look), (0, record), (0, tag)]))


@pytest.mark.parametrize(("letter", "order"), [("B", "0235"), ("C", "012345"), ("R", "021354")])
def test_a_tag_comes_never_before_or_after_its_record(anchor, facts, letter, order):
    events, told = anchor.logs["E"].events[:6], []
    twins = SimpleNamespace(tell=lambda _, event: told.append(event))
    feed = TwinFeed(twins, NewTwin("bayes", letter, LETTERS[letter], facts, 0))
    for event in events:
        feed.give(event)
    assert told == [events[int(place)] for place in order]
    told.clear()
    for event in (test := [Cue("warm_up"), *events]):
        feed.give(event)
    assert told == test


def test_a_log_that_garbles_records_breaks_the_equivalence(
    anchor, simulator, in_memory, prescribed, bits
):
    host = in_memory({"bayes": BayesAgent})
    stream, tape = host.begin(E), host.tapes["E"]

    def garbled(slot, entry, add=tape.add):
        stored = add(slot, entry)
        return replace(stored, values=stored.values[::-1]) if isinstance(stored, Record) else stored

    tape.add = garbled
    execution = SharedExecution(simulator.runner(anchor.keys), anchor.keys)
    Experiment(execution, [stream], None, anchor.keys).run(anchor.phases)
    assert bits(tape.twins["bayes", "E"]) == bits(prescribed.twins[BayesAgent])
    assert bits(tape.twins["bayes", "C_E"]) != bits(tape.twins["bayes", "E"])


def test_a_twin_that_has_only_watched_goes_on_to_act(anchor, watch, bits):
    history, test = anchor.logs["E"], anchor.tests["B_E"]
    untagged = [event for event in history.events[:-1] if not isinstance(event, Command)]
    assert bits(anchor.lives["B_E"].twins["bayes", "B_E"]) == bits(watch(untagged + test.events))
    assert test.executed != anchor.tests["E"].executed
    assert history.twins["bayes", "B_E"].ending is None
