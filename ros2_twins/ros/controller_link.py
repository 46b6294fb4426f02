"""The arm's way to its controller: the profile's action, or else its topic."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from trajectory_msgs.msg import JointTrajectory

from ros2_twins.ros import qos
from ros2_twins.ros.node import BaseNode

# The graph cannot show whether a subscriber drives motors, so only these names are trusted.
_SIMULATOR, _RECORDER, _ECHO_PREFIX = "tabletop_sim", "rosbag2_recorder", "_ros2cli_"


def has_control_msgs() -> bool:
    """Whether the `FollowJointTrajectory` action can be used."""
    return find_spec("control_msgs") is not None


class ControllerLink:
    """Sends `JointTrajectory` messages. A `simulated` link sends none that a robot may hear."""

    def __init__(self, node: BaseNode, topic: str, action: str | None, *, simulated: bool) -> None:
        self._node, self._action, self._simulated = node, action, simulated
        self._topic: str = node.resolve_topic_name(topic)
        self._goals = None
        if action and has_control_msgs():
            from ros2_twins.ros.action import GoalSender

            self._goals = GoalSender(node, action)
            node.needs(action, self._goals.is_served)
        else:
            self._publisher = node.publisher(JointTrajectory, topic, qos.EVENTS)
            if action:
                node.get_logger().warning(
                    f"control_msgs is not installed, so {topic} is used in place of the action, "
                    "and nothing acknowledges a stop; install ros-$ROS_DISTRO-control-msgs"
                )

    def send(self, message: Any, news: Callable[[str], None]) -> None:
        """Only the action has `news` of what the controller did."""
        if self.stranger():
            return  # Even a brake would send a real arm to the simulated one's pose.
        if self._goals:
            self._goals.send(message, news)
        else:
            self._publisher.publish(message)

    def cancel(self) -> bool:
        """Cancel the latest goal. False on the topic, which has none."""
        if self._goals:
            self._goals.cancel()
        return self._goals is not None

    def objection(self) -> str:
        """Why no motion may begin, or nothing."""
        if stranger := self.stranger():
            return stranger
        if self._goals:
            return "" if self._goals.is_served() else f"no controller serves {self._action}"
        if _RECORDER in self._listeners():
            return (
                f"a recorder listens to {self._topic}, and its bag would move the arm when it is "
                "played; leave that topic out of the recording"
            )
        if not self._publisher.get_subscription_count():
            return f"no controller listens to {self._topic}"
        return ""

    def stranger(self) -> str:
        """In a simulated run, what may be a real controller; otherwise nothing."""
        if not self._simulated:
            return ""
        for name in self._listeners():
            if name not in (_SIMULATOR, _RECORDER) and not name.startswith(_ECHO_PREFIX):
                return f"this run is simulated, but {name} listens to {self._topic}; end that node"
        if action := self._action:
            servers = self._node.get_publishers_info_by_topic(f"{action}/_action/status")
            names = [server.node_name for server in servers if server.node_name != _SIMULATOR]
            # A goal goes to every server, and a service may be discovered before its node's topic.
            if names or self._node.count_services(f"{action}/_action/send_goal") > len(servers):
                name = names[0] if names else "another node"
                return f"this run is simulated, but {name} serves {action}; end that node"
        return ""

    def _listeners(self) -> list[str]:
        return [end.node_name for end in self._node.get_subscriptions_info_by_topic(self._topic)]
