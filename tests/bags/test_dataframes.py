import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from ros2_twins.bags import BagError, BagWarning, batches, read_messages, read_topic
from ros2_twins.bags.export import export_table
from ros2_twins.bags.reader import Reader
from ros2_twins.bags.writer import standard_types
from ros2_twins.recording.messages import new

pytestmark = pytest.mark.filterwarnings("error::ros2_twins.bags.BagWarning")
NAN = np.nan


def one_topic(lab, messages, **options):
    return lab.record([(lab.WALL + k, "/t", m) for k, m in enumerate(messages)], **options)


def every_way(bag):
    """The topic from Python, from a CSV file and from a Parquet file."""
    yield read_topic(bag, "/t")
    for name in ("out.csv", "out.parquet"):
        export_table(Reader(bag), "/t", out := bag.parent / name)
        yield (
            pd.read_csv(out, float_precision="round_trip")
            if name.endswith("csv")
            else pd.read_parquet(out)
        )


@pytest.mark.parametrize("rows", [1, 2, 100])
def test_joints_go_by_name_and_absent_is_never_zero(lab, monkeypatch, rows):
    monkeypatch.setattr(batches, "_BATCH_ROWS", rows)
    t = lab.WALL
    messages = [
        lab.joints(t + 1, ["a", "b"], [1 / 3, 2], [3, 4]),
        lab.joints(t + 2, ["b", "a"], [6, 5], [8, 7], [NAN, 9]),
        lab.joints(t + 3, ["a", "b"], [10, 11], [12, 13]),
        lab.joints(t + 4, ["grip"], [0.5]),
    ]
    names = [f"{q}.{j}" for q in ("position", "velocity", "effort") for j in ("a", "b", "grip")]
    expected = [
        [1 / 3, 2, NAN, 3, 4, NAN, NAN, NAN, NAN],
        [5, 6, NAN, 7, 8, NAN, 9, NAN, NAN],
        [10, 11, NAN, 12, 13, NAN, NAN, NAN, NAN],
        [NAN, NAN, 0.5, *[NAN] * 6],
    ]
    for table in every_way(one_topic(lab, messages)):
        assert list(table) == ["time_ns", *names, "received_ns"]
        assert table.time_ns.tolist() == [t + 1, t + 2, t + 3, t + 4]
        assert table.received_ns.tolist() == [t, t + 1, t + 2, t + 3]
        np.testing.assert_array_equal(table[names], expected)


@pytest.mark.parametrize(
    ("names", "position", "told", "expected"),
    [
        (["a", "b"], [1], "1 values for 2 joints", {"position.a": NAN, "position.b": NAN}),
        (["a", "a", "b"], [1, 2, 3], "named twice", {"position.a": NAN, "position.b": 3}),
        ([], [1, 2], "no names", {"position.0": 1, "position.1": 2}),
    ],
)
def test_a_value_is_never_given_to_a_joint_by_guess(lab, names, position, told, expected):
    with pytest.warns(BagWarning, match=told):
        table = read_topic(one_topic(lab, [lab.joints(lab.WALL, names, position)]), "/t")
    np.testing.assert_equal(table.filter(like="position").iloc[0].to_dict(), expected)


def test_spare_bytes_after_empty_arrays_and_big_endian_messages_are_read(lab):
    message, serialise = lab.joints(lab.WALL, ["a"], [1.5]), standard_types().serialize_cdr
    spare = bytes(serialise(message, message.__msgtype__)) + bytes(8)
    big = serialise(message, message.__msgtype__, little_endian=False)
    bag = lab.record([(lab.WALL, "/t", message, spare), (lab.WALL + 1, "/t", message, big)])
    with pytest.warns(BagWarning, match="repeats one header stamp"):
        assert read_topic(bag, "/t")["position.a"].tolist() == [1.5, 1.5]


