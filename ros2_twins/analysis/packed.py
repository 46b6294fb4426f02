"""Opening compressed files, once it is known that they unpack to no more than a limit."""

import gzip
import io
import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

from ros2_twins.errors import TwinsError

MAX_LINES = 25_000_000
MAX_WORKBOOK_BYTES, MAX_WORKBOOK_CELLS = 200_000_000, 5_000_000
_PIECE = 2**20
_MAT_HEADER, _MAT_COMPRESSED = 128, 15


@contextmanager
def open_text(path: Path, limit: int) -> Iterator[IO[str]]:
    """UTF-8 text that can be read twice, from a file, a gzip file or a pipe."""
    with path.open("rb") as file:
        data: Any = file
        if not file.seekable():
            data = io.BytesIO(file.read(limit + 1))
            _check(path, data.getbuffer().nbytes, limit)
        if path.suffix.lower() == ".gz":
            data, lines = gzip.GzipFile(fileobj=data), 0
            with _whole(path, "gzip file"):
                while piece := data.read(2 * _PIECE):
                    breaks = piece.count(b"\n") or piece.count(b"\r")
                    _check(path, data.tell(), limit)
                    _check(path, lines := lines + breaks, MAX_LINES, "lines")
                    _check(path, 0 if breaks else len(piece), _PIECE, "bytes in one line")
            data.seek(0)
        yield io.TextIOWrapper(data, "utf-8-sig", newline="")


def sheets(path: Path, limit: int) -> dict[str, list[list[str]]]:
    """The cells of each visible sheet of a workbook as text, with formulas' stored values."""
    from openpyxl import load_workbook

    found: dict[str, list[list[str]]] = {}
    with path.open("rb") as file, _whole(path, "Excel workbook"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which we do not read
        _check_zip(path, file, min(limit, MAX_WORKBOOK_BYTES))
        count = 0
        for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
            if sheet.sheet_state != "visible":
                continue
            sheet.reset_dimensions()  # some programs store wrong ones
            rows, width = found.setdefault(sheet.title, []), 1
            for row in sheet.iter_rows(values_only=True):
                rows.append(["" if cell is None else str(cell) for cell in row])
                width = max(width, len(row))
                _check(path, count + len(rows) * width, MAX_WORKBOOK_CELLS, "cells")
            count += len(rows) * width
    return found


def npz_arrays(path: Path, limit: int) -> dict[str, NDArray[Any]]:
    """The arrays of an .npz file, but for pickled ones, which are never loaded."""
    found = {}
    with path.open("rb") as file, _whole(path, ".npz file"):
        _check_zip(path, file, limit)
        with np.lib.npyio.NpzFile(file) as archive:
            for name in archive:
                try:
                    found[name] = np.asarray(archive[name])
                except ValueError as error:
                    if "allow_pickle" not in str(error):
                        raise
    return found


def mat_arrays(path: Path, limit: int) -> dict[str, NDArray[Any]]:
    """The numeric variables of a MATLAB file up to version 7, with vectors on one axis."""
    from scipy.io import matlab

    with path.open("rb") as file, _whole(path, "MATLAB file"):
        version = matlab.matfile_version(str(path), appendmat=False)[0]
        if version == 2:
            raise TwinsError(
                f"{path} is in MATLAB's v7.3 format, which is not read; save it again with "
                "save(file, '-v7')"
            )
        size = 0
        for count in _mat_sizes(file) if version else [path.stat().st_size]:
            _check(path, size := size + count, limit)
        numeric = ("double", "single", "logical", "int", "uint")
        names = [name for name, _, kind in matlab.whosmat(str(path)) if kind.startswith(numeric)]
        found = matlab.loadmat(str(path), variable_names=names, squeeze_me=True)
        return {name: np.asarray(found[name]) for name in names}


def _mat_sizes(file: IO[bytes]) -> Iterator[int]:
    """Unpacked sizes, a piece at a time, since the format does not state them."""
    file.seek(0)
    order = "<" if file.read(_MAT_HEADER).endswith(b"IM") else ">"
    while tag := file.read(8):
        kind, size = struct.unpack(f"{order}II", tag)
        end, inflater = file.tell() + size, zlib.decompressobj()
        while kind == _MAT_COMPRESSED and (piece := file.read(min(end - file.tell(), 2**14))):
            yield len(inflater.decompress(piece))
        yield end - file.tell() if kind != _MAT_COMPRESSED else 0
        file.seek(end)


def _check_zip(path: Path, file: IO[bytes], limit: int) -> None:
    """`zipfile` reads no more of a member than its stated size."""
    with ZipFile(file) as archive:
        _check(path, sum(member.file_size for member in archive.infolist()), limit)


def _check(path: Path, count: int, limit: int, unit: str = "bytes") -> None:
    if count > limit:
        raise TwinsError(
            f"{path} unpacks to more than the limit of {limit:,} {unit}; remove what is not "
            "needed, or split it"
        )


@contextmanager
def _whole(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except TwinsError:
        raise
    except Exception as error:  # on a damaged file these libraries raise errors of every class
        raise TwinsError(f"{path} is not a whole {kind} ({error}); save it again") from None
