"""Unpacks the data of a `CompressedImage`, as `image_transport`'s plug-ins pack it."""

import struct
import warnings
from io import BytesIO
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ros2_twins.errors import TwinsError

MAX_PIXELS = 64_000_000
_FILES = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "JPEG2000", "PPM")
_DEPTH_HEAD, _RVL_HEAD = struct.Struct("<4xff"), struct.Struct("<II")
_TOO_LARGE = f"a compressed image is over the limit of {MAX_PIXELS // 10**6} million pixels"


class ImageError(TwinsError):
    """An image cannot be decoded, or is not the one expected."""


def unpack(message: Any) -> NDArray[Any]:
    """The array (height, width, channels) that was packed, in OpenCV's order of channels.

    `compressedDepth` gives the source's own units: whole millimetres, or metres with NaN for none.
    """
    data, label = bytes(memoryview(message.data)), message.format
    try:
        pixels = _depth(data, label) if "compressedDepth" in label else _file(data)
    except (OSError, ValueError, IndexError, struct.error, cv2.error):
        raise ImageError(f"a compressed image of format {label!r} cannot be decoded") from None
    return pixels.reshape(*pixels.shape[:2], -1)


def size_px(message: Any) -> int:
    """How many pixels `unpack` would give, from the header alone. 0 if it would give an error."""
    data, label = bytes(memoryview(message.data)), message.format
    try:
        if "compressedDepth" in label:
            data = data[_DEPTH_HEAD.size :]
        width, height = _rvl_size(data) if _is_rvl(label) else _file_size(data)
    except (ImageError, OSError, ValueError, struct.error):
        return 0
    return width * height


def _allowed(width: int, height: int) -> tuple[int, int]:
    if width * height > MAX_PIXELS:
        raise ImageError(_TOO_LARGE)
    return width, height


def _file_size(data: bytes) -> tuple[int, int]:
    """OpenCV takes the memory that a file asks for, and Pillow can read its header alone."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return _allowed(*Image.open(BytesIO(data), formats=_FILES).size)
    except Image.DecompressionBombError:
        raise ImageError(_TOO_LARGE) from None


def _file(data: bytes) -> NDArray[Any]:
    _file_size(data)
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError
    return pixels


def _depth(data: bytes, label: str) -> NDArray[Any]:
    """Depths in metres are stored as whole numbers n = a / depth + b, with 0 for no depth."""
    a, b = _DEPTH_HEAD.unpack_from(data)
    stored = (_rvl if _is_rvl(label) else _file)(data[_DEPTH_HEAD.size :])
    if not label.startswith("32F"):
        return stored
    if not 0 < a < np.inf or not np.isfinite(b):
        raise ValueError
    with np.errstate(all="ignore"):
        return np.where(stored, a / (stored.astype(np.float32) - b), np.nan).astype(np.float32)


def _is_rvl(label: str) -> bool:
    return "compressedDepth rvl" in label


def _rvl_size(data: bytes) -> tuple[int, int]:
    return _allowed(*_RVL_HEAD.unpack_from(data))


def _rvl(data: bytes) -> NDArray[np.uint16]:
    """Wilson's RVL: in turn, a count of zeros, a count of other pixels, and their differences."""
    width, height = _rvl_size(data)
    size = width * height
    if not size or len(data) > 4 * size + 16:  # no pixel takes more than 8 nibbles
        raise ValueError
    numbers = _rvl_numbers(data[_RVL_HEAD.size :])
    filled, differences = np.zeros(size, bool), np.zeros(len(numbers), bool)
    pixel = place = 0
    while pixel < size:
        zeros, others = numbers.item(place), numbers.item(place + 1)
        pixel, place = pixel + zeros + others, place + 2 + others
        if not zeros + others or pixel > size or place > len(numbers):
            raise ValueError
        filled[pixel - others : pixel] = differences[place - others : place] = True
    folded, pixels = numbers[differences], np.zeros(size, np.uint16)
    pixels[filled] = np.cumsum((folded >> 1) ^ -(folded & 1))  # the lowest bit is the sign
    return pixels.reshape(height, width)


def _rvl_numbers(data: bytes) -> NDArray[np.int32]:
    """A nibble has three bits of a number, lowest first, and a fourth if more follow."""
    octets = np.frombuffer(data, "<u4").astype(">u4").view(np.uint8)  # high nibbles come first
    nibbles = np.stack([octets >> 4, octets & 15], 1).ravel()
    ends = np.flatnonzero(nibbles < 8)
    lengths = np.diff(ends, prepend=-1)
    if lengths.max(initial=0) > 10:
        raise ValueError
    numbers = nibbles[ends].astype(np.int32)
    for back in range(1, lengths.max(initial=0)):
        longer = lengths > back
        numbers[longer] = numbers[longer] << 3 | nibbles[ends[longer] - back] & 7
    return numbers
