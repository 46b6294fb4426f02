"""Signals from a file, by the reader of its format."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ros2_twins.bags.align import Aligned
from ros2_twins.delimited import BLOCK_CELLS, read_table
from ros2_twins.errors import TwinsError
from ros2_twins.phi.signals import table
from ros2_twins.phi.signals.array_files import read_arrays
from ros2_twins.phi.signals.columns import to_signals
from ros2_twins.phi.signals.table import Selection, Signals, check_size, locate, some

_SUMMARIES = {"total", "totals", "sum", "mean", "average"}
_FOREIGN = {".pkl", ".pickle", ".pt", ".h5", ".hdf5", ".xls", ".ods", ".zip", ".bz2", ".xz", ".zst"}
_TIMES = ("time_ns", "elapsed_s")


def read_signals(path: Path, selection: Selection) -> Signals:
    """The file's ending names its format. Any ending that we do not know is CSV."""
    ending = path.suffix.lower()
    if ending in _FOREIGN or path.is_dir():
        raise TwinsError(
            f"{path} cannot be read; give one CSV, .csv.gz, .xlsx, Parquet, .npy, .npz or .mat file"
        )
    if ending in (".npy", ".npz", ".mat"):
        return read_arrays(path, selection)
    if selection.channels_first:
        raise TwinsError(f"--channels-first is for arrays; in {path} a row must be a step")
    if not selection.columns:
        raise TwinsError("name the channels with --columns, such as --columns 'g_*'")
    read = _parquet if ending in (".parquet", ".pq") else _text
    return to_signals(path, selection, read(path, selection))


def _text(path: Path, selection: Selection) -> Iterator[pd.DataFrame]:
    blocks = read_table(path, lambda row: locate(str(path), row, selection), table.MAX_UNPACKED)
    for _, header, _, cells in blocks:
        # One cell too many or too few would put every later value in the wrong channel.
        lengths = cells.notna().sum(axis=1)
        for row, length in lengths[(lengths < len(header)) | (lengths > lengths.median())].items():
            raise TwinsError(
                f"{path}, row {row}: there are {length} values under {len(header)} names; give "
                "every row one value a column, with quotes round any that holds the separator"
            )
        for row, first in cells[0].tail(1).items():
            if first.strip().lower() in _SUMMARIES and header[0] not in selection.by:
                raise TwinsError(f"{path}, row {row}: {first!r} is a summary; delete it")
        yield cells.iloc[:, : len(header)].set_axis(header, axis=1)


def _parquet(path: Path, selection: Selection) -> Iterator[pd.DataFrame]:
    import pyarrow as pa  # type: ignore[import-untyped]
    import pyarrow.parquet as pq  # type: ignore[import-untyped]

    with path.open("rb") as stream:
        try:
            file, start = pq.ParquetFile(stream), 0
            # pandas stores an unnamed index under such a name.
            header = ["" if n.startswith("__index_level_") else n for n in file.schema_arrow.names]
            places = locate(str(path), header, selection)
            check_size(str(path), file.metadata.num_rows, places)
            names = [header[place] for place in sorted(places.used)]
            for name in names:
                if pa.types.is_nested(kind := file.schema_arrow.field(name).type):
                    raise TwinsError(f"{path}: {name!r} holds {kind}; give it one number a row")
            for batch in file.iter_batches(BLOCK_CELLS // len(names), columns=names):
                rows = range(start, start := start + len(batch))
                yield batch.to_pandas(ignore_metadata=True).set_axis(rows)
        except (pa.ArrowException, OSError) as error:
            raise TwinsError(f"{path} is not a whole Parquet file ({error})") from None


def check_selection(selection: Selection) -> None:
    if selection.time not in (None, *_TIMES):
        raise TwinsError(f"--time is {selection.time!r}; in a bag it is {' or '.join(_TIMES)}")
    if set(selection.by) - {"segment"}:
        raise TwinsError("in a bag, --by can only be 'segment': each unbroken stretch on its own")


def bag_signals(
    source: str, aligned: Aligned, topics: Sequence[str], selection: Selection
) -> tuple[Signals, list[str]]:
    """The complete rows, and a caution if there were others."""
    channels, time = aligned.channels, aligned.time_ns
    if len(set(topics)) == 1:  # named as in an export
        channels = [name.removeprefix(f"{topics[0]}/") for name in channels]
    if len(channels) > table.MAX_CHANNELS or aligned.values.size > table.MAX_VALUES:
        raise TwinsError(
            f"{source}: {len(time)} rows of {len(channels)} channels exceed the limit of "
            f"{table.MAX_CHANNELS} channels or {table.MAX_VALUES:,} values; choose fewer with "
            "--columns, or lower --rate"
        )
    finite = np.isfinite(aligned.values)
    rows = np.flatnonzero(finite.all(1))
    worst = some([channels[finite.sum(0).argmin()]])
    if not len(rows):
        raise TwinsError(
            f"{source}: no row has a fresh value in every channel, and {worst} has the fewest; "
            "leave it out of --columns, or raise --max-age"
        )
    cautions = []
    if len(rows) < len(time):
        cautions.append(
            f"{len(time) - len(rows)} of {len(time)} rows are left out for a stale or missing "
            f"value, most often of {worst}."
        )
    segments = aligned.segments[rows]
    # A reset is reported as one by the clock itself.
    gaps = (np.diff(segments) != 0) & (np.diff(time[rows]) > 0)
    signals = Signals(
        source=source,
        channels=channels,
        values=aligned.values[rows],
        rows=rows,
        by={"segment": segments} if selection.by else {},
        time=(time[rows] - time[0]) / 1e9 if selection.time == "elapsed_s" else time[rows],
        breaks=(np.flatnonzero(gaps) + 1).tolist(),
        break_kind="gap",
        clock=selection.time or _TIMES[0],
        ordered=True,
    )
    return signals, cautions
