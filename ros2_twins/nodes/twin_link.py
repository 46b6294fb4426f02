"""The yoke's end of one twin's wires."""

from collections.abc import Callable
from typing import Any

from ros2_twins.bags import messages as m
from ros2_twins.graph import wires
from ros2_twins.nodes.base import TwinsNode
from ros2_twins.nodes.wire import Receiver, Sender
from ros2_twins.protocol.conditions import Tags
from ros2_twins.protocol.truth import Truth
from ros2_twins.protocol.twin import learner_seed
from ros2_twins.protocol.yoke import TagTiming
from ros2_twins.trial import Facts

_FORWARDED = (m.CUE, m.LOOK, m.TAG, m.RECORD, m.ENDING)
NO_COMMANDS = m.numbers(0, [], "command")


class TwinLink:
    def __init__(self, node: TwinsNode, agent: str, condition: str, tags: Tags) -> None:
        self.agent, self.condition, self._tags = agent, condition, tags
        self._prefix = prefix = wires.twin_prefix(agent, condition)
        self._out = Sender(node, wires.under(prefix, wires.to_twin(tags)))
        self._in = Receiver(node, prefix, wires.under(prefix, wires.FROM_TWIN))

    def begin(self, facts: Facts, truth: Truth) -> None:
        self._timing: TagTiming[tuple[str, Any]] = TagTiming(self._tags)
        self._send("birth", m.text(wires.Birth(facts, learner_seed(truth.keys, self.agent))))

    def forward(self, topic: str, message: Any) -> None:
        """Pass on a bag's message if, and when, this twin may have it."""
        if topic in _FORWARDED:
            item = topic.removeprefix(m.PREFIX), message
            for due in self._timing.due(item, is_tag=topic == m.TAG, is_record=topic == m.RECORD):
                self._send(*due)

    def ask(self, commands: Any) -> None:
        self._send("query", commands)

    def collect(self, keep: Callable[[str, Any], None]) -> Any:
        """Return the reply to `ask`. Earlier reports go to `keep`, under their topics in a bag."""
        while True:
            topic, message = self._in.receive()
            if topic == f"{self._prefix}/reply":
                return message
            keep(m.PREFIX + topic, message)

    def _send(self, topic: str, message: Any) -> None:
        self._out.send(f"{self._prefix}/in/{topic}", message)
