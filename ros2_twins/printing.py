"""Keeps the text of users' files from acting on a terminal."""

import io
import re
import sys
from typing import TextIO

# Control characters but the tab and line ends, and the marks that reverse the order of text.
_ACTIVE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n)")


def printable(text: str) -> str:
    r"""The text with each character that a terminal would obey spelt out, as `\x1b`."""
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text)


class PlainStream(io.TextIOBase):
    """Writes to `stream` through `printable`. It offers no buffer, so nothing can go round it."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    @property
    def encoding(self) -> str:  # type: ignore[override]
        return self._stream.encoding

    def write(self, text: str) -> int:
        self._stream.write(printable(text))
        return len(text)

    def flush(self) -> None:
        self._stream.flush()

    def fileno(self) -> int:
        return self._stream.fileno()

    def close(self) -> None:
        """The stream is Python's to close."""


def guard_output() -> None:
    """From now on, all that this process prints is `printable`, and has no colours."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal without τ still gets the numbers
    sys.stdout, sys.stderr = PlainStream(sys.stdout), PlainStream(sys.stderr)
