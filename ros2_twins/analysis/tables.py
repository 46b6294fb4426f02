"""Tables of scores and diagnoses as CSV text: anyone's to read, and ours to write."""

import csv
import io
import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from ros2_twins.analysis.checks import PAIRED, check_diagnoses, check_scores
from ros2_twins.analysis.delimited import (
    ENCODING,
    NUMBER,
    SEPARATORS,
    TITLE_LINES,
    check_spelling,
    is_blank,
    not_text,
    numbered_rows,
    split_line,
)
from ros2_twins.errors import TwinsError
from ros2_twins.files import neutralise, restore, write_whole
from ros2_twins.protocol.evaluations import one_primary

MAX_BYTES = 50_000_000

_OPTIONAL = ("family", "agent", "evaluation")
_CONDITIONS = {name.replace("_", "").lower(): name for name in (*PAIRED, "B_A", "C_A")}
_WORST = {"y_r": "0", "predicted_site": "'none'"}


def csv_text(frame: pd.DataFrame) -> str:
    """The table as CSV, with every digit of its floats, and no text that a spreadsheet runs."""
    safe = frame.rename(columns=neutralise)
    for column in safe:
        if not pd.api.types.is_numeric_dtype(safe[column]):
            safe[column] = safe[column].astype(object).map(neutralise)
    text = safe.to_csv(index=False, lineterminator="\n")
    if "\r" in text:  # a line break to every reader, which the csv module may leave unquoted
        text = safe.to_csv(index=False, lineterminator="\n", quoting=csv.QUOTE_ALL)
    return text


def write_tables(folder: Path, tables: Mapping[str, pd.DataFrame]) -> None:
    """Write each table under its file name, or none if that would replace different results."""
    if folder.exists() and not folder.is_dir():
        raise TwinsError(f"{folder} is a file; give --out a folder")
    texts = {folder / name: csv_text(table) for name, table in tables.items()}
    for path, text in texts.items():
        if path.exists() and path.read_bytes() != text.encode():
            raise TwinsError(
                f"{path} already holds different results; choose another --out, or delete it"
            )
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in texts.items():
        write_whole(path, text)


def read_scores(path: Path | str, evaluation: str | None = None) -> pd.DataFrame:
    """Read and check `anchor`, `condition` and `y_r`, with `family` and `agent` if present."""
    table = _of_evaluation(_read(Path(path), ("y_r",)), evaluation, path)
    numbers = [_number(text, f"{path}, row {row}") for row, text in table["y_r"].items()]
    table["y_r"] = pd.Series(numbers, index=table.index, dtype=float)
    check_scores(table, str(path))
    return table.reset_index(drop=True)


def read_diagnoses(path: Path | str, evaluation: str | None = None) -> pd.DataFrame:
    """Read and check `anchor`, `condition` and the two sites, with `family` and `agent`."""
    sites = ("true_site", "predicted_site")
    table = _of_evaluation(_read(Path(path), sites), evaluation, path)
    for column in sites:
        table[column] = table[column].str.lower()
    check_diagnoses(table, str(path))
    return table.reset_index(drop=True)


def _of_evaluation(table: pd.DataFrame, evaluation: str | None, path: Path | str) -> pd.DataFrame:
    """With no `evaluation`, the table may hold only one."""
    if "evaluation" not in table:
        if evaluation:
            raise TwinsError(f"{path} has no column 'evaluation', so leave out --evaluation")
        return table
    table["evaluation"] = table["evaluation"].str.lower()
    if table.empty:
        return table
    if evaluation is None:
        try:
            evaluation = one_primary(table["evaluation"].unique().tolist())
        except TwinsError as error:
            raise TwinsError(f"{path}: {error}. Name it with --evaluation") from None
    if not (chosen := table["evaluation"] == evaluation).any():
        found = ", ".join(table["evaluation"].unique()[:8])
        raise TwinsError(f"{path} has no rows of the evaluation {evaluation}, only of {found}")
    return table[chosen].copy()


