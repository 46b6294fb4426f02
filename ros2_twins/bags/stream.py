"""One executed stream in a bag: its trials, its truth, and what each of its twins reported."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, Protocol, cast

from ros2_twins.agents.names import slug
from ros2_twins.bags import messages as m
from ros2_twins.bags.completeness import check_cues, check_executed, check_reports, check_resets
from ros2_twins.bags.reader import read_messages
from ros2_twins.bags.storage import BagError, Loss
from ros2_twins.errors import TwinsError
from ros2_twins.protocol.battery import exam
from ros2_twins.protocol.events import Cue, Ending, Event, Output, OutputKind
from ros2_twins.protocol.stopwatch import CLOCK
from ros2_twins.protocol.truth import Oracles, Truth
from ros2_twins.protocol.twin import Report
from ros2_twins.protocol.yoke import YokeError, in_order
from ros2_twins.trial import RESOURCES, Command, Facts, Floats, Look, Record, Trial

SLOT_NS = 10 * 10**9
"""Simulated time gives every trial ten seconds, and so carries no information."""
_DIMENSIONS = {
    "answers": "command channel bin",
    "resources": ",".join(RESOURCES),
    "sites": "site",
    "latents": "trial unit",
    "clock": ",".join(CLOCK),
}


@dataclass(frozen=True)
class Header:
    format: int
    condition: str


@dataclass(frozen=True)
class _NumberedCue:
    slot: int
    cue: Cue


@dataclass(frozen=True)
class Reset:
    """How far from rest the camera found the worst station before a trial."""

    error_mm: float
    tolerance_mm: float


class Sink(Protocol):
    """A bag, or the way to one."""

    def write(self, topic: str, message: Any, time_ns: int) -> None: ...

    def flush(self) -> None: ...


class StreamWriter:
    """A `Recorder`. Each trial is flushed as soon as its record is written."""

    def __init__(
        self, bag: Sink, condition: str, facts: Facts, truth: Truth, oracles: Oracles
    ) -> None:
        self._bag, self._facts = bag, facts
        bag.write(m.HEADER, m.text(Header(m.FORMAT, condition)), 0)
        bag.write(m.FACTS, m.text(facts), 0)
        bag.write(m.TRUTH, m.text(truth), 0)
        both = m.numbers(0, [oracles.stale, oracles.new], "stale,new command channel bin")
        bag.write(m.ORACLES, both, 0)

    def event(self, slot: int, event: Event) -> None:
        self._bag.write(*event_message(slot, event, self._facts), slot * SLOT_NS)
        if isinstance(event, Record):
            self._bag.flush()

    def executed(self, slot: int, command: Command) -> None:
        self._bag.write(m.EXECUTED, m.trial_message(slot, command, self._facts)[1], 0)

    def ending(self, ending: Ending) -> None:
        self._bag.write(m.ENDING, m.text(ending), 0)
        self._bag.flush()


def reporter(bag: Sink, agent: str, condition: str) -> Report:
    def report(output: Output | Ending) -> None:
        kind, message = report_message(output)
        bag.write(f"{m.TWIN}{slug(agent)}/{condition}/{kind}", message, 0)

    return report


def event_message(slot: int, event: Event, facts: Facts) -> tuple[str, Any]:
    if isinstance(event, Cue):
        return m.CUE, m.text(_NumberedCue(slot, event))
    return m.trial_message(slot, event, facts)


def event_of(topic: str, message: Any, facts: Facts) -> tuple[int, Event]:
    if topic == m.CUE:
        numbered = m.from_text(_NumberedCue, message)
        return numbered.slot, numbered.cue
    return m.from_trial_message(topic, message, facts)


def report_message(output: Output | Ending) -> tuple[str, Any]:
    """The last part of the report's topic, and its message."""
    if isinstance(output, Ending):
        return "ending", m.text(output)
    names = exam.DIMENSIONS[output.index] if output.kind == "exam" else _DIMENSIONS[output.kind]
    return output.kind, m.numbers(output.index, output.values, names)


def report_of(topic: str, message: Any) -> Output | Ending:
    if (kind := topic.rpartition("/")[2]) == "ending":
        return m.from_text(Ending, message)
    return Output(cast(OutputKind, kind), *m.from_numbers(message))


@dataclass
class TwinLog:
    """What one twin reported. For each episode, `sites` is the last posterior of its `paths`."""

    answers: dict[int, Floats] = field(default_factory=dict)
    resources: dict[int, Floats] = field(default_factory=dict)
    sites: dict[int, Floats] = field(default_factory=dict)
    paths: dict[int, list[Floats]] = field(default_factory=dict)
    latents: dict[int, Floats] = field(default_factory=dict)
    clock: dict[int, Floats] = field(default_factory=dict)
    exam: dict[int, Floats] = field(default_factory=dict)
    ending: Ending | None = None

    def report(self, output: Output | Ending) -> None:
        if isinstance(output, Ending):
            self.ending = output
        else:
            getattr(self, output.kind)[output.index] = output.values
            if output.kind == "sites":
                self.paths.setdefault(output.index, []).append(output.values)


