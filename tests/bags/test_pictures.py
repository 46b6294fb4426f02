"""Pillow, which shares no code with OpenCV, makes the compressed images and reads the results."""

from io import BytesIO

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from ros2_twins.bags import BagError
from ros2_twins.bags.pictures import export_pictures, export_video
from ros2_twins.bags.reader import Reader
from ros2_twins.recording.messages import new

RGB = np.random.default_rng(0).integers(0, 256, (5, 6, 3), np.uint8)
RGBA = np.dstack([RGB, RGB[..., 0] // 2])
DEPTH = np.arange(30, dtype=np.uint16).reshape(5, 6) * 2003
RED = np.full((5, 6, 3), (255, 0, 0), np.uint8)


def raw(lab, pixels, encoding, padding=0, time_ns=1):
    rows = np.ascontiguousarray(pixels).reshape(len(pixels), -1).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=77)
    return new(
        "sensor_msgs/msg/Image", header=lab.header(time_ns), height=len(rows),
        width=pixels.shape[1], encoding=encoding, is_bigendian=int(pixels.dtype.byteorder == ">"),
        step=rows.shape[1], data=rows.ravel(),
    )  # fmt: skip


def packed(lab, pixels, kind, label, head=b""):
    Image.fromarray(pixels).save(file := BytesIO(), kind)
    data = np.frombuffer(head + file.getvalue(), np.uint8)
    return new("sensor_msgs/msg/CompressedImage", header=lab.header(1), format=label, data=data)


CASES = {
    "padded": (lambda lab: raw(lab, RGB, "rgb8", 5), RGB, 0),
    "bgr8": (lambda lab: raw(lab, RGB[..., ::-1], "bgr8"), RGB, 0),
    "passthrough": (lambda lab: raw(lab, RGB[..., ::-1], "8UC3"), RGB, 0),
    "rgba8": (lambda lab: raw(lab, RGBA, "rgba8"), RGBA, 0),
    "mono16": (lambda lab: raw(lab, DEPTH, "mono16"), DEPTH, 0),
    "big-endian": (lambda lab: raw(lab, DEPTH.astype(">u2"), "mono16", 3), DEPTH, 0),
    "float": (lambda lab: raw(lab, DEPTH.astype("f4") / 8, "32FC1"), DEPTH / 8, 0),
    # Red is Y = 81, U = 90, V = 240 in BT.601.
    "yuy2": (
        lambda lab: raw(lab, np.tile(np.uint8([[81, 90], [81, 240]]), (5, 3, 1)), "yuv422_yuy2"),
        RED,
        2,
    ),
    "png": (lambda lab: packed(lab, RGB, "png", "rgb8; png compressed bgr8"), RGB, 0),
    "jpeg": (lambda lab: packed(lab, RED, "jpeg", "jpeg"), RED, 3),
    "png16": (lambda lab: packed(lab, DEPTH, "png", "16UC1; png compressed"), DEPTH, 0),
    "depth": (
        lambda lab: packed(lab, DEPTH, "png", "16UC1; compressedDepth png", bytes(12)),
        DEPTH,
        0,
    ),
}


@pytest.mark.parametrize(("make", "expected", "tolerance"), CASES.values(), ids=CASES)
def test_a_file_holds_the_pixels_that_the_camera_meant(lab, make, expected, tolerance):
    export_pictures(Reader(lab.record([(5, "/cam", make(lab))])), "/cam", out := lab.folder / "out")
    ((time_ns, name, received_ns),) = pd.read_csv(out / "frames.csv").to_numpy()
    assert (time_ns, received_ns) == (1, 5)
    with Image.open(out / name) as image:
        np.testing.assert_allclose(np.array(image, float), expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("depth", ["8U", "8S", "16U", "16S", "32S", "32F", "64F"])
def test_every_opencv_encoding_is_saved_as_the_array_that_was_sent(lab, depth, channels):
    dtype = np.dtype({"U": "u", "S": "i", "F": "f"}[depth[-1]] + str(int(depth[:-1]) // 8))
    values = np.random.default_rng(0).uniform(-1e9, 1e9, (5, 6, channels))
    pixels = (values if dtype.kind == "f" else values.astype(int)).astype(dtype)
    bag = lab.record([(5, "/cam", raw(lab, pixels, f"{depth}C{channels}", 3))])
    export_pictures(Reader(bag), "/cam", lab.folder / "out")
    (file,) = (lab.folder / "out").glob("000000.*")
    found = np.load(file) if file.suffix == ".npy" else cv2.imread(str(file), cv2.IMREAD_UNCHANGED)
    np.testing.assert_array_equal(found, pixels.squeeze(), strict=True)


def test_an_image_that_cannot_be_decoded_is_a_loss_and_shifts_no_time(lab):
    kinds = enumerate(["rgb8", "nv99", "rgb8"], start=1)
    reader = Reader(lab.record([(t, "/cam", raw(lab, RGB, k, time_ns=t)) for t, k in kinds]), [])
    export_pictures(reader, "/cam", lab.folder / "out")
    assert pd.read_csv(lab.folder / "out" / "frames.csv").time_ns.tolist() == [1, 3]
    assert "1 images of /cam that cannot be decoded" in str(reader.losses[0])


@pytest.mark.parametrize("name", ["out.mp4", "out.avi"])
def test_a_video_has_every_frame_at_the_recorded_rate_and_owns_up_to_gaps(lab, name):
    times = [lab.WALL + k * 40 * lab.MS for k in (0, 1, 2, 3, 9, 10)]
    colours = [(40 * k, 30, 220) for k in range(6)]
    rows = [
        (t, "/cam", raw(lab, np.full((33, 47, 3), colour, np.uint8), "rgb8", time_ns=t))
        for t, colour in zip(times, colours, strict=True)
    ]
    done = export_video(Reader(lab.record(rows)), "/cam", lab.folder / name)
    video = cv2.VideoCapture(str(lab.folder / name))
    assert video.get(cv2.CAP_PROP_FPS) == 25
    frames = np.array([video.read()[1] for _ in times])
    assert frames.shape == (6, 34, 48, 3)
    np.testing.assert_allclose(frames.mean((1, 2))[:, ::-1], colours, atol=8)
    assert pd.read_csv(lab.folder / f"{name}.csv").time_ns.tolist() == times
    assert "steady 25 frames" in done.cautions[0]


def test_a_video_of_changing_sizes_is_refused(lab):
    bag = lab.record([(k, "/cam", raw(lab, RGB[k:], "rgb8")) for k in (1, 2)])
    with pytest.raises(BagError, match="change size"):
        export_video(Reader(bag), "/cam", lab.folder / "out.mp4")
    assert list(lab.folder.iterdir()) == [bag]
