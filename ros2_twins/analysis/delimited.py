"""What every reader of CSV text shares: cells, rows, and the spelling of names."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator
from decimal import Decimal
from pathlib import Path

from ros2_twins.errors import TwinsError

ENCODING = "utf-8-sig"
SEPARATORS = ",;\t|"
TITLE_LINES = 50
NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]{1,3})?")


def not_text(path: Path) -> TwinsError:
    return TwinsError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'")


def split_line(line: str, separator: str) -> list[str]:
    head = line[: csv.field_size_limit()]
    return next(csv.reader([head], delimiter=separator, skipinitialspace=True), [])


def numbered_rows(
    path: Path, lines: Iterable[str], separator: str, start: int
) -> Iterator[tuple[int, list[str]]]:
    """The rows of the lines that follow line `start`, each with the line on which it begins."""
    # Strict, or an unclosed quote in a column of remarks would swallow the rows below it.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for cells in reader:
            yield line, cells
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise TwinsError(f"{path}, row {line}: {error}; check the quotes in this row") from None


def is_blank(cells: list[str]) -> bool:
    return not any(map(str.strip, cells))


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
