"""A subscription to someone else's driver, whose type and reliability we do not choose."""

from collections.abc import Callable, Mapping
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

_LOOK_S = 0.2


def arrival_ns(node: Any, info: Any) -> int:
    """When the middleware got a message, so that waiting in our queue is not taken for skew."""
    clock = node.get_clock()
    received_ns = 0 if clock.ros_time_is_active else info["received_timestamp"]
    return int(received_ns or clock.now().nanoseconds)


class Driver:
    """Reliable if every publisher is, since large best-effort messages are often lost.

    It follows a driver that starts late, or restarts with other settings. `kinds` maps the names of
    the acceptable types to their classes, and `callback` gets a message and rclpy's facts about it.
    With `catch_up`, it also gets what a transient-local driver published before it was found.
    """

    def __init__(
        self,
        node: Any,
        topic: str,
        kinds: Mapping[str, type],
        depth: int,
        callback: Callable[[Any, Any], None],
        *,
        catch_up: bool = False,
    ) -> None:
        self.topic: str = node.resolve_topic_name(topic)
        self.publishers = 0
        self.problem = ""
        self.reliable = True
        self._node, self._name, self._kinds, self._depth = node, topic, kinds, depth
        self._callback, self._catch_up = callback, catch_up
        self._subscription: Any = None
        self._choice: tuple[str, bool, bool] | None = None
        # A simulated clock may stand still until the driver has been found.
        node.create_timer(_LOOK_S, self._look, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _look(self) -> None:
        offers = self._node.get_publishers_info_by_topic(self.topic)
        usable = [offer for offer in offers if offer.topic_type in self._kinds]
        self.problem = ""
        if usable:
            policies = {offer.qos_profile.reliability for offer in usable}
            durabilities = {offer.qos_profile.durability for offer in usable}
            latched = self._catch_up and durabilities == {DurabilityPolicy.TRANSIENT_LOCAL}
            self._subscribe(
                usable[-1].topic_type, policies == {ReliabilityPolicy.RELIABLE}, latched
            )
        elif offers:
            wanted = " or ".join(self._kinds)
            self.problem = f"{self.topic} carries {offers[0].topic_type}, not {wanted}"
        if self._subscription is not None:
            self.publishers = self._subscription.get_publisher_count()

    def _subscribe(self, kind: str, reliable: bool, latched: bool) -> None:
        if self._choice == (kind, reliable, latched):
            return
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        durability = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
        profile = QoSProfile(depth=self._depth, reliability=policy, durability=durability)
        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        self._subscription = self._node.create_subscription(
            self._kinds[kind], self._name, self._callback, profile, event_callbacks=quiet
        )
        self._choice, self.reliable = (kind, reliable, latched), reliable
