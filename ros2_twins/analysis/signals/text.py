"""Signals from CSV text, a block of rows at a time."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from ros2_twins.analysis import delimited
from ros2_twins.analysis.delimited import NUMBER, is_blank, split_line
from ros2_twins.analysis.signals.table import Places, Selection, Signals, check_size, locate
from ros2_twins.errors import TwinsError
from ros2_twins.files import restore

_MAX_LINE = 1_000_000
_BLOCK_CELLS = 200_000
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}
_SUMMARIES = {"total", "totals", "sum", "mean", "average"}
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")


def read_csv(path: Path, selection: Selection) -> Signals:
    """Rows are numbered by their line, as an editor shows them."""
    try:
        with path.open(encoding=delimited.ENCODING, newline="") as file:
            return _read(path, _lines(path, file), selection)
    except UnicodeDecodeError:
        raise delimited.not_text(path) from None


def _lines(path: Path, file: TextIO) -> Iterator[str]:
    while line := file.readline(_MAX_LINE + 1):
        if len(line) > _MAX_LINE:
            raise TwinsError(f"{path} has a line of over {_MAX_LINE:,} characters; is it CSV?")
        yield line


def _read(path: Path, lines: Iterator[str], selection: Selection) -> Signals:
    head = list(islice(lines, delimited.TITLE_LINES))
    separator, start, header, places = _header(path, head, selection)
    rows = delimited.numbered_rows(path, chain(head[start:], lines), separator, start)
    breaks: list[int] = []
    data = _data(path, rows, split_line(head[start - 1], separator), breaks)

    parser = _Numbers(path)
    numbers: list[int] = []
    blocks, times = [np.empty((0, len(places.channels)))], [np.empty(0, np.int64)]
    labels: dict[int, list[str]] = {place: [] for place in places.by}
    firsts: dict[int, dict[str, tuple[int, str]]] = {place: {} for place in places.by}
    while block := list(islice(data, 1 + _BLOCK_CELLS // len(header))):
        at = [line for line, _ in block]
        numbers += at
        last = block[-1]
        check_size(str(path), len(numbers), places)
        columns = {place: [cells[place] for _, cells in block] for place in places.used}
        blocks.append(
            np.stack([parser.floats(header[p], columns[p], at) for p in places.channels], 1)
        )
        if places.time is not None:
            times.append(parser.times(header[places.time], columns[places.time], at))
        for place in places.by:
            for line, cell in zip(at, columns[place], strict=True):
                if cell not in firsts[place]:
                    firsts[place][cell] = line, _label(path, line, header[place], cell)
                labels[place].append(firsts[place][cell][1])
    parser.finish()
    if numbers and 0 not in places.by and last[1][0].strip().lower() in _SUMMARIES:
        raise TwinsError(
            f"{path}, row {last[0]}: {last[1][0]!r} is a summary, not a step; delete it"
        )
    for place in places.by:
        delimited.check_spelling(path, header[place], firsts[place].values())
    return Signals(
        source=str(path),
        channels=[header[place] for place in places.channels],
        values=np.concatenate(blocks),
        rows=np.array(numbers, np.int64),
        by={header[place]: _labels(labels[place]) for place in places.by},
        time=None if places.time is None else np.concatenate(times),
        # With no clock to ask, a blank row or a second header may hide any number of steps.
        breaks=breaks if places.time is None else (),
        unused=[name for place, name in enumerate(header) if place not in places.used],
    )


def _header(
    path: Path, head: list[str], selection: Selection
) -> tuple[str, int, list[str], Places]:
    """The separator, line number, names and places of the line that best fits the selection."""
    lines = [(number, line) for number, line in enumerate(head, start=1) if line.strip()]
    if not lines:
        raise TwinsError(f"{path} has no header in its first {delimited.TITLE_LINES} lines")
    found, failures = [], []
    for k, (number, line) in enumerate(lines):
        separator = max(delimited.SEPARATORS, key=lambda s: len(split_line(line, s)))
        names = [restore(cell.strip()) for cell in split_line(line, separator)]
        counted = [name for name in names if name]
        if _is_data(counted):
            break
        try:
            places = locate(str(path), names, selection)
        except TwinsError as error:
            failures.append((len(counted), error))
            continue
        found.append((separator, number, names, places))
        below = (split_line(later, separator) for _, later in lines[k + 1 :])
        cells = next((cells for cells in below if not is_blank(cells)), [])
        if len(cells) > max(places.used) and _has_number([cells[p] for p in places.channels]):
            break
    if found:
        return max(found, key=lambda candidate: len(candidate[3].channels))
    if failures:
        raise max(failures, key=lambda failure: failure[0])[1]
    raise TwinsError(f"{path} starts with numbers; put a row of column names above them")


def _is_data(cells: list[str]) -> bool:
    """Mostly numbers, other than the 0, 1, 2, ... or 1, 2, 3, ... of columns with no names."""
    numbers = [cell for cell in cells if NUMBER.fullmatch(cell)]
    counting = (list(map(str, range(first, first + len(numbers)))) for first in (0, 1))
    return 2 * len(numbers) > len(cells) and numbers not in counting


def _has_number(cells: Sequence[str]) -> bool:
    return any(NUMBER.fullmatch(cell.strip()) for cell in cells)


def _data(
    path: Path, rows: Iterator[tuple[int, list[str]]], header: list[str], breaks: list[int]
) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold values. `breaks` gains the index of each that follows one that did not."""
    width = max(i for i, cell in enumerate(header) if cell.strip()) + 1
    count, usual, skipped = 0, 0, False
    for line, cells in rows:
        if is_blank(cells) or cells == header:
            skipped = True
            continue
        usual = usual or len(cells)
        # One cell too many or too few would put every later value in the wrong channel.
        if len(cells) != width and (
            len(cells) < width or len(cells) != usual or not is_blank(cells[width:])
        ):
            raise TwinsError(
                f"{path}, row {line}: there are {len(cells)} values under {width} names; give "
                "every row one value a column, with quotes round any that holds the separator"
            )
        if skipped and count:
            breaks.append(count)
        count, skipped = count + 1, False
        yield line, cells


