"""Everything that is computed from a run's folder."""

import os
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from ros2_twins.analysis import concurrent, emergence
from ros2_twins.analysis.capability.collect import Profiler
from ros2_twins.analysis.cells import estimate_cells
from ros2_twins.analysis.decoding import Decodability, SkillDecoder
from ros2_twins.analysis.estimands import estimate
from ros2_twins.analysis.referee.collect import Referee
from ros2_twins.analysis.scoring import Row, anchor_row, reset_row, twin_rows
from ros2_twins.bags.losses import lost_trials
from ros2_twins.bags.storage import BagError, Loss
from ros2_twins.bags.stream import StreamLog, read_stream
from ros2_twins.errors import TwinsError
from ros2_twins.protocol.conditions import E, Stream
from ros2_twins.protocol.evaluations import Evaluation
from ros2_twins.protocol.truth import Assignment
from ros2_twins.study.folder import RunFolder

NOT_RESET = "this is the total decoupling effect, as some trials did not start from rest"
MAX_TOLD = 6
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
    "damage": ["anchor", "stream", "scored", "lost_trials", "cause"],
    "phi": emergence.COLUMNS,
    "concurrent": concurrent.COLUMNS,
}


@dataclass(frozen=True, eq=False)
class Results:
    """The tables of `results/`, which docs/runs.md describes, over the whole anchors.

    `estimands`, `cells`, `scores` and `diagnoses` are of the study's primary evaluation.
    """

    folder: RunFolder
    estimands: pd.DataFrame
    cells: pd.DataFrame
    phi_contrasts: pd.DataFrame
    decodability: dict[str, Decodability]
    referee: dict[str, pd.DataFrame]
    capabilities: dict[str, pd.DataFrame]
    """Empty unless the study examines some twins."""
    scores: pd.DataFrame
    diagnoses: pd.DataFrame
    recovery: pd.DataFrame
    flips: pd.DataFrame
    twins: pd.DataFrame
    anchors: pd.DataFrame
    damage: pd.DataFrame
    phi: pd.DataFrame
    concurrent: pd.DataFrame
    concurrent_contrasts: pd.DataFrame

    @property
    def assigned(self) -> int:
        return len(self.folder.manifest.assignments)

    @property
    def complete(self) -> bool:
        return len(self.anchors) == self.assigned

    def tables(self) -> dict[str, pd.DataFrame]:
        own = ("estimands", "cells", "phi_contrasts", "concurrent_contrasts", *_COLUMNS)
        folders = {"referee": self.referee, "capabilities": self.capabilities}
        return {name: getattr(self, name) for name in own} | {
            f"{folder}/{name}": table
            for folder, tables in folders.items()
            for name, table in tables.items()
        }


