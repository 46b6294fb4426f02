"""Signals from a file, by the reader of its format."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ros2_twins.analysis.signals.arrays import read_arrays
from ros2_twins.analysis.signals.table import Selection, Signals, check_size, locate
from ros2_twins.analysis.signals.text import read_text
from ros2_twins.errors import TwinsError

_FOREIGN = {".pkl", ".pickle", ".pt", ".h5", ".hdf5", ".xls", ".ods", ".zip", ".bz2", ".xz", ".zst"}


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
    signals = (_read_parquet if ending in (".parquet", ".pq") else read_text)(path, selection)
    if not len(signals.values):
        raise TwinsError(f"{path} has no rows of data")
    return signals


def _read_parquet(path: Path, selection: Selection) -> Signals:
    import pyarrow as pa  # type: ignore[import-untyped]
    import pyarrow.parquet as pq  # type: ignore[import-untyped]

    with path.open("rb") as stream:
        try:
            return _from_parquet(str(path), pq.ParquetFile(stream), selection)
        except (pa.ArrowException, OSError) as error:
            raise TwinsError(f"{path} is not a whole Parquet file ({error})") from None


def _from_parquet(source: str, file: Any, selection: Selection) -> Signals:
    header, count = file.schema_arrow.names, file.metadata.num_rows
    # pandas stores an unnamed index under such a name.
    header = ["" if name.startswith("__index_level_") else name for name in header]
    places = locate(source, header, selection)
    check_size(source, count, places)

    def column(place: int) -> Any:
        return file.read([header[place]], use_threads=False).column(0)

    def complete(place: int, values: NDArray[Any], missing: NDArray[np.bool_]) -> NDArray[Any]:
        if missing.any():
            raise TwinsError(
                f"{source}, row {missing.argmax()}: {header[place]!r} is missing; fill it in, or "
                "delete the row"
            )
        return values

    values = np.empty((count, len(places.channels)))
    for k, place in enumerate(places.channels):
        values[:, k] = _numbers(source, header[place], column(place), "biuf")
    by = {}
    for place in places.by:
        labels = column(place).to_pandas()
        plain = labels.to_numpy() if labels.dtype.kind in "biuf" else labels.astype(str).to_numpy()
        by[header[place]] = complete(place, plain, labels.isna().to_numpy())
    time = None
    if places.time is not None:
        time = _numbers(source, header[places.time], column(places.time), "iufmM")
        complete(places.time, time, ~np.isfinite(time))
        if time.dtype.kind in "mM":
            time = time.astype(f"{time.dtype.kind}8[ns]")
        # Signed and wide, so that a step back is negative.
        time = time.astype(np.float64 if time.dtype.kind == "f" else np.int64)
    return Signals(
        source=source,
        channels=[header[place] for place in places.channels],
        values=values,
        rows=np.arange(count),
        by=by,
        time=time,
        clock="" if places.time is None else header[places.time],
        marks={header[p]: column(p).to_pandas().astype(str).factorize()[0] for p in places.marks},
    )


def _numbers(source: str, name: str, column: Any, kinds: str) -> NDArray[Any]:
    values: NDArray[Any] = (column.cast("float64") if column.type == "bool" else column).to_numpy()
    if values.dtype.kind not in kinds:
        raise TwinsError(
            f"{source}: column {name!r} holds {column.type}; it must hold one number a row"
        )
    return values
