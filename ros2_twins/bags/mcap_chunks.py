"""Unpacking one MCAP chunk, and finding the next one in a damaged file."""

import re
import struct
import zlib
from io import BytesIO
from typing import BinaryIO

import lz4.frame  # type: ignore[import-untyped]
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Chunk

from ros2_twins.bags.storage import MAX_RECORD_BYTES
from ros2_twins.bags.unpacking import LZ4_RATIO, RATIO, Allowance, unpack_zstd

HEAD = struct.Struct("<BQ")
"""Every record starts with its opcode and the length of its body."""

_BODY = rb".{28}(?:\x04\0\0\0zstd|\x03\0\0\0lz4|\0\0\0\0)(.{4})\0{4}"
_CHUNK_BODY = re.compile(_BODY, re.DOTALL)
_CHUNK_START = re.compile(rb"\x06(?=(.{4})\0{4}" + _BODY + rb")", re.DOTALL)
_CLAIM = struct.Struct("<16xQ4xI")  # a chunk's unpacked size, and the length of its codec's name
_BLOCK, _OVERLAP = 2**20, 64


def fields(body: bytes) -> ReadDataStream:
    return ReadDataStream(BytesIO(body))


def spend_on_chunk(body: bytes, allowance: Allowance) -> None:
    """Count what a chunk will unpack to. The first bytes of its body are enough."""
    size, named = _CLAIM.unpack_from(body)
    if named and size <= MAX_RECORD_BYTES:
        allowance.spend(size, LZ4_RATIO if body.startswith(b"lz4", _CLAIM.size) else RATIO)


def spend_in_advance(file: BinaryIO, start: int, size: int, allowance: Allowance) -> set[int]:
    """Count the chunks from `start` on, unpacking none, and return their offsets.

    It stops at damage or at a message outside a chunk, and leaves the rest to the reader.
    """
    counted, head_bytes = set(), HEAD.size + _CLAIM.size + len("zstd")
    while start + head_bytes <= size:
        file.seek(start)
        opcode, length = HEAD.unpack_from(head := file.read(head_bytes))
        if opcode == Opcode.CHUNK and start + HEAD.size + length <= size:
            spend_on_chunk(head[HEAD.size :], allowance)
            counted.add(start)
        elif opcode not in (Opcode.HEADER, Opcode.MESSAGE_INDEX, Opcode.METADATA):
            break
        allowance.count(1)
        start += HEAD.size + length
    return counted


def unpack_chunk(body: bytes) -> tuple[bytes, bool]:
    """The chunk's records, and whether a checksum vouches for them."""
    chunk = Chunk.read(fields(body))
    size, data = chunk.uncompressed_size, chunk.data
    if size > MAX_RECORD_BYTES:
        raise ValueError(f"a chunk claims more than the limit of {MAX_RECORD_BYTES >> 20} MB")
    if chunk.compression == "zstd":
        data = unpack_zstd(data, max(size, 1))
    elif chunk.compression == "lz4":
        try:
            data = lz4.frame.LZ4FrameDecompressor().decompress(data, size + 1)
        except RuntimeError:
            raise ValueError("compressed data that cannot be unpacked") from None
    elif chunk.compression:
        raise ValueError("an unknown compression")
    if len(data) != size:
        raise ValueError("a wrong length")
    if chunk.uncompressed_crc not in (0, zlib.crc32(data)):
        raise ValueError("a chunk fails its checksum")
    return data, bool(chunk.uncompressed_crc)


def looks_like_chunk(body: bytes) -> bool:
    """A chunk gives its length twice, which other records all but never imitate."""
    found = _CHUNK_BODY.match(body)
    return found is not None and 0 < int.from_bytes(found[1], "little") == len(body) - found.end()


def next_chunk(file: BinaryIO, start: int, other_than: int) -> tuple[int, int] | None:
    """The offset and the first receive time of the first chunk from `start` on."""
    while True:
        file.seek(start)
        block = file.read(_BLOCK + _OVERLAP)
        for found in _CHUNK_START.finditer(block):
            outer, inner = (int.from_bytes(found[k], "little") for k in (1, 2))
            body = found.start() + HEAD.size
            if outer == inner + found.end(2) + 4 - body and start + found.start() != other_than:
                return start + found.start(), int.from_bytes(block[body : body + 8], "little")
        if len(block) <= _BLOCK:
            return None
        start += _BLOCK


def only_zeros(file: BinaryIO, start: int) -> bool:
    """After a power cut, a file's last blocks may be there and never have been written."""
    file.seek(start)
    return not any(block.strip(b"\0") for block in iter(lambda: file.read(_BLOCK), b""))
