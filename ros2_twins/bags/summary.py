"""What a bag really holds, found by reading and decoding every message."""

from array import array
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ros2_twins.bags.clocks import AUTO, GAP, HEADER, RECEIVE, Clocks, Times, stamp_of, usual_step
from ros2_twins.bags.commands import playback_cautions
from ros2_twins.bags.definitions import JOINT_STATE, Decoder, check_joints
from ros2_twins.bags.reader import Reader
from ros2_twins.bags.storage import BagError, Topic, best_effort

# Two publishers in turn make half the steps alike, and no one rate.
_STEADY_SHARE, _STEADY_SPREAD, _STEADY_STEPS = 0.6, 0.3, 5


@dataclass
class TopicSummary:
    """Times are by `clock`. `gaps` and `missing` are None for a topic with no steady rate."""

    type: str
    count: int = 0
    undecodable: int = 0
    best_effort: bool = False
    clock: str | None = None
    first_ns: int | None = None
    last_ns: int | None = None
    rate_hz: float | None = None
    """The mean, gaps included."""
    longest_step_s: float | None = None
    gaps: int | None = None
    missing: int | None = None
    """How many messages the gaps would hold at the steady rate."""


@dataclass
class Summary:
    topics: dict[str, TopicSummary]
    count: int
    files: list[str]
    duration_s: float
    """From the earliest receive time to the latest."""
    damage: list[str]
    cautions: list[str]


@dataclass
class _Seen:
    received: "array[int]" = field(default_factory=lambda: array("q"))
    stamps: "array[int]" = field(default_factory=lambda: array("q"))
    publishers: "array[int]" = field(default_factory=lambda: array("I"))
    joints: dict[frozenset[str], int] = field(default_factory=dict)
    names: set[str] = field(default_factory=set)
    undecodable: list[int] = field(default_factory=list)
    failed: Decoder | None = None

    def add(self, time_ns: int, decoder: Decoder, message: Any) -> None:
        if message is None:
            self.undecodable.append(len(self.received))
            self.failed = decoder
        self.received.append(time_ns)
        self.stamps.append(stamp_of(message))
        # An arm and a gripper on one topic each have their own rate.
        listed = message.name if message and decoder.type == JOINT_STATE else ()
        if (names := frozenset(listed)) not in self.joints:
            self.names |= names
            check_joints(decoder.topic.name, max(len(self.names), len(listed)))
        self.publishers.append(self.joints.setdefault(names, len(self.joints)))


def summarise(reader: Reader) -> Summary:
    seen: dict[str, _Seen] = defaultdict(_Seen)
    for time_ns, topic, data, _, _ in reader.stored(lambda _: True):
        decoder = reader.decoder(topic)
        seen[topic.name].add(time_ns, decoder, decoder(data))
    damage = [str(loss) for loss in reader.losses or ()]
    if damage and not reader.topics:
        raise BagError(f"nothing can be read: {'; '.join(damage[:3])}")
    declared: dict[str, list[Topic]] = defaultdict(list)
    for topic in reader.topics:
        declared[topic.name].append(topic)

    topics: dict[str, TopicSummary] = {}
    cautions: list[str] = []
    for name, kinds in sorted(declared.items()):
        found = seen[name]
        topics[name] = summary = TopicSummary(
            " or ".join(dict.fromkeys(topic.type for topic in kinds)),
            len(found.received),
            len(found.undecodable),
            any(best_effort(topic.qos) for topic in kinds),
        )
        if found.failed:
            what = f"{summary.undecodable} messages of {name} cannot be decoded"
            (damage if found.failed.store else cautions).append(f"{what}: {found.failed.problem}.")
        if summary.count:
            cautions += _time(name, found, summary)
    cautions += playback_cautions(reader.topics)
    if strays := reader.folder.strays:
        names = ", ".join(path.name for path in strays[:5])
        cautions.append(f"{len(strays)} more files in the folder are no part of this bag: {names}.")
    ends = [end(each.received) for each in seen.values() if each.received for end in (min, max)]
    return Summary(
        topics,
        sum(topic.count for topic in topics.values()),
        [path.name for path in reader.folder.files],
        (max(ends) - min(ends)) / 1e9 if ends else 0.0,
        damage,
        [*reader.repairs(), *cautions],
    )


def _time(name: str, seen: _Seen, summary: TopicSummary) -> list[str]:
    """Fills in the times of `summary`, and returns the cautions."""
    decoded = np.ones(summary.count, bool)
    decoded[seen.undecodable] = summary.undecodable == summary.count
    received, stamps = np.asarray(seen.received)[decoded], np.asarray(seen.stamps)[decoded]
    clocks = Clocks(name)
    clocks.add(received, stamps)
    summary.clock = clocks.choose(AUTO)
    times = {HEADER: stamps, RECEIVE: received}[summary.clock]
    summary.first_ns, summary.last_ns = int(times[0]), int(times[-1])
    publishers = np.asarray(seen.publishers)[decoded]
    order = np.argsort(publishers, kind="stable")
    each = np.split(times[order], np.flatnonzero(np.diff(publishers[order])) + 1)
    # Time is counted within a publisher, as the stamps of two need not be in order.
    span_ns = max(float(np.diff(own).clip(0).sum(dtype=float)) for own in each)
    if span_ns := max(span_ns, float(np.ptp(times))):
        resets = min(int((np.diff(own) < 0).sum()) for own in each)
        summary.rate_hz = (len(times) - 1 - resets) / span_ns * 1e9
        summary.longest_step_s = max(int(np.diff(own).max(initial=0)) for own in each) / 1e9
    cautions = clocks.cautions(summary.clock)
    if steady := [found for own in each if (found := _gaps(own))]:
        summary.gaps, summary.missing = map(sum, zip(*steady, strict=True))
    if summary.gaps:
        cause = " Its publisher is best-effort, so they may be drops." * summary.best_effort
        cautions.append(
            f"{name} has {summary.gaps} gaps, which at its usual rate would hold about "
            f"{summary.missing} messages.{cause}"
        )
    return cautions


def _gaps(times: Times) -> tuple[int, int] | None:
    steps = np.diff(times)
    steps = steps[steps >= 0] / (usual_step(times) or 1)
    if len(steps) < _STEADY_STEPS or (abs(steps - 1) < _STEADY_SPREAD).mean() < _STEADY_SHARE:
        return None
    gaps = steps > GAP
    # A late message makes a long step and then a short one, and nothing is missing.
    missing = (np.rint(steps) - 1).sum()
    return int(gaps.sum()), max(int(missing), 0)
