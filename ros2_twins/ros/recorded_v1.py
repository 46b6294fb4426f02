"""Reads a plain recording of version 0.1's graph, which had a topic for each topic of a bag.

Each message carried a running number: in `data[0]`, or as the JSON `[number, value]`.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias, get_args

from ros2_twins.agents.names import slug
from ros2_twins.bags.reader import read_messages
from ros2_twins.bags.storage import BagError, Loss
from ros2_twins.bags.writer import BagWriter
from ros2_twins.protocol.conditions import Stream
from ros2_twins.protocol.events import OutputKind
from ros2_twins.protocol.truth import Assignment, Truth
from ros2_twins.recording import messages as m
from ros2_twins.ros import topics
from ros2_twins.study.folder import RunFolder, bag_name

_OPENING = (m.HEADER, m.FACTS, m.TRUTH, m.ORACLES)
_TRIALS = (m.CUE, m.LOOK, m.TAG, m.RECORD, m.RESET, m.EXECUTED, m.ENDING)
_Anchor: TypeAlias = dict[str, dict[int, tuple[str, Any]]]
"""One launch's messages of one anchor: by stream or twin, then by number."""


def unpack(
    bag: Path, prefix: str, folder: RunFolder, scratch: Path, losses: list[Loss]
) -> Iterator[Assignment | None]:
    """Yield each launch's anchors as their bags come into `scratch`; None if one has no start."""
    assignments = {a.anchor: a for a in folder.manifest.assignments}
    for sources in _anchors(bag, prefix, folder.streams, losses):
        stored = (item for source in sources.values() for item in source.values())
        name = next((m.from_text(Truth, v).anchor for topic, v in stored if topic == m.TRUTH), "")
        assignment = assignments.get(name)
        for stream in folder.streams:
            if assignment:
                writer = BagWriter(scratch / bag_name(assignment, stream))
                for source in (stream.name, *_twins(stream)):
                    for _, (topic, message) in sorted(sources[source].items()):
                        writer.write(topic, message, 0)
                writer.seal()
        yield assignment


def _anchors(
    bag: Path, prefix: str, streams: tuple[Stream, ...], losses: list[Loss]
) -> Iterator[_Anchor]:
    routes: dict[str, tuple[str, str]] = {}
    launch = prefix + topics.MANIFEST
    for stream in streams:
        root = f"{prefix}stream/{stream.name.replace('-', '_')}/"
        routes |= {root + t.removeprefix(m.PREFIX): (stream.name, t) for t in _OPENING + _TRIALS}
        for twin in _twins(stream):
            for kind in (*get_args(OutputKind), "ending"):
                routes[f"{prefix}{twin}/{kind}"] = twin, f"{m.PREFIX}{twin}/{kind}"
    sources: _Anchor = defaultdict(dict)
    first_trial = float("inf")
    for topic, numbered in read_messages(bag, lambda t: t in routes or t == launch, losses):
        source, name = routes.get(topic, ("", ""))
        number, message = _unnumbered(numbered) if source else (0, None)
        if topic == launch or (name in _OPENING and number > first_trial):
            yield from [sources] if sources else []
            sources, first_trial = defaultdict(dict), float("inf")
        if name in _TRIALS:
            first_trial = min(first_trial, number)
        if source and sources[source].setdefault(number, (name, message))[1] is not message:
            raise BagError(
                f"{bag} repeats message {number} of {topic}; were two runs recorded at once?"
            )
    yield from [sources] if sources else []


def _unnumbered(message: Any) -> tuple[int, Any]:
    if isinstance(message.data, str):
        number, value = message.data[1:-1].split(",", 1)
        return int(number), replace(message, data=value)
    layout = replace(message.layout, data_offset=message.layout.data_offset - 1)
    return int(message.data[0]), replace(message, layout=layout, data=message.data[1:])


def _twins(stream: Stream) -> list[str]:
    return [f"twin/{slug(a)}/{c}" for a in stream.agents for c in stream.condition.twins]
