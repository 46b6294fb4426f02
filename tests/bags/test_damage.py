"""Bags that were cut or corrupted give what is whole, and say what is not."""

import random
import sqlite3
import tracemalloc
from contextlib import closing

import pytest
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer
from rosbags.highlevel import AnyReader

from ros2_twins.bags import BagError, BagWarning, CutShortError, read_info, read_topic
from ros2_twins.bags.reader import Reader, read_messages
from ros2_twins.bags.repair import repair
from ros2_twins.bags.writer import standard_definition, standard_types

KIND = "sensor_msgs/msg/JointState"


def chunked(lab, compression="ZSTD"):
    """Six chunks of five messages, and where each lies according to the writer's own index."""
    path = lab.folder / "chunked.mcap"
    with path.open("wb") as file:
        writer = Writer(file, compression=CompressionType[compression])
        writer.start("ros2")
        schema = writer.register_schema(KIND, "ros2msg", standard_definition(KIND))
        channel = writer.register_channel("/joints", "cdr", schema)
        for k, (time_ns, _, message) in enumerate(lab.ramp(30)):
            data = bytes(standard_types().serialize_cdr(message, KIND))
            writer.add_message(channel, time_ns, data, time_ns)
            if k % 5 == 4:
                writer.flush()
        writer.finish()
    with path.open("rb") as file:
        index = make_reader(file).get_summary().chunk_indexes
    assert len(index) == 6
    return path, [(c.chunk_start_offset, c.chunk_start_offset + c.chunk_length) for c in index]


def salvaged(path):
    losses = []
    return [int(m.position[0]) for _, m in read_messages(path, bool, losses)], losses


@pytest.mark.parametrize("compression", ["NONE", "ZSTD", "LZ4"])
def test_an_mcap_cut_at_any_byte_gives_exactly_its_whole_chunks_and_a_loss(lab, compression):
    path, chunks = chunked(lab, compression)
    whole = path.read_bytes()
    edges = [edge + k for chunk in chunks for edge in chunk for k in (-1, 0, 1)]
    ends = [*range(12), *range(len(whole) - 40, len(whole))]
    for length in [*edges, *ends, *random.Random(0).sample(range(len(whole)), 400)]:
        path.write_bytes(whole[:length])
        found, losses = salvaged(path)
        assert found == list(range(5 * sum(end <= length for _, end in chunks))), length
        assert [loss.cut_short for loss in losses] == [True], length


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
@pytest.mark.parametrize("zstd", [None, "file", "message"])
def test_no_cut_gives_a_wrong_row_or_a_silently_short_table(lab, storage, zstd):
    (file,) = lab.record(lab.ramp(300), storage=storage, zstd=zstd).glob("bag*")
    whole, counts = file.read_bytes(), []
    pages = range(0, len(whole), 4096)
    for length in sorted({*pages, *random.Random(1).sample(range(len(whole)), 30), len(whole) - 1}):
        file.write_bytes(whole[:length])
        found, losses = salvaged(file)
        assert found == list(range(len(found))), length
        assert losses, length
        assert file.read_bytes() == whole[:length]
        counts.append(len(found))
    assert counts == sorted(counts)
    assert zstd == "file" or counts[-1] > 200
    assert sorted(path.name for path in file.parent.iterdir()) == [file.name, "metadata.yaml"]


def test_a_wrong_length_never_takes_the_memory_that_it_claims(lab):
    path, chunks = chunked(lab)
    whole = path.read_bytes()
    salvaged(path)
    tracemalloc.start()
    try:
        for place in [*range(8, 40), *range(chunks[0][0], chunks[0][0] + 70)]:
            path.write_bytes(whole[:place] + b"\xff\xff\xff\x7f" + whole[place + 4 :])
            assert set(salvaged(path)[0]) <= set(range(30))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 10**7


@pytest.mark.parametrize("lost", [0, 2, 5])
def test_a_corrupt_chunk_costs_only_its_own_messages(lab, lost):
    path, chunks = chunked(lab, "NONE")
    data = bytearray(path.read_bytes())
    data[chunks[lost][1] - 12] ^= 1
    path.write_bytes(data)
    found, (loss,) = salvaged(path)
    assert found == [k for k in range(30) if k // 5 != lost]
    assert "checksum" in str(loss)


def test_a_corrupt_page_costs_only_its_own_rows(lab):
    file = lab.record(lab.ramp(600), storage="sqlite3") / "bag.db3"
    data = bytearray(file.read_bytes())
    marker = bytes(standard_types().serialize_cdr(lab.ramp(1, 300)[0][2], KIND))
    start = data.index(marker) // 4096 * 4096
    page, data[start : start + 4096] = data[start : start + 4096], bytes(4096)
    file.write_bytes(data)
    kept = [
        k
        for k, (_, _, message) in enumerate(lab.ramp(600))
        if bytes(standard_types().serialize_cdr(message, KIND)) not in page
    ]
    found, losses = salvaged(file)
    assert found == kept
    assert "recorded between" in str(losses[0])


@pytest.mark.parametrize(
    ("change", "told"),
    [("data = substr(data, 1, 20)", "decoded"), ("timestamp = -5", "impossible")],
)
def test_a_spoilt_message_is_counted_as_lost(lab, change, told):
    bag = lab.record(lab.ramp(5), storage="sqlite3")
    with closing(sqlite3.connect(bag / "bag.db3")) as database, database:
        database.execute(f"UPDATE messages SET {change} WHERE id = 3")
    found, (loss,) = salvaged(bag)
    assert found == [0, 1, 3, 4]
    assert told in str(loss)
    with pytest.warns(BagWarning, match=told):
        read_info(bag)


def test_a_table_from_a_cut_bag_is_given_only_on_request(lab):
    path, chunks = chunked(lab)
    path.write_bytes(path.read_bytes()[: chunks[4][0] + 30])
    with pytest.raises(CutShortError, match=r"after 1700000000\.191 s is lost"):
        read_topic(path, "/joints")
    losses = []
    assert len(read_topic(path, "/joints", losses=losses)) == 20
    assert len(losses) == 1


def test_a_repaired_copy_opens_elsewhere_and_remembers_the_loss(lab):
    path, chunks = chunked(lab)
    path.write_bytes(cut := path.read_bytes()[: chunks[4][0] + 30])
    assert repair(Reader(path, []), lab.folder / "copy") == 20
    with AnyReader([lab.folder / "copy"]) as theirs:
        rows = [(t, theirs.deserialize(d, c.msgtype).position[0]) for c, t, d in theirs.messages()]
    assert rows == [(time_ns, message.position[0]) for time_ns, _, message in lab.ramp(20)]
    assert path.read_bytes() == cut
    with pytest.warns(BagWarning, match="repaired copy.*ends too soon"):
        read_topic(lab.folder / "copy", "/joints")


def test_a_bag_with_nothing_whole_leaves_no_repaired_copy(lab):
    path, _ = chunked(lab)
    path.write_bytes(path.read_bytes()[:60])
    with pytest.raises(BagError, match="no whole message"):
        repair(Reader(path, []), lab.folder / "new" / "copy")
    assert list(lab.folder.iterdir()) == [path]
