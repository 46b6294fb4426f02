"""What the analysis keeps of each anchor's bags. Anchors are read apart, and joined in order."""

import os
from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from ros2_twins.analysis import concurrent, emergence
from ros2_twins.analysis.capability.profiler import Profiler
from ros2_twins.analysis.decoding import SkillDecoder
from ros2_twins.analysis.referee.collect import Referee
from ros2_twins.analysis.rows import Rows
from ros2_twins.analysis.scoring import Row, anchor_row, reset_row, twin_rows
from ros2_twins.bags.storage import BagError, Loss
from ros2_twins.protocol.conditions import E, Stream
from ros2_twins.protocol.evaluations import Evaluation
from ros2_twins.protocol.truth import Assignment
from ros2_twins.recording.completeness import lost_trials
from ros2_twins.recording.stream_log import StreamLog
from ros2_twins.study.file import Study
from ros2_twins.study.folder import RunFolder

MAX_TOLD = 6
_WHO = ["family", "agent", "failed"]
COLUMNS = {
    "scores": ["anchor", "condition", "y_r", *_WHO, "area", "gate"],
    "diagnoses": ["anchor", "condition", "true_site", "predicted_site", *_WHO, "episode", "fault"],
    "recovery": ["anchor", "condition", "trials", "recovery", *_WHO],
    "flips": ["anchor", "condition", "flips", *_WHO],
    "twins": ["anchor", "condition", *_WHO, "failure", "as_live"],
    "anchors": [
        *("anchor", "family", "change", "change_trial", "revealing_skills"),
        *("worlds_redrawn", "faults_redrawn"),
        *("b_limit_area", "b_limit_gate", "d_limit_area", "d_limit_gate"),
        *("reset_error_max_mm", "unreset_trials"),
    ],
    "damage": ["anchor", "stream", "scored", "lost_trials", "cause", "readable"],
    "phi": emergence.COLUMNS,
    "concurrent": concurrent.COLUMNS,
}


class AnchorScores:
    def __init__(self, study: Study) -> None:
        self.rows = Rows(COLUMNS)
        self.decoders: dict[str, SkillDecoder] = defaultdict(SkillDecoder)
        self.referee, self.profiler = Referee(study.analysis.primary), Profiler(study)

    def extend(self, later: "AnchorScores") -> None:
        self.rows.extend(later.rows)
        for family, decoder in later.decoders.items():
            self.decoders[family].extend(decoder)
        self.referee.extend(later.referee)
        self.profiler.extend(later.profiler)


def score_anchor(folder: RunFolder, assignment: Assignment) -> AnchorScores:
    scores, primary = AnchorScores(folder.study), folder.study.analysis.primary
    damage: list[Row] = []
    streams = {s: _read(folder, assignment, s, damage) for s in folder.streams}
    logs = {stream: read[0] for stream, read in streams.items() if read}
    # Contrasts are paired, so one lost stream takes its anchor along. It is not scored as a
    # failure: that would blame a learner for a disk. A control's loss costs only that control.
    needed = [stream for stream in folder.streams if _enters_the_tests(stream, primary)]
    whole = all(stream in logs for stream in needed)
    for row in damage:
        scores.rows.add("damage", row | {"scored": whole})
    if whole:
        for table, row in (scored for read in streams.values() if read for scored in read[1]):
            scores.rows.add(table, row)
        prescribed = next(log for stream, log in logs.items() if stream.name == E.name)
        scores.rows.add("anchors", anchor_row(prescribed) | reset_row([logs[s] for s in needed]))
        scores.decoders[assignment.family].add(prescribed)
        scores.referee.add({stream: log for stream, log in logs.items() if stream.agents})
        scores.profiler.add(logs)
    return scores


def _enters_the_tests(stream: Stream, primary: Evaluation) -> bool:
    restored = bool(stream.condition.forks) and stream.condition.coupled
    return stream.condition.main or (restored and primary is Evaluation.ADAPTIVE)


def describe_damage(damage: pd.DataFrame) -> Iterator[str]:
    """A sentence for each of the table's first rows."""
    for _, row in damage[:MAX_TOLD].iterrows():
        lost = f"has lost trials {row.lost_trials}" if row.lost_trials else "has lost no trial"
        fate = "is still scored" if row.scored else "is left out"
        yield f"Stream {row.stream} of {row.anchor} {lost}, and the anchor {fate}: {row.cause}."


def _read(
    folder: RunFolder, assignment: Assignment, stream: Stream, damage: list[Row]
) -> tuple[StreamLog, list[tuple[str, Row]]] | None:
    """The stream and its rows, or None if any of it is lost. Adds a row to `damage` if need be."""
    bag, read = folder.bag(assignment, stream), None
    losses: list[Loss] = []
    causes, lost = [], ""
    try:
        log = folder.read(assignment, stream, losses)
        latents = [("phi", row) for row in emergence.latent_rows(stream, log)]
        pairs = (("concurrent", row) for row in concurrent.concurrent_rows(stream, log))
        read = log, [*twin_rows(stream, log), *latents, *pairs]
    except BagError as error:
        causes, lost = [str(error)], lost_trials(bag, folder.study.trials.total)
    if causes := [*map(str, losses[:MAX_TOLD]), *causes]:
        # Without the folder's path, so that a moved run gives the same results.
        cause = "; ".join(c.rstrip(".") for c in causes).replace(f"{bag.parent}{os.sep}", "")
        damage.append(
            {
                "anchor": assignment.anchor,
                "stream": stream.name,
                "lost_trials": lost,
                "cause": cause,
                "readable": read is not None,
            }
        )
    return read