def analyse(folder: RunFolder, advance: Callable[[], None] = lambda: None) -> Results:
    """`advance` is called as each anchor is read."""
    finished = [a for a in folder.manifest.assignments if folder.is_finished(a)]
    if not finished:
        raise TwinsError(f"{folder.path} has no finished anchor yet; {folder.how_to_resume}")
    rows: dict[str, list[Row]] = defaultdict(list)
    decoders: dict[str, SkillDecoder] = defaultdict(SkillDecoder)
    plan = folder.study.analysis
    referee, profiler = Referee(plan.primary), Profiler(folder.study)
    needed = [stream for stream in folder.streams if _enters_the_tests(stream, plan.primary)]
    for assignment in finished:
        damage: list[Row] = []
        streams = {s: _read(folder, assignment, s, damage) for s in folder.streams}
        logs = {stream: read[0] for stream, read in streams.items() if read}
        # Contrasts are paired, so one lost stream takes its anchor along. It is not scored as a
        # failure: that would blame a learner for a disk. A control's loss costs only that control.
        whole = all(stream in logs for stream in needed)
        rows["damage"] += [row | {"scored": whole} for row in damage]
        if whole:
            for table, row in (scored for read in streams.values() if read for scored in read[1]):
                rows[table].append(row)
            prescribed = next(log for stream, log in logs.items() if stream.name == E.name)
            rows["anchors"].append(anchor_row(prescribed) | reset_row([logs[s] for s in needed]))
            decoders[assignment.family].add(prescribed)
            referee.add({stream: log for stream, log in logs.items() if stream.agents})
            profiler.add(logs)
        advance()
    if not rows["anchors"]:
        told = " ".join(map(describe_damage, rows["damage"][:MAX_TOLD]))
        raise BagError(f"no anchor of {folder.path} is whole. {told}")

    tables = {name: pd.DataFrame(rows[name], columns=names) for name, names in _COLUMNS.items()}
    answers = referee.tables(plan.draws)
    for name in ("scores", "diagnoses"):
        tables[name]["evaluation"] = str(Evaluation.MAIN)
        if plan.primary is not Evaluation.MAIN:
            probed = answers[name][answers[name].evaluation == plan.primary]
            tables[name] = probed[tables[name].columns].reset_index(drop=True)
    estimands = estimate(
        tables["scores"],
        tables["diagnoses"],
        draws=plan.draws,
        alpha=plan.alpha,
        two_sided=plan.two_sided,
        margin=plan.equivalence_margin,
    )
    cells = estimate_cells(tables["scores"], tables["diagnoses"], plan.draws)
    phi_contrasts = emergence.latent_contrasts(tables["phi"])
    tables["concurrent_contrasts"] = concurrent.concurrent_contrasts(
        tables["concurrent"], plan.draws
    )
    exploratory = answers["contrasts"], tables["concurrent_contrasts"]
    complete = len(rows["anchors"]) == len(folder.manifest.assignments)
    for each in (estimands, cells, phi_contrasts, *exploratory):
        each["complete"] = complete
    if not complete:  # An interim look must not pass for a result.
        estimands[["p", "p_holm"]] = float("nan")
        estimands.loc[:, ["rejected", "equivalent"]] = pd.NA
        for each in exploratory:
            each["p"] = float("nan")
    if len(unreset := tables["anchors"].family[tables["anchors"].unreset_trials > 0]):
        for each, concerned in ((estimands, True), (cells, cells.family.isin(unreset))):
            coupling = (each.contrast == "tau_couple") & concerned
            notes = each.note[coupling]
            each.loc[coupling, "note"] = ["; ".join(filter(None, [NOT_RESET, n])) for n in notes]
    decodability = {family: decoder.result() for family, decoder in decoders.items()}
    profiles = profiler.tables()
    return Results(
        folder, estimands, cells, phi_contrasts, decodability, answers, profiles, **tables
    )


def _enters_the_tests(stream: Stream, primary: Evaluation) -> bool:
    restored = bool(stream.condition.forks) and stream.condition.coupled
    return stream.condition.main or (restored and primary is Evaluation.ADAPTIVE)


def describe_damage(row: Row) -> str:
    lost = f"has lost trials {row['lost_trials']}" if row["lost_trials"] else "has lost no trial"
    fate = "is still scored" if row["scored"] else "is left out"
    return (
        f"Stream {row['stream']} of {row['anchor']} {lost}, and the anchor {fate}: {row['cause']}."
    )


def _read(
    folder: RunFolder, assignment: Assignment, stream: Stream, damage: list[Row]
) -> tuple[StreamLog, list[tuple[str, Row]]] | None:
    """The stream and its rows, or None if any of it is lost. Adds a row to `damage` if need be."""
    bag, read = folder.bag(assignment, stream), None
    losses: list[Loss] = []
    causes, lost = [], ""
    try:
        log = read_stream(bag, losses)
        found = log.truth.seed, log.truth.anchor, log.condition
        if found != (folder.study.seed, assignment.anchor, stream.condition.name):
            raise TwinsError(
                "{} holds seed {}, anchor {}, condition {}. ".format(bag, *found)
                + f"Move it away and {folder.how_to_resume}"
            )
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
            }
        )
    return read
