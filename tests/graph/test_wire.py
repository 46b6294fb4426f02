import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ros2_twins.recording import messages as m
from ros2_twins.ros.wire import NUMBERS, PATIENCE_S, TEXT, Sequencer, packed, unpacked
from ros2_twins.protocol.conditions import Tags
from ros2_twins.protocol.events import Ending
from ros2_twins.protocol.yoke import TagTiming, YokeError


def delivered(numbers, sequencer):
    items = []
    for number in numbers:
        sequencer.put(number, number)
        while sequencer.ready(0):
            items.append(sequencer.take())
    return items


@given(st.permutations(range(12)))
def test_any_order_of_arrival_is_delivered_in_order(numbers):
    assert delivered(numbers, Sequencer("x")) == list(range(12))


@given(st.permutations(range(12)), st.integers(0, 10))
def test_nothing_after_a_lost_message_is_delivered_and_the_loss_is_named(numbers, lost):
    sequencer = Sequencer("x")
    assert delivered([n for n in numbers if n != lost], sequencer) == list(range(lost))
    assert not sequencer.ready(PATIENCE_S)
    with pytest.raises(YokeError, match=f"message {lost} of x was lost"):
        sequencer.ready(PATIENCE_S + 1)


@given(st.integers(0, 11).flatmap(lambda n: st.permutations([*range(12), n])))
def test_a_repeat_is_noticed_wherever_it_comes(numbers):
    with pytest.raises(YokeError, match="twice"):
        delivered(numbers, Sequencer("x"))


@given(st.lists(st.floats(allow_nan=False)), st.text(st.characters(codec="utf-8")))
def test_a_message_comes_off_the_wire_as_it_went_on(values, words):
    number, message = unpacked(packed(7, m.numbers(3, values, "x")), NUMBERS)
    index, found = m.from_numbers(message)
    assert (number, index, message.layout.data_offset) == (7, 3, 1)
    assert found.tobytes() == np.array(values).tobytes()
    number, message = unpacked(packed(8, m.text(Ending(words))), TEXT)
    assert (number, m.from_text(Ending, message)) == (8, Ending(words))


@pytest.mark.parametrize(
    ("tags", "order"),
    [(Tags.WITHHELD, "lr LR"), (Tags.PROSPECTIVE, "ltr LTR"), (Tags.RETROSPECTIVE, "lrt LRT")],
)
def test_a_tag_comes_never_before_or_after_its_record(tags, order):
    timing = TagTiming(tags)
    due = (timing.due(c, is_tag=c in "tT", is_record=c in "rR") for c in "ltr LTR")
    assert "".join(map("".join, due)) == order
