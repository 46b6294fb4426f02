"""Raw frames and traces, as the standard sensor messages."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ros2_twins.bags import messages
from ros2_twins.bags.messages import new
from ros2_twins.bags.reader import read_messages
from ros2_twins.bags.writer import BagWriter
from ros2_twins.robot.signals import Sensed, Signal

IMAGE = messages.RAW + "image"
JOINTS = messages.RAW + "joint_states"
WRENCH = messages.RAW + "wrench"

_Sample = tuple[int, str, Any]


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
        *_joint_states(sensed.joints, joint_names, start_ns),
        *_wrenches(sensed.wrench, start_ns),
    ]
    for time_ns, topic, message in sorted(samples, key=lambda sample: sample[0]):
        bag.write(topic, message, time_ns)
    write_frames(bag, sensed.frames, start_ns)


def read_frames(bag: Path) -> Iterator[np.ndarray]:
    """Two frames a trial: the look, then the end of the stroke.

    Each is the last one ahead of its look or record, as a crash can leave others.
    """
    image = None
    for topic, message in read_messages(bag, {IMAGE, messages.LOOK, messages.RECORD}.__contains__):
        if topic == IMAGE:
            image = message
        elif image is None:
            return
        else:
            yield image.data.reshape(image.height, image.width, 3)


def _joint_states(joints: Signal, names: Sequence[str], start_ns: int) -> Iterator[_Sample]:
    absent = np.zeros(0)
    for time_ns, angles in zip((start_ns + joints.times_ns).tolist(), joints.values, strict=True):
        fields = {"name": list(names), "position": angles, "velocity": absent, "effort": absent}
        yield (
            time_ns,
            JOINTS,
            new("sensor_msgs/msg/JointState", header=_header(time_ns, ""), **fields),
        )


def _wrenches(wrench: Signal, start_ns: int) -> Iterator[_Sample]:
    loads = wrench.values.reshape(-1, 2, 3).tolist()
    for time_ns, load in zip((start_ns + wrench.times_ns).tolist(), loads, strict=True):
        force, torque = (new("geometry_msgs/msg/Vector3", x=x, y=y, z=z) for x, y, z in load)
        stamped = new(
            "geometry_msgs/msg/WrenchStamped",
            header=_header(time_ns, "wrist_sensor"),
            wrench=new("geometry_msgs/msg/Wrench", force=force, torque=torque),
        )
        yield time_ns, WRENCH, stamped


def _header(time_ns: int, frame_id: str) -> Any:
    stamp = new("builtin_interfaces/msg/Time", sec=time_ns // 10**9, nanosec=time_ns % 10**9)
    return new("std_msgs/msg/Header", stamp=stamp, frame_id=frame_id)
