"""Makes a run's folder from a plain `ros2 bag record` of the graph.

A recorder keeps no order between topics, and may miss messages. The wires' numbers restore the
order. Whatever is missing stays missing, and the analysis says what it was.
"""

import json
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ros2_twins.bags import messages as m
from ros2_twins.bags.reader import read_messages
from ros2_twins.bags.storage import BagError, Loss
from ros2_twins.bags.stream import read_stream
from ros2_twins.bags.writer import BagWriter
from ros2_twins.errors import TwinsError
from ros2_twins.files import write_whole
from ros2_twins.graph import topics, wires
from ros2_twins.graph.wire import unnumbered
from ros2_twins.protocol.conditions import Stream
from ros2_twins.protocol.truth import Assignment, Truth
from ros2_twins.study.folder import RunFolder, bag_name, locked, require_run_or_empty
from ros2_twins.study.manifest import Manifest

_OPENING = ("header", "facts", "truth/anchor", "truth/oracles")
_MARK = ".imported"
_Numbered = dict[int, tuple[str, Any]]


@dataclass
class _Take:
    """One launch's messages of one anchor: by stream or twin, then by number."""

    sources: dict[str, _Numbered] = field(default_factory=lambda: defaultdict(dict))
    first_trial: float = float("inf")

    def anchor(self) -> str | None:
        stored = (item for source in self.sources.values() for item in source.values())
        return next((m.from_text(Truth, v).anchor for topic, v in stored if topic == m.TRUTH), None)


def import_recording(bag: Path, out: Path) -> list[str]:
    """Returns what was wrong with the recording. Anchors that `out` holds whole are left alone."""
    if out.resolve().is_relative_to(bag.resolve()):
        raise TwinsError(f"--out must lie outside {bag}, which is never modified")
    prefix, manifest = _manifest_in(bag)
    require_run_or_empty(out)
    out.mkdir(parents=True, exist_ok=True)
    losses: list[Loss] = []
    nameless = 0
    with locked(out):
        if not (file := out / "manifest.json").exists():
            write_whole(file, manifest)
        if json.loads(file.read_bytes()) != json.loads(manifest):
            raise TwinsError(f"{out} holds a different run from {bag}; choose another --out")
        folder = RunFolder.create(out, Manifest.read(out))
        assignments = {a.anchor: a for a in folder.manifest.assignments}
        for take in _takes(bag, prefix, folder.streams, losses):
            if (anchor := take.anchor()) in assignments:
                _store(take, assignments[anchor], folder)
            else:
                nameless += 1
    problems = [str(loss) for loss in losses]
    if nameless:
        problems.append(f"The recording missed the start of {nameless} of the anchors in it.")
    return problems


def _manifest_in(bag: Path) -> tuple[str, str]:
    """The graph's namespace with a final slash, and the run's manifest."""
    found = {
        (topic.removesuffix(topics.MANIFEST), message.data)
        for topic, message in read_messages(bag, lambda t: t.endswith(f"/{topics.MANIFEST}"), [])
    }
    if len(found) > 1:
        raise BagError(
            f"{bag} holds {len(found)} different runs; record each into a bag of its own"
        )
    if not found:
        raise BagError(
            f"{bag} is neither a run's folder nor a recording of a run, which would hold "
            f"/twins/{topics.MANIFEST}; give the --out of `twins run`, or record every topic"
        )
    return found.pop()


def _takes(
    bag: Path, prefix: str, streams: tuple[Stream, ...], losses: list[Loss]
) -> Iterator[_Take]:
    """Seconds pass between anchors, while oracles are drawn, so their messages never mingle."""
    routes = {}
    for stream in streams:
        for name in wires.STORED:
            routes[f"{prefix}{wires.stream_prefix(stream)}/{name}"] = stream.name, name
        for twin in _twins(stream):
            for name in wires.REPORTS:
                routes[f"{prefix}{twin}/{name}"] = twin, f"{twin}/{name}"
    take, launch = _Take(), prefix + topics.MANIFEST
    for topic, numbered in read_messages(bag, lambda t: t in routes or t == launch, losses):
        if topic == launch:  # Every wire counts from 0 again.
            yield from [take] if take.sources else []
            take = _Take()
            continue
        (source, name), (number, message) = routes[topic], unnumbered(numbered)
        if name in _OPENING and number > take.first_trial:
            yield take
            take = _Take()
        if name in wires.STORED and name not in _OPENING:
            take.first_trial = min(take.first_trial, number)
        if number in take.sources[source]:
            raise BagError(
                f"{bag} repeats message {number} of {topic}; were two runs recorded at once?"
            )
        take.sources[source][number] = m.PREFIX + name, message
    yield from [take] if take.sources else []


def _store(take: _Take, assignment: Assignment, folder: RunFolder) -> None:
    """A later take is a resume, which repeats all of the earlier one, and so replaces it."""
    if folder.is_finished(assignment) and _is_whole(assignment, folder):
        return
    scratch = Path(tempfile.mkdtemp(prefix=".import", dir=folder.path))
    try:
        for stream in folder.streams:
            bag = BagWriter(scratch / bag_name(assignment, stream))
            for source in (stream.name, *_twins(stream)):
                for _, (topic, message) in sorted(take.sources[source].items()):
                    bag.write(topic, message, 0)
            bag.seal()
        if not folder.is_finished(assignment) or _is_ours(assignment, folder):
            for bag_folder in scratch.iterdir():
                (bag_folder / _MARK).touch()
            folder.commit(assignment, scratch)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _is_ours(assignment: Assignment, folder: RunFolder) -> bool:
    """Bags that the yoke wrote hold raw data too, and are never replaced, even when damaged."""
    return all((folder.bag(assignment, stream) / _MARK).exists() for stream in folder.streams)


def _is_whole(assignment: Assignment, folder: RunFolder) -> bool:
    try:
        logs = [read_stream(folder.bag(assignment, stream)) for stream in folder.streams]
    except BagError:
        return False
    return [len(log.twins) for log in logs] == [len(_twins(stream)) for stream in folder.streams]


def _twins(stream: Stream) -> list[str]:
    return [wires.twin_prefix(a, c) for a in stream.agents for c in stream.condition.twins]
