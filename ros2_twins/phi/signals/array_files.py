"""Signals from the arrays of an .npy, .npz or .mat file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ros2_twins.errors import TwinsError
from ros2_twins.packed import mat_arrays, npz_arrays
from ros2_twins.phi.signals import table
from ros2_twins.phi.signals.columns import to_signals
from ros2_twins.phi.signals.table import Selection, Signals, check_size, locate, matching, some

Arrays = dict[str, NDArray[Any]]
_MAX_WIDTH = 100_000


def read_arrays(path: Path, selection: Selection) -> Signals:
    """The columns of array `g` are g_0, g_1, ..., and those of an .npy file are 0, 1, ...

    A vector is one column. `step` counts rows from 0, and a third axis is `episode`.
    """
    arrays = _load(path)
    matrices = _matrices(path, arrays, selection)
    longest = max(max(array.shape) for array in arrays.values())
    *batch, steps, _ = next(iter(matrices.values())).shape if matrices else (longest, 1)
    shape = (*batch, steps)
    columns: Arrays = {}
    for name, array in matrices.items():
        if array.shape[:-1] != shape:
            raise TwinsError(f"{path}: the arrays {some(list(matrices))} differ in length")
        columns |= {column: array[..., k] for k, column in enumerate(_names(name, array))}
    patterns = [_names(p, matrices[p]) if p in matrices else [p] for p in selection.columns]
    wanted = [each for names in patterns for each in names] or list(columns)
    table.check_channels(str(path), len(wanted))
    columns |= {name: array for name, array in arrays.items() if array.shape in (shape, (steps,))}
    if batch:
        columns["episode"] = np.arange(batch[0])[:, None]
    time = selection.time
    if time is None and (selection.as_is or table.clock_of(list(columns)) is None):
        time = "step"
    if time == "step":
        columns.setdefault("step", np.arange(steps))
    by = [*selection.by, *["episode"] * len(batch)]
    selection, header = replace(selection, columns=wanted, by=by, time=time), list(columns)
    places = locate(str(path), header, selection)
    check_size(str(path), int(np.prod(shape)), places)
    names = [header[place] for place in sorted(places.used)]
    used = {  # pandas takes only this computer's byte order
        n: np.broadcast_to(columns[n], shape).astype(columns[n].dtype.newbyteorder("=")).ravel()
        for n in names
    }
    rows = np.broadcast_to(np.arange(steps), shape).ravel()
    return to_signals(path, selection, [pd.DataFrame(used, rows, copy=False)])


def _load(path: Path) -> Arrays:
    if path.suffix.lower() != ".npy":
        read = npz_arrays if path.suffix.lower() == ".npz" else mat_arrays
        arrays = read(path, table.MAX_UNPACKED)
        usable = {name: a for name, a in arrays.items() if 1 <= a.ndim <= 3 and a.size > 1}
        if not usable:
            raise TwinsError(
                f"{path} has no array of numbers with up to three axes; save the signals as one "
                "of their own, outside any struct, cell or object"
            )
        return usable
    try:
        # A map checks the header against the file's size before any memory is taken.
        array = np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise TwinsError(
            f"{path} is not a whole .npy file of numbers ({error}); save one with numpy.save"
        ) from None
    if array.dtype.kind not in "biuf" or array.ndim not in (2, 3) or not array.size:
        raise TwinsError(
            f"{path} holds {array.dtype} of shape {array.shape}; it must hold real numbers, as "
            "(steps, channels) or (episodes, steps, channels)"
        )
    return {"": np.asarray(array)}


def _names(name: str, array: NDArray[Any]) -> list[str]:
    width = min(array.shape[-1], _MAX_WIDTH)
    return [f"{name}_{k}" if name else str(k) for k in range(width)]


def _matrices(path: Path, arrays: Arrays, selection: Selection) -> Arrays:
    """The arrays that hold the chosen channels, each with its channels on the last axis."""
    found = {name: a for name, a in arrays.items() if a.ndim > 1 and a.dtype.kind in "biuf"}
    if selection.channels_first:
        found = {name: array.swapaxes(-1, -2) for name, array in found.items()}
    # Beside a batch, an array with a value for each episode and step is one column.
    flat = {array.shape[:-1] for array in found.values()}
    found = {name: array for name, array in found.items() if arrays[name].shape not in flat}
    if selection.columns:
        chosen = {
            name: array
            for name, array in found.items()
            if any(p == name or matching(_names(name, array), p) for p in selection.columns)
        }
        found = chosen or found
    elif len(found) != 1:
        raise TwinsError(f"{path} holds {some(list(arrays), 30)}; name the channels with --columns")
    for name, array in found.items():
        steps, width = array.shape[-2:]
        if selection.channels_first is None and width > steps:
            raise TwinsError(
                f"{path}: {name or 'the array'} has {steps} steps of {width} channels, so it may "
                "be transposed; give --channels-first if it is, or --time-first if it is not"
            )
        if width > _MAX_WIDTH:
            raise TwinsError(f"{path}: {width} columns exceed the limit of {_MAX_WIDTH:,}")
    return found
