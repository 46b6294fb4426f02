"""The experiment's end of one stream: its bag and its twins, both beyond the yoke."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ros2_twins.bags import messages as m
from ros2_twins.bags.resume import Past
from ros2_twins.errors import LearnerError, RigError
from ros2_twins.graph import wires
from ros2_twins.nodes.rig import GraphRig
from ros2_twins.nodes.wire import Receiver, Sender
from ros2_twins.protocol.conditions import Stream
from ros2_twins.protocol.events import Ending, Event
from ros2_twins.trial import Command, Facts, Floats, Look, Record
from ros2_twins.worlds.setting import Setting

_REPLY_S = 600
_FAILED = Ending("its twin has failed")  # the bag has the cause


class StreamLink:
    """A `Sink` for the stream's messages, and the `Host` of the twin that may choose for it."""

    def __init__(
        self, stream: Stream, sender: Sender, replies: Receiver, facts: Facts, bag: Path
    ) -> None:
        self._prefix, self._sender, self._replies = wires.stream_prefix(stream), sender, replies
        self._facts, self._bag = facts, bag
        self.send("bag", m.text(wires.BagOrder("open", str(bag))))

    def send(self, name: str, message: Any) -> None:
        self._sender.send(f"{self._prefix}/{name}", message)

    def seal(self) -> None:
        self.send("bag", m.text(wires.BagOrder("seal", str(self._bag))))
        self.flush()

    def write(self, topic: str, message: Any, time_ns: int) -> None:
        self.send(topic.removeprefix(m.PREFIX), message)

    def flush(self) -> None:
        """Return when the yoke and the stream's twins have dealt with everything so far."""
        self._query(())

    @property
    def ending(self) -> Ending | None:
        return _FAILED if self._query(())[0] else None

    def value(self, commands: Sequence[Command]) -> Floats:
        return self._ask(wires.VALUE, commands)

    def predict(self, commands: Sequence[Command]) -> Floats:
        return self._ask(wires.PREDICT, commands).reshape(len(commands), -1, self._facts.bins)

    def handle(self, event: Event) -> None:
        """The event itself reaches the twin from the yoke."""

    def end(self, failure: str = "") -> None:
        """The stream's ending reaches the twin from the yoke."""

    def _ask(self, asked: int, commands: Sequence[Command]) -> Floats:
        ended, values = self._query(commands, asked)
        if ended:
            raise LearnerError(_FAILED.failure)
        return values

    def _query(self, commands: Sequence[Command], asked: int = wires.VALUE) -> tuple[int, Floats]:
        rows = list(map(self._facts.commands.index, commands))
        self.send("query", m.numbers(asked, rows, "command"))
        return m.from_numbers(self._replies.receive(_REPLY_S)[1])


@dataclass
class RecordedRig:
    """One stream's `Rig`. Trials that its bag already holds are given back and not repeated."""

    rig: GraphRig
    link: StreamLink
    past: Past
    began: Callable[[int], None]
    tolerance_mm: float
    keep_raw: bool = field(kw_only=True)
    later: int = field(default=0, kw_only=True)
    """The rig's slot of the bag's first trial."""

    def arrange(self, setting: Setting) -> None:
        self.rig.arrange(setting)

    def look(self, slot: int) -> Look:
        past, slot = self.past, slot - self.later
        if slot < len(past.records) or (past.rig_failure and slot < len(past.looks)):
            self.link.send("reset", past.resets[slot])  # for a recorder that began with this launch
            return past.looks[slot]
        if past.rig_failure:
            raise RigError(past.rig_failure)
        self.began(slot)
        look = self.rig.look(self.later + slot)
        self.link.send("reset", m.reset(slot, self.rig.reset_error_mm, self.tolerance_mm))
        self._keep(wires.Window("view", self.rig.start_ns))
        return past.looks[slot] if slot < len(past.looks) else look

    def execute(self, slot: int, command: Command) -> Record:
        if slot - self.later < len(self.past.records):
            return self.past.records[slot - self.later]
        if self.past.rig_failure:
            raise RigError(self.past.rig_failure)
        self.link.flush()  # The arm must not move on a command that the yoke has not accepted.
        record = self.rig.execute(slot, command)
        self._keep(wires.Window("stroke", self.rig.start_ns))
        return record

    def _keep(self, window: wires.Window) -> None:
        if self.keep_raw:
            self.link.send("window", m.text(window))
