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
from ros2_twins.protocol.events import STAGES, Cue, Ending, Event, Output
from ros2_twins.protocol.truth import Truth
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
    due = [
        *(Cue("checkpoint", i) for i in range(len(truth.checkpoints))),
        Cue("sham", truth.focal_station),
        *(Cue("episode", i) for i in range(len(truth.episodes))),
        *(Cue("concurrent", len(truth.episodes) + i) for i in range(len(truth.concurrent))),
        Cue("end"),
    ]
    found = [event for event in events if isinstance(event, Cue)]
    _compare("a cue", found, due[-1:] if truth.battery else due, cut_short=bool(ending.failure))


def check_executed(slots: Sequence[int], events: Sequence[Event]) -> None:
    """Each tag must have its executed command, whose slots these are."""
    tags = sum(isinstance(event, Command) for event in events)
    _compare("an executed command", slots, range(tags), cut_short=False)


def check_resets(slots: Collection[int], events: Sequence[Event], truth: Truth) -> None:
    """Each look must have its reset, or else none of them."""
    looks = sum(isinstance(event, Look) for event in events)
    if slots and not set(range(truth.inherited, looks)) <= set(slots):
        raise SequenceError("a trial's reset error is missing")


def check_reports(twin: str, reports: Sequence[Output | Ending], events: Sequence[Event]) -> None:
    """A twin must have reported all that the events asked of it, and then ended."""
    *outputs, ending = reports
    if not isinstance(ending, Ending) or any(isinstance(output, Ending) for output in outputs):
        raise SequenceError(f"the ending of {twin} is missing or repeated")
    for kind, due in _reports_due(events).items():
        found = [o.index for o in outputs if isinstance(o, Output) and o.kind == kind]
        if found or kind in ("answers", "sites"):  # a twin need not report the others
            _compare(f"one of the {kind} of {twin}", found, due, cut_short=bool(ending.failure))


def _reports_due(events: Sequence[Event]) -> dict[str, list[int]]:
    due: dict[str, list[int]] = {"answers": [], "sites": [], "latents": [], "clock": [0]}
    due["exam"] = list(range(len(DIMENSIONS)))
    cue = Cue("checkpoint")
    for event in events:
        if isinstance(event, Cue):
            cue = event
            if cue.kind == "checkpoint":
                due["answers"].append(cue.index)
            elif cue.trials:
                due["latents"] += range(len(STAGES))
        elif isinstance(event, Record) and cue.kind in ("episode", "concurrent"):
            due["sites"].append(cue.index)
    return due | {"resources": due["answers"]}


def _compare(what: str, found: Sequence[object], due: Sequence[object], *, cut_short: bool) -> None:
    if list(found) != list(due[: len(found)] if cut_short else due):
        raise SequenceError(f"{what} is missing, repeated or out of order")


def lost_trials(bag: Path, planned: Callable[[Truth], int]) -> str:
    """Such as `3, 17-20`, counting from 0; `41-` runs to an unknown end. Empty if none is lost."""
    slots: dict[str, set[int]] = defaultdict(set)
    total, failed = None, False
    with suppress(BagError):  # Not even a bag: all is lost.
        for topic, message in read_messages(bag, {*_PARTS, m.TRUTH, m.ENDING}.__contains__, []):
            if topic == m.TRUTH:
                total = planned(m.from_text(Truth, message))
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
