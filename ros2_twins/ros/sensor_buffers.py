"""The last seconds of the sensor streams, from which looks and strokes are cut by their stamps."""

import struct
import time
from collections import deque
from collections.abc import Callable
from itertools import takewhile
from typing import Any

import numpy as np
from geometry_msgs.msg import WrenchStamped
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Image, JointState

from ros2_twins.errors import NotStartedError, RigError
from ros2_twins.protocol.rig import Sensors
from ros2_twins.robot.images import rgb_of
from ros2_twins.robot.joints import near_posture
from ros2_twins.robot.kinematics import Kinematics
from ros2_twins.robot.profile import Profile
from ros2_twins.robot.signals import Sensed, Signal
from ros2_twins.robot.skills import READ_NS
from ros2_twins.robot.stamps import JUDGED_NS, Restamped, stamp_problem
from ros2_twins.robot.wrenches import wrench_of
from ros2_twins.ros import qos
from ros2_twins.ros.driver import arrival_ns
from ros2_twins.ros.node import LeadNode
from ros2_twins.ros.topics import CLEAN, RESTAMPED

KEPT_BYTES = 48 * 2**20
"""Of each topic: 0.6 s of 720p at 30 Hz. A frame is wanted as soon as it has come."""
_FEWEST_KEPT = 4
_PATIENCE_S = 20.0
_KEPT_NS = 30 * 10**9  # a stroke's samples outlast the wait for a stream that has stalled
_JUDGE_EVERY_S = 0.1
_Stamped = tuple[int, bytes]


class TopicSensors(Sensors):
    """`Sensors` that read `clean/*` in real time, for a node that has a robot's `profile`.

    They give nothing from a stream whose stamps cannot be trusted. A stream that is silent or late
    may only have stalled, so it gets `patience_s` to catch up.
    """

    repeatable = False

    def __init__(self, node: LeadNode, patience_s: float = _PATIENCE_S) -> None:
        self._node, self._patience_s = node, patience_s
        profile: Profile = node.profile
        self._arm, self._posture = (
            Kinematics(profile.urdf_path, profile.tip_link),
            profile.posture_rad,
        )
        self._frames = _Buffer(node, Image, CLEAN.image, qos.FRAMES, rgb_of)
        self._joints = _Buffer(node, JointState, CLEAN.joints, qos.SAMPLES, lambda m: m.position)
        self._wrench = _Buffer(node, WrenchStamped, CLEAN.wrench, qos.SAMPLES, wrench_of)
        self._buffers = self._joints, self._wrench, self._frames
        # The advice to time frames by their arrival is no use to someone who has taken it.
        self._frames.advises_arrival = profile.camera_stamps == "driver"
        node.listen(Restamped, RESTAMPED, self._restamped, qos.EVENTS)

    def view(self) -> Signal:
        """A look comes before every stroke, so it is where the operator hears of bad stamps."""

        def lately_ns() -> int:
            return self._node.now_ns() - JUDGED_NS

        frame = self._next_frame()
        if self._untimed(lately_ns, patient=False):
            if problem := self._untimed(lately_ns, patient=bool(frame)):
                raise NotStartedError(f"The sensors' times cannot be trusted. {problem}.")
            frame = self._next_frame()  # the first may be older than its stamp
        if not frame:
            raise NotStartedError("The camera is silent. Mend the cause, which /diagnostics gives.")
        return self._frames.signal(frame, 0)

    def during(self, start_ns: int) -> Sensed:
        """The signals, with the last frame of the reading, or else the first that is kept after it.

        The arm holds the stroke's end until this returns, so a later frame shows the same.
        """
        end_ns, frames = start_ns + READ_NS[1], self._frames
        silent = self._silent(end_ns, frames)
        read = frames.between(start_ns + READ_NS[0] - 1, end_ns)[-1:] or frames.first_from(end_ns)
        silent = silent or self._silent(end_ns, self._joints, self._wrench)
        joints, wrench = (part.between(start_ns, end_ns) for part in (self._joints, self._wrench))
        if problem := self._untimed(lambda: end_ns - JUDGED_NS, patient=not silent):
            failure = f"the stroke's samples cannot be placed in time: {problem}"
            self._node.get_logger().error(failure)  # it may be over before a look can prompt
            raise RigError(failure)
        if silent:
            raise RigError(f"{silent} fell silent during the stroke")
        if not (joints and wrench):
            raise RigError("the sensors gave no sample during the stroke")
        angles = self._joints.signal(joints, start_ns)
        return Sensed(
            angles.with_values(near_posture(self._arm, self._posture, angles.values)),
            self._wrench.signal(wrench, start_ns),
            frames.signal(read, start_ns),
        )

    def _next_frame(self) -> list[_Stamped]:
        self._silent(now_ns := self._node.now_ns(), self._frames)
        return self._frames.first_from(now_ns)

    def _silent(self, time_ns: int, *buffers: "_Buffer") -> str:
        """Wait until each buffer has reached a time. Returns the topic of one that did not."""

        def behind() -> str:
            return next((b.topic for b in buffers if not b.reaches(time_ns)), "")

        self._node.wait(lambda: not behind(), self._patience_s)
        if topic := behind():
            self._node.roll_call()  # A dead node looks like a silent sensor, and must not score.
        return topic

    def _untimed(self, since_ns: Callable[[], int], *, patient: bool = True) -> str:
        """What is wrong with the stamps of all that has come since a time, or nothing.

        After a stall, prompt messages soon outnumber the late ones. With a wrong clock none do.
        """
        deadline_s = time.monotonic() + self._patience_s * patient
        while problem := next(filter(None, (b.problem(since_ns()) for b in self._buffers)), ""):
            if time.monotonic() >= deadline_s:
                break
            self._node.sleep(_JUDGE_EVERY_S)
        return problem

    def _restamped(self, notice: Restamped) -> None:
        for buffer in self._buffers:
            if self._node.resolve_topic_name(buffer.topic) == notice.topic:
                buffer.restamped = notice