def _label(path: Path, line: int, column: str, cell: str) -> str:
    if not cell.strip():
        raise TwinsError(f"{path}, row {line}: {column!r} is empty; fill it in, or delete the row")
    return restore(cell.strip())


def _labels(labels: list[str]) -> NDArray[Any]:
    """Whole numbers become numbers only if they would be written back as they came."""
    plain = all(re.fullmatch(r"0|-?[1-9][0-9]{0,14}", label) for label in set(labels))
    return np.array(list(map(int, labels)) if plain else labels, np.int64 if plain else object)


class _Numbers:
    """Reads cells, and remembers enough to tell a decimal comma from a thousands separator."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._point = self._comma = ""
        self._decimal_comma = False

    def floats(self, column: str, cells: list[str], lines: list[int]) -> NDArray[np.float64]:
        if not self._point:
            dotted = next((k for k, cell in enumerate(cells) if "." in cell), None)
            if dotted is not None:
                self._point = f"{cells[dotted]!r} in row {lines[dotted]}"
        with suppress(ValueError):
            return np.array(cells, np.float64)
        return np.array([self._one(column, *each) for each in zip(cells, lines, strict=True)])

    def times(self, column: str, cells: list[str], lines: list[int]) -> NDArray[Any]:
        with suppress(ValueError, OverflowError):
            return np.array(cells, np.int64)
        times = self.floats(column, cells, lines)
        for k in np.flatnonzero(~np.isfinite(times)):
            raise TwinsError(
                f"{self._path}, row {lines[k]}: {column!r} is missing; fill it in, or delete "
                "the row"
            )
        return times

    def finish(self) -> None:
        if self._comma and (self._point or not self._decimal_comma):
            beside = f" beside {self._point}" if self._point else ""
            raise TwinsError(
                f"{self._path}: the comma in {self._comma}{beside} may mark decimals or "
                "thousands; write every number with a decimal point and no grouping"
            )

    def _one(self, column: str, cell: str, line: int) -> float:
        text = cell.strip().replace("−", "-")
        if text.lower() in _MISSING:
            return np.nan
        if "," in text and NUMBER.fullmatch(text):
            self._comma = self._comma or f"{text!r} in row {line}"
            self._decimal_comma = self._decimal_comma or not _GROUPED.fullmatch(text)
            text = text.replace(",", ".")
        try:
            return float(text)
        except ValueError:
            raise TwinsError(
                f"{self._path}, row {line}: {column!r} is {cell[:40]!r}; it must be a plain "
                "number, such as -1234.5"
            ) from None
