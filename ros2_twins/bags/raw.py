"""Raw frames and traces, as the standard sensor messages."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ros2_twins.bags import messages
from ros2_twins.bags.messages import new
from ros2_twins.bags.reader import read_messages
from ros2_twins.bags.writer import BagWriter, standard_types
from ros2_twins.robot.signals import Sensed, Signal

IMAGE = messages.RAW + "image"
JOINTS = messages.RAW + "joint_states"
WRENCH = messages.RAW + "wrench"

_JOINT_STATE, _WRENCH_STAMPED = "sensor_msgs/msg/JointState", "geometry_msgs/msg/WrenchStamped"
_STAMP = slice(4, 12)  # a header comes first, after the four bytes that name the encoding
_BLANK = np.pi  # marks where a template's values go
_FILMED = {IMAGE, WRENCH, messages.LOOK, messages.RECORD}

_Sample = tuple[int, str, str, bytes]


class RawTrial(NamedTuple):
    """The frames of the look and of the stroke's end, and the wrench from its first sample on."""

    view: np.ndarray
    end: np.ndarray
    wrench: Signal


def write_frames(bag: BagWriter, frames: Signal, start_ns: int) -> None:
    for time_ns, frame in zip((start_ns + frames.times_ns).tolist(), frames.values, strict=True):
        height, width, _ = frame.shape
        image = new(
            "sensor_msgs/msg/Image",
            header=_header(time_ns, "camera"),
            height=height,
            width=width,
            encoding="rgb8",
            is_bigendian=0,
            step=3 * width,
            data=frame.ravel(),
        )
        bag.write(IMAGE, image, time_ns)


def write_sensed(bag: BagWriter, sensed: Sensed, joint_names: Sequence[str], start_ns: int) -> None:
    samples = [
        *_filled(JOINTS, _JOINT_STATE, _joint_state(tuple(joint_names)), sensed.joints, start_ns),
        *_filled(WRENCH, _WRENCH_STAMPED, _wrench(), sensed.wrench, start_ns),
    ]
    for time_ns, topic, kind, data in sorted(samples, key=lambda sample: sample[0]):
        bag.write_serialised(topic, kind, data, time_ns)
    write_frames(bag, sensed.frames, start_ns)


def read_raw(bag: Path) -> Iterator[RawTrial]:
    """A trial takes the last raw data ahead of its look and record, as a crash can leave others."""
    frames: dict[str, np.ndarray] = {}
    samples: list[Any] = []
    previous = ""
    for topic, message in read_messages(bag, _FILMED.__contains__):
        if topic == IMAGE:
            frames[topic] = message.data.reshape(message.height, message.width, 3)
        elif topic == WRENCH:
            samples = samples if previous == WRENCH else []
            samples.append(message)
        elif not frames:
            return
        elif topic == messages.LOOK:
            frames[topic] = frames[IMAGE]
        else:
            yield RawTrial(frames[messages.LOOK], frames[IMAGE], _wrenches(samples))
        previous = topic


def _wrenches(samples: Sequence[Any]) -> Signal:
    stamps = [sample.header.stamp for sample in samples]
    times_ns = np.array([stamp.sec * 10**9 + stamp.nanosec for stamp in stamps], np.int64)
    parts = [part for sample in samples for part in (sample.wrench.force, sample.wrench.torque)]
    return Signal(times_ns - times_ns[:1], np.reshape([(p.x, p.y, p.z) for p in parts], (-1, 6)))


def _filled(topic: str, kind: str, template: bytes, signal: Signal, start_ns: int) -> list[_Sample]:
    """A stroke's hundred messages differ only in stamp and values, which go into a template."""
    if not len(times_ns := start_ns + signal.times_ns):
        return []
    values = np.ascontiguousarray(signal.values, dtype=float).view(np.uint8)
    start = template.rindex(np.full(signal.values.shape[1], _BLANK).tobytes())
    rows = np.tile(np.frombuffer(template, np.uint8), (len(times_ns), 1))
    rows[:, _STAMP] = np.column_stack(np.divmod(times_ns, 10**9)).astype(np.int32).view(np.uint8)
    rows[:, start : start + values.shape[1]] = values
    return [(t, topic, kind, row.tobytes()) for t, row in zip(times_ns.tolist(), rows, strict=True)]


@lru_cache(1)
def _joint_state(names: tuple[str, ...]) -> bytes:
    angles, absent = np.full(len(names), _BLANK), np.zeros(0)
    fields = {"name": list(names), "position": angles, "velocity": absent, "effort": absent}
    message = new(_JOINT_STATE, header=_header(0, ""), **fields)
    return bytes(standard_types().serialize_cdr(message, _JOINT_STATE))


@lru_cache(1)
def _wrench() -> bytes:
    blank = new("geometry_msgs/msg/Vector3", x=_BLANK, y=_BLANK, z=_BLANK)
    wrench = new("geometry_msgs/msg/Wrench", force=blank, torque=blank)
    message = new(_WRENCH_STAMPED, header=_header(0, "wrist_sensor"), wrench=wrench)
    return bytes(standard_types().serialize_cdr(message, _WRENCH_STAMPED))


def _header(time_ns: int, frame_id: str) -> Any:
    stamp = new("builtin_interfaces/msg/Time", sec=time_ns // 10**9, nanosec=time_ns % 10**9)
    return new("std_msgs/msg/Header", stamp=stamp, frame_id=frame_id)