@dataclass(frozen=True, eq=False)
class StreamLog:
    condition: str
    facts: Facts
    truth: Truth
    oracles: Oracles
    events: list[Event]
    executed: list[Command]
    ending: Ending
    twins: dict[tuple[str, str], TwinLog]
    """By the agent's slug and the condition."""
    resets: dict[int, Reset]

    def twin(self, agent: str, condition: str) -> TwinLog | None:
        return self.twins.get((slug(agent), condition))

    @cached_property
    def trials(self) -> list[Trial]:
        """The whole ones, by slot, each with the command that was issued."""
        looks, commands, records = (
            [event for event in self.events if isinstance(event, kind)]
            for kind in (Look, Command, Record)
        )
        return [Trial(*cast(Any, parts)) for parts in zip(looks, commands, records, strict=False)]

    @cached_property
    def diagnostic_blocks(self) -> list[list[Trial]]:
        """The trials of the sham block, then those of each episode with one fault."""
        starts, slot = [], 0
        for event in self.events:
            slot += isinstance(event, Record)
            if isinstance(event, Cue) and event.kind in ("sham", "episode", "concurrent"):
                starts.append(slot)
        blocks = [self.trials[start:end] for start, end in pairwise([*starts, slot])]
        return blocks[: 1 + len(self.truth.episodes)]


class NewerFormatError(TwinsError):
    """A bag is sound, but this version cannot read it."""


def read_stream(bag: Path, losses: list[Loss] | None = None) -> StreamLog:
    """With `losses`, damage that cost none of the stream's messages goes there instead."""
    if (bag / "manifest.json").is_file():
        raise BagError(f"{bag} is a whole run; give one of the folders in {bag / 'bags'}")
    once: dict[str, Any] = {}
    resets: dict[int, Reset] = {}
    trials: list[tuple[str, Any]] = []
    reports: dict[tuple[str, str], list[Output | Ending]] = defaultdict(list)
    for topic, message in read_messages(bag, _is_ours, losses):
        if topic == m.HEADER and (found := m.from_text(Header, message).format) > m.FORMAT:
            raise NewerFormatError(
                f"{bag} has format {found}, newer than {m.FORMAT}; upgrade ros2_twins"
            )
        if topic.startswith(m.TWIN):
            agent, condition, _ = topic.removeprefix(m.TWIN).split("/")
            reports[agent, condition].append(report_of(topic, message))
        elif topic == m.RESET:  # A trial that a crash cut off is looked at again.
            slot, values = m.from_numbers(message)
            resets[slot] = Reset(*values.tolist())
        elif topic in (m.CUE, m.LOOK, m.TAG, m.RECORD, m.EXECUTED):
            trials.append((topic, message))
        elif topic in once:
            raise BagError(f"{bag} is not one stream of a twins run: it repeats {topic}")
        else:
            once[topic] = message
    for topic in (m.HEADER, m.FACTS, m.TRUTH, m.ORACLES, m.ENDING):
        if topic not in once:
            raise BagError(f"{bag} is not a whole stream of a twins run: it lacks {topic}")

    facts, truth = m.from_text(Facts, once[m.FACTS]), m.from_text(Truth, once[m.TRUTH])
    ending = m.from_text(Ending, once[m.ENDING])
    executed = [m.from_numbers(message) for topic, message in trials if topic == m.EXECUTED]
    twins: dict[tuple[str, str], TwinLog] = defaultdict(TwinLog)
    try:
        events = list(
            in_order(event_of(*trial, facts) for trial in trials if trial[0] != m.EXECUTED)
        )
        check_resets(resets, events, truth)
        check_cues(events, truth, ending)
        check_executed([slot for slot, _ in executed], events)
        for (agent, condition), outputs in reports.items():
            check_reports(f"{agent} in {condition}", outputs, events)
            for output in outputs:
                twins[agent, condition].report(output)
    except YokeError as error:
        raise BagError(f"{bag}: {error}") from None
    return StreamLog(
        condition=m.from_text(Header, once[m.HEADER]).condition,
        facts=facts,
        truth=truth,
        oracles=Oracles(*m.from_numbers(once[m.ORACLES])[1]),
        events=events,
        executed=[facts.commands[int(values[0])] for _, values in executed],
        ending=ending,
        twins=dict(twins),
        resets=resets,
    )


def _is_ours(topic: str) -> bool:
    return topic.startswith(m.PREFIX) and not topic.startswith(m.RAW)