def trajectory(lab, points, joints=1):
    empty, start = np.zeros(0), new("builtin_interfaces/msg/Duration", sec=1, nanosec=0)
    rest = {"velocities": empty, "accelerations": empty, "effort": empty, "time_from_start": start}
    kind = "trajectory_msgs/msg/JointTrajectory"
    made = [new(f"{kind}Point", positions=np.full(joints, k / 10), **rest) for k in range(points)]
    return new(kind, header=lab.header(lab.WALL), joint_names=["j"] * joints, points=made)


@pytest.mark.parametrize("points", [1, 2, 50])
def test_the_spare_bytes_that_rclpy_leaves_after_any_type_are_ignored(lab, points):
    serialise = pytest.importorskip("rclpy.serialization").serialize_message
    kinds = pytest.importorskip("trajectory_msgs.msg")
    made = [kinds.JointTrajectoryPoint(positions=[k / 10]) for k in range(points)]
    data = serialise(kinds.JointTrajectory(joint_names=["j"], points=made))
    ((_, _, message),) = read_messages(lab.record([(1, "/t", trajectory(lab, 0), data)]))
    assert [point.positions[0] for point in message.points] == [k / 10 for k in range(points)]


@pytest.mark.parametrize("little_endian", [True, False])
def test_a_tail_longer_than_empty_arrays_explain_is_damage(lab, little_endian):
    message = trajectory(lab, 2)
    data = bytes(
        standard_types().serialize_cdr(message, message.__msgtype__, little_endian=little_endian)
    )
    bag = lab.record([(lab.WALL, "/t", message, data + b"x" * spare) for spare in (28, 52)])
    losses = []
    assert read_topic(bag, "/t", losses=losses)["points.1.positions.0"].tolist() == [0.1]
    assert "1 messages of /t that cannot be decoded" in str(losses[0])


def test_a_long_trajectory_keeps_every_point_and_one_too_wide_is_refused(lab):
    table = read_topic(one_topic(lab, [trajectory(lab, 600, 6)]), "/t")
    assert table["points.599.positions.5"].tolist() == [59.9]
    with pytest.raises(BagError, match="limit of 20,000 columns"):
        read_topic(one_topic(lab, [trajectory(lab, 2600, 6)], name="wide"), "/t")


def test_a_payload_of_bytes_makes_no_columns(lab):
    fields = {"header": lab.header(lab.WALL), "format": "png", "data": np.zeros(5000, np.uint8)}
    with pytest.warns(BagWarning, match="data is left out"):
        table = read_topic(one_topic(lab, [new("sensor_msgs/msg/CompressedImage", **fields)]), "/t")
    assert list(table)[-2:] == ["format", "received_ns"]


def test_other_types_have_dotted_paths(lab):
    for table in every_way(one_topic(lab, [lab.wrench(lab.WALL + k, k / 7) for k in range(3)])):
        assert table["wrench.force.x"].tolist() == [0, 1 / 7, 2 / 7]
        assert table["wrench.torque.x"].tolist() == [0, -1 / 7, -2 / 7]
        assert table["header.frame_id"].tolist() == ["base"] * 3
    facts = json.loads(pq.read_schema(lab.folder / "out.parquet").metadata[b"ros2_twins"])
    assert facts["clock"] == "header"


def test_arrays_may_change_length_and_whole_numbers_stay_exact(lab):
    types = get_typestore(Stores.EMPTY)
    text = "int64[] ticks\nstring[] tags\nbool on\nbyte raw\nchar letter\nint32 time_ns\n"
    types.register(get_types_from_msg(text, "lab/msg/Odd"))
    odd = types.types["lab/msg/Odd"]
    messages = [
        odd(np.array(ticks, np.int64), tags, True, 5, 200, 7)
        for ticks, tags in (([1], []), ([2, 2**60 + 1], ["x"]), ([0] * 3, []))
    ]
    table = read_topic(one_topic(lab, messages, types=types), "/t")
    assert table["ticks.0"].dropna().to_dict() == {0: 1, 1: 2, 2: 0}
    assert table["ticks.1"].dropna().to_dict() == {1: 2**60 + 1, 2: 0}
    assert table["tags.0"].dropna().to_dict() == {1: "x"}
    assert table.loc[2, ["on", "raw", "letter", "message.time_ns"]].tolist() == [True, 5, 200, 7]
    assert table.time_ns[0] == lab.WALL


