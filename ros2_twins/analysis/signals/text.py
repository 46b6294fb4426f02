"""Signals from the text of a table's cells."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ros2_twins.analysis.delimited import NUMBER, check_spelling, read_table
from ros2_twins.analysis.signals import table
from ros2_twins.analysis.signals.table import Selection, Signals, check_size, locate
from ros2_twins.errors import TwinsError
from ros2_twins.files import restore

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}
_SUMMARIES = {"total", "totals", "sum", "mean", "average"}
_GROUPED = r"[+-]?[1-9][0-9]{0,2},[0-9]{3}"


def read_text(path: Path, selection: Selection) -> Signals:
    """From CSV text or a workbook. Rows are numbered as an editor shows them."""
    values, times, labels, count = [], [], [], 0
    blocks = read_table(path, lambda row: locate(str(path), row, selection), table.MAX_UNPACKED)
    for _, header, _, cells in blocks:
        places = locate(str(path), header, selection)
        check_size(str(path), count := count + len(cells), places)
        # One cell too many or too few would put every later value in the wrong channel.
        lengths = cells.notna().sum(axis=1)
        usual = max(len(header), lengths.min()) if len(cells) else 0
        for row, length in lengths[(lengths < len(header)) | (lengths > usual)].items():
            if length < len(header) or 2 * (lengths > usual).sum() < len(cells):
                raise TwinsError(
                    f"{path}, row {row}: there are {length} values under {len(header)} names; give "
                    "every row one value a column, with quotes round any that holds the separator"
                )
        for row, first in cells[0].tail(int(0 not in places.by)).items():
            if first.strip().lower() in _SUMMARIES:
                raise TwinsError(
                    f"{path}, row {row}: {first!r} is a summary, not a step; delete it"
                )
        cells = cells.iloc[:, : len(header)].set_axis(header, axis=1)
        values.append(_numbers(path, cells.iloc[:, places.channels]))
        labels.append(cells.iloc[:, [*places.by, *places.marks]].map(str.strip).astype(str))
        if places.time is not None and len(cells):
            times.append(_times(path, cells.iloc[:, [places.time]]))
    texts = pd.concat(labels)
    rows = texts.index.to_numpy(np.int64)
    return Signals(
        source=str(path),
        channels=[header[place] for place in places.channels],
        values=np.concatenate(values),
        rows=rows,
        by={header[place]: _labels(path, texts[header[place]]) for place in places.by},
        marks={header[place]: texts[header[place]].factorize()[0] for place in places.marks},
        time=np.concatenate(times) if times else None,
        clock="" if places.time is None else header[places.time],
        # With no clock to ask, a blank row or a second header may hide any number of steps.
        breaks=() if times else (np.flatnonzero(np.diff(rows) > 1) + 1).tolist(),
    )


def _numbers(path: Path, cells: pd.DataFrame) -> NDArray[np.float64]:
    with suppress(ValueError):
        return cells.to_numpy().astype(np.float64)
    text = pd.Series(cells.to_numpy().ravel(), dtype=str).str.strip().str.replace("−", "-")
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
    """Whole numbers stay whole. Dates and times of day become nanoseconds."""
    text = cells.iloc[:, 0].str.strip()
    with suppress(ValueError, OverflowError):
        return text.to_numpy().astype(np.int64)
    times: NDArray[Any]
    if re.match(r"\d+:\d\d:", text.iloc[0]):
        times = pd.to_timedelta(text, errors="coerce").to_numpy("m8[ns]")
    elif re.search(r"\d[-/]\d|:", text.iloc[0]):
        dates = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
        times = dates.dt.tz_localize(None).to_numpy("M8[ns]")
    else:
        times = _numbers(path, cells)[:, 0]
    for row, cell in text[~np.isfinite(times)].items():
        raise TwinsError(
            f"{path}, row {row}: the clock {text.name!r} is {repr(cell[:40]) if cell else 'empty'}"
            f"; it must be a number or a date such as 2026-03-04T10:00:00.02 ({table.NO_CLOCK})"
        )
    return times if times.dtype.kind == "f" else times.astype(np.int64)


def _labels(path: Path, text: "pd.Series[str]") -> NDArray[Any]:
    """Whole numbers become numbers only if they would be written back as they came."""
    for row in text.index[text == ""]:
        raise TwinsError(
            f"{path}, row {row}: {text.name!r} is empty; fill it in, or delete the row"
        )
    check_spelling(path, text.name, text.drop_duplicates().map(restore).items())
    if text.str.fullmatch(r"0|-?[1-9][0-9]{0,14}").all():
        return text.to_numpy().astype(np.int64)
    return text.map(restore).to_numpy(object)
