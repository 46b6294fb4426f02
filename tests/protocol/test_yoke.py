import numpy as np
import pytest

from ros2_twins.protocol.yoke import YokeError, in_order
from ros2_twins.trial import Command


def first_station_tag(events):
    return next(i for i, e in enumerate(events) if isinstance(e, Command) and e.station is not None)


@pytest.mark.parametrize("stream", ["E", "A"])
def test_a_tagged_twin_fed_from_the_bag_is_bit_identical_to_the_live_one(
    anchor, watch, bits, stream
):
    log = anchor.logs[stream]
    live = bits(log.twins["bayes", stream])
    assert bits(log.twins["bayes", f"C_{stream}"]) == live == bits(watch(log.events))
    assert bits(log.twins["bayes", f"B_{stream}"]) != live


@pytest.mark.parametrize("late", [False, True], ids=["dropped", "late"])
def test_one_dropped_or_late_tag_breaks_the_equivalence(anchor, watch, bits, late):
    log = anchor.logs["E"]
    events = list(log.events)
    tag = events.pop(i := first_station_tag(events))
    if late:
        events.insert(i + 1, tag)
    assert bits(watch(events)) != bits(log.twins["bayes", "E"])


def test_scrambling_the_hidden_tags_leaves_b_bit_identical(anchor, facts, watch, bits):
    log, rng = anchor.logs["E"], np.random.default_rng(1)
    scrambled = [
        rng.choice(facts.commands_at(event.station)) if isinstance(event, Command) else event
        for event in log.events
    ]
    assert bits(watch(scrambled, tagged=False)) == bits(log.twins["bayes", "B_E"])
    assert bits(watch(scrambled, tagged=True)) != bits(log.twins["bayes", "C_E"])


def test_a_tag_after_its_record_is_refused(anchor):
    look, tag, record = anchor.logs["E"].events[:3]
    assert list(in_order([(0, look), (0, tag), (0, record)])) == [look, tag, record]
    with pytest.raises(YokeError, match="tag of trial 0 was due"):
        list(in_order([(0, look), (0, record), (0, tag)]))
