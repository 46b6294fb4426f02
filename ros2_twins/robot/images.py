"""Decodes anything with the fields of a `sensor_msgs` `Image` or `CompressedImage`."""

import re
from array import array
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ros2_twins.robot.image_codecs import ImageError as ImageError
from ros2_twins.robot.image_codecs import unpack


@dataclass(frozen=True)
class Layout:
    """`colours` picks red, green and blue, or the one grey, from a pixel's `channels`."""

    dtype: str
    channels: int
    colours: slice = field(default_factory=lambda: slice(0, 3))


_BGR = slice(2, None, -1)
_DTYPES = {"8U": "u1", "8S": "i1", "16U": "u2", "16S": "i2", "32S": "i4", "32F": "f4", "64F": "f8"}
_OPENCV = re.compile(rf"({'|'.join(_DTYPES)})C([1-9][0-9]{{0,2}})?")


def _is_picture(dtype: Any, channels: int) -> bool:
    return np.dtype(dtype) in (np.uint8, np.uint16) and channels in (1, 3, 4)


def _opencv_layout(depth: str, channels: int) -> Layout:
    """These encodings name no colours. They come from OpenCV's arrays, whose order is BGR."""
    coloured = channels > 1 and _is_picture(_DTYPES[depth], channels)
    return Layout(_DTYPES[depth], channels, _BGR if coloured else slice(None))


_NAMED = {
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
}
PLAIN = _NAMED | {f"{d}C{n}": _opencv_layout(d, n) for d in _DTYPES for n in (1, 2, 3, 4)}
"""The encodings in which each pixel holds all its own values."""

# OpenCV names a Bayer pattern by its second row and column, and ROS by its first.
_MOSAICS = {
    "rggb": cv2.COLOR_BayerBG2RGB,
    "bggr": cv2.COLOR_BayerRG2RGB,
    "gbrg": cv2.COLOR_BayerGR2RGB,
    "grbg": cv2.COLOR_BayerGB2RGB,
}
_SHARED = {
    "yuv422": (Layout("u1", 2), cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": (Layout("u1", 2), cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": (Layout("u1", 2), cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": (Layout("u1", 2), cv2.COLOR_YUV2RGB_YUY2),
    "nv12": (Layout("u1", 1), cv2.COLOR_YUV2RGB_NV12),
    "nv21": (Layout("u1", 1), cv2.COLOR_YUV2RGB_NV21),
} | {
    f"bayer_{pattern}{bits}": (Layout(f"u{bits // 8}", 1), code)
    for bits in (8, 16)
    for pattern, code in _MOSAICS.items()
}
_LAYOUTS = PLAIN | {name: layout for name, (layout, _) in _SHARED.items()}


def _layout(encoding: str) -> Layout:
    if encoding in _LAYOUTS:
        return _LAYOUTS[encoding]
    if found := _OPENCV.fullmatch(encoding):
        return _opencv_layout(found[1], int(found[2] or 1))
    valid = ", ".join([*_NAMED, *_SHARED])
    raise ImageError(
        f"unknown encoding {encoding!r}; valid values: {valid}, and OpenCV's, such as 8UC3"
    )


def pixels_of(message: Any) -> NDArray[Any]:
    """An `Image`'s own values (height, width, channels), unpadded and in native byte order.

    The result may share its memory with the message.
    """
    encoding, height, width, step = message.encoding, message.height, message.width, message.step
    layout = _layout(encoding)
    lines = height + height // 2 * encoding.startswith("nv")  # their colours follow as more rows
    dtype = np.dtype((">" if message.is_bigendian else "<") + layout.dtype)
    data, row = np.frombuffer(message.data, np.uint8), width * layout.channels * dtype.itemsize
    if not height or not width or step < row or len(data) < lines * step:
        raise ImageError(
            f"{len(data)} bytes in rows of {step} are not a {width}×{height} {encoding} image"
        )
    rows = np.ascontiguousarray(data[: lines * step].reshape(lines, step)[:, :row])
    return rows.view(dtype).astype(layout.dtype, copy=False).reshape(lines, width, -1)


def rgb_of(message: Any) -> NDArray[np.uint8]:
    """An `Image` or a `CompressedImage` as 8-bit RGB (height, width, 3)."""
    pixels, is_rgb = _decoded(message)
    name = message.format if hasattr(message, "format") else message.encoding
    # 16UC1 is millimetres, whose upper 8 bits would make an all but black picture.
    if not is_picture(pixels) or name.partition(";")[0] == "16UC1" or "compressedDepth" in name:
        raise ImageError(
            f"{name!r} holds depths or other numbers, and no colours; use the camera's colour "
            "topic, or export this one to a folder"
        )
    if pixels.dtype == np.uint16:
        pixels = (pixels >> 8).astype(np.uint8)
    if is_rgb:
        return np.ascontiguousarray(pixels[..., :3])
    code = cv2.COLOR_GRAY2RGB if pixels.shape[2] == 1 else cv2.COLOR_BGR2RGB
    return np.asarray(cv2.cvtColor(pixels, code), np.uint8)


def lossless_of(message: Any) -> NDArray[Any]:
    """An `Image` or a `CompressedImage` at its own depth (height, width, channels).

    Colours come as BGR or BGRA, for OpenCV. Channels that are no colours keep their order.
    """
    pixels, is_rgb = _decoded(message)
    return pixels[..., [2, 1, 0, 3][: pixels.shape[2]]] if is_rgb else pixels


def is_picture(pixels: NDArray[Any]) -> bool:
    """Whether (height, width, channels) is grey or colour of 8 or 16 bits, as PNG can hold."""
    return _is_picture(pixels.dtype, pixels.shape[2])


def _decoded(message: Any) -> tuple[NDArray[Any], bool]:
    """Pixels that each hold all their own values, and whether red comes first."""
    if not hasattr(message, "format"):
        pixels, encoding = pixels_of(message), message.encoding
        if encoding in _SHARED:
            return _unshared(pixels, encoding, f"{message.width}×{message.height}"), True
        return pixels, encoding.startswith("rgb")
    # `format` is the source's encoding and then the codec, as "bayer_rggb8; jpeg compressed ".
    pixels, (source, _, codec) = unpack(message), message.format.partition(";")
    if source in _LAYOUTS and _LAYOUTS[source].dtype == "u2" and pixels.dtype == np.uint8:
        pixels = pixels.astype(np.uint16) << 8  # JPEG kept the upper 8 bits
    if source.startswith("bayer") and source in _SHARED and pixels.shape[2] == 1:
        return _unshared(pixels, source, f"{pixels.shape[1]}×{pixels.shape[0]}"), True
    # Colours are put in OpenCV's order for JPEG and PNG, and left as they were for TIFF.
    unturned = source.startswith("rgb") and codec.strip() == "tiff compressed"
    return pixels, unturned and pixels.shape[2] > 2


def _unshared(pixels: NDArray[Any], encoding: str, size: str) -> NDArray[Any]:
    try:
        return cv2.cvtColor(pixels, _SHARED[encoding][1])
    except cv2.error:
        raise ImageError(f"a {encoding} image cannot be {size}") from None


def set_pixels(message: Any, pixels: NDArray[Any], encoding: str = "rgb8") -> None:
    """Fill an rclpy `Image` with (height, width, channels), unpadded and little-endian."""
    data = pixels.astype(pixels.dtype.newbyteorder("<"), copy=False).tobytes()
    message.height, message.width = pixels.shape[:2]
    message.encoding, message.is_bigendian, message.step = encoding, 0, len(data) // len(pixels)
    message.data = array("B", data)  # rclpy would check any other sequence byte by byte
