"""Reads the MCAP files of a bag in the order of writing, with every checksum verified."""

import os
import re
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from mcap.exceptions import McapError
from mcap.records import Channel, Message, Schema
from mcap.stream_reader import StreamReader
from mcap.writer import MCAP0_MAGIC
from rosbags.serde import SerdeError
from zstandard import ZstdError

from ros2_twins.bags.writer import standard_types
from ros2_twins.errors import TwinsError

_MAX_RECORD_BYTES = 2**28
_DAMAGE = (
    McapError,
    ZstdError,
    SerdeError,
    struct.error,
    ValueError,
    KeyError,
    OverflowError,
    MemoryError,
)


class BagError(TwinsError):
    """A bag is damaged, or is not what was asked for."""


class CutShortError(BagError):
    """A file ends in mid-write. Every whole chunk before that has been read."""


def read_messages(bag: Path, wanted: Callable[[str], bool]) -> Iterator[tuple[str, Any]]:
    """Yield (topic, message) for the wanted topics of a bag folder or a single file."""
    files = [bag] if bag.is_file() else sorted(bag.glob("*.mcap"), key=_split_number)
    if not files:
        raise BagError(f"{bag} is not a bag: there is no .mcap file in it")
    for path in files:
        with path.open("rb") as file:
            reader = StreamReader(file, validate_crcs=True, record_size_limit=_MAX_RECORD_BYTES)
            try:
                yield from _decode(reader, wanted)
            except _DAMAGE as error:
                if _is_cut_short(file):
                    raise CutShortError(f"{path} is damaged (it ends too soon)") from None
                raise BagError(f"{path} is damaged ({str(error) or 'a wrong length'})") from None


def _is_cut_short(file: BinaryIO) -> bool:
    """Whether reading failed at the very end of a file that was never finished."""
    reached, size = file.tell(), file.seek(0, os.SEEK_END)
    file.seek(max(size - len(MCAP0_MAGIC), len(MCAP0_MAGIC)))
    return reached >= size and file.read() != MCAP0_MAGIC


def _decode(reader: StreamReader, wanted: Callable[[str], bool]) -> Iterator[tuple[str, Any]]:
    kinds: dict[int, str] = {}
    channels: dict[int, Channel] = {}
    for record in reader.records:
        if isinstance(record, Message):
            channel = channels[record.channel_id]
            if wanted(channel.topic):
                yield (
                    channel.topic,
                    standard_types().deserialize_cdr(record.data, kinds[channel.schema_id]),
                )
        elif isinstance(record, Channel):
            channels[record.id] = record
        elif isinstance(record, Schema):
            kinds[record.id] = record.name


def _split_number(path: Path) -> int:
    number = re.search(r"(\d+)$", path.stem)
    return int(number[1]) if number else 0
