"""The one reader of users' tables: CSV text, gzipped or not, and Excel workbooks.

pandas and openpyxl read the cells. This module finds the header and drops rows that are not data.
"""

import csv
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from itertools import islice
from pathlib import Path
from statistics import median_high
from typing import IO, NamedTuple

import pandas as pd

from ros2_twins.analysis.packed import open_text, sheets
from ros2_twins.errors import TwinsError
from ros2_twins.files import restore

NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]{1,3})?")
_SEPARATORS = "\t;|, "  # a later one may occur inside the cells of an earlier one
_TITLE_ROWS, _MAX_LINE, BLOCK_CELLS = 50, 1_000_000, 200_000

Rows = list[list[str]]
Choose = Callable[[list[str]], object]
"""Raises a `TwinsError` for a row that does not name the wanted columns."""


class Block(NamedTuple):
    titles: Rows
    """The rows above the header."""
    header: list[str]
    width: int
    """Of the header's row, with its empty last cells."""
    cells: pd.DataFrame
    """Text, by column place and row number. A row has None past its last cell."""


def read_table(path: Path, choose: Choose, limit: int) -> Iterator[Block]:
    """Yield at least one block of data rows. `limit` is on the bytes that a file unpacks to."""
    read = _sheet if path.suffix.lower() in (".xlsx", ".xlsm") else _text
    for titles, header, width, cells in read(path, choose, limit):
        # Files may be joined end to end, so the header may recur.
        start = cells[0].fillna("").str.strip("#' \t")
        doubtful = cells[start.isin(["", header[0].strip("#' ")])].fillna("").itertuples()
        cells = cells.drop(index=[row for row, *own in doubtful if _names(own) in ([], header)])
        for _, spare in cells.iloc[:, len(header) :].items():
            for row in spare.index[spare.fillna("").str.strip() != ""]:
                raise too_long(path, row)
        yield Block(titles, header, width, cells)


def too_long(path: Path, row: object) -> TwinsError:
    return TwinsError(
        f"{path}, row {row}: there are more values than the header has names; name every column, "
        "and put quotes round any value that holds the separator"
    )


def _text(path: Path, choose: Choose, limit: int) -> Iterator[Block]:
    with open_text(path, limit) as text:
        try:
            yield from _blocks(path, text, choose)
        except UnicodeDecodeError:
            raise TwinsError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'") from None


def _blocks(path: Path, text: IO[str], choose: Choose) -> Iterator[Block]:
    lines = [text.readline(_MAX_LINE + 1) for _ in range(_TITLE_ROWS)]
    if max(map(len, lines)) > _MAX_LINE:
        raise TwinsError(f"{path} has a line of over {_MAX_LINE:,} characters; is it CSV?")
    head = [line[: csv.field_size_limit()].removeprefix("# ") for line in lines]
    splits = [
        [next(csv.reader([line], delimiter=mark, skipinitialspace=True), []) for line in head]
        for mark in _SEPARATORS
    ]
    k, start = _header(path, splits, choose)
    titles, header, room = splits[k][:start], splits[k][start], max(map(len, splits[k])) + 2
    text.seek(0)
    for _ in range(start):  # not by pandas, which would follow a title's unclosed quote
        text.readline()
    text.read(2 * lines[start].startswith("# "))  # as `numpy.savetxt` writes a header
    try:
        # Only this engine tells a short row from one that ends in empty cells.
        for cells in pd.read_csv(
            text, engine="python", sep=_SEPARATORS[k], names=range(room), dtype=object,
            na_filter=False, skip_blank_lines=False, skipinitialspace=True,
            chunksize=1 + BLOCK_CELLS // room,
        ):  # fmt: skip
            cells.index += start + 1
            yield Block(titles, _names(header), len(header), cells)
    except (pd.errors.ParserError, csv.Error) as error:
        if long := re.search(r"in line (\d+), saw", str(error)):
            raise too_long(path, start + int(long[1])) from None
        text.seek(0)
        odd = (n for n, line in enumerate(text, 1) if n > start and line.count('"') % 2)
        where = "".join(f", row {n}" for n in islice(odd, 1))
        raise TwinsError(f"{path}{where}: {error}; check the quotes") from None


def _sheet(path: Path, choose: Choose, limit: int) -> Iterator[Block]:
    found, errors = {}, []
    for name, rows in sheets(path, limit).items():
        try:
            found[name] = rows, _header(path, [rows[:_TITLE_ROWS]], choose)[1]
        except TwinsError as error:
            errors.append(error)
    if len(found) > 1:
        raise TwinsError(f"{path}: the sheets {list(found)} all have the columns; keep one")
    if not found:
        raise errors[0] if errors else TwinsError(f"{path} is empty")
    ((rows, start),) = found.values()
    cells = pd.DataFrame(rows[start:], range(start + 1, len(rows) + 1), dtype=object)
    yield Block(rows[:start], _names(rows[start]), cells.shape[1], cells.fillna(""))


def _header(path: Path, splits: list[Rows], choose: Choose) -> tuple[int, int]:
    """Of the ways to split the first rows, the one with the header, and the header's row."""
    candidates = []
    for k, rows in enumerate(splits):
        for row, cells in enumerate(rows):
            if width := len(_names(cells)):
                below = [len(later) for later in rows[row + 1 :] if any(later)]
                fits = width > 1 and median_high(below or [width]) >= width
                candidates.append((not fits, k, -width, row))
            if width > 1 and _is_data(cells):
                break
    errors = []
    for _, k, width, row in sorted(candidates):
        if _is_data(splits[k][row]):
            where = f"{path}, row {row + 1}"
            errors.append(TwinsError(f"{where}: there are numbers with no column names above them"))
        elif width < -1 or not errors:
            try:
                choose(_names(splits[k][row]))
                return k, row
            except TwinsError as error:
                errors.append(error)
    raise errors[0] if errors else TwinsError(f"{path} has no header in its first rows")


def _names(cells: list[str]) -> list[str]:
    """A row as a header: without padding, a comment's mark, and empty last cells."""
    names = [restore(re.sub(r"^# *(?=.)", "", cell.strip())) for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names


def _is_data(cells: list[str]) -> bool:
    """Mostly numbers, other than the 0, 1, 2, ... or 1, 2, 3, ... of columns with no names."""
    names = list(filter(None, _names(cells)))
    numbers = list(filter(NUMBER.fullmatch, names))
    counting = (list(map(str, range(first, first + len(numbers)))) for first in (0, 1))
    return 2 * len(numbers) > len(names) and numbers not in counting


def check_spelling(path: Path, column: object, names: Iterable[tuple[object, str]]) -> None:
    """Refuse names such as 'a1' and 'A1', or '7' and '007', which may be one thing or two.

    Each name comes after the row in which it occurs.
    """
    seen: dict[object, tuple[object, str]] = {}
    for row, name in names:
        folded = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
        value = Decimal(folded.replace(",", ".")) if NUMBER.fullmatch(folded) else None
        # Only whole numbers are compared by value: '1.1' and '1.10' are two names.
        whole = value is not None and value == value.to_integral_value()
        first_row, first = seen.setdefault(value if whole else folded, (row, name))
        if first != name:
            raise TwinsError(
                f"{path}, rows {first_row} and {row}: {column} {first!r} and {name!r} differ "
                "only in spelling; spell them alike if they are the same, or else rename one"
            )
