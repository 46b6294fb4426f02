"""The only node that talks to the arm's controller. docs/safety.md gives its rules."""

from typing import Any

import numpy as np
from geometry_msgs.msg import WrenchStamped
from rclpy.duration import Duration
from rclpy.qos import QoSProfile
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Empty
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from ros2_twins.robot import arm_control, guard
from ros2_twins.robot.arm_control import (
    ArmState,
    Order,
    OrderResult,
    RealTimeControl,
    SimulatedStroke,
)
from ros2_twins.robot.motions import Sample
from ros2_twins.robot.profile import load_profile
from ros2_twins.robot.signals import Signal
from ros2_twins.robot.skills import Strokes
from ros2_twins.robot.stamps import nanoseconds
from ros2_twins.robot.wrenches import wrench_of
from ros2_twins.ros import qos, topics
from ros2_twins.ros.node import BaseNode, Health
from ros2_twins.ros.trajectories import trajectory_message
from ros2_twins.study.file import load_study

# The graph cannot show whether a subscriber drives motors, so only these names are trusted.
_HARMLESS = ("tabletop_sim", "yoke", "rosbag2_recorder")
_ECHO_PREFIX = "_ros2cli_"
# In real time a long queue would have the guard judge the past.
_RECENT, _NEWEST = QoSProfile(depth=25), QoSProfile(depth=1)
_TICK_S = 0.04


class ArmNode(BaseNode, arm_control.ArmOutput):
    """An `ArmControl`, and its `ArmOutput`."""

    def __init__(self) -> None:
        super().__init__("arm")
        study = load_study(self.parameter("study", "quickstart", "The study file, or its name."))
        robot = self.parameter("robot", "", "The robot profile. By default, the study's.")
        self._lockstep = self.parameter("lockstep", False, "Drive only the lock-step simulator.")
        self._simulated = self.parameter(
            "simulated", False, "Refuse to move if anything but the simulator may be listening."
        )
        profile = load_profile(robot or study.robot)
        strokes = Strokes(profile, study.strokes_m)
        self._names = strokes.arm.joint_names
        target = topics.SIM_TRAJECTORY if self._lockstep else profile.topics.trajectory
        self._controller = self.publisher(JointTrajectory, target, qos.EVENTS)
        self._send_result = self.sender(topics.ARM_OUTCOME, qos.EVENTS)
        self._send_state = self.sender(topics.ARM_STATE, qos.LATCHED, needed=False)

        watchdog = guard.Watchdog(profile.limits, sensors=not self._lockstep)
        self._control: arm_control.ArmControl
        if self._lockstep:
            self._control = lockstep = arm_control.LockstepControl(self, profile, strokes, watchdog)
            self.listen(SimulatedStroke, topics.SIM_STROKE, lockstep.stroke_is_over, qos.EVENTS)
        else:
            self._control = real_time = RealTimeControl(self, profile, strokes, watchdog)
            self._watch_sensors(real_time)
        self.listen(Order, topics.ARM_ORDER, self._control.order, qos.EVENTS)
        self.subscriber(
            Empty, topics.ARM_KEEPALIVE, lambda _: watchdog.heard(guard.ORDERS), _NEWEST
        )
        self.create_service(Trigger, topics.ARM_ENABLE, self._enable)
        self.create_service(Trigger, topics.ARM_STOP, self._stop)
        self.create_timer(_TICK_S, self._control.tick)

    def health(self) -> Health:
        """Whether the arm is enabled, and why not."""
        state = self._control.state
        return Health("ok", state.reason, {"enabled": state.enabled})

    def close(self) -> None:
        """Hold the arm."""
        self._control.stop("the arm node was shut down")
        self._controller.wait_for_all_acked(Duration(seconds=1))

    def drive(self, trajectory: Signal) -> None:
        message = trajectory_message(trajectory, self._names)
        # With no other velocities, a controller joins the points by the lines that were checked.
        message.points[-1].velocities = [0.0] * len(self._names)
        self._controller.publish(message)

    def hold(self, point: Signal) -> None:
        if self._strangers():
            # A real controller would go to the simulated arm's pose. With no points it cannot.
            self._controller.publish(JointTrajectory(joint_names=list(self._names)))
        else:
            self.drive(point)

    def answer(self, result: OrderResult) -> None:
        self._send_result(result)

    def announce(self, state: ArmState) -> None:
        self._send_state(state)
        self.get_logger().info(state.reason if state.enabled else f"disabled: {state.reason}")

    def objection(self) -> str:
        topic = self._controller.topic_name
        if strangers := self._strangers():
            return f"this run is simulated, but {strangers[0]} listens to {topic}; end that node"
        if not self._lockstep and not self._controller.get_subscription_count():
            return f"no controller listens to {topic}"
        return ""

    def _watch_sensors(self, control: RealTimeControl) -> None:
        def joints(message: Any) -> None:
            if tuple(message.name) == self._names and len(message.position) == len(self._names):
                control.joints(
                    Sample(nanoseconds(message.header.stamp), np.array(message.position))
                )

        def wrench(message: Any) -> None:
            control.wrench(np.array(wrench_of(message)))

        def frame(_: bytes) -> None:
            control.watchdog.heard(guard.CAMERA)

        self.subscriber(WrenchStamped, topics.CLEAN.wrench, wrench, _RECENT)
        self.subscriber(JointState, topics.CLEAN.joints, joints, _RECENT)
        self.subscriber(Image, topics.CLEAN.image, frame, _NEWEST, raw=True)

    def _strangers(self) -> list[str]:
        if not self._simulated:
            return []
        listeners = self.get_subscriptions_info_by_topic(self._controller.topic_name)
        names = [listener.node_name for listener in listeners]
        return [n for n in names if n not in _HARMLESS and not n.startswith(_ECHO_PREFIX)]

    def _enable(self, _: Any, response: Any) -> Any:
        refusal = self._control.enable()
        response.success, response.message = not refusal, refusal or "enabled"
        return response

    def _stop(self, _: Any, response: Any) -> Any:
        self._control.stop("the stop service was called")
        response.success, response.message = True, self._control.state.reason
        return response
