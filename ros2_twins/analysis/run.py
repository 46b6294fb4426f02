"""Everything that is computed from a run's folder."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from ros2_twins.analysis.decoding import Decodability, SkillDecoder
from ros2_twins.analysis.estimands import estimate
from ros2_twins.analysis.scoring import Row, anchor_row, reset_row, twin_rows
from ros2_twins.bags.reader import BagError
from ros2_twins.bags.stream import StreamLog, read_stream
from ros2_twins.errors import TwinsError
from ros2_twins.protocol.conditions import E, Stream
from ros2_twins.protocol.truth import Assignment
from ros2_twins.study.folder import RunFolder

NOT_RESET = "this is the total decoupling effect, as some trials did not start from rest"
_WHO = ["family", "agent", "failed"]
_COLUMNS = {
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
}


@dataclass(frozen=True, eq=False)
class Results:
    """The tables of `results/`, which docs/runs.md describes, over the finished anchors."""

    folder: RunFolder
    estimands: pd.DataFrame
    decodability: dict[str, Decodability]
    scores: pd.DataFrame
    diagnoses: pd.DataFrame
    recovery: pd.DataFrame
    flips: pd.DataFrame
    twins: pd.DataFrame
    anchors: pd.DataFrame

    @property
    def assigned(self) -> int:
        return len(self.folder.manifest.assignments)

    @property
    def complete(self) -> bool:
        return len(self.anchors) == self.assigned

    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: getattr(self, name) for name in ("estimands", *_COLUMNS)}


def analyse(folder: RunFolder, advance: Callable[[], None] = lambda: None) -> Results:
    """`advance` is called as each anchor is read."""
    finished = [a for a in folder.manifest.assignments if folder.is_finished(a)]
    if not finished:
        raise TwinsError(f"{folder.path} has no finished anchor yet; {folder.how_to_resume}")
    rows: dict[str, list[Row]] = defaultdict(list)
    decoders: dict[str, SkillDecoder] = defaultdict(SkillDecoder)
    for assignment in finished:
        logs = {}
        for stream in folder.streams:
            logs[stream.name], scored = _read(folder, assignment, stream)
            for table, row in scored:
                rows[table].append(row)
        rows["anchors"].append(anchor_row(logs[E.name]) | reset_row(list(logs.values())))
        decoders[assignment.family].add(logs[E.name])
        advance()

    tables = {name: pd.DataFrame(rows[name], columns=names) for name, names in _COLUMNS.items()}
    plan = folder.study.analysis
    estimands = estimate(
        tables["scores"],
        tables["diagnoses"],
        draws=plan.draws,
        alpha=plan.alpha,
        two_sided=plan.two_sided,
        margin=plan.equivalence_margin,
    )
    estimands["complete"] = complete = len(finished) == len(folder.manifest.assignments)
    if not complete:  # An interim look must not pass for a result.
        estimands[["p", "p_holm"]] = float("nan")
        estimands.loc[:, ["rejected", "equivalent"]] = pd.NA
    if tables["anchors"].unreset_trials.any():
        coupling = estimands.contrast == "tau_couple"
        notes = estimands.note[coupling]
        estimands.loc[coupling, "note"] = ["; ".join(filter(None, [NOT_RESET, n])) for n in notes]
    decodability = {family: decoder.result() for family, decoder in decoders.items()}
    return Results(folder, estimands, decodability, **tables)


def _read(
    folder: RunFolder, assignment: Assignment, stream: Stream
) -> tuple[StreamLog, list[tuple[str, Row]]]:
    bag = folder.bag(assignment, stream)
    try:
        log = read_stream(bag)
        found = log.truth.seed, log.truth.anchor, log.condition
        if found != (folder.study.seed, assignment.anchor, stream.condition.name):
            raise BagError("it holds seed {}, anchor {}, condition {}".format(*found))
        return log, list(twin_rows(stream, log))
    except BagError as error:
        cause = str(error) if str(bag) in str(error) else f"{bag}: {error}"
        raise BagError(
            f"{cause}. Restore it from a copy, or move it away and {folder.how_to_resume}"
        ) from None
