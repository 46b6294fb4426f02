"""A node that leads a graph, and stops as soon as one of the others dies."""

import time
from collections import Counter
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray

from ros2_twins.errors import TwinsError
from ros2_twins.ros import qos, topics
from ros2_twins.ros.node import BaseNode

DEAD_AFTER_S = 5.0
_START_S = 180.0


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
