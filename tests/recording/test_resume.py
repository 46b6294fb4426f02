import pytest
from hypothesis import given
from hypothesis import strategies as st

from ros2_twins.bags.storage import BagError
from ros2_twins.bags.writer import BagWriter
from ros2_twins.protocol.events import Cause, Ending
from ros2_twins.recording import messages as m
from ros2_twins.recording.resume import ResumedBag, read_past
from ros2_twins.trial import Record

RECORDS = [Record(i % 6, (i, 0.5, 0.25)) for i in range(8)]


def killed(folder, facts):
    """A bag that was never sealed, and its file's size after each trial."""
    bag, sizes = BagWriter(folder), []
    for slot, record in enumerate(RECORDS):
        bag.write(*m.event_message(slot, record, facts), 0)
        bag.flush()
        sizes.append(next(folder.iterdir()).stat().st_size)
    return bag, sizes


@given(share=st.floats(0, 1))
def test_a_bag_cut_anywhere_keeps_its_flushed_trials_and_is_completed(
    share, facts, tmp_path_factory
):
    folder = tmp_path_factory.mktemp("cut") / "E"
    bag, sizes = killed(folder, facts)
    bag.abandon()
    file, cut = next(folder.iterdir()), round(share * sizes[-1])
    file.write_bytes(file.read_bytes()[:cut])
    kept = read_past(folder, facts).records
    assert kept == RECORDS[: len(kept)]
    assert len(kept) >= sum(size <= cut for size in sizes)

    resumed = ResumedBag(folder)
    new = [resumed.write(*m.event_message(i, r, facts), 0) for i, r in enumerate(RECORDS)]
    resumed.writer.seal()
    assert new.count(False) == len(kept)
    assert read_past(folder, facts).records == RECORDS
    assert [path.name for path in folder.parent.iterdir()] == ["E"]


def test_a_crash_while_resuming_loses_nothing(facts, tmp_path):
    killed(tmp_path / "E", facts)[0].abandon()
    (tmp_path / "E").rename(tmp_path / "E.old")
    BagWriter(tmp_path / "E")
    assert read_past(tmp_path / "E", facts).records == RECORDS
    ResumedBag(tmp_path / "E").writer.seal()
    assert read_past(tmp_path / "E", facts).records == RECORDS


def test_a_run_that_goes_another_way_is_not_mixed_with_the_stored_one(facts, tmp_path):
    killed(tmp_path / "E", facts)[0].abandon()
    resumed = ResumedBag(tmp_path / "E")
    with pytest.raises(BagError, match="cannot be resumed"):
        resumed.write(*m.event_message(0, RECORDS[1], facts), 0)
    resumed.writer.abandon()


def test_damage_before_the_end_is_not_taken_for_a_crash(facts, tmp_path):
    bag, sizes = killed(tmp_path / "E", facts)
    bag.abandon()
    data = bytearray((file := next((tmp_path / "E").iterdir())).read_bytes())
    data[sizes[2] + 65] ^= 0xFF
    file.write_bytes(data)
    with pytest.raises(BagError, match="damaged"):
        read_past(tmp_path / "E", facts)


def test_an_ending_of_version_0_1_keeps_its_cause(facts, tmp_path):
    bag, _ = killed(tmp_path / "E", facts)
    text = '{"failure":"rig: too much force: 31 N","exam_failure":""}'
    bag.write(m.ENDING, m.new("std_msgs/msg/String", data=text), 0)
    bag.seal()
    ending = Ending.failed(Cause.RIG, "too much force: 31 N")
    assert read_past(tmp_path / "E", facts).ending == ending
