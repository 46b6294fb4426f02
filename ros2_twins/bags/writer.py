"""A rosbag2 MCAP writer that keeps everything flushed, however the process ends."""

import os
from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from io import StringIO
from pathlib import Path
from typing import Any

from mcap.writer import CompressionType, Writer
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore
from ruamel.yaml import YAML

from ros2_twins.files import write_whole


@cache
def standard_types() -> Typestore:
    return get_typestore(Stores.ROS2_JAZZY)


@dataclass
class _Split:
    name: str
    start_ns: int = 0
    end_ns: int = 0
    counts: Counter[str] = field(default_factory=Counter)


class BagWriter:
    """Writes one new bag folder, as one or more files in time order."""

    def __init__(self, folder: Path, *, compressed: bool = True) -> None:
        folder.mkdir(parents=True)
        self.folder = folder
        self._compression = CompressionType.ZSTD if compressed else CompressionType.NONE
        self._types: dict[str, str] = {}
        self._splits: list[_Split] = []
        self._time_ns = -1
        self._channels: dict[str, int] = {}
        self._writer: Writer | None = None

    def write(self, topic: str, message: Any, time_ns: int) -> None:
        data = bytes(standard_types().serialize_cdr(message, message.__msgtype__))
        self.write_serialised(topic, message.__msgtype__, data, time_ns)

    def write_serialised(self, topic: str, kind: str, data: bytes, time_ns: int) -> None:
        """Log times strictly increase, so that any reader gives the order of writing."""
        writer = self._writer or self._open()
        split = self._splits[-1]
        if topic not in self._channels:
            definition, _ = standard_types().generate_msgdef(kind, ros_version=2)
            schema = writer.register_schema(kind, "ros2msg", definition.encode())
            self._channels[topic] = writer.register_channel(
                topic, "cdr", schema, {"offered_qos_profiles": ""}
            )
            self._types[topic] = kind
        self._time_ns = split.end_ns = max(time_ns, self._time_ns + 1)
        if not split.counts:
            split.start_ns = self._time_ns
        writer.add_message(
            self._channels[topic], self._time_ns, data, self._time_ns, split.counts[topic]
        )
        split.counts[topic] += 1

    def flush(self, *, to_disk: bool = False) -> None:
        """Hand everything so far to the operating system, as a whole chunk with its checksum."""
        if self._writer:
            self._writer.flush()
            if to_disk:
                os.fsync(self._file.fileno())

    def seal(self) -> None:
        """Finish the current file and describe the bag. A later write starts the next file."""
        if self._writer:
            self._writer.finish()
            self._file.flush()
            os.fsync(self._file.fileno())
            self.abandon()
            write_whole(self.folder / "metadata.yaml", self._metadata())

    def abandon(self) -> None:
        """Close the current file as it is."""
        if self._writer:
            self._writer, self._channels = None, {}
            self._file.close()

    def _open(self) -> Writer:
        self._splits.append(_Split(f"{self.folder.name}_{len(self._splits)}.mcap"))
        self._file = (self.folder / self._splits[-1].name).open("xb")
        self._writer = Writer(
            self._file, compression=self._compression, enable_crcs=True, enable_data_crcs=True
        )
        self._writer.start(profile="ros2", library="ros2_twins")
        return self._writer

    def _metadata(self) -> str:
        def span(start_ns: int, end_ns: int, count: int) -> dict[str, Any]:
            return {
                "starting_time": {"nanoseconds_since_epoch": start_ns},
                "duration": {"nanoseconds": end_ns - start_ns},
                "message_count": count,
            }

        splits = self._splits
        counts: Counter[str] = sum((split.counts for split in splits), Counter())
        topics = [
            {
                "message_count": counts[topic],
                "topic_metadata": {
                    "name": topic,
                    "type": kind,
                    "serialization_format": "cdr",
                    "offered_qos_profiles": "",
                    "type_description_hash": standard_types().hash_rihs01(kind),
                },
            }
            for topic, kind in self._types.items()
        ]
        information = {
            "version": 8,
            "storage_identifier": "mcap",
            **span(splits[0].start_ns, splits[-1].end_ns, counts.total()),
            "topics_with_message_count": topics,
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [split.name for split in splits],
            "files": [
                {"path": s.name, **span(s.start_ns, s.end_ns, s.counts.total())} for s in splits
            ],
            "custom_data": {},
            "ros_distro": "jazzy",
        }
        text = StringIO()
        YAML().dump({"rosbag2_bagfile_information": information}, text)
        return text.getvalue()
