"""Checks that no message of a stream was lost or repeated. Each raises `YokeError`.

Checksums cannot show a message that never reached the writer, and a twin that lost its last
posterior would still be given a plausible verdict from the one before.
"""

from collections.abc import Collection, Sequence

from ros2_twins.protocol.battery.exam import DIMENSIONS
from ros2_twins.protocol.events import STAGES, Cue, Ending, Event, Output
from ros2_twins.protocol.truth import Truth
from ros2_twins.protocol.yoke import YokeError
from ros2_twins.trial import Command, Look, Record


def check_cues(events: Sequence[Event], truth: Truth, ending: Ending) -> None:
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
    tags = sum(isinstance(event, Command) for event in events)
    _compare("an executed command", slots, range(tags), cut_short=False)


def check_resets(slots: Collection[int], events: Sequence[Event], truth: Truth) -> None:
    """Only a rig with a reset check has any."""
    looks = sum(isinstance(event, Look) for event in events)
    if slots and not set(range(truth.inherited, looks)) <= set(slots):
        raise YokeError("a trial's reset error is missing")


def check_reports(twin: str, reports: Sequence[Output | Ending], events: Sequence[Event]) -> None:
    *outputs, ending = reports
    if not isinstance(ending, Ending) or any(isinstance(output, Ending) for output in outputs):
        raise YokeError(f"the ending of {twin} is missing or repeated")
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
        raise YokeError(f"{what} is missing, repeated or out of order")
