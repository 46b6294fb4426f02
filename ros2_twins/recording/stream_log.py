"""Reads one executed stream from its bag: its trials, its truth, and its twins' reports."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, cast

from ros2_twins.agents.names import slug
from ros2_twins.bags.reader import read_messages
from ros2_twins.bags.storage import BagError, Loss
from ros2_twins.errors import TwinsError
from ros2_twins.protocol.events import Cue, Ending, Event, Output
from ros2_twins.protocol.rig import Reset
from ros2_twins.protocol.truth import Oracles, Truth
from ros2_twins.recording import completeness
from ros2_twins.recording import messages as m
from ros2_twins.trial import Command, Facts, Floats, Look, Record, Trial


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
        """Take in one report."""
        if isinstance(output, Ending):
            self.ending = output
        else:
            getattr(self, output.kind)[output.index] = output.values
            if output.kind == "sites":
                self.paths.setdefault(output.index, []).append(output.values)


@dataclass(frozen=True, eq=False)
class StreamLog:
    """All that a stream's bag holds, apart from raw signals."""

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
        """What the agent's twin in that condition reported, if it lived in this stream."""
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
    """The stream in a bag folder. Raises `BagError` if the bag is damaged or incomplete.

    With `losses`, damage that cost none of the stream's messages goes there instead.
    """
    if (bag / "manifest.json").is_file():
        raise BagError(f"{bag} is a whole run; give one of the folders in {bag / 'bags'}")
    once: dict[str, Any] = {}
    resets: dict[int, Reset] = {}
    trials: list[tuple[str, Any]] = []
    reports: dict[tuple[str, str], list[Output | Ending]] = defaultdict(list)
    for topic, message in read_messages(bag, _is_ours, losses):
        if topic == m.HEADER and (found := m.from_text(m.Header, message).format) > m.FORMAT:
            raise NewerFormatError(
                f"{bag} has format {found}, newer than {m.FORMAT}; upgrade ros2_twins"
            )
        if topic.startswith(m.TWIN):
            agent, condition, _ = topic.removeprefix(m.TWIN).split("/")
            reports[agent, condition].append(m.report_of(topic, message))
        elif topic == m.RESET:  # A trial that a crash cut off is looked at again.
            resets.update([m.reset_of(message)])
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
    ending = m.ending_of(once[m.ENDING])
    executed = [m.from_numbers(message) for topic, message in trials if topic == m.EXECUTED]
    twins: dict[tuple[str, str], TwinLog] = defaultdict(TwinLog)
    try:
        events = list(
            completeness.in_order(
                m.event_of(*trial, facts) for trial in trials if trial[0] != m.EXECUTED
            )
        )
        completeness.check_resets(resets, events, truth)
        completeness.check_cues(events, truth, ending)
        completeness.check_executed([slot for slot, _ in executed], events)
        for (agent, condition), outputs in reports.items():
            completeness.check_reports(f"{agent} in {condition}", outputs, events)
            for output in outputs:
                twins[agent, condition].report(output)
    except completeness.SequenceError as error:
        raise BagError(f"{bag}: {error}") from None
    return StreamLog(
        condition=m.from_text(m.Header, once[m.HEADER]).condition,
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
