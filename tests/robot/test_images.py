import struct
from itertools import groupby
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from ros2_twins.robot.images import ImageError, lossless_of, rgb_of

RGB = np.random.default_rng(1).integers(0, 256, (4, 6, 3), np.uint8)
ALPHA = np.full((4, 6, 1), 9, np.uint8)
GREY = RGB[..., :1].repeat(3, axis=2)
DEEP = np.random.default_rng(2).integers(0, 2**16, (9, 7), np.uint16)
DEEP[0, :3] = DEEP[4, 2:] = DEEP[8, 6] = 0


def image(encoding, pixels, padding=0, **changes):
    rows = [row.tobytes() + b"\xee" * padding for row in pixels]
    fields = {
        "encoding": encoding,
        "height": pixels.shape[0],
        "width": pixels.shape[1],
        "step": len(rows[0]),
        "is_bigendian": pixels.dtype.byteorder == ">",
        "data": b"".join(rows),
    }
    return SimpleNamespace(**fields | changes)


def packed(label, suffix, pixels, head=b""):
    """As `image_transport` does it."""
    data = cv2.imencode(suffix, pixels, [cv2.IMWRITE_JPEG_QUALITY, 100] * (suffix == ".jpeg"))[1]
    return SimpleNamespace(format=label, data=head + data.tobytes())


def rvl(source, pixels, head=bytes(12), cut=0, size=None):
    """A pixel at a time, as in Wilson's "Fast lossless depth image compression"."""
    numbers, previous = [] if not pixels.flat[0] else [0], 0
    for filled, run in groupby(pixels.ravel().tolist(), bool):
        numbers.append(len(run := list(run)))
        for value in run * filled:
            numbers.append(2 * abs(value - previous) - (value < previous))
            previous = value
    digits = ""
    for number in [*numbers, 0]:
        *low, high = f"{number:o}"[::-1]
        digits += "".join(f"{int(digit) + 8:x}" for digit in low) + high
    words = [int(digits[k : k + 8].ljust(8, "0"), 16) for k in range(0, len(digits), 8)]
    data = head + struct.pack(f"<{2 + len(words)}I", *(size or pixels.shape[::-1]), *words)
    return SimpleNamespace(format=f"{source}; compressedDepth rvl", data=data[: len(data) - cut])


def deep(pixels, dtype):
    return (pixels.astype(int) * 256 + 17).astype(dtype)


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize(
    ("encoding", "pixels", "expected"),
    [
        ("rgb8", RGB, RGB),
        ("bgr8", RGB[..., ::-1], RGB),
        ("rgba8", np.dstack([RGB, ALPHA]), RGB),
        ("bgra8", np.dstack([RGB[..., ::-1], ALPHA]), RGB),
        ("8UC3", RGB[..., ::-1], RGB),
        ("8UC4", np.dstack([RGB[..., ::-1], ALPHA]), RGB),
        ("16UC3", deep(RGB[..., ::-1], "<u2"), RGB),
        ("8UC", RGB[..., 0], GREY),
        ("mono8", RGB[..., 0], GREY),
        ("mono16", deep(RGB[..., 0], "<u2"), GREY),
        ("mono16", deep(RGB[..., 0], ">u2"), GREY),
        ("bgr16", deep(RGB[..., ::-1], ">u2"), RGB),
    ],
)
def test_plain_encodings_decode_exactly(encoding, pixels, expected, padding):
    np.testing.assert_array_equal(rgb_of(image(encoding, pixels, padding)), expected, strict=True)


@pytest.mark.parametrize(
    ("encoding", "pair"), [("yuv422", [90, 81, 240, 81]), ("yuv422_yuy2", [81, 90, 81, 240])]
)
def test_red_by_bt601_is_red_in_both_byte_orders(encoding, pair):
    pixels = np.array([pair, pair], np.uint8).reshape(2, 2, 2)
    np.testing.assert_allclose(rgb_of(image(encoding, pixels, 2)), [[[255, 0, 0]] * 2] * 2, atol=2)


@pytest.mark.parametrize(("encoding", "pair"), [("nv12", [90, 240]), ("nv21", [240, 90])])
def test_red_by_bt601_is_red_with_the_colours_in_rows_of_their_own(encoding, pair):
    rows = np.array([[81, 81], [81, 81], pair], np.uint8)
    pixels = rgb_of(image(encoding, rows, 2, height=2))
    np.testing.assert_allclose(pixels, [[[255, 0, 0]] * 2] * 2, atol=2)


