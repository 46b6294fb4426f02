"""Bags from rosbag2's own tests."""

import shutil

import pytest
from rosbags.highlevel import AnyReader

from ros2_twins.bags import read_info, read_topic
from ros2_twins.bags.reader import Reader
from ros2_twins.bags.repair import repair

COUNTS = {
    "mcap_split": 6074,
    "sqlite3_talker": 20,
    "mcap_service_events": 10,
    "sqlite3_no_metadata": 3177,
    "sqlite3_arrays": 7,
}


@pytest.mark.parametrize(("name", "count"), COUNTS.items())
def test_the_published_count_is_found_read_and_copied(shared_data, lab, name, count):
    bag = shutil.copytree(shared_data / "rosbag2" / name, lab.folder / name)
    before, info = lab.contents(bag), read_info(bag)
    assert info["count"].sum() == count
    assert info.attrs["damage"] == []
    assert info.undecodable.sum() == (8 if name == "mcap_service_events" else 0)
    for topic, row in info[info["count"] > info.undecodable].iterrows():
        table = read_topic(bag, topic)
        assert len(table) == row["count"]
        assert table.time_ns.is_monotonic_increasing

    assert repair(Reader(bag), lab.folder / "copy") == count
    assert read_info(lab.folder / "copy").equals(info)
    if not info.undecodable.any():
        with AnyReader([lab.folder / "copy"]) as theirs:
            decoded = [theirs.deserialize(data, c.msgtype) for c, _, data in theirs.messages()]
        assert len(decoded) == count
    assert lab.contents(bag) == before
