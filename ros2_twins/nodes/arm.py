"""The only node that talks to the arm's controller. docs/safety.md gives its rules."""

from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import WrenchStamped
from rclpy.duration import Duration
from rclpy.qos import QoSProfile
from sensor_msgs.msg import Image, JointState
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from ros2_twins.graph import topics
from ros2_twins.graph.orders import ArmState, Order, Outcome
from ros2_twins.nodes import qos
from ros2_twins.nodes.arm_control import Link, LockstepControl
from ros2_twins.nodes.arm_real_time import RealTimeControl
from ros2_twins.nodes.base import Health, TwinsNode
from ros2_twins.nodes.trajectories import ns_of, trajectory_message, trajectory_of
from ros2_twins.robot import guard
from ros2_twins.robot.motions import Sample
from ros2_twins.robot.profile import load_profile
from ros2_twins.robot.signals import Signal
from ros2_twins.robot.skills import MS, Strokes
from ros2_twins.study.file import load_study

# The graph cannot show whether a subscriber drives motors, so only these names are trusted.
_HARMLESS = ("tabletop_sim", "yoke", "rosbag2_recorder")
_ECHO_PREFIX = "_ros2cli_"
# In real time a long queue would have the guard judge the past.
_RECENT, _NEWEST = QoSProfile(depth=25), QoSProfile(depth=1)
_TICK_NS, _FINE_TICK_NS = 40 * MS, 8 * MS  # always fine, the timer would take a tenth of a core


class ArmNode(TwinsNode):
    def __init__(self) -> None:
        super().__init__("arm")
        study = load_study(self.parameter("study", "quickstart", "The study file, or its name."))
        robot = self.parameter("robot", "", "The robot profile. By default, the study's.")
        lockstep = self.parameter("lockstep", False, "Drive only the lock-step simulator.")
        self._simulated = self.parameter(
            "simulated", False, "Refuse to move if anything but the simulator may be listening."
        )
        self._lockstep = lockstep
        profile = load_profile(robot or study.robot)
        strokes = Strokes(profile, [level.stroke_mm / 1000 for level in study.levels])
        self._names = strokes.arm.joint_names
        space = self.get_namespace().rstrip("/")
        self._givers = {f"{space}/experiment", f"{space}/calibration"}

        target = topics.LOCKSTEP.trajectory if lockstep else profile.topics.trajectory
        self._controller = self.publisher(JointTrajectory, target, qos.EVENTS)
        self._injector = self.publisher(JointTrajectory, topics.CLEAN.trajectory, qos.EVENTS)
        self._tell_outcome = self.teller(topics.ARM_OUTCOME, qos.EVENTS)
        self._tell_state = self.teller(topics.ARM_STATE, qos.LATCHED, needed=False)

        watchdog = guard.Watchdog(profile.limits, sensors=not lockstep)
        link: Link = self
        kind = LockstepControl if lockstep else RealTimeControl
        self._control = kind(link, profile, strokes, watchdog)

        self.listen(Order, topics.ARM_ORDER, self._control.order, qos.EVENTS)
        self.subscriber(JointTrajectory, topics.FAULTED.trajectory, self._faulted, qos.EVENTS)
        self.subscriber(DiagnosticArray, topics.DIAGNOSTICS, self._heartbeats, qos.EVENTS)
        samples = qos.SAMPLES if lockstep else _RECENT
        self.subscriber(WrenchStamped, topics.CLEAN.wrench, self._wrench, samples)
        if not lockstep:
            self.subscriber(JointState, topics.CLEAN.joints, self._joints, samples)
            self.subscriber(
                Image, topics.CLEAN.image, lambda _: watchdog.heard(guard.CAMERA), _NEWEST, raw=True
            )
        self.create_service(Trigger, topics.ARM_ENABLE, self._enable)
        self.create_service(Trigger, topics.ARM_STOP, self._stop)
        self._timer = self.create_timer(_TICK_NS / 1e9, self._tick)

    def health(self) -> Health:
        state = self._control.state
        return Health("ok", state.reason, {"enabled": state.enabled})

    def close(self) -> None:
        self._control.stop("the arm node was shut down")
        self._controller.wait_for_all_acked(Duration(seconds=1))

    def inject(self, trajectory: Signal, start_ns: int) -> None:
        self._injector.publish(trajectory_message(trajectory, self._names, start_ns))

    def drive(self, trajectory: Signal, start_ns: int) -> None:
        message = trajectory_message(trajectory, self._names, start_ns)
        # With no other velocities, a controller joins the points by the lines that were checked.
        message.points[-1].velocities = [0.0] * len(self._names)
        self._controller.publish(message)

    def hold(self, point: Signal) -> None:
        if self._strangers():
            # A real controller would go to the simulated arm's pose. With no points it cannot.
            self._controller.publish(JointTrajectory(joint_names=list(self._names)))
        else:
            self.drive(point, 0)

    def answer(self, outcome: Outcome) -> None:
        self._tell_outcome(outcome)

    def announce(self, state: ArmState) -> None:
        self._tell_state(state)
        self.get_logger().info(state.reason if state.enabled else f"disabled: {state.reason}")

    def objection(self) -> str:
        topic = self._controller.topic_name
        if strangers := self._strangers():
            return f"this run is simulated, but {strangers[0]} listens to {topic}; end that node"
        if not self._lockstep and not self._controller.get_subscription_count():
            return f"no controller listens to {topic}"
        return ""

    def _tick(self) -> None:
        self._control.tick()
        self._timer.timer_period_ns = _FINE_TICK_NS if self._control.stroke_is_waiting else _TICK_NS

    def _strangers(self) -> list[str]:
        if not self._simulated:
            return []
        listeners = self.get_subscriptions_info_by_topic(self._controller.topic_name)
        names = [listener.node_name for listener in listeners]
        return [n for n in names if n not in _HARMLESS and not n.startswith(_ECHO_PREFIX)]

    def _faulted(self, message: Any) -> None:
        stamp_ns = ns_of(message.header.stamp)
        self._control.faulted(stamp_ns, message.joint_names, trajectory_of(message))

    def _joints(self, message: Any) -> None:
        if tuple(message.name) == self._names and len(message.position) == len(self._names):
            self._control.joints(Sample(ns_of(message.header.stamp), np.array(message.position)))

    def _wrench(self, message: Any) -> None:
        force = message.wrench.force
        self._control.wrench(ns_of(message.header.stamp), np.array([force.x, force.y, force.z]))

    def _heartbeats(self, message: Any) -> None:
        if any(status.name in self._givers for status in message.status):
            self._control.watchdog.heard(guard.ORDERS)

    def _enable(self, _: Any, response: Any) -> Any:
        refusal = self._control.enable()
        response.success, response.message = not refusal, refusal or "enabled"
        return response

    def _stop(self, _: Any, response: Any) -> Any:
        self._control.stop("the stop service was called")
        response.success, response.message = True, self._control.state.reason
        return response
