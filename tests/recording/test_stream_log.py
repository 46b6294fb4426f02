import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ros2_twins.bags.reader import read_messages
from ros2_twins.bags.storage import BagError
from ros2_twins.bags.writer import BagWriter, standard_types
from ros2_twins.recording import messages as m
from ros2_twins.recording.stream_log import NewerFormatError, read_stream
from ros2_twins.trial import Record

TOPICS = [m.HEADER, m.FACTS, m.TRUTH, m.ORACLES, m.CUE, m.LOOK, m.TAG, m.RECORD, m.EXECUTED]
TOPICS += [m.ENDING, *(f"{m.TWIN}bayes/C_E/{kind}" for kind in ("answers", "sites", "ending"))]


@pytest.fixture(scope="module")
def written(bag):
    return list(read_messages(bag, lambda topic: not topic.startswith(m.RAW)))


def rewrite(folder, messages):
    writer = BagWriter(folder)
    for topic, message in messages:
        writer.write(topic, message, 0)
    writer.seal()
    return folder


def test_a_faithful_copy_reads_as_the_original(bag, written, facts, tmp_path):
    copy, original = read_stream(rewrite(tmp_path / "copy", written)), read_stream(bag)
    assert (copy.events, copy.truth, copy.facts) == (original.events, original.truth, facts)
    assert set(copy.twins) == {("bayes", "E"), ("bayes", "C_E"), ("bayes", "B_E")}
    np.testing.assert_allclose(copy.oracles.new.sum(axis=-1), 1)


@pytest.mark.parametrize("topic", TOPICS)
@pytest.mark.parametrize("copies", [0, 2], ids=["lost", "repeated"])
def test_a_lost_or_repeated_message_is_detected(written, tmp_path, topic, copies):
    places = [i for i, (name, _) in enumerate(written) if name == topic]
    for i in {places[0], places[-1]}:
        spoilt = written[:i] + [written[i]] * copies + written[i + 1 :]
        with pytest.raises(BagError):
            read_stream(rewrite(tmp_path / f"bag{i}", spoilt))


def test_a_newer_format_is_refused(written, tmp_path):
    newer = [(m.HEADER, m.text(m.Header(m.FORMAT + 1, "E"))), *written[1:]]
    with pytest.raises(NewerFormatError, match="upgrade"):
        read_stream(rewrite(tmp_path / "newer", newer))


@given(
    slot=st.integers(0, 10**6),
    station=st.none() | st.integers(0, 5),
    values=st.tuples(*[st.floats(allow_nan=False)] * 3),
)
def test_a_record_crosses_the_wire_exactly(facts, slot, station, values):
    topic, message = m.event_message(slot, Record(station, values), facts)
    types, kind = standard_types(), message.__msgtype__
    received = types.deserialize_cdr(types.serialize_cdr(message, kind), kind)
    assert m.event_of(topic, received, facts) == (slot, Record(station, values))
