"""Checks that no message of a stream was lost or repeated. Each raises `SequenceError`.

Checksums cannot show a message that never reached the writer, and a twin that lost its last
posterior would still be given a plausible verdict from the one before.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from ros2_twins.bags.reader import read_messages
from ros2_twins.bags.storage import BagError
from ros2_twins.errors import TwinsError
from ros2_twins.protocol.battery.exam import DIMENSIONS
from ros2_twins.protocol.conditions import NEWBORN
from ros2_twins.protocol.events import LOST, STAGES, Cue, Ending, Event, Output
from ros2_twins.protocol.truth import Part, Truth
from ros2_twins.recording import messages as m
from ros2_twins.trial import Command, Look, Record

_ORDER = (Look, Command, Record)
_NAMES = {Cue: "cue", Look: "look", Command: "tag", Record: "record"}
_PARTS = (m.LOOK, m.TAG, m.EXECUTED, m.RECORD)


class SequenceError(TwinsError):
    """A message is lost, repeated or out of order."""


def in_order(numbered: Iterable[tuple[int, Event]]) -> Iterator[Event]:
    """Yield the events, checking that slots count up from 0, each with look, tag and record."""
    position = 0
    for slot, event in numbered:
        due_slot, step = divmod(position, len(_ORDER))
        between_trials = isinstance(event, Cue) and step == 0
        if slot != due_slot or not (between_trials or isinstance(event, _ORDER[step])):
            raise SequenceError(
                f"the {_NAMES[_ORDER[step]]} of trial {due_slot} was due, "
                f"but the {_NAMES[type(event)]} of trial {slot} came"
            )
        position += not between_trials
        yield event


def check_cues(events: Sequence[Event], truth: Truth, ending: Ending) -> None:
    """The cues must be those that the truth calls for, up to any failure."""
    checkpoints = [Cue("checkpoint", i) for i in range(len(truth.checkpoints))]
    diagnosis = [
        Cue("sham" if truth.part is Part.WHOLE else "warm_up", truth.focal_station),
        *(Cue("episode", i) for i in range(len(truth.episodes))),
        *(Cue("concurrent", len(truth.episodes) + i) for i in range(len(truth.concurrent))),
    ]
    due = {
        Part.WHOLE: checkpoints + diagnosis,
        Part.HISTORY: [Cue("progress", trials) for trials in truth.progress],
        Part.TEST: [*diagnosis, Cue("revision"), *checkpoints],
        Part.FROZEN: diagnosis,
    }[truth.part] + [Cue("end")]
    found = [event for event in events if isinstance(event, Cue)]
    _compare("a cue", found, due[-1:] if truth.battery else due, cut_short=bool(ending.failure))


def check_executed(slots: Sequence[int], events: Sequence[Event]) -> None:
    """Each tag must have its executed command, whose slots these are."""
    tags = sum(isinstance(event, Command) for event in events)
    _compare("an executed command", slots, range(tags), cut_short=False)


def check_resets(slots: Collection[int], events: Sequence[Event], truth: Truth) -> None:
    """Each trial with a record must have its reset, or else none of them."""
    if slots and not _recorded(events) - set(range(truth.inherited)) <= set(slots):
        raise SequenceError("a trial's reset error is missing")


def check_shared(slots: Sequence[int], events: Sequence[Event]) -> None:
    """Each trial with a record must have its number among the shared ones, or else none of them."""
    if slots:
        _compare("the number of a shared trial", slots, sorted(_recorded(events)), cut_short=False)


def check_lost(slots: Sequence[int], events: Sequence[Event]) -> None:
    """Each trial with no readings must have its cause, whose slots these are."""
    records = (event for event in events if isinstance(event, Record))
    due = [slot for slot, record in enumerate(records) if record == LOST]
    _compare("the cause of a lost trial", slots, due, cut_short=False)


def _recorded(events: Sequence[Event]) -> set[int]:
    records = (event for event in events if isinstance(event, Record))
    return {slot for slot, record in enumerate(records) if record != LOST}


def check_reports(
    agent: str,
    condition: str,
    reports: Sequence[Output | Ending],
    events: Sequence[Event],
    part: Part,
) -> None:
    """A twin must have reported all that the events asked of it, and then ended or gone on."""
    twin = f"{agent} in {condition}"
    outputs = [report for report in reports if isinstance(report, Output)]
    ending = reports[-1] if isinstance(reports[-1], Ending) else None
    if len(reports) - len(outputs) != bool(ending) or not (ending or part is Part.HISTORY):
        raise SequenceError(f"the ending of {twin} is missing or repeated")
    cut_short = bool(ending and ending.failure)
    for kind, due in _reports_due(events).items():
        found = [output.index for output in outputs if output.kind == kind]
        if kind == "latents":  # Every twin has the first three stages, and some have more.
            due = sorted({*due, *found, *[STAGES.index("developed")] * (part is Part.TEST)})
        elif kind == "progress" and condition == NEWBORN.name:
            due = [0]
        if found or kind in ("progress", "answers", "sites"):
            _compare(f"one of the {kind} of {twin}", found, due, cut_short=cut_short)


def _reports_due(events: Sequence[Event]) -> dict[str, list[int]]:
    due: dict[str, list[int]] = {"progress": [], "answers": [], "sites": []}
    due |= {"latents": [0, 1, 2], "clock": [0], "exam": list(range(len(DIMENSIONS)))}
    cue = Cue("checkpoint")
    for event in events:
        if isinstance(event, Cue):
            cue = event
            if cue.kind in ("progress", "checkpoint"):
                due["answers" if cue.kind == "checkpoint" else "progress"].append(cue.index)
        elif isinstance(event, Record) and event != LOST and cue.kind in ("episode", "concurrent"):
            due["sites"].append(cue.index)
    return due | {"resources": due["answers"]}


def _compare(what: str, found: Sequence[object], due: Sequence[object], *, cut_short: bool) -> None:
    if list(found) != list(due[: len(found)] if cut_short else due):
        raise SequenceError(f"{what} is missing, repeated or out of order")


def lost_trials(bag: Path, planned: Callable[[Truth], int]) -> str:
    """Such as `3, 17-20`, counting from 0; `41-` runs to an unknown end. Empty if none is lost."""
    slots: dict[str, set[int]] = defaultdict(set)
    wanted = {*_PARTS, m.TRUTH, m.CUE, m.LOST, m.ENDING}
    total, failed = None, False
    with suppress(BagError):  # Not even a bag: all is lost.
        for topic, message in read_messages(bag, wanted.__contains__, []):
            if topic == m.TRUTH:
                total = planned(m.from_text(Truth, message))
            elif topic == m.LOST:  # The rest of that episode never took place.
                total = None
            elif topic == m.CUE:
                slot, cue = m.cue_of(message)
                total = slot if cue.kind == "end" else total
            elif topic == m.ENDING:
                failed = bool(m.ending_of(message).failure)
            else:
                slots[topic].add(m.from_numbers(message)[0])
    whole = set.intersection(*(slots[part] for part in _PARTS))
    reached = max(whole, default=-1) + 1
    if failed:  # The later trials never took place.
        total = reached
    lost = sorted(set(range(reached if total is None else total)) - whole)
    runs = [[slot for _, slot in run] for _, run in groupby(enumerate(lost), lambda p: p[1] - p[0])]
    spans = [str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs]
    return ", ".join([*spans, f"{reached}-"] if total is None else spans)
