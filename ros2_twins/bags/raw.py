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
    """Joints and wrench must share their sample times, as they do in simulation."""
    times_ns, absent = (start_ns + sensed.joints.times_ns).tolist(), np.zeros(0)
    samples = zip(times_ns, sensed.joints.values, sensed.wrench.values.tolist(), strict=True)
    for time_ns, angles, load in samples:
        state = new(
            "sensor_msgs/msg/JointState",
            header=_header(time_ns, ""),
            name=list(joint_names),
            position=angles,
            velocity=absent,
            effort=absent,
        )
        bag.write(JOINTS, state, time_ns)
        force, torque = (
            new("geometry_msgs/msg/Vector3", x=x, y=y, z=z) for x, y, z in (load[:3], load[3:])
        )
        wrench = new("geometry_msgs/msg/Wrench", force=force, torque=torque)
        header = _header(time_ns, "wrist_sensor")
        bag.write(
            WRENCH, new("geometry_msgs/msg/WrenchStamped", header=header, wrench=wrench), time_ns
        )
    write_frames(bag, sensed.frames, start_ns)


def read_frames(bag: Path) -> Iterator[np.ndarray]:
    """Two frames a trial: the look, then the end of the stroke."""
    for _, image in read_messages(bag, IMAGE.__eq__):
        yield image.data.reshape(image.height, image.width, 3)


def _header(time_ns: int, frame_id: str) -> Any:
    stamp = new("builtin_interfaces/msg/Time", sec=time_ns // 10**9, nanosec=time_ns % 10**9)
    return new("std_msgs/msg/Header", stamp=stamp, frame_id=frame_id)
