"""`camera`, `proprioception` and `force`: each turns a driver's topic into a canonical stream."""

import math
import time
from abc import ABC, abstractmethod
from array import array
from typing import Any

from geometry_msgs.msg import WrenchStamped
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState
from std_srvs.srv import Trigger

from ros2_twins.errors import TwinsError
from ros2_twins.robot.arm_control import ArmState
from ros2_twins.robot.images import ImageError, rgb_of, set_pixels
from ros2_twins.robot.joints import JointError, joints_of
from ros2_twins.robot.kinematics import Kinematics
from ros2_twins.robot.lens import Lens, LensError, Redrawing
from ros2_twins.robot.profile import load_profile
from ros2_twins.robot.stamps import Restamped, Stamps, nanoseconds
from ros2_twins.robot.vitals import Vitals
from ros2_twins.robot.wrenches import Tare, WrenchError, set_wrench, wrench_of
from ros2_twins.ros import qos, topics
from ros2_twins.ros.driver import Driver, arrival_ns
from ros2_twins.ros.node import BaseNode, Health

_CAMERA_PATIENCE = 4
_NOTICE_EVERY_S = 0.25


class SensorNode(BaseNode, ABC):
    """`signal` names a field of `topics.Signals`. The first of `kinds` is what it publishes."""

    def __init__(self, name: str, signal: str, kinds: dict[str, type], profile: Any) -> None:
        super().__init__(name)
        robot = self.parameter("robot", "ur3e", "A shipped robot's name, or a profile's path.")
        self.robot = load_profile(robot)
        camera = signal == "image"
        self._vitals = Vitals(self.robot.limits.silence_s * (_CAMERA_PATIENCE if camera else 1))
        self._by_arrival = camera and self.robot.camera_stamps == "arrival"
        self._stamps = Stamps(camera=camera, by_arrival=self._by_arrival)
        self._notify, self._notified_s = (
            self.sender(topics.RESTAMPED, qos.EVENTS, needed=False),
            -math.inf,
        )
        self._out = self.publisher(
            next(iter(kinds.values())), getattr(topics.CLEAN, signal), profile
        )
        source = getattr(self.robot.topics, signal)
        self._driver = Driver(self, source, kinds, profile.depth, self._receive)
        self._peers.insert(0, (self._driver.topic, lambda: self._driver.publishers))
        self._peers.append((self._driver.topic, lambda: not self._objection()))

    @abstractmethod
    def _canonical(self, message: Any) -> Any:
        """The message to publish, or None for one that is not ours. A `TwinsError` drops it."""

    def health(self) -> Health:
        """The stream's rate and troubles."""
        level, message, values = self._vitals.report(time.monotonic())
        driver = self._driver
        values |= {"topic": driver.topic, "reliable": driver.reliable}
        if driver.problem:
            return Health("error", driver.problem, values)
        if not driver.publishers and level != "error":
            return Health("warn", f"nobody publishes {driver.topic}", values)
        if objection := self._objection():
            return Health(
                "error", f"{message}; {objection}" if level == "error" else objection, values
            )
        return Health(level, message, values)

    def _objection(self) -> str:
        """Why no record could be made from this stream. While there is one, it is not ready."""
        problem = self._stamps.problem()
        return problem and f"{self._driver.topic}: {problem}"

    def _receive(self, message: Any, info: Any) -> None:
        now_s = time.monotonic()
        # Jazzy does not say which publisher sent a message, so only a lone one's gaps are known.
        alone = self._driver.publishers == 1
        self._vitals.numbered(info["publication_sequence_number"] if alone else None, now_s)
        try:
            if (clean := self._canonical(message)) is None:
                return
            self._restamp(clean.header.stamp, info, now_s)
        except TwinsError as error:
            self._vitals.dropped(str(error), now_s)
            return
        self._accepted(now_s)
        self._out.publish(clean)
        self._vitals.forwarded(now_s)

    def _accepted(self, now_s: float) -> None:
        """The latest canonical message is sound, and about to go out."""

    def _restamp(self, stamp: Any, info: Any, now_s: float) -> None:
        stamp_ns = nanoseconds(stamp)
        if (time_ns := self._stamps.time_ns(stamp_ns, arrival_ns(self, info))) == stamp_ns:
            return
        stamp.sec, stamp.nanosec = divmod(time_ns, 1_000_000_000)
        if self._by_arrival:
            return
        self._vitals.restamped()
        # The new stamp looks sound, so whoever makes records is told, ahead of the message.
        if now_s - self._notified_s > _NOTICE_EVERY_S:
            problem = self._stamps.problem() or "stamps are from another clock; restart the driver"
            self._notify(Restamped(self._out.topic_name, time_ns, problem))
            self._notified_s = now_s


