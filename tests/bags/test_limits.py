"""A small bag that stands for far more is refused by a limit, and one below the limit is read."""

import sqlite3
import struct
import tracemalloc
from contextlib import closing
from io import BytesIO

import lz4.frame
import numpy as np
import pytest
import zstandard
from mcap.writer import MCAP0_MAGIC
from PIL import Image

from ros2_twins.bags import BagError, read_info, read_messages, read_topic
from ros2_twins.bags.messages import new
from ros2_twins.bags.pictures import export_pictures, export_video
from ros2_twins.bags.reader import Reader
from ros2_twins.bags.writer import standard_types

MB = 2**20
ALIASES = "a0: &a0 {k: 1}\n" + "".join(
    f"a{k + 1}: &a{k + 1} {{<<: [*a{k}, *a{k}, *a{k}]}}\n" for k in range(13)
)


def record(opcode, body):
    return struct.pack("<BQ", opcode, len(body)) + body


def mcap(lab, records, codec, chunks):
    """A file that repeats one chunk, laid out as the MCAP specification says."""
    packed = (zstandard.compress if codec == "zstd" else lz4.frame.compress)(records)
    head = struct.pack("<QQQII", 1, 1, len(records), 0, len(codec)) + codec.encode()
    chunk = record(6, head + struct.pack("<Q", len(packed)) + packed)
    (path := lab.folder / "small.mcap").write_bytes(
        MCAP0_MAGIC + record(1, bytes(8)) + chunk * chunks
    )
    return path


def message_record(size):
    return record(5, bytes(22 + size))


def blank(lab, size):
    fields = {"encoding": "mono8", "is_bigendian": 0, "data": np.zeros(size, np.uint8)}
    return new(
        "sensor_msgs/msg/Image", header=lab.header(1), height=1, width=size, step=size, **fields
    )


def serialised(message):
    return bytes(standard_types().serialize_cdr(message, message.__msgtype__))


def peak_of_refusal(bag, words):
    tracemalloc.start()
    try:
        with pytest.raises(BagError, match=words):
            read_info(bag)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.fixture
def free_megabyte(monkeypatch):
    """A lower limit, for what can only be measured by unpacking it."""
    monkeypatch.setattr("ros2_twins.bags.unpacking.FREE_BYTES", MB)


@pytest.mark.parametrize(("codec", "ratio"), [("zstd", "1,000"), ("lz4", "200")])
def test_chunks_that_unpack_to_gigabytes_are_refused_before_any_is_unpacked(lab, codec, ratio):
    bag = mcap(lab, message_record(16 * MB), codec, 128)
    assert peak_of_refusal(bag, f"limit of 1 GB or {ratio} times") < 8 * MB


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_messages_that_unpack_to_gigabytes_are_refused_before_any_is_unpacked(lab, storage):
    packed = zstandard.compress(serialised(blank(lab, 16 * MB)))
    bag = lab.record([(k, "/t", blank(lab, 1), packed) for k in range(128)], storage=storage)
    assert peak_of_refusal(bag, "limit of 1 GB") < 8 * MB


@pytest.mark.usefixtures("free_megabyte")
def test_messages_that_do_not_say_their_size_are_counted_as_they_unpack(lab):
    def bag(size):
        packer = zstandard.ZstdCompressor(write_content_size=False)
        packed = packer.compress(serialised(blank(lab, size)))
        return lab.record([(k, "/t", blank(lab, 1), packed) for k in range(20)], str(size))

    assert [message.width for _, _, message in read_messages(bag(1000))] == [1000] * 20
    with pytest.raises(BagError, match="unpacks to more than the limit"):
        read_info(bag(MB))


@pytest.mark.usefixtures("free_megabyte")
@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_a_compressed_file_is_limited_by_its_own_size(lab, storage):
    noisy = blank(lab, 3 * MB)
    noisy.data[:20_000] = np.random.default_rng(0).integers(0, 256, 20_000)
    real = lab.record([(1, "/t", noisy)], "real", storage, "file")
    assert [m.data.tobytes() for _, _, m in read_messages(real)] == [noisy.data.tobytes()]
    (small := lab.folder / "small.db3.zstd").write_bytes(zstandard.compress(bytes(16 * MB)))
    with pytest.raises(BagError, match="unpacks to more than the limit"):
        read_info(small)


