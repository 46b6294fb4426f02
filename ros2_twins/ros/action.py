"""Both ends of the `FollowJointTrajectory` action. Only this module needs `control_msgs`."""

from collections.abc import Callable
from functools import partial
from typing import Any

from action_msgs.msg import GoalStatus
from control_msgs.action import FollowJointTrajectory
from rclpy.action import ActionClient, ActionServer, CancelResponse, GoalResponse

from ros2_twins.errors import RigError
from ros2_twins.sim.controller import Goal

_RESULT_KEPT_S = 10


class GoalSender:
    """The arm's end of the action `name`."""

    def __init__(self, node: Any, name: str) -> None:
        self._client = ActionClient(node, FollowJointTrajectory, name)
        self._latest: Any = None

    def is_served(self) -> bool:
        """Whether a server has been found, active or not."""
        return bool(self._client.server_is_ready())

    def send(self, message: Any, news: Callable[[str], None]) -> None:
        """Send a `JointTrajectory`, with the `news` of `ControllerOutput.drive`."""
        self._latest = self._client.send_goal_async(FollowJointTrajectory.Goal(trajectory=message))
        self._latest.add_done_callback(partial(self._answered, news))

    def cancel(self) -> None:
        """Cancel the latest goal, as soon as it has been accepted."""
        if latest := self._latest:
            self._latest = None
            latest.add_done_callback(
                lambda a: a.result().accepted and a.result().cancel_goal_async()
            )

    def _answered(self, news: Callable[[str], None], answer: Any) -> None:
        if answer.result().accepted:
            news("")
            answer.result().get_result_async().add_done_callback(partial(self._ended, news))
        else:
            news("its controller rejects every goal, as an inactive one does")

    @staticmethod
    def _ended(news: Callable[[str], None], ending: Any) -> None:
        if ending.result().status != GoalStatus.STATUS_SUCCEEDED:
            said = ending.result().result.error_string.rstrip(".") or "it was cancelled"
            news(f"its controller gave up the motion ({said})")


class GoalServer:
    """The stand-in controller's end. `accept` takes a `JointTrajectory` or raises `RigError`."""

    def __init__(
        self, node: Any, name: str, accept: Callable[[Any], Goal], cancel: Callable[[Goal], None]
    ) -> None:
        self._node, self._accept, self._cancel = node, accept, cancel
        self._accepted: Goal
        self._open: dict[bytes, tuple[Any, Goal]] = {}
        ActionServer(
            node,
            FollowJointTrajectory,
            name,
            self._result,
            goal_callback=self._offered,
            handle_accepted_callback=self._opened,
            cancel_callback=self._cancelled,
            result_timeout=_RESULT_KEPT_S,
        )

    def report(self) -> None:
        """Give the result of each goal that has ended."""
        for key, (handle, goal) in list(self._open.items()):
            if goal.state != "running":
                del self._open[key]
                handle.execute(partial(self._result, goal=goal))

    def _offered(self, request: Any) -> Any:
        try:
            self._accepted = self._accept(request.trajectory)
        except RigError as error:
            self._node.get_logger().error(f"rejected a goal: {error}")
            return GoalResponse.REJECT
        return GoalResponse.ACCEPT

    def _opened(self, handle: Any) -> None:
        self._open[bytes(handle.goal_id.uuid)] = handle, self._accepted

    def _cancelled(self, handle: Any) -> Any:
        if entry := self._open.get(bytes(handle.goal_id.uuid)):
            self._cancel(entry[1])
        return CancelResponse.ACCEPT if entry else CancelResponse.REJECT

    @staticmethod
    def _result(handle: Any, goal: Goal) -> Any:
        ends = {"succeeded": handle.succeed, "cancelled": handle.canceled}
        ends.get(goal.state, handle.abort)()
        result = FollowJointTrajectory.Result
        code = result.INVALID_GOAL if goal.state == "aborted" else result.SUCCESSFUL
        return result(error_code=code, error_string=goal.reason)
