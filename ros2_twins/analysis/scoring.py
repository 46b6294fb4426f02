"""Scores one anchor from its bags, by intention to treat. It runs no learner and no physics."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from ros2_twins.bags.storage import BagError
from ros2_twins.protocol.conditions import MAIN_TWINS, Stream
from ros2_twins.protocol.evaluator import Evaluator, Revision, verdict
from ros2_twins.protocol.truth import Truth
from ros2_twins.recording.stream_log import StreamLog, TwinLog
from ros2_twins.trial import Site
from ros2_twins.worlds.families import family_of

Row: TypeAlias = dict[str, Any]
TWIN_NAMES = ["anchor", "condition", "family", "agent"]


@dataclass(frozen=True)
class TwinScore:
    """After a failure the revision is worth 0 and every verdict is None, a miss."""

    revision: Revision
    verdicts: tuple[Site | None, ...]
    failure: str


@lru_cache(1)
def evaluator_of(log: StreamLog) -> Evaluator:
    return Evaluator(log.facts, log.oracles, log.truth.world.after.classes)


def score_twin(twin: TwinLog, truth: Truth, evaluator: Evaluator) -> TwinScore:
    checkpoints, episodes = range(len(truth.checkpoints)), range(len(truth.episodes))
    if twin.ending and twin.ending.failure:
        worst = Revision((0.0,) * len(checkpoints), gate=False, flips=0)
        return TwinScore(worst, (None,) * len(episodes), twin.ending.failure)
    # Lost messages are damage. Scoring them as a failure would blame the learner for a disk.
    if not twin.ending or set(twin.answers) != set(checkpoints) or set(episodes) - set(twin.sites):
        raise BagError("some of a twin's answers are missing")
    return TwinScore(
        evaluator.score([twin.answers[i] for i in checkpoints]),
        tuple(verdict(twin.sites[i], truth.episodes[i]) for i in episodes),
        failure="",
    )


def twin_names(truth: Truth, agent: str, condition: str) -> Row:
    """The cells that say whose a row is, under the columns `TWIN_NAMES`."""
    return dict(zip(TWIN_NAMES, (truth.anchor, condition, truth.family, agent), strict=True))


def main_twins(stream: Stream, log: StreamLog) -> Iterator[tuple[Row, TwinLog | None]]:
    """Yield the names of each main-line twin of `stream`, and its reports, or None if it failed."""
    for agent in stream.agents:
        for condition in (name for name in stream.condition.twins if name in MAIN_TWINS):
            twin = log.twin(agent, condition)
            sound = twin and twin.ending and not twin.ending.failure
            yield twin_names(log.truth, agent, condition), twin if sound else None


def twin_rows(stream: Stream, log: StreamLog) -> Iterator[tuple[str, Row]]:
    """Yield (table, row) for the stream's twins of the main line. Any twin's loss is an error."""
    truth, evaluator = log.truth, evaluator_of(log)
    for agent in stream.agents:
        live = log.twin(agent, stream.condition.name) or TwinLog()
        for condition in stream.condition.twins:
            twin = log.twin(agent, condition) or TwinLog()
            score = score_twin(twin, truth, evaluator)
            if condition not in MAIN_TWINS:
                continue
            who = twin_names(truth, agent, condition) | {"failed": bool(score.failure)}
            yield "twins", who | {"failure": score.failure, "as_live": twin_equals(twin, live)}
            yield from _revision_rows(who, score.revision, truth)
            yield from (("diagnoses", who | row) for row in diagnosis_rows(score.verdicts, truth))


def diagnosis_rows(verdicts: Sequence[Site | None], truth: Truth) -> Iterator[Row]:
    for i, (episode, site) in enumerate(zip(truth.episodes, verdicts, strict=True)):
        sites = {"true_site": str(episode.fault.site), "predicted_site": str(site or "none")}
        yield sites | {"episode": i, "fault": episode.fault.kind}


def _revision_rows(who: Row, revision: Revision, truth: Truth) -> Iterator[tuple[str, Row]]:
    if truth.world.before == truth.world.after:
        yield "flips", who | {"flips": np.nan if who["failed"] else revision.flips}
        return
    yield "scores", who | {"y_r": revision.y_r, "area": revision.area, "gate": revision.gate}
    for trials, recovery in zip(truth.checkpoints, revision.recovery, strict=True):
        yield "recovery", who | {"trials": trials, "recovery": recovery}


def reset_row(logs: Sequence[StreamLog]) -> Row:
    """How far from rest an anchor's trials began. In-process, only a catch can keep one away.

    A hardship is always simulated, and can mislead the camera that measures this.
    """
    measured = () if family_of(logs[0].truth.family).hardship else logs
    resets = [reset for log in measured for reset in log.resets.values()]
    unreset = sum(reset.error_mm > reset.tolerance_mm for reset in resets)
    if not (setting := logs[0].truth.world.after).resets:
        pasts = (log.executed[:slot] for log in logs for slot in range(len(log.executed)))
        unreset = sum(bool(setting.left_by(past).caught) for past in pasts)
    return {
        "reset_error_max_mm": max((reset.error_mm for reset in resets), default=np.nan),
        "unreset_trials": unreset,
    }


def anchor_row(log: StreamLog) -> Row:
    """What the world was, and what B and D would score on it with unlimited data."""
    truth, evaluator = log.truth, evaluator_of(log)
    altered = zip(log.facts.commands, evaluator.altered, strict=True)
    row: Row = {
        "anchor": truth.anchor,
        "family": truth.family,
        "change": str(truth.world.change),
        "change_trial": truth.change_slot,
        "revealing_skills": len({command.skill for command, cells in altered if cells.any()}),
        "worlds_redrawn": truth.worlds_redrawn,
        "faults_redrawn": truth.faults_redrawn,
    }
    if evaluator.altered.any():
        for control, within_cost in (("b", False), ("d", True)):
            limit = evaluator.ceiling(within_cost=within_cost)
            row |= {f"{control}_limit_area": limit.area, f"{control}_limit_gate": int(limit.gate)}
    return row


def twin_equals(a: TwinLog, b: TwinLog) -> bool:
    """Whether two twins gave the same answers, site posteriors and latents, to the last bit."""
    return all(
        ours.keys() == theirs.keys() and all(np.array_equal(ours[i], theirs[i]) for i in ours)
        for ours, theirs in ((a.answers, b.answers), (a.sites, b.sites), (a.latents, b.latents))
    )
