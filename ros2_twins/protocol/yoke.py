"""Feeds a recorded stream to a passive twin."""

from collections.abc import Iterable, Iterator

from ros2_twins.errors import TwinsError
from ros2_twins.protocol.events import Cue, Ending, Event
from ros2_twins.protocol.twin import Twin
from ros2_twins.trial import Command, Look, Record

_ORDER = (Look, Command, Record)
_NAMES = {Cue: "cue", Look: "look", Command: "tag", Record: "record"}


class YokeError(TwinsError):
    """A stream has a message lost, repeated or out of order."""


def in_order(numbered: Iterable[tuple[int, Event]]) -> Iterator[Event]:
    """Yield the events, checking that slots count up from 0, each with look, tag and record."""
    position = 0
    for slot, event in numbered:
        due_slot, step = divmod(position, len(_ORDER))
        between_trials = isinstance(event, Cue) and step == 0
        if slot != due_slot or not (between_trials or isinstance(event, _ORDER[step])):
            raise YokeError(
                f"the {_NAMES[_ORDER[step]]} of trial {due_slot} was due, "
                f"but the {_NAMES[type(event)]} of trial {slot} came"
            )
        position += not between_trials
        yield event


def replay(events: Iterable[Event], ending: Ending, twin: Twin, *, tagged: bool) -> None:
    """A stream's failure is its replays' failure too."""
    for event in events:
        if tagged or not isinstance(event, Command):
            twin.handle(event)
    twin.end(ending.failure)
