"""The `twin` node: hosts one agent in one condition, in a namespace of its own."""

from typing import Any

from ros2_twins.agents.hosted import Hosting
from ros2_twins.agents.registry import agent_factory
from ros2_twins.bags import messages as m
from ros2_twins.bags.stream import event_of, report_message
from ros2_twins.errors import LearnerError, UnknownNameError
from ros2_twins.graph import wires
from ros2_twins.nodes.base import TwinsNode
from ros2_twins.nodes.wire import Receiver, Sender
from ros2_twins.protocol.ablations import ABLATIONS
from ros2_twins.protocol.conditions import Role, Tags
from ros2_twins.protocol.events import Ending
from ros2_twins.protocol.twin import Twin
from ros2_twins.trial import Facts, Floats


class TwinNode(TwinsNode):
    _twin: Twin
    _facts: Facts

    def __init__(self) -> None:
        super().__init__("twin")
        agent = self.parameter("agent", "bayes", "The agent's name, or module:Class.")
        hosting = Hosting(
            self.parameter("folder", "", "Where a user's module is looked for first."),
            self.parameter("timeout_s", Hosting.timeout_s, "A user's agent has hung after this."),
        )
        self._factory = agent_factory(agent, hosting)
        tags = self.parameter("tags", str(Tags.PROSPECTIVE), f"One of {', '.join(Tags)}.")
        if tags not in list(Tags):
            raise UnknownNameError("tags", tags, Tags)
        learns = self.parameter("learns", True, "If not, the agent only looks and answers.")
        examined = self.parameter("examined", False, "Whether it sits the capability exam.")
        ablation = self.parameter("ablation", "", f"Empty, or one of {', '.join(ABLATIONS)}.")
        if ablation and ablation not in ABLATIONS:
            raise UnknownNameError("ablation", ablation, ABLATIONS)
        masked = self.parameter("masked", "", "A channel that reads 0 in its records.")
        self._role = Role(Tags(tags), learns, examined, ablation, masked)
        self._timed = self.parameter("timed", False, "Whether to report time and memory.")
        self._in = Receiver(self, "the yoke", wires.to_twin(Tags(tags)))
        self._out = Sender(self, wires.FROM_TWIN)

    def run(self) -> None:
        while True:
            topic, message = self._in.receive()
            self._follow(topic.removeprefix("in/"), message)

    def _follow(self, topic: str, message: Any) -> None:
        if topic == "birth":
            birth = m.from_text(wires.Birth, message)
            self._facts = birth.facts
            self._twin = Twin(
                self._factory,
                birth.facts,
                birth.seed,
                lambda report: self._out.send(*report_message(report)),
                self._role,
                timed=self._timed,
            )
        elif topic == "ending":
            self._twin.end(m.from_text(Ending, message).failure)
        elif topic == "query":
            self._reply(*m.from_numbers(message))
        else:
            self._twin.handle(event_of(m.PREFIX + topic, message, self._facts)[1])

    def _reply(self, asked: int, commands: Floats) -> None:
        """The index of a reply is 1 if the twin has ended. An empty query only asks for that."""
        twin, values = self._twin, []
        try:
            if len(commands) and not twin.ending:
                ask = twin.predict if asked == wires.PREDICT else twin.value
                values = ask([self._facts.commands[int(i)] for i in commands]).ravel().tolist()
        except LearnerError as error:
            twin.end(f"learner: {error}")
        self._out.send("reply", m.numbers(twin.ending is not None, values, "command"))
