"""Signals from a Parquet, NumPy or CSV file."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ros2_twins.analysis.signals.table import Selection, Signals, check_size, locate
from ros2_twins.analysis.signals.text import read_csv
from ros2_twins.errors import TwinsError

_FOREIGN = {".npz", ".pkl", ".pickle", ".pt", ".mat", ".h5", ".xls", ".xlsx", ".gz", ".zip"}


def read_signals(path: Path, selection: Selection) -> Signals:
    """The file's ending names its format. Any ending that we do not know is CSV."""
    ending = path.suffix.lower()
    if ending in _FOREIGN or path.is_dir():
        raise TwinsError(f"{path} cannot be read; give one CSV, Parquet or .npy file")
    if ending != ".npy" and not selection.columns:
        raise TwinsError("name the channels with --columns, such as --columns 'g_*'")
    read = {".npy": _read_npy, ".parquet": _read_parquet, ".pq": _read_parquet}.get(
        ending, read_csv
    )
    signals = read(path, selection)
    if not len(signals.values):
        raise TwinsError(f"{path} has no rows of data")
    return signals


def _read_npy(path: Path, selection: Selection) -> Signals:
    """Channels are named 0, 1, ...; `step` counts rows from 0, and a third axis is `episode`."""
    try:
        # A map checks the header against the file's size before any memory is taken.
        array = np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise TwinsError(
            f"{path} is not a whole .npy file of numbers ({error}); save one with numpy.save"
        ) from None
    if array.dtype.kind not in "biuf" or array.ndim not in (1, 2, 3) or not array.size:
        raise TwinsError(
            f"{path} holds {array.dtype} of shape {array.shape}; it must hold real numbers, as "
            "(steps, channels) or (episodes, steps, channels)"
        )
    batched = array.ndim == 3
    count, steps, width = array.shape if batched else (1, len(array), array.size // len(array))
    header = [*map(str, range(width)), "step", *(["episode"] if batched else [])]
    # The two made-up columns are always claimed, so that no pattern takes them for channels.
    by = [*selection.by, *(["episode"] if batched else [])]
    places = locate(
        str(path), header, Selection(selection.columns or ["*"], by, selection.time or "step")
    )
    if places.time != width or places.by != ([width + 1] if batched else []):
        raise TwinsError(f"{path} is an array: --time can only be 'step', and --by only 'episode'")
    check_size(str(path), count * steps, places)
    step = np.tile(np.arange(steps), count)
    values = np.asarray(array).reshape(count * steps, width).take(places.channels, 1)
    return Signals(
        source=str(path),
        channels=[header[place] for place in places.channels],
        values=values,
        rows=step,
        by={"episode": np.repeat(np.arange(count), steps)} if batched else {},
        time=step,
    )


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
        unused=[name for place, name in enumerate(header) if place not in places.used],
    )


def _numbers(source: str, name: str, column: Any, kinds: str) -> NDArray[Any]:
    values: NDArray[Any] = (column.cast("float64") if column.type == "bool" else column).to_numpy()
    if values.dtype.kind not in kinds:
        raise TwinsError(
            f"{source}: column {name!r} holds {column.type}; it must hold one number a row"
        )
    return values
