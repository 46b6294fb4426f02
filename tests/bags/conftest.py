import numpy as np
import pytest
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from ros2_twins.bags.writer import standard_types
from ros2_twins.recording.messages import new


class Lab:
    """Another lab's messages, and its bags as the writer of `rosbags` makes them."""

    WALL = 1_700_000_000 * 10**9
    MS = 10**6

    def __init__(self, folder):
        self.folder = folder

    def record(self, rows, name="bag", storage="mcap", zstd=None, types=None, qos=()):
        """A row is (receive time, topic, message), with the message's bytes after it or not."""
        types, connections = types or standard_types(), {}
        writer = Writer(
            self.folder / name, version=9, storage_plugin=StoragePlugin[storage.upper()]
        )
        if zstd:
            writer.set_compression(CompressionMode[zstd.upper()], CompressionFormat.ZSTD)
        with writer:
            for time_ns, topic, message, *data in rows:
                kind = message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(
                        topic, kind, typestore=types, offered_qos_profiles=qos
                    )
                data = data[0] if data else types.serialize_cdr(message, kind)
                writer.write(connections[topic], time_ns, data)
        return self.folder / name

    def splits(self, parts, storage="mcap"):
        """A folder with a numbered file for each list of rows, and no metadata.yaml."""
        (bag := self.folder / "split").mkdir()
        for k, rows in enumerate(parts):
            (file,) = self.record(rows, f"part{k}", storage).glob("part*")
            file.rename(bag / f"split_{k}{file.suffix}")
        return bag

    def ramp(self, count, start=0, origin=WALL, step=10 * MS, topic="/joints"):
        """Joint states whose one position counts the messages, received 1 ms after their stamp."""
        times = [(k, origin + k * step) for k in range(start, start + count)]
        return [(t + self.MS, topic, self.joints(t, ["a"], [k])) for k, t in times]

    def header(self, time_ns):
        stamp = new("builtin_interfaces/msg/Time", sec=time_ns // 10**9, nanosec=time_ns % 10**9)
        return new("std_msgs/msg/Header", stamp=stamp, frame_id="base")

    def joints(self, time_ns, names, position, velocity=(), effort=()):
        values = {"position": position, "velocity": velocity, "effort": effort}
        arrays = {key: np.array(value, float) for key, value in values.items()}
        return new("sensor_msgs/msg/JointState", header=self.header(time_ns), name=names, **arrays)

    def wrench(self, time_ns, x):
        force, torque = (new("geometry_msgs/msg/Vector3", x=v, y=2.0, z=3.0) for v in (x, -x))
        wrench = new("geometry_msgs/msg/Wrench", force=force, torque=torque)
        return new("geometry_msgs/msg/WrenchStamped", header=self.header(time_ns), wrench=wrench)

    @staticmethod
    def contents(folder):
        return {p: (p.read_bytes(), p.stat().st_mtime_ns) for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)
