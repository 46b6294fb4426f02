import pytest

from ros2_twins.bags.reader import read_messages
from ros2_twins.bags.storage import BagError
from ros2_twins.bags.writer import BagWriter
from ros2_twins.recording.messages import from_numbers, numbers


def contents(bag):
    return [(topic, message.data.tolist()) for topic, message in read_messages(bag, bool)]


@pytest.fixture
def small(tmp_path):
    writer = BagWriter(tmp_path / "small")
    for i in range(3):
        writer.write("/numbers", numbers(i, [0.1 * i, 1 / 3], "x"), i)
        writer.flush()
    writer.seal()
    return writer.folder / "small_0.mcap"


@pytest.mark.parametrize("mask", [0x01, 0xFF])
def test_every_flipped_byte_of_our_own_file_is_detected(small, mask):
    whole, expected, missed = small.read_bytes(), contents(small), []
    for i, byte in enumerate(whole):
        small.write_bytes(whole[:i] + bytes([byte ^ mask]) + whole[i + 1 :])
        losses = []
        found = [(topic, m.data.tolist()) for topic, m in read_messages(small, bool, losses)]
        assert all(each in expected for each in found)
        if not losses:
            missed.append(i)
    assert not missed


def test_no_truncated_file_passes_for_a_whole_one(small):
    whole = small.read_bytes()
    for length in range(0, len(whole), 7):
        small.write_bytes(whole[:length])
        with pytest.raises(BagError, match="damaged"):
            contents(small)


def test_ten_or_more_files_are_read_in_the_order_of_writing(tmp_path):
    writer = BagWriter(tmp_path / "split")
    for i in range(12):
        writer.write("/numbers", numbers(i, [], "x"), 0)
        writer.seal()
    assert [from_numbers(m)[0] for _, m in read_messages(writer.folder, bool)] == list(range(12))


def test_a_folder_with_no_bag_is_refused(tmp_path):
    with pytest.raises(BagError, match="not a bag"):
        contents(tmp_path)
