"""What every kind of storage file gives: topics, serialised messages and statements of loss."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from rosbags.interfaces import Qos, QosReliability
from rosbags.rosbag2.metadata import dump_qos_v8, parse_qos

from ros2_twins.errors import TwinsError
from ros2_twins.settings import load_yaml

MAX_RECORD_BYTES = 2**28


class BagError(TwinsError):
    """A bag is damaged, or is not what was asked for."""


class CutShortError(BagError):
    """A file ends in mid-write. Every whole chunk before that has been read."""


class BagWarning(UserWarning):
    """Something that the reader of a table from a bag must know."""


@dataclass(frozen=True)
class Loss:
    """Something that a bag should hold and that could not be read. `str` gives the sentence."""

    file: Path
    what: str
    cut_short: bool = False

    def __str__(self) -> str:
        return f"{self.file} {self.what}"

    def error(self) -> BagError:
        return (CutShortError if self.cut_short else BagError)(str(self))


class Topic(NamedTuple):
    """A topic as one file declares it. An empty `definition` is an absent one."""

    name: str
    type: str
    encoding: str = ""
    definition: bytes = b""
    serialisation: str = "cdr"
    qos: str = ""
    type_hash: str = ""


Stored = tuple[int, Topic, bytes, int, int]
"""Receive time in ns, topic, serialised message, publish time in ns, and sequence number."""

Wanted = Callable[[str], bool]


def seconds(time_ns: int) -> str:
    return f"{time_ns / 1e9:.3f} s"


def lost_between(before_ns: int | None, after_ns: int | None) -> str:
    """The clause that places a loss between the messages that were read on each side of it."""
    if before_ns is None:
        span = "in it" if after_ns is None else f"before {seconds(after_ns)}"
    elif after_ns is None:
        span = f"after {seconds(before_ns)}"
    else:
        span = f"between {seconds(before_ns)} and {seconds(after_ns)}"
    return f"whatever was recorded {span} is lost"


@lru_cache(maxsize=256)
def _profiles(text: str) -> tuple[Qos, ...]:
    with suppress(Exception):  # the parser has no one kind of error
        if isinstance(profiles := load_yaml(text.encode()), list):
            return tuple(parse_qos(profiles))
    return ()


def best_effort(text: str) -> bool:
    return any(profile.reliability == QosReliability.BEST_EFFORT for profile in _profiles(text))


def as_version_8(text: str) -> str:
    """As the metadata that `BagWriter` writes must spell it."""
    return dump_qos_v8(list(profiles)) if (profiles := _profiles(text)) else ""
