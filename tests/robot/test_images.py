from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from ros2_twins.robot.images import ImageError, rgb_of

RGB = np.random.default_rng(1).integers(0, 256, (4, 6, 3), np.uint8)
ALPHA = np.full((4, 6, 1), 9, np.uint8)
GREY = RGB[..., :1].repeat(3, axis=2)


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


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_a_bayer_pattern_is_read_from_its_first_row(pattern):
    cell = np.array([{"r": 200, "g": 100, "b": 30}[c] for c in pattern], np.uint8).reshape(2, 2)
    assert rgb_of(image(f"bayer_{pattern}8", np.tile(cell, (3, 3))))[2, 2].tolist() == [
        200,
        100,
        30,
    ]


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_compressed_images_keep_their_colours(suffix):
    data = cv2.imencode(suffix, np.full((8, 8, 3), [30, 100, 200], np.uint8))[1]
    pixels = rgb_of(SimpleNamespace(format="rgb8; jpeg compressed bgr8", data=data))
    np.testing.assert_allclose(pixels[4, 4], [200, 100, 30], atol=3)


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (image("nv21", RGB), "valid values: rgb8"),
        (image("rgb8", RGB, data=bytes(10)), "10 bytes"),
        (image("rgb8", RGB, step=6), "rows of 6"),
        (image("rgb8", RGB, height=0), "6×0"),
        (image("yuv422", RGB[:, :5, :2]), "cannot be 5×4"),
        (image("32FC1", np.zeros((2, 2), np.float32)), "depth"),
        (SimpleNamespace(format="h264", data=b"junk"), "h264"),
        (SimpleNamespace(format="jpeg", data=b""), "jpeg"),
    ],
)
def test_a_broken_image_is_an_error_that_says_why(message, words):
    with pytest.raises(ImageError, match=words):
        rgb_of(message)