@pytest.mark.parametrize("codec", ["raw", "png", "jpeg", "tiff"])
@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_a_bayer_pattern_is_read_from_its_first_row_compressed_or_not(pattern, bits, codec):
    cell = np.array([{"r": 200, "g": 100, "b": 30}[c] for c in pattern], np.uint8).reshape(2, 2)
    mosaic, encoding = np.tile(cell, (4, 4)), f"bayer_{pattern}{bits}"
    if bits == 16 and codec != "jpeg":
        mosaic = deep(mosaic, "u2")
    message = image(encoding, mosaic)
    if codec != "raw":
        message = packed(f"{encoding}; {codec} compressed ", f".{codec}", mosaic)
    colour, tolerance = np.full((8, 8, 3), (200, 100, 30)), 3 * (codec == "jpeg")
    np.testing.assert_allclose(rgb_of(message), colour, atol=tolerance)
    np.testing.assert_allclose(lossless_of(message)[..., ::-1] >> bits - 8, colour, atol=tolerance)


def test_a_bayer_image_that_was_coloured_before_packing_is_not_coloured_again():
    message = packed("bayer_rggb8; png compressed bgr8", ".png", RGB[..., ::-1])
    np.testing.assert_array_equal(rgb_of(message), RGB)


@pytest.mark.parametrize(("source", "pixels"), [("rgb8", RGB), ("bgr8", RGB[..., ::-1])])
def test_a_tiff_has_its_colours_in_the_order_of_its_source(source, pixels):
    message = packed(f"{source}; tiff compressed ", ".tiff", pixels)
    np.testing.assert_array_equal(rgb_of(message), RGB)


@pytest.mark.parametrize("codec", ["", " png", " rvl"])
def test_compressed_depths_come_back_in_metres_with_nan_for_none(codec):
    a, b, metres = 10_100, -1009, np.tile(0.5 + np.arange(8) / 10, (3, 1))
    stored, head = (a / metres + b).astype(np.uint16), struct.pack("<iff", 0, a, b)
    stored[0, 0], metres[0, 0] = 0, np.nan
    message = packed(f"32FC1; compressedDepth{codec}", ".png", stored, head)
    found = lossless_of(rvl("32FC1", stored, head) if codec == " rvl" else message)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found[..., 0], metres, atol=2e-4)


@pytest.mark.parametrize("pixels", [DEEP, DEEP[1:4], DEEP * 0], ids=["holes", "full", "empty"])
def test_rvl_millimetres_come_back_exactly(pixels):
    np.testing.assert_array_equal(lossless_of(rvl("16UC1", pixels))[..., 0], pixels, strict=True)


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_compressed_images_keep_their_colours(suffix):
    data = cv2.imencode(suffix, np.full((8, 8, 3), [30, 100, 200], np.uint8))[1]
    pixels = rgb_of(SimpleNamespace(format="rgb8; jpeg compressed bgr8", data=data))
    np.testing.assert_allclose(pixels[4, 4], [200, 100, 30], atol=3)


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (image("nv99", RGB), "valid values: rgb8"),
        (image("rgb8", RGB, data=bytes(10)), "10 bytes"),
        (image("rgb8", RGB, step=6), "rows of 6"),
        (image("rgb8", RGB, height=0), "6×0"),
        (image("yuv422", RGB[:, :5, :2]), "cannot be 5×4"),
        (image("32FC1", np.zeros((2, 2), np.float32)), "depth"),
        (image("16UC1", DEEP), "holds depths"),
        (image("8UC2", RGB[..., :2]), "no colours"),
        (packed("32FC1; compressedDepth png", ".png", DEEP, bytes(12)), "cannot be decoded"),
        (rvl("16UC1", DEEP, cut=8), "cannot be decoded"),
        (rvl("16UC1", DEEP, size=(9000, 9000)), "64 million pixels"),
        (SimpleNamespace(format="h264", data=b"junk"), "h264"),
        (SimpleNamespace(format="jpeg", data=b""), "jpeg"),
    ],
)
def test_a_broken_image_is_an_error_that_says_why(message, words):
    with pytest.raises(ImageError, match=words):
        rgb_of(message)