class _Buffer:
    """One topic's latest messages. They stay serialised, as most are never looked at."""

    def __init__(
        self, node: LeadNode, kind: type, topic: str, profile: Any, values: Callable[[Any], Any]
    ) -> None:
        self.topic, self._node, self._kind, self._values = topic, node, kind, values
        self.restamped: Restamped | None = None
        self.advises_arrival = False
        self._times_ns: deque[tuple[int, int]] = deque()  # each stamp and arrival
        self._held: deque[_Stamped] = deque()  # the latest of those messages
        self._bytes = 0
        node.subscriber(kind, topic, self._arrived, profile, raw=True)

    def reaches(self, time_ns: int) -> bool:
        return bool(self._held) and self._held[-1][0] >= time_ns

    def between(self, after_ns: int, until_ns: int) -> list[_Stamped]:
        return [held for held in self._held if after_ns < held[0] <= until_ns]

    def first_from(self, time_ns: int) -> list[_Stamped]:
        return [held for held in self._held if held[0] >= time_ns][:1]

    def problem(self, since_ns: int) -> str:
        if self.restamped and self.restamped.time_ns >= since_ns:
            return f"{self.topic}: {self.restamped.problem}"
        recent = [*takewhile(lambda times: times[1] >= since_ns, reversed(self._times_ns))]
        problem = stamp_problem(recent[::-1], camera=self.advises_arrival)
        return problem and f"{self.topic}: {problem}"

    def signal(self, held: list[_Stamped], start_ns: int) -> Signal:
        times_ns = np.array([stamp_ns - start_ns for stamp_ns, _ in held], np.int64)
        messages = (deserialize_message(data, self._kind) for _, data in held)
        return Signal(times_ns, np.array([self._values(message) for message in messages]))

    def _arrived(self, data: bytes, info: Any) -> None:
        # A header comes first, after the four bytes that give the byte order.
        seconds, nanoseconds = struct.unpack_from("<iI" if data[1] & 1 else ">iI", data, 4)
        stamp_ns, arrived_ns = seconds * 10**9 + nanoseconds, arrival_ns(self._node, info)
        held, times_ns = self._held, self._times_ns
        times_ns.append((stamp_ns, arrived_ns))
        held.append((stamp_ns, data))
        self._bytes += len(data)
        # By arrival, since stamps that have jumped back would never grow old.
        while abs(arrived_ns - times_ns[0][1]) > _KEPT_NS:
            times_ns.popleft()
        while len(held) > len(times_ns) or (self._bytes > KEPT_BYTES and len(held) > _FEWEST_KEPT):
            self._bytes -= len(held.popleft()[1])
