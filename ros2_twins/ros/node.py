"""What every node has: parameters, links, a heartbeat on /diagnostics, and a clean end."""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from std_msgs.msg import String

from ros2_twins.errors import TwinsError
from ros2_twins.recording.messages import encode, from_text
from ros2_twins.ros import qos, topics
from ros2_twins.ros.link import OrderedLink

T = TypeVar("T")
_LEVELS = {
    "ok": DiagnosticStatus.OK,
    "warn": DiagnosticStatus.WARN,
    "error": DiagnosticStatus.ERROR,
}
DEAD_AFTER_S = 5.0
_START_S = 180.0


class Stopped(BaseException):
    """The node was asked to end. Like Ctrl-C it is no `Exception`, so no handler swallows it."""


@dataclass(frozen=True)
class Health:
    """What a node says of itself on /diagnostics."""

    level: Literal["ok", "warn", "error"] = "ok"
    message: str = "running"
    values: dict[str, object] = field(default_factory=dict)


class BaseNode(Node):
    """`twins_node` builds a subclass with no arguments, then calls `run` and at last `close`."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.stopping = threading.Event()
        self._spinner: Any = None
        self._peers: list[tuple[str, Callable[[], int]]] = []
        self._diagnostics = self.create_publisher(DiagnosticArray, topics.DIAGNOSTICS, qos.EVENTS)

    def parameter(self, name: str, default: T, description: str) -> T:
        """Declare a read-only parameter, and return its value."""
        descriptor = ParameterDescriptor(description=description, read_only=True)
        value: T = self.declare_parameter(name, default, descriptor).value
        return value

    def publisher(self, kind: type, topic: str, profile: Any, *, needed: bool = True) -> Any:
        """A publisher. The node is not `ready` until each `needed` topic has another end."""
        # rclpy's default handlers only log a mismatch, which the heartbeat reports too. The
        # executor would poll each of them for every message, and that is most of its work.
        events = PublisherEventCallbacks(use_default_callbacks=False)
        publisher = self.create_publisher(kind, topic, profile, event_callbacks=events)
        if needed:
            self.needs(publisher.topic_name, publisher.get_subscription_count)
        return publisher

    def subscriber(
        self,
        kind: type,
        topic: str,
        callback: Callable[..., None],
        profile: Any,
        *,
        needed: bool = True,
        raw: bool = False,
    ) -> Any:
        """A subscription, on the terms of `publisher`. A `raw` one gets serialised messages."""
        events = SubscriptionEventCallbacks(use_default_callbacks=False)
        subscription = self.create_subscription(
            kind, topic, callback, profile, raw=raw, event_callbacks=events
        )
        if needed:
            self.needs(subscription.topic_name, subscription.get_publisher_count)
        return subscription

    def needs(self, name: str, peers: Callable[[], int]) -> None:
        """The node is not `ready` until `peers` counts another end of `name`."""
        self._peers.append((name, peers))

    def sender(self, topic: str, profile: Any, *, needed: bool = True) -> Callable[[object], None]:
        """A function that publishes a dataclass as JSON."""
        publisher = self.publisher(String, topic, profile, needed=needed)
        return lambda value: publisher.publish(String(data=encode(value)))

    def listen(
        self,
        kind: type[T],
        topic: str,
        callback: Callable[[T], None],
        profile: Any,
        *,
        needed: bool = True,
    ) -> None:
        """Subscribe to what a `sender` publishes."""
        self.subscriber(
            String, topic, lambda m: callback(from_text(kind, m)), profile, needed=needed
        )

    def link(self, sends_on: str, hears_on: str, peer: str) -> OrderedLink:
        """An ordered link, over two topics, to the node that `peer` names in an error."""
        publisher = self.publisher(String, sends_on, qos.EVENTS)
        link = OrderedLink(lambda text: publisher.publish(String(data=text)), self.wait, peer)
        self.subscriber(String, hears_on, lambda message: link.arrived(message.data), qos.EVENTS)
        return link

    def now_ns(self) -> int:
        """The time on the node's clock."""
        return int(self.get_clock().now().nanoseconds)

    def health(self) -> Health:
        """What to say on /diagnostics. It is called from the heartbeat's thread."""
        return Health()

    def run(self) -> None:
        """The node's life. A `TwinsError` ends the process with status 2."""
        self.wait(lambda: False)

    def wait(self, done: Callable[[], bool], seconds: float | None = None) -> bool:
        """Serve callbacks until `done`, or else return False after `seconds`. Raises `Stopped`."""
        if self._spinner is None:
            self._spinner = SingleThreadedExecutor()
            self._spinner.add_node(self)
        deadline_s = math.inf if seconds is None else time.monotonic() + seconds
        while not self.stopping.is_set():
            if done():
                return True
            if time.monotonic() > deadline_s:
                return False
            self._spinner.spin_once(timeout_sec=0.1)
            self.watch()
        raise Stopped

    def sleep(self, seconds: float) -> None:
        """Serve callbacks for a while."""
        self.wait(lambda: False, seconds)

    def require(self, done: Callable[[], bool], seconds: float, who: str) -> None:
        """`wait`, and raise a `TwinsError` that blames `who` when the time is up."""
        if not self.wait(done, seconds):
            raise TwinsError(f"{who} did not answer within {seconds} s")

    def watch(self) -> None:
        """Called again and again while the node waits."""

    def close(self) -> None:
        """Leave things safe. The node can still publish."""

    def beat(self) -> None:
        """Report on /diagnostics. Another thread calls it, so that work is not taken for death."""
        health = self.health()
        unmatched = [topic for topic, peers in self._peers if not peers()]
        if unmatched and health.level == "ok":
            health = Health("warn", f"nobody at the other end of {unmatched[0]}", health.values)
        values = health.values | {"ready": not unmatched}
        status = DiagnosticStatus(
            level=_LEVELS[health.level],
            name=self.get_fully_qualified_name(),
            message=health.message,
            hardware_id="ros2_twins",
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(message)


class LeadNode(BaseNode):
    """While it waits, the silence of any node in its parameter `nodes` raises `TwinsError`."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        names = self.parameter("nodes", "", "The nodes that must stay alive, separated by commas.")
        self._names = [*filter(None, names.split(",")), self.get_fully_qualified_name()]
        self.beats: Counter[str] = Counter()
        self._statuses: dict[str, Any] = {}
        self._heard_s: dict[str, float] = {}
        self._listened_s, self._watched_s = 0.0, time.monotonic()
        self.subscriber(DiagnosticArray, topics.DIAGNOSTICS, self._heard, qos.EVENTS)

    def await_graph(self) -> None:
        """Wait until every node has found its peers. A message sent sooner would reach nobody."""
        for waited_s in range(10, int(_START_S) + 1, 10):
            if self.wait(lambda: not self._unready(), 10):
                self.roll_call()
                return
            self.get_logger().info(f"After {waited_s} s, waiting for {self._unready()[0]}")
        raise TwinsError(
            f"the graph did not come up: {'; '.join(self._unready())}. `twins doctor` checks the "
            "robot's drivers"
        )

    def roll_call(self) -> None:
        """Wait for a heartbeat that each node sent after this moment."""
        self.sleep(0.3)  # beats that are already on their way
        before = self.beats.copy()
        self.wait(lambda: all(self.beats[name] > before[name] + 1 for name in self._names))

    def watch(self) -> None:
        """Raise `TwinsError` if a node has fallen silent."""
        # Time spent computing, when no heartbeat could be taken in, does not count.
        now_s = time.monotonic()
        self._listened_s += min(now_s - self._watched_s, 0.2)
        self._watched_s = now_s
        for name, heard_s in self._heard_s.items():
            if self._listened_s - heard_s > DEAD_AFTER_S:
                raise TwinsError(f"{name} has died, or been silent for {DEAD_AFTER_S:.0f} s")

    def _heard(self, message: Any) -> None:
        for status in message.status:
            self.beats[status.name] += 1
            if status.name in self._names:
                self._statuses[status.name], self._heard_s[status.name] = status, self._listened_s

    def _unready(self) -> list[str]:
        unready = []
        for name in self._names:
            if (status := self._statuses.get(name)) is None:
                unready.append(f"{name}: not started")
            elif not any(pair.key == "ready" and pair.value == "True" for pair in status.values):
                unready.append(f"{name}: {status.message}")
        return unready
