"""A link's numbering and encoding, with no ROS."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from ros2_twins.protocol.events import Cause, Ending, Output
from ros2_twins.protocol.rig import Reset
from ros2_twins.protocol.runner import Outcome, Sight
from ros2_twins.protocol.twin_host import Report
from ros2_twins.recording.completeness import SequenceError
from ros2_twins.ros.link import OrderedLink
from ros2_twins.trial import Look, Record


def batches(*values):
    texts = []
    sender = OrderedLink(texts.append, None, "nobody")
    for slot, value in enumerate(values):
        sender.add("stream", value, slot)
        sender.push()
    return texts


def delivered(texts):
    receiver = OrderedLink(None, lambda *_: True, "x")
    for text in texts:
        receiver.arrived(text)
        (item,) = receiver.receive()
        yield item


TWELVE = batches(*[Ending()] * 12)


def test_batches_are_delivered_in_order():
    assert [item.slot for item in delivered(TWELVE)] == list(range(12))


@given(st.integers(0, 10))
def test_nothing_after_a_lost_message_is_delivered_and_the_loss_is_named(lost):
    items = []
    with pytest.raises(SequenceError, match=f"message {lost} of x was lost"):
        items.extend(delivered(TWELVE[:lost] + TWELVE[lost + 1 :]))
    assert len(items) == lost


@given(st.integers(0, 11), st.integers(1, 12))
def test_a_repeat_is_noticed_wherever_it_comes(repeated, later):
    place = repeated + later
    with pytest.raises(SequenceError, match="twice"):
        list(delivered([*TWELVE[:place], TWELVE[repeated], *TWELVE[place:]]))


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False)),
    arrays(float, (2, 3)),
    st.text(st.characters(codec="utf-8")),
)
def test_a_value_comes_off_the_link_as_it_went_on(values, array, words):
    record, ending = Record(None, tuple(values)), Ending.failed(Cause.RIG, words)
    sent = Outcome(record), Report("a", "E", Output("answers", 3, array)), ending
    outcome, report, found = (item.value for item in delivered(batches(*sent)))
    assert np.array(outcome.record.values).tobytes() == np.array(values).tobytes()
    assert (report.output.values.shape, report.output.values.tobytes()) == ((2, 3), array.tobytes())
    assert (found, found.cause is Cause.RIG, found.details) == (ending, True, words)


def test_a_hidden_station_keeps_its_infinite_error():
    (item,) = delivered(batches(Sight(Look((0,), (0,)), Reset(math.inf, 3.0))))
    assert item.value.reset == Reset(math.inf, 3.0)


def test_the_loss_of_a_last_message_is_noticed_while_both_ends_wait():
    texts, receiver = [], OrderedLink(None, None, "x")

    def wait(done, seconds):
        if seconds is None:
            receiver.arrived(texts[-1])
        return False

    with pytest.raises(SequenceError, match="message 0 of x was lost"):
        OrderedLink(texts.append, wait, "y").call("stream", Ending())
