"""Signals from the named columns of any file, whether its cells are text or numbers."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ros2_twins.analysis.delimited import NUMBER, check_spelling
from ros2_twins.analysis.signals.table import NO_CLOCK, Selection, Signals, check_size, locate
from ros2_twins.errors import TwinsError
from ros2_twins.files import restore

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}
_GROUPED = r"[+-]?[1-9][0-9]{0,2},[0-9]{3}"


def to_signals(path: Path, selection: Selection, blocks: Iterable[pd.DataFrame]) -> Signals:
    """The selection from blocks of rows, each indexed by the row numbers that messages give."""
    values, times, labels, count = [], [], [], 0
    for cells in filter(len, blocks):
        header = list(cells.columns)
        places = locate(str(path), header, selection)
        check_size(str(path), count := count + len(cells), places)
        values.append(_numbers(path, cells.iloc[:, places.channels]))
        labels.append(cells.iloc[:, [*places.by, *places.marks]].copy())
        if places.time is not None:
            times.append(_times(path, cells.iloc[:, [places.time]]))
    if not count:
        raise TwinsError(f"{path} has no rows of data")
    named = pd.concat(labels)
    rows = named.index.to_numpy(np.int64)
    return Signals(
        source=str(path),
        channels=[header[place] for place in places.channels],
        values=np.concatenate(values),
        rows=rows,
        by={header[place]: _labels(path, named[header[place]]) for place in places.by},
        marks={header[place]: named[header[place]].factorize()[0] for place in places.marks},
        time=np.concatenate(times) if times else None,
        clock="" if places.time is None else header[places.time],
        # With no clock to ask, a blank row or a second header may hide any number of steps.
        breaks=() if times else (np.flatnonzero(np.diff(rows) > 1) + 1).tolist(),
    )


def _numbers(path: Path, cells: pd.DataFrame) -> NDArray[np.float64]:
    for name, dtype in cells.dtypes.items():
        if dtype.kind not in "biufO":
            raise TwinsError(f"{path}: column {name!r} holds {dtype}; it must hold real numbers")
    with suppress(ValueError, TypeError):
        return np.ascontiguousarray(cells.to_numpy(), np.float64)
    text = _text(pd.Series(cells.to_numpy().ravel())).str.replace("−", "-")
    text[text.str.lower().isin(_MISSING)] = "nan"

    def refusal(k: int, why: str) -> TwinsError:
        row, column = cells.index[k // cells.shape[1]], cells.columns[k % cells.shape[1]]
        return TwinsError(f"{path}, row {row}: {column!r} is {text[k][:40]!r}; {why}")

    for k in text.index[~text.str.fullmatch(f"{NUMBER.pattern}|nan|[+-]?[Ii]nf(inity)?")]:
        raise refusal(k, "it must be a plain number, such as -1234.5")
    commas = text[text.str.contains(",")]
    if len(commas) and (commas.str.fullmatch(_GROUPED).all() or text.str.contains(r"\.").any()):
        why = "the comma may mark decimals or thousands, so write every number with a decimal point"
        raise refusal(commas.index[0], f"{why} and no grouping")
    return text.str.replace(",", ".").to_numpy().astype(np.float64).reshape(cells.shape)


def _times(path: Path, cells: pd.DataFrame) -> NDArray[Any]:
    """Whole numbers stay whole and signed. Dates and times of day become nanoseconds."""
    column = cells.iloc[:, 0]
    if column.dtype.kind in "iu" or isinstance(column.iloc[0], str):
        with suppress(ValueError, OverflowError, TypeError):
            return column.to_numpy().astype(np.int64)
    first = str(column.iloc[0])
    times: NDArray[Any]
    if column.dtype.kind == "m" or re.match(r"\d+:\d\d:", first):
        times = pd.to_timedelta(_text(column), errors="coerce").to_numpy("m8[ns]")
    elif re.search(r"\d[-/]\d|:", first):
        times = pd.to_datetime(column, format="ISO8601", utc=True, errors="coerce").to_numpy(
            "M8[ns]"
        )
    else:
        times = _numbers(path, cells)[:, 0]
    for row, cell in _text(column[~np.isfinite(times)]).items():
        raise TwinsError(
            f"{path}, row {row}: the clock {column.name!r} is {cell[:40]!r}; it must be a number "
            f"or a date such as 2026-03-04T10:00:00.02 ({NO_CLOCK})"
        )
    return times if times.dtype.kind == "f" else times.astype(np.int64)


def _labels(path: Path, column: "pd.Series[Any]") -> NDArray[Any]:
    """Whole numbers become numbers only if they would be written back as they came."""
    if column.dtype.kind in "biuf" and column.notna().all():
        return column.to_numpy()
    text = _text(column)
    for row in text.index[text == ""]:
        raise TwinsError(
            f"{path}, row {row}: {text.name!r} is empty; fill it in, or delete the row"
        )
    check_spelling(path, text.name, text.drop_duplicates().map(restore).items())
    if text.str.fullmatch(r"0|-?[1-9][0-9]{0,14}").all():
        return text.to_numpy().astype(np.int64)
    return text.map(restore).to_numpy(object)


def _text(column: "pd.Series[Any]") -> "pd.Series[str]":
    return column.astype("string").fillna("").str.strip()
