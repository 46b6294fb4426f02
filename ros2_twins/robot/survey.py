"""What was heard from a robot's drivers over a few seconds."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ros2_twins.errors import TwinsError
from ros2_twins.robot.images import rgb_of
from ros2_twins.robot.joints import JointError, joints_of
from ros2_twins.robot.stamps import nanoseconds
from ros2_twins.robot.teaching import Shown
from ros2_twins.robot.vision import Image
from ros2_twins.robot.wrenches import wrench_of

_FRAMES_KEPT = 8


@dataclass(frozen=True)
class Endpoint:
    """Someone else's publisher or subscription. `latched` is transient-local durability."""

    node: str
    kind: str
    reliable: bool = True
    latched: bool = False


@dataclass
class Heard:
    """One topic's usable messages.

    `refusal` is why the latest broken one was left out. `foreign` describes one about another
    device, such as a gripper, which matters only if there are no others.
    """

    topic: str
    publishers: tuple[Endpoint, ...] = ()
    stamps_ns: list[int] = field(default_factory=list)
    arrivals_ns: list[int] = field(default_factory=list)
    values: deque[Any] = field(default_factory=deque)
    refusal: str = ""
    foreign: str = ""

    def add(self, message: Any, arrival_ns: int, value: object) -> None:
        """Keep what was read from a message, with its stamp and its time of arrival."""
        self.stamps_ns.append(nanoseconds(message.header.stamp))
        self.arrivals_ns.append(arrival_ns)
        self.values.append(value)

    def silence(self) -> str:
        """Why there is nothing to read; empty if there is something."""
        if self.values:
            return ""
        if cause := self.refusal or self.foreign:
            return f"{self.topic}: {cause}"
        if self.publishers:
            return f"{self.topic} has a publisher and no messages; check its driver's log"
        return (
            f"nobody publishes {self.topic}; start the driver with the same ROS_DOMAIN_ID, or "
            "correct `topics` in the profile"
        )


class Survey:
    """Fed with messages between `began_ns` and `ended_ns`, on this computer's clock."""

    def __init__(self, names: Sequence[str], joints: str, wrench: str, image: str) -> None:
        self._names = names
        self.joints, self.wrench = Heard(joints), Heard(wrench)
        self.image = Heard(image, values=deque(maxlen=_FRAMES_KEPT))
        self.controllers: tuple[Endpoint, ...] = ()
        self.commanders: tuple[Endpoint, ...] = ()
        self.began_ns = self.ended_ns = 0

    def hear_joints(self, message: Any, arrival_ns: int) -> None:
        """Take in a `JointState`."""
        heard, names = self.joints, ", ".join(self._names)
        try:
            if (joints := joints_of(message, self._names)) is not None:
                heard.add(message, arrival_ns, joints.position)
            else:
                heard.foreign = (
                    f"it names {', '.join(message.name) or 'no joints'}, and the URDF {names}; "
                    "use a URDF and `posture_rad` with the driver's names"
                )
        except JointError as error:
            heard.refusal = f"{error}; publish all of {names} together"

    def hear_wrench(self, message: Any, arrival_ns: int) -> None:
        """Take in a `WrenchStamped`."""
        if np.isfinite(wrench := wrench_of(message)).all():
            self.wrench.add(message, arrival_ns, wrench)
        else:
            self.wrench.refusal = "a wrench is not finite; check the sensor and its cable"

    def hear_image(self, message: Any, arrival_ns: int) -> None:
        """Decoding waits, so that a slow one is not taken for a slow camera."""
        self.image.add(message, arrival_ns, message)

    def frames(self) -> list[Image]:
        """The latest frames, in RGB, that have the size of the last."""
        frames = [rgb_of(message) for message in self.image.values]
        return [frame for frame in frames if frame.shape == frames[-1].shape]

    def shown(self) -> Shown:
        """The pose that was held, and the mean frame, in which noise and shake cancel."""
        for heard in (self.joints, self.image):
            if silence := heard.silence():
                raise TwinsError(silence)
        frame = np.mean(self.frames(), axis=0).round().astype(np.uint8)
        return Shown(np.array(self.joints.values), frame)
