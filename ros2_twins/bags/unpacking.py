"""Unpacking zstd, and the limit on how much one bag may unpack to."""

from collections.abc import Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import zstandard

from ros2_twins.bags.storage import MAX_RECORD_BYTES, BagError

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
FREE_BYTES, FREE_RECORDS = 2**30, 1_000_000
"""What a bag may unpack to however small it is."""
RATIO, LZ4_RATIO = 1000, 200
"""How many times its own size a larger bag may unpack to. Blank data reach 30,000, or 255."""
_PIECE_BYTES = 2048  # zstd can make at most 64 MB of this
_UNPACKABLE = "compressed data that cannot be unpacked"


class Allowance:
    """What one pass over a bag may still unpack. Going beyond it raises `BagError`."""

    def __init__(self, bag: Path, files: Sequence[Path]) -> None:
        self._bag, self._spent = bag, 0
        stored = (Path(f"{file}{log}") for file in files for log in ("", "-wal"))
        self.size = sum(path.stat().st_size for path in stored if path.exists())
        self._records = max(FREE_RECORDS, self.size)

    def spend(self, size: int, ratio: int = RATIO) -> None:
        """Count `size` unpacked bytes."""
        self._spent += size
        if self._spent > max(FREE_BYTES, ratio * self.size):
            raise self._refusal(f"{FREE_BYTES / 2**30:.3g} GB or {ratio:,} times its own size")

    def count(self, records: int) -> None:
        """Count records, of which the smallest take far more time and memory than their bytes."""
        self._records -= records
        if self._records < 0:
            raise self._refusal(f"{FREE_RECORDS:,} messages or one for each of its bytes")

    def _refusal(self, limit: str) -> BagError:
        return BagError(
            f"{self._bag} has {self.size:,} bytes, and unpacks to more than the limit of {limit}, "
            "whichever is more; if it is a real recording, store it without compression, as "
            "`ros2 bag convert` can"
        )


def claimed_size(frame: bytes) -> int | None:
    """What a zstd frame says that it unpacks to. 0 if it will not be unpacked, None if unsaid."""
    try:
        size = zstandard.frame_content_size(frame)
    except zstandard.ZstdError:
        return 0
    return None if size < 0 else size if size <= MAX_RECORD_BYTES else 0


def unpack_zstd(data: bytes, limit: int = MAX_RECORD_BYTES) -> bytes:
    """One frame. Its claim about its own size is checked before any memory is taken."""
    try:
        if zstandard.frame_content_size(data) > limit:
            raise ValueError("a wrong length")
        return zstandard.decompress(data, limit)
    except zstandard.ZstdError:
        raise ValueError(_UNPACKABLE) from None


def unpack_message(data: bytes, allowance: Allowance) -> bytes:
    """One compressed message, or a `ValueError`. The caller has spent the size that it claims."""
    if claimed_size(data) is not None:
        return unpack_zstd(data)
    plain = BytesIO()
    try:
        for piece in zstd_pieces(BytesIO(data), allowance):
            if plain.tell() + len(piece) > MAX_RECORD_BYTES:
                raise ValueError("a wrong length")
            plain.write(piece)
    except EOFError:
        raise ValueError(_UNPACKABLE) from None
    return plain.getvalue()


def zstd_pieces(source: BinaryIO, allowance: Allowance) -> Iterator[bytes]:
    """Every frame of a stream. Raises `EOFError` if it is cut, and `ValueError` if corrupt."""
    decompressor = zstandard.ZstdDecompressor()
    frame = decompressor.decompressobj()
    while packed := (frame.eof and frame.unused_data) or source.read(_PIECE_BYTES):
        if frame.eof:
            frame = decompressor.decompressobj()
        try:
            piece = frame.decompress(packed)
        except zstandard.ZstdError:
            raise ValueError(_UNPACKABLE) from None
        allowance.spend(len(piece))
        yield piece
    if not frame.eof:
        raise EOFError