def test_transforms_go_by_their_child_frame(lab):
    def transforms(**xs):
        def one(child, x):
            transform = new(
                "geometry_msgs/msg/Transform",
                translation=new("geometry_msgs/msg/Vector3", x=x, y=0, z=0),
                rotation=new("geometry_msgs/msg/Quaternion", x=0, y=0, z=0, w=1),
            )
            fields = {"header": lab.header(1), "child_frame_id": child, "transform": transform}
            return new("geometry_msgs/msg/TransformStamped", **fields)

        return new("tf2_msgs/msg/TFMessage", transforms=[one(*each) for each in xs.items()])

    messages = [transforms(tip=1, cup=2), transforms(cup=4, tip=3), transforms(cup=5)]
    table = read_topic(one_topic(lab, messages), "/t")
    np.testing.assert_equal(table["transforms.tip.transform.translation.x"].tolist(), [1, 3, NAN])
    assert table["transforms.cup.transform.translation.x"].tolist() == [2, 4, 5]


def test_text_is_no_formula_in_a_csv_file_and_unchanged_elsewhere(lab):
    texts = ["=1+1", "-2", "@x", 'a,"b"\r\nc', "é"]
    bag = one_topic(lab, [new("std_msgs/msg/String", data=text) for text in texts])
    python, csv, parquet = (table["data"].tolist() for table in every_way(bag))
    assert python == parquet == texts
    assert csv == ["'=1+1", "'-2", "'@x", *texts[3:]]


@pytest.mark.parametrize(
    ("stamps", "clock", "told"),
    [
        ([0, 0, 0], "receive", "zero in 3 of 3"),
        ([1_700_000_000 * 10**9, 0, 1_700_000_001 * 10**9], "receive", "zero in 1 of 3"),
        ([5 * 10**9, 1_700_000_000 * 10**9, 6 * 10**9], "receive", "two clocks"),
        ([0, 10**7, 2 * 10**7], "header", "simulated time"),
    ],
)
def test_a_topic_has_one_clock_and_says_which(lab, monkeypatch, stamps, clock, told):
    monkeypatch.setattr(batches, "_BATCH_ROWS", 2)
    bag = one_topic(lab, [lab.wrench(stamp, 1.0) for stamp in stamps])
    with pytest.warns(BagWarning, match=told):
        table = read_topic(bag, "/t")
    assert table.attrs["clock"] == clock
    received = [lab.WALL + k for k in range(3)]
    assert table.time_ns.tolist() == (stamps if clock == "header" else received)


def test_header_stamps_cannot_be_asked_of_a_topic_that_has_none(lab):
    with pytest.raises(BagError, match="no header stamps"):
        read_topic(one_topic(lab, [new("std_msgs/msg/Float64", data=1)]), "/t", clock="header")


def test_the_reader_and_the_writer_load_no_table_library():
    script = "import sys, ros2_twins.bags.reader, ros2_twins.bags.writer; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pandas", "pyarrow", "cv2"} & set(loaded)


def test_messages_are_read_whole_and_a_misspelt_topic_is_no_empty_result(lab):
    bag = lab.record([*lab.ramp(2), (lab.WALL + 10**9, "/ft", lab.wrench(lab.WALL, 7.0))])
    assert [topic for topic, _, _ in read_messages(str(bag))] == ["/joints", "/joints", "/ft"]
    ((_, received_ns, message),) = read_messages(bag, "/ft")
    assert (received_ns, message.wrench.force.x) == (lab.WALL + 10**9, 7)
    with pytest.raises(BagError, match="its topics are /ft, /joints"):
        list(read_messages(bag, ["ft"]))