class CameraNode(SensorNode):
    """Publishes unpadded `rgb8` frames, as the profile's ideal pinhole camera would see them."""

    def __init__(self) -> None:
        kinds = {"sensor_msgs/msg/Image": Image, "sensor_msgs/msg/CompressedImage": CompressedImage}
        super().__init__("camera", "image", kinds, qos.FRAMES)
        self._lens: Lens | None = None
        self._rectify: Redrawing | None = None
        self._lens_problem, self._unusable = "", False
        if topic := self.robot.topics.camera_info:
            self._lens_problem = (
                f"no CameraInfo has come on {topic}; correct topics.camera_info in the profile"
            )
            kinds = {"sensor_msgs/msg/CameraInfo": CameraInfo}
            Driver(self, topic, kinds, 1, self._described, catch_up=True)

    def _objection(self) -> str:
        return self._lens_problem or super()._objection()

    def _described(self, info: Any, _: Any) -> None:
        camera = self.robot.camera
        try:
            (lens := Lens.of(info)).check_size(*camera.size_px)
        except LensError as error:
            self._lens_problem = f"{self.robot.topics.camera_info}: {error}"
            self._unusable = True
            return
        if lens != self._lens:
            self._lens, self._rectify = lens, lens.rectifier(camera.focal_px)
        self._lens_problem, self._unusable = "", False

    def _canonical(self, message: Any) -> Any:
        pixels = rgb_of(message)
        (height, width), expected = pixels.shape[:2], self.robot.camera.size_px
        if (width, height) != expected:
            raise ImageError(
                f"images are {width}×{height}, but the profile's camera.size_px is "
                f"{expected[0]}×{expected[1]}; change the driver's size or calibrate again"
            )
        # Until its lens is known the node is not ready, so no record is made from these frames.
        if self._unusable:
            raise LensError("frames are dropped, as they cannot be rectified")
        if self._rectify:
            pixels = self._rectify(pixels)
        elif getattr(message, "encoding", "") == "rgb8" and len(message.data) == pixels.size:
            return message  # canonical already, so it needs no copy
        image = Image(header=message.header)
        set_pixels(image, pixels)
        return image


class ProprioceptionNode(SensorNode):
    """Publishes the arm's joints, in the URDF's order.

    A continuous joint stays on the driver's own turn, on which the arm must command it.
    """

    def __init__(self) -> None:
        kinds = {"sensor_msgs/msg/JointState": JointState}
        super().__init__("proprioception", "joints", kinds, qos.SAMPLES)
        self._names = list(Kinematics(self.robot.urdf_path, self.robot.tip_link).joint_names)
        self._found = False

    def _canonical(self, message: Any) -> Any:
        if (joints := joints_of(message, self._names)) is None:
            if self._found:
                return None
            raise JointError(
                f"the driver names {', '.join(message.name) or 'no joints'}, "
                f"but the profile's URDF has {', '.join(self._names)}"
            )
        self._found = True
        message.name = self._names
        message.position = array("d", joints.position)
        message.velocity = array("d", joints.velocity)
        message.effort = array("d", joints.effort)
        return message


class ForceNode(SensorNode):
    """Publishes the wrench, less any tare."""

    def __init__(self) -> None:
        kinds = {"geometry_msgs/msg/WrenchStamped": WrenchStamped}
        super().__init__("force", "wrench", kinds, qos.SAMPLES)
        self._tare = Tare(self.robot.limits.silence_s)
        self._latest: tuple[float, ...] = ()
        self.create_service(Trigger, "force/tare", self._zero)
        self._arm_enabled = False
        self.listen(ArmState, topics.ARM_STATE, self._arm_changed, qos.LATCHED, needed=False)

    def _canonical(self, message: Any) -> Any:
        self._latest = wrench_of(message)
        set_wrench(message, self._tare.apply(self._latest))
        return message

    def _accepted(self, now_s: float) -> None:
        self._tare.remember(self._latest, now_s)

    def _arm_changed(self, state: ArmState) -> None:
        self._arm_enabled = state.enabled

    def _zero(self, request: Any, response: Any) -> Any:
        try:
            if self._arm_enabled:
                raise WrenchError("stop the arm first: a tare would hide force from its limit")
            count = self._tare.zero(time.monotonic())
            response.success, response.message = True, f"tared on the mean of {count} samples"
        except WrenchError as error:
            response.success, response.message = False, str(error)
        return response
