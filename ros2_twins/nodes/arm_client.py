"""Giving orders to the arm, and asking the operator for help.

Every prompt disables the arm, and the operator answers it by enabling the arm. So there is no way
to confirm a step with a hand in the table and the arm still live.
"""

from collections.abc import Callable
from itertools import count
from typing import Any, Literal

from std_srvs.srv import Trigger

from ros2_twins.graph import topics
from ros2_twins.graph.orders import ArmState, Order, Outcome, Prompt
from ros2_twins.nodes import qos
from ros2_twins.nodes.roll_call import WatchfulNode
from ros2_twins.trial import Command

_ORDER_S = 120


class ArmClient:
    def __init__(self, node: WatchfulNode, *, quiet: bool) -> None:
        """With `quiet`, prompts are only published. That suits a simulated operator."""
        self.state = ArmState(enabled=False, reason="", enables=0)
        self.pause_asked = False
        self._node, self._quiet, self._ids = node, quiet, count()
        self._outcome: Outcome | None = None
        self._order: Callable[[Order], None] = node.teller(topics.ARM_ORDER, qos.EVENTS)
        self._prompt = node.teller(topics.PROMPT, qos.LATCHED, needed=False)
        node.listen(Outcome, topics.ARM_OUTCOME, lambda o: setattr(self, "_outcome", o), qos.EVENTS)
        node.listen(ArmState, topics.ARM_STATE, lambda s: setattr(self, "state", s), qos.LATCHED)
        node.create_service(Trigger, topics.PAUSE, self._pause)

    def order(
        self,
        kind: Literal["approach", "stroke", "park", "disable"],
        command: Command | None = None,
        start_ns: int = 0,
    ) -> Outcome:
        self._outcome, number = None, next(self._ids)
        self._order(Order(number, kind, command, start_ns))
        self._node.require(
            lambda: self._outcome is not None and self._outcome.id == number, _ORDER_S, "the arm"
        )
        assert self._outcome is not None
        return self._outcome

    def ask_operator(self, text: str) -> None:
        node = self._node
        self.order("disable")
        node.require(lambda: not self.state.enabled, _ORDER_S, "the arm")
        self._prompt(Prompt(text))
        if not self._quiet:
            service = node.resolve_service_name(topics.ARM_ENABLE)
            # Without its domain, a rehearsal's command would enable the arm in the user's own.
            domain = f"ROS_DOMAIN_ID={node.context.get_domain_id()}"
            command = f"{domain} ros2 service call {service} std_srvs/srv/Trigger"
            node.get_logger().warning(f"OPERATOR\n{text}\nThen stand clear, and run: {command}")
        enables = self.state.enables
        node.wait(lambda: self.state.enables > enables)
        self._prompt(Prompt(""))

    def disable(self) -> None:
        """Without waiting, as the arm may be the node that died."""
        self._order(Order(next(self._ids), "disable"))

    def _pause(self, request: Any, response: Any) -> Any:
        self.pause_asked = True
        response.success, response.message = True, "pausing after this trial"
        return response