def test_millions_of_empty_messages_are_refused(lab):
    with pytest.raises(BagError, match="limit of 1,000,000 messages"):
        read_info(mcap(lab, message_record(0) * 600_000, "zstd", 2))


def test_a_message_of_millions_of_parts_is_not_built(lab):
    count = 2_000_001
    names = struct.pack("<I", count) + b"\1\0\0\0\0\0\0\0" * count
    data = b"\0\1\0\0" + bytes(8) + b"\1\0\0\0\0\0\0\0" + names + bytes(12)
    bag = lab.record([(1, "/t", lab.joints(1, [], []), zstandard.compress(data))])
    with pytest.raises(BagError, match="limit of 2,000,000 strings"):
        list(read_messages(bag))


@pytest.mark.parametrize("export", [export_pictures, export_video])
@pytest.mark.parametrize(
    ("side", "frames", "words"),
    [(8001, 1, "64 million pixels"), (14_000, 1, "64 million pixels"), (7000, 40, "limit of 1 GB")],
)
def test_huge_images_are_refused_and_nothing_is_written(lab, export, side, frames, words):
    Image.new("1", (side, side)).save(file := BytesIO(), "png", compress_level=1)
    data = np.frombuffer(file.getvalue(), np.uint8)
    image = new("sensor_msgs/msg/CompressedImage", header=lab.header(1), format="png", data=data)
    bag = lab.record([(k, "/t", image) for k in range(frames)], zstd="file")
    with pytest.raises(BagError, match=words):
        export(Reader(bag, []), "/t", lab.folder / "out.avi")
    assert list(lab.folder.iterdir()) == [bag]


@pytest.mark.parametrize("read", [read_info, lambda bag: read_topic(bag, "/t")])
@pytest.mark.parametrize("each", [1, 1001])
def test_over_a_thousand_joints_are_refused_however_they_come(lab, read, each):
    names = [[f"j{k + n}" for n in range(each)] for k in range(0, 1001, each)]
    bag = lab.record([(1, "/t", lab.joints(1, some, [0.0] * each)) for some in names])
    with pytest.raises(BagError, match="limit of 1,000 joints"):
        read(bag)


def test_a_thousand_joints_are_read(lab):
    message = lab.joints(lab.WALL, [f"j{k}" for k in range(1000)], range(1000))
    assert read_topic(lab.record([(lab.WALL, "/t", message)]), "/t")["position.j999"][0] == 999


def test_one_wide_message_cannot_make_a_vast_empty_table(lab):
    def numbers(count):
        layout = new("std_msgs/msg/MultiArrayLayout", dim=[], data_offset=0)
        return new("std_msgs/msg/Float64MultiArray", layout=layout, data=np.zeros(count))

    bag = lab.record([(k, "/t", numbers(1 if k else 19_000)) for k in range(6000)])
    with pytest.raises(BagError, match="limit of 100,000,000 cells"):
        read_topic(bag, "/t")


def test_metadata_whose_aliases_multiply_is_not_loaded_and_costs_no_message(lab):
    bag = lab.record(lab.ramp(3))
    (bag / "metadata.yaml").write_text(ALIASES + (bag / "metadata.yaml").read_text())
    losses = []
    assert len(read_topic(bag, "/joints", losses=losses)) == 3
    assert "over the limit of 4,000 kB once its aliases" in str(losses[0])


@pytest.mark.parametrize(("aliases", "loaded"), [("a0: &a0 1\nb: *a0\n", True), (ALIASES, False)])
def test_a_publishers_profile_is_loaded_unless_its_aliases_multiply(lab, aliases, loaded):
    times = ("deadline", "lifespan", "liveliness_lease_duration")
    profile = (
        "history: 1\ndepth: 1\nreliability: 2\ndurability: 2\nliveliness: 1\n"
        "avoid_ros_namespace_conventions: false\n"
        + "".join(f"{name}: {{sec: 0, nsec: 0}}\n" for name in times)
    )
    text = "- " + (profile + aliases).replace("\n", "\n  ")
    file = lab.record(lab.ramp(3), storage="sqlite3") / "bag.db3"
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE topics SET offered_qos_profiles = ?", (text,))
    assert read_info(file).best_effort.tolist() == [loaded]
