"""A subscription to someone else's driver, whose type and reliability we do not choose."""

from collections.abc import Callable, Mapping
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.qos import QoSProfile, ReliabilityPolicy

from ros2_twins.nodes.base import TwinsNode
from ros2_twins.nodes.pump import Pump

_LOOK_S = 0.2


class Driver:
    """Reliable if every publisher is, since large best-effort messages are often lost.

    It follows a driver that starts late, or restarts with other settings. `kinds` maps the names of
    the acceptable types to their classes, and `callback` gets a message and rclpy's facts about it,
    in a thread of its own.
    """

    def __init__(
        self,
        node: TwinsNode,
        topic: str,
        kinds: Mapping[str, type],
        depth: int,
        callback: Callable[[Any, Any], None],
    ) -> None:
        self.topic: str = node.resolve_topic_name(topic)
        self.publishers = 0
        self.problem = ""
        self.reliable = True
        self._node, self._name, self._kinds, self._depth = node, topic, kinds, depth
        self._callback = callback
        self._pump: Pump | None = None
        self._choice: tuple[str, bool] | None = None
        # A simulated clock may stand still until the driver has been found.
        node.create_timer(_LOOK_S, self._look, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def close(self) -> None:
        if self._pump is not None:
            self._pump.close()
            self._pump = None

    def _look(self) -> None:
        offers = self._node.get_publishers_info_by_topic(self.topic)
        usable = [offer for offer in offers if offer.topic_type in self._kinds]
        self.problem = ""
        if usable:
            policies = {offer.qos_profile.reliability for offer in usable}
            self._subscribe(usable[-1].topic_type, policies == {ReliabilityPolicy.RELIABLE})
        elif offers:
            wanted = " or ".join(self._kinds)
            self.problem = f"{self.topic} carries {offers[0].topic_type}, not {wanted}"
        if self._pump is not None:
            self._pump.check()
            self.publishers = self._pump.subscription.get_publisher_count()

    def _subscribe(self, kind: str, reliable: bool) -> None:
        if self._choice == (kind, reliable):
            return
        self.close()
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        profile = QoSProfile(depth=self._depth, reliability=policy)
        self._pump = Pump(self._node, self._kinds[kind], self._name, self._callback, profile)
        self._choice, self.reliable = (kind, reliable), reliable
