"""A subscription with a thread of its own, for streams too fast for rclpy's executor."""

import threading
from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation

_WAIT_NS = 100_000_000


class Pump:
    """Calls `callback` with each message and rclpy's facts about it, in order, until `close`.

    For each message the executor rebuilds a wait set of all that the node owns, and it serves
    topics in turn, so that joints wait for images. This waits on one subscription and empties it.
    """

    def __init__(
        self,
        node: Any,
        kind: type,
        topic: str,
        callback: Callable[[Any, Any], None],
        profile: Any,
        *,
        raw: bool = False,
    ) -> None:
        group = ReentrantCallbackGroup()
        group.can_execute = lambda entity: False  # the executor must leave it alone
        self.subscription = node.create_subscription(
            kind, topic, callback, profile, callback_group=group, raw=raw
        )
        self._node, self._callback = node, callback
        self._closed = False
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def check(self) -> None:
        """Raise what ended the thread, so that a node cannot live on with a dead stream."""
        if self._error is not None:
            raise self._error

    def close(self) -> None:
        self._closed = True
        self._thread.join()
        self._node.destroy_subscription(self.subscription)

    def _run(self) -> None:
        subscription = self.subscription
        handle, kind, raw = subscription.handle, subscription.msg_type, subscription.raw
        try:
            waits = rclpy_implementation.WaitSet(1, 0, 0, 0, 0, 0, self._node.context.handle)
            with handle, waits:
                while not self._closed:
                    waits.clear_entities()
                    waits.add_subscription(handle)
                    waits.wait(_WAIT_NS)
                    while not self._closed and (taken := handle.take_message(kind, raw)):
                        self._callback(*taken)
            waits.destroy_when_not_in_use()
        except Exception as error:
            self._error = error
