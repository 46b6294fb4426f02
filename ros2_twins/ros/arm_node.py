"""The only node that talks to the arm's controller. docs/reference/safety.md gives its rules."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import WrenchStamped
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.task import Future
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Empty, Float64
from std_srvs.srv import Trigger

from ros2_twins.robot import arm_control, guard
from ros2_twins.robot.arm_control import ArmState, Order, OrderResult, SimulatedStroke
from ros2_twins.robot.motions import Sample
from ros2_twins.robot.profile import Profile, load_profile
from ros2_twins.robot.real_time_control import RealTimeControl
from ros2_twins.robot.signals import Signal
from ros2_twins.robot.skills import Strokes
from ros2_twins.robot.stamps import nanoseconds
from ros2_twins.robot.trajectory import Trajectory
from ros2_twins.robot.wrenches import wrench_of
from ros2_twins.ros import qos, topics
from ros2_twins.ros.controller_link import ControllerLink
from ros2_twins.ros.node import BaseNode, Health
from ros2_twins.ros.trajectories import points_message, trajectory_message
from ros2_twins.study.loading import load_study

# In real time a long queue would have the guard judge the past.
_RECENT, _NEWEST = QoSProfile(depth=25), QoSProfile(depth=1)
_ANY_NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
_TICK_S = 0.04
_LONGEST_STOP_S = 5.0


class ArmNode(BaseNode, arm_control.ControllerOutput, arm_control.SimulatorOutput):
    """An `ArmControl`, and its output."""

    def __init__(self) -> None:
        super().__init__("arm")
        study = load_study(self.parameter("study", "quickstart", "The study file, or its name."))
        robot = self.parameter("robot", "", "The robot profile. By default, the study's.")
        lockstep = self.parameter("lockstep", False, "Drive only the lock-step simulator.")
        simulated = self.parameter(
            "simulated", False, "Refuse to move if anything but the simulator may be listening."
        )
        profile = load_profile(robot or study.robot)
        strokes = Strokes(profile, study.strokes_m)
        self._names = strokes.arm.joint_names
        way = profile.topics.trajectory, profile.topics.action
        topic, action = (topics.SIM_TRAJECTORY, None) if lockstep else way
        self._controller = ControllerLink(self, topic, action, simulated=simulated)
        self._lockstep = lockstep
        self._send_plan = self.sender(topics.ARM_PLAN, qos.LATCHED, needed=False)
        self._send_result = self.sender(topics.ARM_OUTCOME, qos.EVENTS)
        self._send_state = self.sender(topics.ARM_STATE, qos.LATCHED, needed=False)

        watchdog = guard.Watchdog(profile.limits, sensors=not lockstep)
        self._control: arm_control.ArmControl
        if lockstep:
            self._control = stepped = arm_control.LockstepControl(self, profile, strokes, watchdog)
            self.listen(SimulatedStroke, topics.SIM_STROKE, stepped.stroke_is_over, qos.EVENTS)
        else:
            self._control = real_time = RealTimeControl(self, profile, strokes, watchdog)
            self._watch_sensors(real_time, profile)
        self.listen(Order, topics.ARM_ORDER, self._control.order, qos.EVENTS)
        self.subscriber(
            Empty, topics.ARM_KEEPALIVE, lambda _: watchdog.heard(guard.ORDERS), _NEWEST
        )
        # An enable waits for the arm to move, and all else must be served meanwhile.
        apart = ReentrantCallbackGroup()
        self.create_service(Trigger, topics.ARM_ENABLE, self._enable, callback_group=apart)
        self.create_service(Trigger, topics.ARM_STOP, self._stop)
        self.create_timer(_TICK_S, self._control.tick)

    def health(self) -> Health:
        """Whether the arm is enabled, and why not."""
        state = self._control.state
        return Health("ok", state.reason, {"enabled": state.enabled})

    def close(self) -> None:
        """Stop the arm, and stay until it is at rest."""
        self.stopping.set()
        self._control.stop("the arm node was shut down")
        deadline_s = time.monotonic() + _LONGEST_STOP_S
        while self._control.braking and time.monotonic() < deadline_s:
            self._spinner.spin_once(timeout_sec=_TICK_S)

    def drive(self, trajectory: Trajectory, news: Callable[[str], None]) -> None:
        self._controller.send(trajectory_message(trajectory, self._names), news)

    def cancel(self) -> bool:
        return self._controller.cancel()

    def simulate(self, stroke: Signal) -> None:
        self._controller.send(points_message(stroke, self._names), self._control.stop)

    def show(self, tip_m: Signal) -> None:
        self._send_plan(tip_m)

    def answer(self, result: OrderResult) -> None:
        self._send_result(result)

    def announce(self, state: ArmState) -> None:
        self._send_state(state)
        self.get_logger().info(state.reason if state.enabled else f"disabled: {state.reason}")

    def objection(self) -> str:
        if self.stopping.is_set():
            return "the arm node was shut down"
        return self._controller.stranger() if self._lockstep else self._controller.objection()

    def _watch_sensors(self, control: RealTimeControl, profile: Profile) -> None:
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
        if topic := profile.topics.speed_scaling:
            self.subscriber(
                Float64, topic, lambda m: control.speed(m.data), _ANY_NEWEST, needed=False
            )

    async def _enable(self, _: Any, response: Any) -> Any:
        self._control.enable((answer := Future(executor=self.executor)).set_result)
        refusal = await answer
        response.success, response.message = not refusal, refusal or "enabled"
        return response

    def _stop(self, _: Any, response: Any) -> Any:
        self._control.stop("the stop service was called", by_hand=True)
        response.success, response.message = True, self._control.state.reason
        return response
