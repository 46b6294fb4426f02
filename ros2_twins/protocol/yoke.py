"""Feeds a recorded stream to a passive twin."""

from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from ros2_twins.errors import TwinsError
from ros2_twins.protocol.conditions import Tags
from ros2_twins.protocol.events import Cue, Ending, Event
from ros2_twins.protocol.twin import Twin
from ros2_twins.trial import Command, Look, Record

T = TypeVar("T")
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


class TagTiming(Generic[T]):
    """Withholds each tag, lets it pass, or holds it back until its record has passed."""

    def __init__(self, tags: Tags) -> None:
        self._tags = tags
        self._late: list[T] = []

    def due(self, item: T, *, is_tag: bool, is_record: bool) -> list[T]:
        """What the twin gets when the stream has come to `item`."""
        if is_tag and self._tags in (Tags.WITHHELD, Tags.RETROSPECTIVE):
            self._late = [item] if self._tags is Tags.RETROSPECTIVE else []
            return []
        return [item, *self._late] if is_record else [item]


def replay(events: Iterable[Event], ending: Ending, twin: Twin, tags: Tags) -> None:
    """A stream's failure is its replays' failure too."""
    timing: TagTiming[Event] = TagTiming(tags)
    for event in events:
        is_tag, is_record = isinstance(event, Command), isinstance(event, Record)
        for due in timing.due(event, is_tag=is_tag, is_record=is_record):
            twin.handle(due)
    twin.end(ending.failure)
