"""One anchor, trial by trial: what the table did, and what its twins had last reported."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ros2_twins.agents.diagnoser import SITE_SETS
from ros2_twins.agents.names import agent_name
from ros2_twins.analysis.scoring import evaluator_of
from ros2_twins.bags.raw import RawTrial, read_raw
from ros2_twins.bags.stream import StreamLog, TwinLog, read_stream
from ros2_twins.errors import TwinsError, UnknownNameError
from ros2_twins.protocol.events import Cue
from ros2_twins.protocol.truth import Assignment
from ros2_twins.study.folder import RunFolder
from ros2_twins.trial import Command, Floats, Record, Site

TWINS = ("A", "E", "B_E", "D")
"""C_E is left out, as it equals E."""
_HOLDS = np.array([[site in sites for site in Site] for sites in SITE_SETS])


@dataclass(frozen=True)
class Belief:
    """A twin's latest reports. Each is empty before its first, and once the twin has failed."""

    groups: tuple[int, ...] = ()
    recovery: tuple[float, ...] = ()
    sites: tuple[float, ...] = ()
    """The chance that each `Site` is faulty."""
    failed: bool = False


@dataclass(frozen=True, eq=False)
class Moment:
    """The end of one trial."""

    slot: int
    issued: Command
    executed: Command
    record: Record
    raw: RawTrial
    block: str
    classes: tuple[int, ...]
    faulty: tuple[Site, ...]
    beliefs: dict[str, Belief]


class Playback:
    """The table is that of `condition`. Every twin has lived as many trials, on its own stream."""

    def __init__(self, folder: RunFolder, anchor: str, agent: str, condition: str) -> None:
        agents = folder.study.agent_names
        self.agent, self.condition = agent_name(agent) if agent else agents[0], condition
        if self.agent not in agents:
            raise UnknownNameError("agent of this run", agent, agents)
        assignment = _assignment(folder, anchor)
        bags = {
            twin: folder.bag(assignment, stream)
            for stream in folder.streams
            for twin in TWINS
            if stream.hosts(self.agent, twin)
        }
        logs = {bag: read_stream(bag) for bag in dict.fromkeys(bags.values())}
        self._twins = {t: logs[bags[t]].twin(self.agent, t) or TwinLog() for t in TWINS}
        self._bag, self.log = bags[condition], logs[bags[condition]]
        if not self.log.trials:
            raise TwinsError(f"{self._bag} has no trial: {self.log.ending.failure}")
        if next(read_raw(self._bag), None) is None:
            raise TwinsError(
                f"the run kept no frames of {assignment.anchor}, as its `keep_raw` is "
                f"`{folder.study.keep_raw}`; watch a family's first anchor under `first`, or run "
                "the study with `keep_raw: all`"
            )
        self._evaluator = evaluator_of(self.log)

    def slots(self, first: int | None, last: int | None) -> range:
        """By default from the rule change, before which no twin is asked anything, to the end."""
        end, change = len(self.log.trials) - 1, self.log.truth.change_slot
        last = end if last is None else last
        first = (change if change <= last else 0) if first is None else first
        if not first <= last <= end:
            raise TwinsError(
                f"the stream has trials 0 to {end}; give --first and --last in that order and range"
            )
        return range(first, last + 1)

    def moments(self, slots: range) -> Iterator[Moment]:
        log, truth = self.log, self.log.truth
        faults = [(episode.fault,) for episode in truth.episodes] + list(truth.concurrent)
        trials = zip(log.trials, log.executed, read_raw(self._bag), _episodes(log), strict=False)
        for slot, (trial, executed, raw, (episode, step)) in islice(
            enumerate(trials), slots.start, slots.stop
        ):
            asked = sum(truth.change_slot + trials <= slot + 1 for trials in truth.checkpoints)
            setting = truth.world.after if slot >= truth.change_slot else truth.world.before
            if episode is not None:
                block = "fault: " + " and ".join(fault.kind for fault in faults[episode])
            elif slot >= truth.sham_slot:
                block = "sham block"
            elif slot >= truth.change_slot:
                block = f"revision: {truth.world.change}"
            else:
                block = "development"
            yield Moment(
                slot,
                trial.command,
                executed,
                trial.record,
                raw,
                block.replace("_", " "),
                _groups(np.equal.outer(setting.classes, setting.classes)),
                () if episode is None else tuple(fault.site for fault in faults[episode]),
                {name: self._belief(t, asked, episode, step) for name, t in self._twins.items()},
            )

    def _belief(self, twin: TwinLog, asked: int, episode: int | None, step: int) -> Belief:
        path = [] if episode is None else twin.paths.get(episode, [])
        if len(twin.answers) < asked or (episode is not None and len(path) <= step):
            return Belief(failed=True)
        answers = [twin.answers[i] for i in range(asked)]
        return Belief(
            _groups(self._evaluator.grouping(answers[-1])) if answers else (),
            tuple(map(self._evaluator.recovery, answers)) if self._evaluator.altered.any() else (),
            tuple(path[step] @ _HOLDS[: len(path[step])]) if path else (),
        )


def _assignment(folder: RunFolder, anchor: str) -> Assignment:
    assignments = folder.manifest.assignments
    named = [a for a in assignments if anchor.strip().lower() in ("", a.anchor)]
    if not named:
        ends = assignments[0].anchor, f"and so on to {assignments[-1].anchor}"
        raise UnknownNameError("anchor", anchor, ends)
    if not folder.is_finished(named[0]):
        raise TwinsError(f"{named[0].anchor} is not finished; {folder.how_to_resume}")
    return named[0]


def _episodes(log: StreamLog) -> Iterator[tuple[int | None, int]]:
    """For each trial, its fault episode, if any, and its place in that."""
    episode, step = None, 0
    for event in log.events:
        if isinstance(event, Cue) and event.kind in ("episode", "concurrent"):
            episode, step = event.index, 0
        elif isinstance(event, Record):
            yield episode, step
            step += 1


def _groups(together: Floats) -> tuple[int, ...]:
    """Numbered by their first stations, so that equal partitions have equal numbers."""
    return tuple(np.unique(together.argmax(axis=1), return_inverse=True)[1].tolist())
