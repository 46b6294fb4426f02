"""The ways in which other labs' bags are stored."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from ros2_twins.bags import BagError, read_info, read_topic
from ros2_twins.bags.reader import Reader
from ros2_twins.bags.repair import repair

both = pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
GRIP = "float32 width\nint64 ticks\n"


def counted(bag, **options):
    return read_topic(bag, "/joints", **options)["position.a"].tolist()


@both
@pytest.mark.parametrize("zstd", [None, "file", "message"])
def test_a_folder_a_bare_file_and_no_metadata_read_alike(lab, storage, zstd):
    bag = lab.record(lab.ramp(30), storage=storage, zstd=zstd)
    (file,) = bag.glob("bag*")
    assert counted(bag) == counted(file) == list(range(30))
    (bag / "metadata.yaml").unlink()
    before = lab.contents(bag)
    assert counted(bag) == list(range(30))
    assert lab.contents(bag) == before


@both
@pytest.mark.parametrize("origin", [0, 1_700_000_000 * 10**9])
def test_twelve_splits_come_in_time_order_though_their_ends_overlap(lab, storage, origin):
    rows = lab.ramp(60, origin=origin)
    for k in range(5, 60, 5):
        rows[k - 1], rows[k] = rows[k], rows[k - 1]
    bag = lab.splits([rows[k : k + 5] for k in range(0, 60, 5)], storage)
    assert counted(bag) == list(range(60))


def test_splits_of_a_simulation_that_was_reset_are_not_woven_together(lab):
    first = lab.ramp(30, 1, origin=0, step=10**8)
    second = lab.ramp(30, 101, origin=-(10**10), step=10**8)
    bag = lab.splits([first + second[:10], second[10:]], "sqlite3")
    with pytest.warns(UserWarning, match="goes back at 1 "):
        assert counted(bag) == [*range(1, 31), *range(101, 131)]


def test_a_missing_split_is_a_loss(lab):
    bag = lab.splits([lab.ramp(5, k) for k in (0, 5, 10)])
    (bag / "split_1.mcap").unlink()
    with pytest.raises(BagError, match="files between them are missing"):
        counted(bag)


@both
@pytest.mark.parametrize("zstd", [None, "file"])
def test_a_renamed_file_is_no_loss(lab, storage, zstd):
    bag = lab.record(lab.ramp(30), storage=storage, zstd=zstd)
    (file,) = bag.glob("bag*")
    file.rename(bag / file.name.replace("bag", "first try"))
    assert counted(bag) == list(range(30))
    assert read_info(bag).attrs["damage"] == []


@pytest.mark.parametrize("count", [29, 31])
def test_another_recording_does_not_pass_for_a_renamed_file(lab, count):
    bag = lab.record(lab.ramp(30))
    (bag / "bag.mcap").unlink()
    shutil.copy(lab.record(lab.ramp(count), "other") / "other.mcap", bag)
    with pytest.raises(BagError, match=r"bag\.mcap is missing"):
        counted(bag)


def test_two_files_that_may_be_the_missing_one_are_not_merged(lab):
    bag = lab.record(lab.ramp(30))
    (bag / "bag.mcap").rename(bag / "first.mcap")
    shutil.copy(lab.record(lab.ramp(5), "other") / "other.mcap", bag)
    with pytest.raises(BagError, match="2 other bag files that may be it"):
        counted(bag, losses=[])


def test_a_copy_of_a_file_beside_it_repeats_no_row(lab):
    bag = lab.splits([lab.ramp(5, k) for k in (0, 5)])
    shutil.copy(bag / "split_1.mcap", bag / "split_1 (copy).mcap")
    assert counted(bag) == list(range(10))


@pytest.fixture
def undefined(lab):
    """As Humble records: SQLite with no definitions."""
    types = get_typestore(Stores.ROS2_HUMBLE)
    types.register(get_types_from_msg(GRIP, "lab_msgs/msg/Grip"))
    grip = types.types["lab_msgs/msg/Grip"](0.25, 2**60 + 1)
    rows = [*lab.ramp(4), (lab.WALL + 10**9, "/grip", grip)]
    bag = lab.record(rows, storage="sqlite3", types=types)
    with closing(sqlite3.connect(bag / "bag.db3")) as database:
        database.execute("DROP TABLE message_definitions")
    (lab.folder / "lab_msgs" / "msg").mkdir(parents=True)
    (lab.folder / "lab_msgs" / "msg" / "Grip.msg").write_text(GRIP)
    return bag


def test_with_no_definitions_standard_types_are_read_and_the_rest_is_named(undefined):
    assert counted(undefined) == [0, 1, 2, 3]
    info = read_info(undefined)
    assert info.undecodable.to_dict() == {"/grip": 1, "/joints": 0}
    assert "does not define lab_msgs/msg/Grip" in info.attrs["cautions"][0]
    with pytest.raises(BagError, match=r"lab_msgs/msg/Grip.*--msg"):
        read_topic(undefined, "/grip", losses=[])


def test_the_users_msg_files_decode_a_type_and_go_into_a_repaired_copy(lab, undefined):
    table = read_topic(undefined, "/grip", msg=lab.folder / "lab_msgs")
    assert (table.width[0], table.ticks[0]) == (0.25, 2**60 + 1)
    repair(Reader(undefined, msg=[lab.folder / "lab_msgs"]), lab.folder / "copy")
    with AnyReader([lab.folder / "copy"]) as theirs:
        *_, last = (theirs.deserialize(data, c.msgtype) for c, _, data in theirs.messages())
    assert last.ticks == 2**60 + 1


def test_rows_that_a_killed_recorder_left_in_its_log_are_read(lab):
    bag = lab.record(lab.ramp(3), storage="sqlite3")
    with closing(sqlite3.connect(bag / "bag.db3")) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute(
            "INSERT INTO messages (topic_id, timestamp, data) "
            "SELECT topic_id, timestamp + 30000000, data FROM messages"
        )
        database.commit()
        killed = shutil.copytree(bag, lab.folder / "killed")
    before, losses = lab.contents(killed), []
    assert counted(killed, losses=losses, clock="receive") == [0, 1, 2, 0, 1, 2]
    assert "never closed" in str(losses[0])
    assert lab.contents(killed) == before
