"""An image topic as PNG files or a video, with a table of each frame's time."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ros2_twins.bags.batches import RECEIVED, TIME, nothing_read
from ros2_twins.bags.clocks import AUTO, GAP, HEADER, Clocks, check_clock, stamp_of, usual_step
from ros2_twins.bags.outputs import Exported, staged
from ros2_twins.bags.reader import Reader
from ros2_twins.bags.storage import BagError, Loss
from ros2_twins.robot.image_codecs import size_px
from ros2_twins.robot.images import ImageError, is_picture, lossless_of, rgb_of

VIDEOS = {".mp4": "mp4v", ".avi": "MJPG"}
_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_SMALL_BAG_BYTES = 2**24
_SLOWEST_HZ, _FASTEST_HZ = 0.1, 240.0


class _Frames:
    """The frames that can be decoded, and their times."""

    def __init__(self, reader: Reader, topic: str) -> None:
        self.reader, self.topic = reader, topic
        self.received, self.stamps = array("q"), array("q")

    def read(self, decode: Callable[[Any], NDArray[Any]]) -> Iterator[NDArray[Any]]:
        failed: Counter[str] = Counter()
        for time_ns, decoder, message in self.reader.messages(self.topic.__eq__):
            if decoder.type not in _TYPES:
                raise BagError(
                    f"{self.topic} holds {decoder.type}, not images; end --out in .csv or .parquet"
                )
            if hasattr(message, "format"):
                self.reader.allowance.spend(size_px(message))
            try:
                pixels = decode(message)
            except ImageError as error:
                failed[str(error)] += 1
                continue
            self.received.append(time_ns)
            self.stamps.append(stamp_of(message))
            yield pixels
        if failed:
            what = f"has {failed.total()} images of {self.topic} that cannot be decoded"
            self.reader.lose(Loss(self.reader.bag, f"{what}: {failed.most_common(1)[0][0]}"))
        if not self.received:
            raise nothing_read(self.reader, self.topic)

    def index(self, path: Path, column: str, labels: list[str], clock: str) -> Exported:
        clocks = Clocks(self.topic)
        clocks.add(np.array(self.received), np.array(self.stamps))
        clock = clocks.choose(clock)
        rows = zip(self.times(clock), labels, self.received, strict=True)
        with path.open("w", encoding="utf-8", newline="") as file:
            file.write(f"{TIME},{column},{RECEIVED}\n")
            file.writelines(f"{time},{label},{received}\n" for time, label, received in rows)
        return Exported(len(labels), clock, [*self.reader.repairs(), *clocks.cautions(clock)])

    def times(self, clock: str) -> NDArray[np.int64]:
        return np.array(self.stamps if clock == HEADER else self.received)


def _measure(reader: Reader, topic: str) -> None:
    """A small bag's headers cost little to read first, and refuse it before any image is made."""
    if reader.allowance.size <= _SMALL_BAG_BYTES:
        ahead = reader.again()
        for _, decoder, message in ahead.messages(topic.__eq__):
            if decoder.type != _TYPES[1]:
                break
            ahead.allowance.spend(size_px(message))


def export_pictures(reader: Reader, topic: str, out: Path, clock: str = AUTO) -> Exported:
    """Every value is kept: as PNG, as TIFF for one channel of floats, or else as NumPy's .npy."""
    check_clock(clock)
    _measure(reader, topic)
    frames, names = _Frames(reader, topic), list[str]()
    with staged(reader.bag, out) as folder:
        folder.mkdir()
        for pixels in frames.read(lossless_of):
            names.append(_save(pixels, folder / f"{len(names):06d}").name)
        return frames.index(folder / "frames.csv", "file", names, clock)


def _save(pixels: NDArray[Any], stem: Path) -> Path:
    if is_picture(pixels) or (pixels.dtype == np.float32 and pixels.shape[2] == 1):
        path = stem.with_suffix(".png" if is_picture(pixels) else ".tiff")
        # Unlike imwrite, this raises if the disk is full.
        path.write_bytes(cv2.imencode(path.suffix, pixels)[1].tobytes())
    else:  # OpenCV would round or clip these without a word
        path = stem.with_suffix(".npy")
        np.save(path, pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    return path


def export_video(reader: Reader, topic: str, out: Path, clock: str = AUTO) -> Exported:
    """One frame a message. A first pass finds the rate, which a video needs in advance."""
    check_clock(clock)
    _measure(reader, topic)
    frames = _Frames(reader, topic)
    with staged(reader.bag, out) as path:
        sizes = sorted({pixels.shape[:2] for pixels in frames.read(rgb_of)})
        if len(sizes) > 1:
            raise BagError(
                f"the images of {topic} change size, which a video cannot; give --out a folder"
            )
        numbers = list(map(str, range(len(frames.received))))
        done = frames.index(path.with_name(f"{path.name}.csv"), "frame", numbers, clock)
        times = frames.times(done.clock)
        step_ns = usual_step(times) or 10**9
        rate_hz = round(float(np.clip(1e9 / step_ns, _SLOWEST_HZ, _FASTEST_HZ)), 2)
        _encode(_Frames(reader.again(), topic), path, sizes[0], rate_hz, done.count)
    if (np.diff(times) > GAP * step_ns).any() or abs(rate_hz * step_ns / 1e9 - 1) > 0.01:
        done.cautions.append(
            f"The video plays at a steady {rate_hz:g} frames a second, and the recording did not. "
            f"Take times from {out.name}.csv."
        )
    return done


def _encode(frames: _Frames, path: Path, size: tuple[int, ...], rate_hz: float, count: int) -> None:
    # The encoder would crop an odd row or column away.
    height, width = size
    padding = (0, height % 2), (0, width % 2), (0, 0)
    codec = cv2.VideoWriter.fourcc(*VIDEOS[path.suffix.lower()])
    video = cv2.VideoWriter(str(path), codec, rate_hz, (width + width % 2, height + height % 2))
    try:
        for pixels in frames.read(rgb_of) if video.isOpened() else ():
            video.write(np.pad(pixels[..., ::-1], padding, "edge"))
    finally:
        video.release()
    # OpenCV reports no failure to write, so the result is opened again.
    written = cv2.VideoCapture(str(path))
    found = written.get(cv2.CAP_PROP_FRAME_COUNT)
    written.release()
    if found != count:
        raise BagError(
            f"OpenCV could not write {path.name}; check the free space, or give --out a folder"
        )
