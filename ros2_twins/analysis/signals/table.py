"""Signals as one table, whatever file they came from, and the choice of its columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ros2_twins.errors import TwinsError

MAX_VALUES = 50_000_000
MAX_CHANNELS = 1000
MAX_UNPACKED = 1_000_000_000
NO_CLOCK = "with --as-is, only --time names a clock"
# In order of preference. A capital T is as often a temperature.
_CLOCKS = ("t", "(?i)time(_?stamp)?(_(s|ms|us|ns))?|stamp", "(?i)(time_?)?step")
_MARK = re.compile(r"(episode|trial|run|seed|session|subject|agent)(_?(id|index))?", re.I)


@dataclass(frozen=True)
class Selection:
    """Patterns for the channels, and the names of the columns that group and time the rows."""

    columns: Sequence[str]
    by: Sequence[str] = ()
    time: str | None = None
    as_is: bool = False
    """Take no column for a clock or a label by its name alone."""
    channels_first: bool | None = None
    """Of an array. None is no, unless that would give more channels than steps."""


@dataclass(frozen=True)
class Places:
    """Where a selection lies in a header."""

    channels: list[int]
    by: list[int]
    time: int | None
    marks: list[int]

    @property
    def used(self) -> list[int]:
        return [*self.channels, *self.by, *self.marks, *([] if self.time is None else [self.time])]


@dataclass(frozen=True, eq=False)
class Signals:
    """N rows of d channels. A missing value is NaN."""

    source: str
    channels: list[str]
    values: NDArray[Any]
    """(N, d)."""
    rows: NDArray[np.int64]
    """(N,): the number by which a message names each row."""
    by: dict[str, NDArray[Any]] = field(default_factory=dict)
    """A label for each row, under the name of each grouping column."""
    time: NDArray[Any] | None = None
    """(N,), as integers where the file has them, since nanoseconds do not fit a float."""
    breaks: Sequence[int] = ()
    """Indices of the rows that are known not to follow on from the row before."""
    break_kind: str = "blank"
    """What makes those breaks, as a key of the cautions."""
    marks: dict[str, NDArray[Any]] = field(default_factory=dict)
    """Codes of the columns such as `episode` that no option names. A change is a break."""
    clock: str = ""
    """The name of `time`."""
    ordered: bool = False
    """The rows are known to be in the order of recording."""


def locate(source: str, header: Sequence[str], selection: Selection) -> Places:
    by = list(dict.fromkeys(_named(source, header, "--by", name) for name in selection.by))
    time = None if selection.time is None else _named(source, header, "--time", selection.time)
    if time in by:
        raise TwinsError(f"--by and --time both name {selection.time!r}; give each its own column")
    marks: list[int] = []
    if not selection.as_is:
        free = ["" if k in (*by, time) else name for k, name in enumerate(header)]
        marks = [k for k, name in enumerate(free) if _MARK.fullmatch(name)]
        time = clock_of(free) if time is None else time
    channels: set[int] = set()
    for pattern in selection.columns:
        found = set(matching(header, pattern)) - {*by, *marks, time}
        if not found:
            raise TwinsError(
                f"{source}: --columns {pattern!r} matches no channel; the columns are "
                f"{some(header, 30)}"
            )
        channels |= found
    places = Places(sorted(channels), by, time, marks)
    check_channels(source, len(channels))
    for place in places.used:
        if header.count(header[place]) > 1:
            raise TwinsError(f"{source}: two columns are named {header[place]!r}; rename one")
    return places


def clock_of(header: Sequence[str]) -> int | None:
    """The place of the column that is named as a clock, if there is one."""
    named = (k for form in _CLOCKS for k, name in enumerate(header) if re.fullmatch(form, name))
    return next(named, None)


def check_channels(source: str, count: int) -> None:
    if count > MAX_CHANNELS:
        raise TwinsError(
            f"{source}: {count} channels exceed the limit of {MAX_CHANNELS}; choose fewer with "
            "--columns, and have one row a step"
        )


def matching(names: Sequence[str], pattern: str) -> list[int]:
    """A name itself, or else a shell pattern. Case counts only if something matches with it."""
    return (
        [i for i, name in enumerate(names) if name and name == pattern]
        or [i for i, name in enumerate(names) if name and fnmatchcase(name, pattern)]
        or [
            i for i, name in enumerate(names) if name and fnmatchcase(name.lower(), pattern.lower())
        ]
    )


def check_size(source: str, rows: int, places: Places) -> None:
    if rows * len(places.used) > MAX_VALUES:
        raise TwinsError(
            f"{source}: the chosen columns exceed the limit of {MAX_VALUES:,} values; choose "
            "fewer columns, or split the file"
        )


def some(names: Sequence[str], most: int = 6) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(repr(name[:60]) for name in names[:most]) + more


def _named(source: str, header: Sequence[str], option: str, name: str) -> int:
    if name in header:
        return header.index(name)
    alike = [i for i, cell in enumerate(header) if cell.lower() == name.lower()]
    if len(alike) != 1:
        raise TwinsError(
            f"{source}: there is no column {name!r} for {option}; the columns are "
            f"{some(header, 30)}"
        )
    return alike[0]
