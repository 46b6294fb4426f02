"""What was heard from a robot's drivers over a few seconds."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ros2_twins.errors import TwinsError
from ros2_twins.robot.images import rgb_of
from ros2_twins.robot.joints import JointError, joints_of
from ros2_twins.robot.lens import Lens, LensError
from ros2_twins.robot.profile import Topics
from ros2_twins.robot.stamps import nanoseconds
from ros2_twins.robot.teaching import Shown
from ros2_twins.robot.vision import Image
from ros2_twins.robot.wrenches import WrenchError, check_wrench, wrench_of

FROM_DESIRED = "interpolate_from_desired_state"
_FRAMES_KEPT = 8
_ONLOOKERS = ("rosbag2_recorder", "_ros2cli_", "foxglove_bridge", "rqt_gui_")


@dataclass(frozen=True)
class Endpoint:
    """Someone else's publisher or subscription. `latched` is transient-local durability."""

    node: str
    kind: str
    reliable: bool = True
    latched: bool = False

    @property
    def only_watches(self) -> bool:
        """Whether it is a recorder's, a viewer's or that of `ros2 topic echo`."""
        return self.node.rpartition("/")[2].startswith(_ONLOOKERS)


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


def state_topic(topics: Topics) -> str:
    """Where a ros2_control controller reports, at each cycle in which it is active."""
    return f"{(topics.action or topics.trajectory).rpartition('/')[0]}/controller_state"


class Survey:
    """Fed with messages between `began_ns` and `ended_ns`, on this computer's clock.

    `controllers` subscribe to the trajectory topic, `commanders` publish on it, and `servers` offer
    the action. `controller_state` has no publishers unless it could be listened to.
    """

    def __init__(self, names: Sequence[str], topics: Topics) -> None:
        self._names = names
        self.joints, self.wrench = Heard(topics.joints), Heard(topics.wrench)
        self.image = Heard(topics.image, values=deque(maxlen=_FRAMES_KEPT))
        self.camera_info = Heard(topics.camera_info or "", values=deque(maxlen=1))
        self.speed_scaling = Heard(topics.speed_scaling or "")
        self.controller_state = Heard(state_topic(topics), values=deque(maxlen=1))
        self.has_control_msgs = False
        self.from_desired: bool | None = None
        """The controller's parameter `FROM_DESIRED`, if it has one."""
        self.servers: tuple[Endpoint, ...] = ()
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
        try:
            check_wrench(wrench := wrench_of(message))
            self.wrench.add(message, arrival_ns, wrench)
        except WrenchError as error:
            self.wrench.refusal = str(error)

    def hear_image(self, message: Any, arrival_ns: int) -> None:
        """Decoding waits, so that a slow one is not taken for a slow camera."""
        self.image.add(message, arrival_ns, message)

    def hear_camera_info(self, message: Any, arrival_ns: int) -> None:
        """Take in a `CameraInfo`. Only the latest counts."""
        self.camera_info.values.clear()
        try:
            self.camera_info.values.append(Lens.of(message))
            self.camera_info.refusal = ""
        except LensError as error:
            self.camera_info.refusal = str(error)

    def hear_speed_scaling(self, message: Any, arrival_ns: int) -> None:
        """Take in a `Float64`."""
        self.speed_scaling.values.append(message.data)

    def hear_controller_state(self, message: Any, arrival_ns: int) -> None:
        """That it came at all is what matters."""
        self.controller_state.values.append(arrival_ns)

    def lens(self) -> Lens | None:
        """None if the profile names no `camera_info`. Raises `TwinsError` if it gave no lens."""
        if not self.camera_info.topic:
            return None
        if silence := self.camera_info.silence():
            raise TwinsError(silence)
        lens: Lens = self.camera_info.values[-1]
        return lens

    def frames(self) -> list[Image]:
        """The latest frames, in RGB and as the lens bent them, that have the size of the last."""
        frames = [rgb_of(message) for message in self.image.values]
        return [frame for frame in frames if frame.shape == frames[-1].shape]

    def shown(self) -> Shown:
        """The pose that was held, and the mean frame, in which noise and shake cancel."""
        for heard in (self.joints, self.image):
            if silence := heard.silence():
                raise TwinsError(silence)
        frame = np.asarray(np.mean(self.frames(), axis=0, dtype=np.float32).round(), np.uint8)
        angles_rad = np.array(self.joints.values)
        if (lens := self.lens()) is None:
            return Shown(angles_rad, frame)
        lens.check_size(frame.shape[1], frame.shape[0])
        return Shown(angles_rad, lens.rectifier(lens.focal_px)(frame), lens.focal_px)
