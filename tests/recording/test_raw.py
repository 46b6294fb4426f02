import numpy as np
import pytest

from ros2_twins.bags.reader import read_messages
from ros2_twins.bags.writer import BagWriter
from ros2_twins.recording import raw
from ros2_twins.robot.signals import Sensed, Signal

START_NS = 1_798_282_384_990_000_000


@pytest.mark.parametrize("samples", [0, 1, 40])
@pytest.mark.parametrize("names", [["a"], ["ab", "c"], [f"joint_{'x' * i}" for i in range(7)]])
def test_every_sample_of_a_stroke_reads_back_with_its_stamp(tmp_path, names, samples):
    rng, times_ns = np.random.default_rng(0), 25_000_000 * np.arange(-1, samples - 1)
    angles, loads = rng.normal(size=(len(names), samples)).T, rng.normal(size=(samples, 6))
    frame = Signal(np.zeros(1, np.int64), np.zeros((1, 2, 2, 3), np.uint8))
    bag = BagWriter(tmp_path / "bag")
    sensed = Sensed(Signal(times_ns, angles), Signal(times_ns, loads), frame)
    raw.RawWriter(bag, names).stroke(sensed, START_NS)
    bag.seal()

    def read(topic):
        messages = [message for _, message in read_messages(bag.folder, topic.__eq__)]
        stamps_ns = [m.header.stamp.sec * 10**9 + m.header.stamp.nanosec for m in messages]
        assert stamps_ns == (START_NS + times_ns).tolist()
        return messages

    for message, expected in zip(read(raw.JOINTS), angles, strict=True):
        assert (message.name, message.position.tolist()) == (names, expected.tolist())
        assert not len(message.velocity) + len(message.effort)
    for message, expected in zip(read(raw.WRENCH), loads, strict=True):
        parts = message.wrench.force, message.wrench.torque
        assert [getattr(part, axis) for part in parts for axis in "xyz"] == expected.tolist()
