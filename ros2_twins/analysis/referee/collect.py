"""Gathers the referee's tables, one anchor at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from ros2_twins.analysis.checks import PAIRED
from ros2_twins.analysis.estimands import EFFECTS
from ros2_twins.analysis.referee import ledger
from ros2_twins.analysis.referee.contrasts import contrast_table
from ros2_twins.analysis.referee.coverage import coverage_rows
from ros2_twins.analysis.referee.leakage import Leakage
from ros2_twins.analysis.referee.residuals import residual_verdicts
from ros2_twins.analysis.referee.scored_twins import (
    ScoredTwin,
    fault_rows,
    partition_rows,
    revision_rows,
    scored_twins,
    with_predictor,
)
from ros2_twins.analysis.rows import Rows
from ros2_twins.analysis.scoring import TWIN_NAMES, Row, diagnosis_rows
from ros2_twins.protocol.conditions import E, Stream
from ros2_twins.protocol.evaluations import Evaluation
from ros2_twins.recording.stream_log import StreamLog

_WHO = [*TWIN_NAMES, "failed", "evaluation"]
_SCORES = [*_WHO, "y_r", "area", "gate", "initial", "slope", "final"]
_DIAGNOSES = [
    *(*_WHO, "true_site", "predicted_site", "episode", "fault"),
    *("log_score", "cost", "budget"),
]
_COLUMNS = {
    "scores": _SCORES,
    "diagnoses": _DIAGNOSES,
    "recovery": [*_WHO, "trials", "recovery"],
    "twins": [*_WHO, "failure", "starts_as_parent"],
    "coverage": [*_WHO, "unweighted", "weighted", "unmatched", "largest_weight", "effective_share"],
    "ledger": [*_WHO, *ledger.COLUMNS],
    "matching": [
        *("anchor", "family", "agent", "contrast"),
        *("extra_early_updates", "extra_updates", "extra_parameters", "same_size"),
    ],
    "matched_scores": [*_SCORES, "contrast"],
    "matched_diagnoses": [*_DIAGNOSES, "contrast"],
    "partitions": [*_WHO, "linkage", "tolerance", "gate", "y_r"],
}


class Referee:
    def __init__(self, primary: Evaluation) -> None:
        self._primary, self._leakage = primary, Leakage()
        self._rows = Rows(_COLUMNS)

    def add(self, logs: Mapping[Stream, StreamLog]) -> None:
        """`logs` holds the anchor's main line, and those of its other streams that are whole."""
        twins = list(scored_twins(logs))
        for agent in dict.fromkeys(twin.agent for twin in twins):
            for table, row in self._agent_rows([twin for twin in twins if twin.agent == agent]):
                self._rows.add(table, row)
        self._leakage.add(next(logs[s] for s in logs if s.name == E.name), logs.values())

    def extend(self, later: "Referee") -> None:
        self._leakage.extend(later._leakage)
        self._rows.extend(later._rows)

    def tables(self, draws: int) -> dict[str, pd.DataFrame]:
        """By the name of each table's file, which docs/referee.md describes."""
        tables = self._rows.frames()
        contrasts = contrast_table(tables, self._primary, draws)
        return {"contrasts": contrasts, "leakage": self._leakage.table(), **tables}

    def _agent_rows(self, twins: list[ScoredTwin]) -> Iterator[tuple[str, Row]]:
        main = {twin.condition: twin for twin in twins if twin.evaluation is Evaluation.MAIN}
        for twin in twins:
            yield from (*revision_rows(twin), *fault_rows(twin))
            if twin.evaluation is not Evaluation.FROZEN:
                acts = twin.log.twin(twin.agent, twin.log.condition) is twin.reports
                yield "ledger", ledger.ledger_row(twin, acts=acts)
                yield "twins", twin.who | _soundness(twin, main)
            if twin.evaluation is self._primary and twin.condition in PAIRED:
                yield from (("partitions", row) for row in partition_rows(twin))
        yield from _predictor_rows(main["E"])
        yield from (("coverage", row) for row in coverage_rows(main["A"], main["E"]))
        for contrast, (treated, control) in EFFECTS.items():
            pair, named = (main[treated], main[control]), {"contrast": contrast}
            yield "matching", pair[0].who | named | ledger.imbalance(*pair)
            for twin in ledger.update_matched(*pair):
                for table, row in (*revision_rows(twin), *fault_rows(twin)):
                    if table != "recovery":
                        yield f"matched_{table}", row | named


def _soundness(twin: ScoredTwin, main: Mapping[str, ScoredTwin]) -> Row:
    """A fork's first answers must be its parent's last, to the last bit."""
    row: Row = {"failure": twin.score.failure}
    if twin.log.truth.inherited and not twin.failed:
        parent = main[twin.log.condition.partition("_")[2]]
        if not parent.failed:
            row["starts_as_parent"] = np.array_equal(twin.answers[0], parent.answers[-1])
    return row


def _predictor_rows(prescribed: ScoredTwin) -> Iterator[tuple[str, Row]]:
    """The two diagnoses of E's trials that need no agent."""
    log = prescribed.log
    yield from fault_rows(
        with_predictor(replace(prescribed, condition="oracle_predictor"), log.oracles.new)
    )
    who = prescribed.who | {"condition": "residuals", "failed": bool(log.ending.failure)}
    for row in diagnosis_rows(list(residual_verdicts(log)), log.truth):
        yield "diagnoses", who | row
