"""The `replay` node: the yoke from a bag. It feeds one stream to passive twins, and exits."""

from pathlib import Path
from typing import Any

from ros2_twins.bags import messages as m
from ros2_twins.bags.stream import TwinLog, event_message, read_stream, report_of
from ros2_twins.graph.description import replay_conditions
from ros2_twins.nodes.roll_call import WatchfulNode
from ros2_twins.nodes.twin_link import NO_COMMANDS, TwinLink
from ros2_twins.report.replay import describe_twin
from ros2_twins.trial import Record


class ReplayNode(WatchfulNode):
    def __init__(self) -> None:
        super().__init__("replay")
        self._log = read_stream(Path(self.parameter("bag", "", "A folder under a run's bags/.")))
        agent = self.parameter("agent", "bayes", "The agent's name.")
        letters = self.parameter("conditions", "B,C", "B, C, R or U, separated by commas.")
        self._twins = {
            TwinLink(self, agent, condition, role.tags): TwinLog()
            for condition, role in replay_conditions(letters, self._log.condition).items()
        }

    def run(self) -> None:
        self.await_graph()
        log, slot = self._log, 0
        for link in self._twins:
            link.begin(log.facts, log.truth)
        for event in log.events:
            self._forward(*event_message(slot, event, log.facts))
            slot += isinstance(event, Record)
        self._forward(m.ENDING, m.text(log.ending))
        for link, twin in self._twins.items():
            print(describe_twin(log, link.agent, link.condition, twin), flush=True)

    def _forward(self, topic: str, message: Any) -> None:
        for link in self._twins:
            link.forward(topic, message)
        if topic in (m.RECORD, m.ENDING):
            for link in self._twins:
                link.ask(NO_COMMANDS)
            for link in self._twins:
                self._collect(link)

    def _collect(self, link: TwinLink) -> None:
        link.collect(lambda topic, message: self._twins[link].report(report_of(topic, message)))
