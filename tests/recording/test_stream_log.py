from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ros2_twins.agents.bayes import BayesAgent
from ros2_twins.bags.reader import read_messages
from ros2_twins.bags.storage import BagError
from ros2_twins.bags.writer import BagWriter, standard_types
from ros2_twins.errors import RigError
from ros2_twins.protocol.events import LOST
from ros2_twins.protocol.schedule import Budget
from ros2_twins.protocol.twin_host import TwinHost
from ros2_twins.protocol.yoke import Yoke
from ros2_twins.recording import messages as m
from ros2_twins.recording.completeness import lost_trials
from ros2_twins.recording.stream_log import NewerFormatError, read_stream
from ros2_twins.recording.stream_writer import StreamWriter
from ros2_twins.study.anchor import draw_anchor, record_anchor
from ros2_twins.study.file import Study
from ros2_twins.trial import Record

TOPICS = [m.HEADER, m.FACTS, m.TRUTH, m.ORACLES, m.CUE, m.LOOK, m.TAG, m.RECORD, m.EXECUTED]
TOPICS += [m.SHARED]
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
    assert_detected(written, tmp_path, topic, copies)


def assert_detected(written, tmp_path, topic, copies):
    places = [i for i, (name, _) in enumerate(written) if name == topic]
    for i in {places[0], places[-1]}:
        spoilt = written[:i] + [written[i]] * copies + written[i + 1 :]
        with pytest.raises(BagError):
            read_stream(rewrite(tmp_path / f"bag{i}", spoilt))


class Showing(BayesAgent):
    def latents(self, trials):
        return np.zeros((len(trials), 1))


BUDGET = Budget(
    development_min=5, development_max=5, revision=2, checkpoint_every=1, sham=1, episode=2,
    healthy_episodes=0, lead_in=0,
)  # fmt: skip


@pytest.fixture(scope="module")
def developed(profile, simulator, tmp_path_factory):
    """By stream, the messages of an anchor whose rig jams as the second episode begins."""
    study = Study(seed=1000, trials=BUDGET, oracle_draws=16, keep_raw="none")
    folder, assignment, rig = (
        tmp_path_factory.mktemp("bags"),
        study.assignments()[0],
        simulator.rig(),
    )

    def during(start_ns, during=rig.sensors.during):
        if start_ns // 10**10 == 5 + 1 + 2:
            raise RigError("jammed")
        return during(start_ns)

    rig.sensors.during = during
    yoke = Yoke(TwinHost({"bayes": Showing}), partial(StreamWriter, folder))
    protocol = draw_anchor(study, profile, assignment)
    record_anchor(study, profile, assignment, protocol, rig, yoke, folder)
    return {bag.name.partition("_")[2]: list(read_messages(bag, bool)) for bag in folder.iterdir()}


@pytest.mark.parametrize(
    ("stream", "topic"),
    [
        ("E", m.CUE),
        ("E", f"{m.TWIN}bayes/B_E/progress"),
        ("frozen", m.CUE),
        ("frozen", m.LOST),
        ("test_D-bayes", m.CUE),
        ("test_D-bayes", m.SHARED),
        *(("test_D-bayes", f"{m.TWIN}bayes/D/{kind}") for kind in ("sites", "latents", "ending")),
        ("test_newborn-bayes", f"{m.TWIN}bayes/newborn/progress"),
    ],
)
@pytest.mark.parametrize("copies", [0, 2], ids=["lost", "repeated"])
def test_so_is_one_of_a_history_or_a_test(developed, tmp_path, stream, topic, copies):
    assert_detected(developed[stream], tmp_path, topic, copies)


def test_a_test_after_its_history_is_one_life(developed, tmp_path):
    history, test = (
        read_stream(rewrite(tmp_path / n, developed[n])) for n in ("D", "test_D-bayes")
    )
    life = test.after(history)
    assert life.trials == history.trials + test.trials
    assert life.slots("development", "warm_up", "revision") == [0, 1, 2, 3, 4, 5, 15, 16]
    assert [len(trials) for trials in life.episodes.values()] == [2, 1, 2, 2, 2]
    assert (life.lost, life.trials[8].record) == ({8: "jammed"}, LOST)
    assert list(life.shared) == [slot for slot in range(17) if slot != 8]
    twin = life.twin("bayes", "D")
    assert (list(twin.progress), list(twin.answers)) == ([2, 4, 5], [0, 1, 2])


def test_trials_that_never_took_place_are_not_counted_as_damage(developed, tmp_path):
    written = developed["frozen"]
    first = next(i for i, (topic, _) in enumerate(written) if topic == m.RECORD)
    spoilt = written[:first] + written[first + 1 :]
    assert lost_trials(rewrite(tmp_path / "whole", spoilt), BUDGET.total) == "0"
    assert lost_trials(rewrite(tmp_path / "cut", spoilt[:-3]), BUDGET.total) == "0, 9-"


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
