"""Where a serialised message ends, found from its lengths alone, before anything is built."""

import struct
from typing import Any

from rosbags.interfaces import Nodetype
from rosbags.typesys.store import Typestore

MAX_PARTS = 2_000_000
"""Strings and inner messages, each of which becomes an object when a message is decoded."""
_SIZES = {
    **dict.fromkeys(("bool", "byte", "char", "octet", "int8", "uint8"), 1),
    **dict.fromkeys(("int16", "uint16"), 2),
    **dict.fromkeys(("int32", "uint32", "float32"), 4),
    **dict.fromkeys(("int64", "uint64", "float64"), 8),
    "float128": 16,
}
_HEADER_BYTES, _PADDING_BYTES = 4, 3


class TooManyPartsError(Exception):
    """A message has more than `MAX_PARTS` parts."""


def without_spare_bytes(store: Typestore, kind: str, data: bytes) -> bytes | None:
    """The CDR message of type `kind` in `data`, or None if `data` is not one.

    `serialize_message` sizes its buffer as if an empty array of 8-byte values were aligned like a
    full one, and returns all of it. That adds 4 bytes, and may shift a later field by 4 more. Any
    longer tail means that the type is wrong or that the message is damaged.
    """
    skim = _Skim(store, data)
    try:
        skim.message(kind)
    except (struct.error, KeyError):
        return None
    end = _HEADER_BYTES + skim.place
    return data[:end] if 0 <= len(data) - end <= 8 * skim.empty + _PADDING_BYTES else None


class _Skim:
    def __init__(self, store: Typestore, data: bytes) -> None:
        self.store, self.body = store, memoryview(data)[_HEADER_BYTES:]
        self.number = struct.Struct("<I" if data[1:2] == b"\1" else ">I")
        self.place = self.empty = self.parts = 0

    def message(self, kind: str) -> None:
        fields: Any = self.store.fielddefs[kind][1]
        for _, (node, detail) in fields:
            if node == Nodetype.SEQUENCE:
                self._values(detail[0], self._length())
            else:
                self._values(*(detail if node == Nodetype.ARRAY else ((node, detail), 1)))

    def _length(self) -> int:
        self.place += -self.place % 4 + 4
        length: int = self.number.unpack_from(self.body, self.place - 4)[0]
        if length > len(self.body) - self.place:
            raise struct.error
        return length

    def _values(self, element: Any, count: int) -> None:
        node, detail = element
        if node == Nodetype.BASE and detail[0] != "string":
            size = _SIZES[detail[0]]
            self.empty += not count and size >= 8
            self.place += -self.place % size + count * size if count else 0
            return
        self.parts += count
        if self.parts > MAX_PARTS:
            raise TooManyPartsError
        for _ in range(count):
            if node == Nodetype.NAME:
                self.message(detail)
            else:
                length = self._length()
                self.place += length
