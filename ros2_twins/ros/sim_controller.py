"""The rehearsal's controller on the profile's topic and action, and the ways to halt its robot."""

from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_msgs.msg import Float64
from std_srvs.srv import SetBool
from trajectory_msgs.msg import JointTrajectory

from ros2_twins.errors import RigError
from ros2_twins.robot.profile import Topics
from ros2_twins.robot.stamps import nanoseconds
from ros2_twins.ros.controller_link import has_control_msgs
from ros2_twins.ros.node import BaseNode
from ros2_twins.ros.trajectories import trajectory_of
from ros2_twins.sim.controller import Goal
from ros2_twins.sim.rehearsal import Rehearsal

PROTECTIVE_STOP, CONTROLLER_ACTIVE = "sim/protective_stop", "sim/controller_active"
# What Fast DDS makes of the real controller's default quality of service.
_BEST_EFFORT = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
_REPORT_S = 0.05


class SimController:
    """It subscribes and serves whether or not the controller is active, as the real one does."""

    def __init__(self, node: BaseNode, topics: Topics, rehearsal: Rehearsal) -> None:
        self._node, self._rehearsal, self._controller = node, rehearsal, rehearsal.controller
        by_action = topics.action is not None and has_control_msgs()
        node.subscriber(
            JointTrajectory, topics.trajectory, self._heard, _BEST_EFFORT, needed=not by_action
        )
        if topics.action and by_action:
            from ros2_twins.ros.action import GoalServer

            server = GoalServer(node, topics.action, self._accept, self._controller.cancel)
            node.create_timer(_REPORT_S, server.report)
        if topics.speed_scaling:
            speed = node.publisher(Float64, topics.speed_scaling, QoSProfile(depth=1), needed=False)
            node.create_timer(
                _REPORT_S, lambda: speed.publish(Float64(data=rehearsal.speed_percent))
            )
        node.create_service(SetBool, PROTECTIVE_STOP, self._set_protective_stop)
        node.create_service(SetBool, CONTROLLER_ACTIVE, self._set_active)

    def _heard(self, message: Any, info: Any) -> None:
        """A zero stamp means when it was sent, so that a stall of ours delays no stroke."""
        start_ns = nanoseconds(message.header.stamp) or info["source_timestamp"]
        try:
            self._controller.hear(message.joint_names, trajectory_of(message), start_ns)
        except RigError as error:
            self._node.get_logger().error(f"rejected a trajectory: {error}")

    def _accept(self, message: Any) -> Goal:
        start_ns = nanoseconds(message.header.stamp) or self._node.now_ns()
        return self._controller.accept(message.joint_names, trajectory_of(message), start_ns)

    def _set_protective_stop(self, request: Any, response: Any) -> Any:
        self._rehearsal.set_protective_stop(request.data)
        response.success = True
        return response

    def _set_active(self, request: Any, response: Any) -> Any:
        self._controller.set_active(request.data)
        response.success = True
        return response
