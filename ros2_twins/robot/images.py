"""Decodes anything with the fields of a `sensor_msgs` `Image` or `CompressedImage`."""

from array import array
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ros2_twins.errors import TwinsError


class ImageError(TwinsError):
    """An image cannot be decoded, or is not the one expected."""


@dataclass(frozen=True)
class Layout:
    """`colours` picks red, green and blue, or the one grey, from a pixel's `channels`."""

    dtype: str
    channels: int
    colours: slice = field(default_factory=lambda: slice(0, 3))


_BGR = slice(2, None, -1)
PLAIN = {
    "rgb8": Layout("u1", 3),
    "bgr8": Layout("u1", 3, _BGR),
    "rgba8": Layout("u1", 4),
    "bgra8": Layout("u1", 4, _BGR),
    "mono8": Layout("u1", 1),
    "rgb16": Layout("u2", 3),
    "bgr16": Layout("u2", 3, _BGR),
    "rgba16": Layout("u2", 4),
    "bgra16": Layout("u2", 4, _BGR),
    "mono16": Layout("u2", 1),
    "8UC1": Layout("u1", 1),
    "16UC1": Layout("u2", 1),
    "32FC1": Layout("f4", 1),
}
"""The encodings in which each pixel holds all its own values."""

# OpenCV names a Bayer pattern by its second row and column, and ROS by its first.
_SHARED = {
    "yuv422": (Layout("u1", 2), cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": (Layout("u1", 2), cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": (Layout("u1", 2), cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": (Layout("u1", 2), cv2.COLOR_YUV2RGB_YUY2),
    "bayer_rggb8": (Layout("u1", 1), cv2.COLOR_BayerBG2RGB),
    "bayer_bggr8": (Layout("u1", 1), cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg8": (Layout("u1", 1), cv2.COLOR_BayerGR2RGB),
    "bayer_grbg8": (Layout("u1", 1), cv2.COLOR_BayerGB2RGB),
}
_LAYOUTS = PLAIN | {name: layout for name, (layout, _) in _SHARED.items()}


def pixels_of(message: Any) -> NDArray[Any]:
    """An `Image`'s own values (height, width, channels), unpadded and in native byte order.

    The result may share its memory with the message.
    """
    encoding, height, width, step = message.encoding, message.height, message.width, message.step
    if encoding not in _LAYOUTS:
        raise ImageError(f"unknown encoding {encoding!r}; valid values: {', '.join(_LAYOUTS)}")
    layout = _LAYOUTS[encoding]
    dtype = np.dtype((">" if message.is_bigendian else "<") + layout.dtype)
    data, row = np.frombuffer(message.data, np.uint8), width * layout.channels * dtype.itemsize
    if not height or not width or step < row or len(data) < height * step:
        raise ImageError(
            f"{len(data)} bytes in rows of {step} are not a {width}×{height} {encoding} image"
        )
    rows = np.ascontiguousarray(data[: height * step].reshape(height, step)[:, :row])
    return rows.view(dtype).astype(layout.dtype, copy=False).reshape(height, width, -1)


def rgb_of(message: Any) -> NDArray[np.uint8]:
    """An `Image` or a `CompressedImage` as 8-bit RGB (height, width, 3)."""
    if hasattr(message, "format"):
        return _decompressed(message)
    pixels = pixels_of(message)
    if message.encoding in _SHARED:
        try:
            return np.asarray(cv2.cvtColor(pixels, _SHARED[message.encoding][1]), np.uint8)
        except cv2.error:
            size = f"{message.width}×{message.height}"
            raise ImageError(f"a {message.encoding} image cannot be {size}") from None
    if pixels.dtype.kind == "f":
        raise ImageError(f"{message.encoding} is a depth image; use the camera's colour topic")
    if pixels.dtype == np.uint16:
        pixels = (pixels >> 8).astype(np.uint8)
    layout = PLAIN[message.encoding]
    if layout.channels == 1:
        return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB), np.uint8)
    if layout.colours == _BGR:
        return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), np.uint8)
    return np.ascontiguousarray(pixels[..., :3])


def lossless_of(message: Any) -> NDArray[Any]:
    """An `Image` or a `CompressedImage` at its own depth, as grey, BGR or BGRA for OpenCV."""
    if hasattr(message, "format"):
        # Whole millimetres follow a header of 12 bytes. Float depths are quantised as well.
        depth = message.format.startswith("16UC1") and "compressedDepth" in message.format
        return _unpacked(message, cv2.IMREAD_UNCHANGED, 12 * depth)
    if message.encoding not in PLAIN:
        return rgb_of(message)[..., ::-1]
    pixels, layout = pixels_of(message), PLAIN[message.encoding]
    if layout.channels == 1 or layout.colours == _BGR:
        return pixels
    return pixels[..., [2, 1, 0, 3][: layout.channels]]


def set_pixels(message: Any, pixels: NDArray[Any], encoding: str = "rgb8") -> None:
    """Fill an rclpy `Image` with (height, width, channels), unpadded and little-endian."""
    data = pixels.astype(pixels.dtype.newbyteorder("<"), copy=False).tobytes()
    message.height, message.width = pixels.shape[:2]
    message.encoding, message.is_bigendian, message.step = encoding, 0, len(data) // len(pixels)
    message.data = array("B", data)  # rclpy would check any other sequence byte by byte


def _decompressed(message: Any) -> NDArray[np.uint8]:
    """JPEG and PNG files say their own colour order, whatever `format` calls the source's."""
    pixels = _unpacked(message, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), np.uint8)


def _unpacked(message: Any, flags: int, start: int = 0) -> NDArray[Any]:
    try:
        pixels = cv2.imdecode(np.frombuffer(message.data, np.uint8)[start:], flags)
    except cv2.error:
        pixels = None
    if pixels is None:
        raise ImageError(f"a compressed image of format {message.format!r} cannot be decoded")
    return pixels
