"""Raw frames and traces, as the standard sensor messages."""

import heapq
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ros2_twins.bags.reader import read_messages
from ros2_twins.bags.writer import BagWriter
from ros2_twins.recording import messages
from ros2_twins.recording.messages import new
from ros2_twins.robot.signals import Sensed, Signal

IMAGE = messages.RAW + "image"
JOINTS = messages.RAW + "joint_states"
WRENCH = messages.RAW + "wrench"

_FILMED = {IMAGE, WRENCH, messages.LOOK, messages.RECORD}

_Sample = tuple[str, Any, int]


class RawTrial(NamedTuple):
    """The frames of the look and of the stroke's end, and the wrench from its first sample on."""

    view: np.ndarray
    end: np.ndarray
    wrench: Signal


def write_frames(bag: BagWriter, frames: Signal, start_ns: int) -> None:
    """Store RGB frames, whose times count from `start_ns`."""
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
    """Store the signals of the stroke that began at `start_ns`: samples by time, then frames."""
    samples = heapq.merge(
        _joint_states(sensed.joints, list(joint_names), start_ns),
        _wrench_messages(sensed.wrench, start_ns),
        key=lambda sample: sample[2],
    )
    for sample in samples:
        bag.write(*sample)
    write_frames(bag, sensed.frames, start_ns)


def read_raw(bag: Path) -> Iterator[RawTrial]:
    """Yield the raw signals of each trial in a bag, if it kept any.

    A trial takes the last ones ahead of its look and record, as a crash can leave others. Its
    wrench is empty if the rig lost it, or if another stream had it executed before a resume.
    """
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
            samples = []
        previous = topic


def _wrenches(samples: Sequence[Any]) -> Signal:
    stamps = [sample.header.stamp for sample in samples]
    times_ns = np.array([stamp.sec * 10**9 + stamp.nanosec for stamp in stamps], np.int64)
    parts = [part for sample in samples for part in (sample.wrench.force, sample.wrench.torque)]
    return Signal(times_ns - times_ns[:1], np.reshape([(p.x, p.y, p.z) for p in parts], (-1, 6)))


def _joint_states(joints: Signal, names: list[str], start_ns: int) -> Iterator[_Sample]:
    others = {"name": names, "velocity": np.zeros(0), "effort": np.zeros(0)}
    rows = np.ascontiguousarray(joints.values, dtype=float)
    for time_ns, row in zip((start_ns + joints.times_ns).tolist(), rows, strict=True):
        state = new(
            "sensor_msgs/msg/JointState", header=_header(time_ns, ""), position=row, **others
        )
        yield JOINTS, state, time_ns


def _wrench_messages(wrench: Signal, start_ns: int) -> Iterator[_Sample]:
    rows = wrench.values.tolist()
    for time_ns, row in zip((start_ns + wrench.times_ns).tolist(), rows, strict=True):
        force, torque = (
            new("geometry_msgs/msg/Vector3", x=x, y=y, z=z) for x, y, z in (row[:3], row[3:])
        )
        both = new("geometry_msgs/msg/Wrench", force=force, torque=torque)
        header = _header(time_ns, "wrist_sensor")
        yield WRENCH, new("geometry_msgs/msg/WrenchStamped", header=header, wrench=both), time_ns


def _header(time_ns: int, frame_id: str) -> Any:
    stamp = new("builtin_interfaces/msg/Time", sec=time_ns // 10**9, nanosec=time_ns % 10**9)
    return new("std_msgs/msg/Header", stamp=stamp, frame_id=frame_id)
