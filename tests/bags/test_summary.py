import pytest
from rosbags.interfaces import (
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)

from ros2_twins.bags import read_info
from ros2_twins.bags.reader import Reader
from ros2_twins.bags.repair import repair
from ros2_twins.recording.messages import new


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_the_drops_of_a_best_effort_publisher_are_reported(lab, storage):
    never = QosTime(0, 0)
    qos = Qos(
        QosHistory.KEEP_LAST, 5, QosReliability.BEST_EFFORT, QosDurability.VOLATILE,
        never, never, QosLiveliness.AUTOMATIC, never, False,
    )  # fmt: skip
    rows = [row for k, row in enumerate(lab.ramp(101)) if k not in (10, 50, 51, 52)]
    bag = lab.record(rows, storage=storage, qos=[qos])
    repair(Reader(bag), lab.folder / "copy")
    for info in (read_info(bag), read_info(lab.folder / "copy")):
        row = info.loc["/joints"]
        assert (row["count"], row.gaps, row.missing, row.best_effort) == (97, 2, 4, True)
        assert (row.rate_hz, row.longest_step_s) == pytest.approx((96, 0.04))
        assert (row.clock, row.first_ns, row.last_ns) == ("header", lab.WALL, lab.WALL + 10**9)
        assert "drops" in info.attrs["cautions"][0]


def test_a_gripper_on_the_topic_neither_makes_gaps_nor_hides_them(lab):
    times = [lab.WALL + (10 * k + 2) * lab.MS for k in range(50)]
    gripper = [(t, "/joints", lab.joints(t, ["grip"], [0])) for t in times]
    arm = [row for k, row in enumerate(lab.ramp(50)) if k != 20]
    row = read_info(lab.record(sorted(arm + gripper, key=lambda row: row[0]))).loc["/joints"]
    assert (row.gaps, row.missing, row.best_effort) == (1, 1, False)


def test_a_late_message_is_not_missing_and_events_have_no_gaps(lab):
    value = new("std_msgs/msg/Float64", data=1.0)
    late = [(lab.WALL + (10 * k + 8 * (k == 9)) * lab.MS, "/late", value) for k in range(20)]
    events = [(lab.WALL + 2**k * lab.MS, "/events", value) for k in range(10)]
    info = read_info(lab.record(late + events))
    assert info.loc["/late", ["gaps", "missing"]].tolist() == [1, 0]
    assert info.gaps.isna()["/events"]
