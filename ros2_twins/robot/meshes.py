"""The corners of a mesh that a URDF names.

Bullet has readers of its own, but they know no `package://` and no text STL, print to the
terminal, and can crash the process on a damaged file.
"""

import os
import re
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from ros2_twins.trial import Floats

_STL_HEADER = 84
_STL_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
_CORNER_WORD = {".stl": b"vertex", ".obj": b"v"}


def mesh_corners(filename: str, folder: Path) -> Floats:
    """The corners (N, 3) in an STL or OBJ file that a URDF in `folder` calls `filename`.

    Raises `ValueError` or `OSError` if there is no such file, or it holds no mesh.
    """
    path = _found(filename, folder)
    if (kind := path.suffix.lower()) not in _CORNER_WORD:
        raise ValueError(f"{path} is neither STL nor OBJ")
    data = path.read_bytes()
    # A binary STL may begin with "solid" too, so only its length tells it from text.
    facets = int.from_bytes(data[_STL_HEADER - 4 : _STL_HEADER], "little")
    if kind == ".stl" and len(data) == _STL_HEADER + facets * _STL_FACET.itemsize:
        corners = np.frombuffer(data, _STL_FACET, offset=_STL_HEADER)["corners"].astype(float)
    else:
        line = rb"^[ \t]*%s[ \t]+(\S+)[ \t]+(\S+)[ \t]+(\S+)" % _CORNER_WORD[kind]
        corners = np.array(re.findall(line, data, re.MULTILINE), dtype=float)
    if not corners.size or not np.isfinite(corners).all():
        raise ValueError(f"{path} holds no mesh")
    return corners.reshape(-1, 3)


def _found(filename: str, folder: Path) -> Path:
    if filename.startswith("package://"):
        name = filename.removeprefix("package://")
        prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
        paths = [Path(prefix, "share", name) for prefix in prefixes]
    else:
        name = filename.removeprefix("file://")
        paths = [folder / name, folder / unquote(name)]
    for path in paths:
        if path.is_file():
            return path
    raise FileNotFoundError(filename)