def _read(path: Path, values: tuple[str, ...]) -> pd.DataFrame:
    """The columns that we know, as text, indexed by line number."""
    required = ("anchor", "condition", *values)
    lines = io.StringIO(_text(path), newline="").readlines()
    separator, start, header = _header(path, lines, required)
    names = [_plain(cell) for cell in header]
    columns = [column for column in (*required, *_OPTIONAL) if _plain(column) in names]
    for column in columns:
        if names.count(_plain(column)) > 1:
            raise TwinsError(f"{path}, row {start}: two columns are named {column!r}; keep one")
    places = [names.index(_plain(column)) for column in columns]
    width = max(i for i, cell in enumerate(header) if cell.strip()) + 1
    for number, title in enumerate(lines[: start - 1], start=1):
        cells = split_line(title, separator)
        if len(cells) > max(places) and _plain(cells[places[1]]) in _CONDITIONS:
            raise TwinsError(
                f"{path}, row {number}: there is data above the header in row {start}; move the "
                "header to the top"
            )

    rows = {}
    for line, cells in numbered_rows(path, lines[start:], separator, start):
        if is_blank(cells) or cells == header:  # files may be joined end to end
            continue
        if len(cells) > width and _spills(cells, header, width, places[2]):
            raise TwinsError(
                f"{path}, row {line}: there are more values than the header has names; name "
                f"every column, and put quotes round any value that holds {separator!r}"
            )
        row = [cells[place].strip() if place < len(cells) else "" for place in places]
        if "" in row:
            column = columns[row.index("")]
            worst = f" (a failed run counts with {_WORST[column]})" if column in _WORST else ""
            raise TwinsError(
                f"{path}, row {line}: {column} is empty; fill it in{worst}, or delete the row if "
                "it is not data"
            )
        rows[line] = row
    table = pd.DataFrame(list(rows.values()), index=list(rows), columns=columns, dtype=str)

    spelled = {name: _CONDITIONS.get(_plain(name), name) for name in table["condition"].unique()}
    table["condition"] = table["condition"].map(spelled).astype(str)
    for column in ("anchor", "condition", *_OPTIONAL):
        if column in table and column != "evaluation":
            table[column] = table[column].map(restore).astype(str)
            check_spelling(path, column, table[column].drop_duplicates().items())
    return table


def _spills(cells: list[str], header: list[str], width: int, value: int) -> bool:
    """Whether a long row has more than spare separators, as when '0,93' is split in two."""
    split = len(cells) > len(header) and cells[value].isdigit() and cells[value + 1].isdigit()
    return split or any(cell.strip() for cell in cells[width:])


def _text(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise TwinsError(
            f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB; remove the columns "
            "that are not needed"
        )
    try:
        return data.decode(ENCODING)
    except UnicodeDecodeError:
        raise not_text(path) from None


def _header(path: Path, lines: list[str], required: tuple[str, ...]) -> tuple[str, int, list[str]]:
    """The separator, line number and cells of the first line that names the required columns."""
    nearest, where, swapped = list(required), "", False
    for number, line in enumerate(lines[:TITLE_LINES], start=1):
        for separator in SEPARATORS:
            cells = split_line(line, separator)
            names = set(map(_plain, cells))
            missing = [column for column in required if _plain(column) not in names]
            if not missing:
                return separator, number, cells
            if len(missing) < len(nearest):
                nearest, where = missing, f", row {number}"
                swapped = any(_plain(c) in names for c in _WORST if c not in required)
    fix = f"it needs a header with {', '.join(required)}, separated by commas, semicolons or tabs"
    if swapped:
        fix = "give the scores first, then the diagnoses"
    raise TwinsError(f"{path}{where}: there is no column {' or '.join(map(repr, nearest))}; {fix}")


def _number(text: str, where: str) -> float:
    # A score is at most 1, so a comma in it can only be a decimal comma.
    digits = text.removesuffix("%").rstrip()
    if not NUMBER.fullmatch(digits):
        raise TwinsError(
            f"{where}: y_r is {text[:40]!r}; it must be a number from 0 to 1 (a failed run "
            "counts with 0)"
        )
    return float(digits.replace(",", ".")) / (100 if text.endswith("%") else 1)


def _plain(name: str) -> str:
    """A column's or a condition's name without case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]", "", name).casefold()
