"""Gathers the profile's readings one anchor at a time, and makes its tables."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from ros2_twins.agents.decider import outcomes
from ros2_twins.analysis.capability import validity
from ros2_twins.analysis.capability.ablation import ablation_table
from ros2_twins.analysis.capability.empowerment import capacity, empowerment
from ros2_twins.analysis.capability.equivalence import approximate_rows, equivalence, revision
from ros2_twins.analysis.capability.gate import Gate, decision
from ros2_twins.analysis.capability.marking import Decisions, Marking, Reading, decisions
from ros2_twins.analysis.capability.metacognition import Claims, metacognition
from ros2_twins.analysis.capability.sample import Sample, limits_of
from ros2_twins.analysis.rows import Rows
from ros2_twins.analysis.scored_twins import ScoredTwin
from ros2_twins.analysis.scoring import Row, diagnosis_rows, evaluator_of
from ros2_twins.bags.storage import BagError
from ros2_twins.protocol.ablations import COMPETENCE
from ros2_twins.protocol.battery.exam import Script
from ros2_twins.protocol.evaluator import station_rows
from ros2_twins.protocol.indicators import INDICATORS
from ros2_twins.recording.stream_log import StreamLog, TwinLog
from ros2_twins.study.file import Study
from ros2_twins.trial import Site

_WHO = ["anchor", "condition", "family", "agent"]
_COLUMNS = {
    "scores": [*_WHO, "y_r", "masked_change"],
    "diagnoses": [*_WHO, "true_site", "predicted_site", "episode", "fault"],
    "developed": [*_WHO, COMPETENCE],
    "readings": [*_WHO, "stable", "indicator", *Reading._fields, "failure"],
    "equivalence": [
        *(*_WHO, "linkage", "tolerance_bins", "agreement", "by_looks"),
        *("true_groups", "are_classes", "transitive"),
    ],
    "confidence": [*_WHO, "level", "claims", "confidence", "accuracy", "risk"],
    "puzzles": [
        *(*_WHO, "kind", "candidates", "moves", "right", "spent", "payoff", "baseline_payoff"),
        *("oracle_moves", "oracle_right", "oracle_payoff"),
    ],
}
_COMPARISONS = [
    *("first_agent", "first_condition", "second_agent", "second_condition"),
    *("by_estimates", "shown", "first_better", "second_better"),
]


class _Anchor:
    """What all the twins of an anchor are set against. `log` is the battery's stream."""

    def __init__(self, log: StreamLog) -> None:
        assert log.truth.battery
        self.log, self._battery = log, log.truth.battery
        self.capacity = capacity(outcomes(log.oracles.new))[0]
        self.marking = Marking(log, self._battery)

    @cached_property
    def decisions(self) -> Decisions:
        return Decisions(self.log, self._battery.exam(self.log.trials))


class Profiler:
    def __init__(self, study: Study) -> None:
        self._study, self._anchors = study, 0
        self._rows = Rows(_COLUMNS)
        self._limits = limits_of(study)

    def add(self, twins: Sequence[ScoredTwin], battery: StreamLog | None) -> None:
        """An anchor that has lost its battery or an examined twin makes the profile incomplete."""
        study = self._study
        examined = [t for t in twins if t.role.examined and t.evaluation is t.stream.evaluation]
        due = len(study.agent_names) * len((*study.capabilities.twins, *study.ablations))
        if not battery or len(examined) < due:
            return
        self._anchors += 1
        anchor = _Anchor(battery)
        for twin in examined:
            for table, row in self._twin_rows(twin, anchor):
                self._rows.add(table, twin.who | row)

    def extend(self, later: "Profiler") -> None:
        self._anchors += later._anchors
        self._rows.extend(later._rows)

    def tables(self) -> dict[str, pd.DataFrame]:
        """By the name of each table's file, which docs/explanation/capabilities.md describes."""
        study, rule = self._study, self._study.capabilities
        if not self._anchors:
            return {}
        tables = self._rows.frames()
        samples = self._samples(tables)
        gate = Gate(rule, study.analysis, self._anchors == study.anchors * len(study.families))
        rows: dict[str, list[Row]] = defaultdict(list)
        for (agent, condition), sample in samples.items():
            who, profile = {"agent": agent, "condition": condition}, gate.profile(sample)
            rows["profile"] += [who | row for row in profile]
            rows["gate"].append(who | decision(profile))
            rows["sensitivity"] += [who | row for row in gate.sensitivity(sample)]
        compared = [
            dict(zip(_COMPARISONS, (*a, *b), strict=False)) | gate.compare(samples[a], samples[b])
            for a, b in combinations(samples, 2)
            if a[1] == rule.twins[0] and (a[0] == b[0] or a[1] == b[1])
        ]
        judged = {name: pd.DataFrame(found) for name, found in rows.items()}
        judged["comparisons"] = pd.DataFrame(compared, columns=_COMPARISONS)
        if study.ablations:
            judged["ablations"] = ablation_table(tables, study, complete=gate.complete)
        if len(samples) >= validity.LEAST_SYSTEMS and gate.complete:
            judged["correlations"] = validity.correlations(judged["profile"], tables["readings"])
            judged["predictors"] = validity.predictors(samples, tables["scores"], gate)
        return {n: table.assign(complete=gate.complete) for n, table in judged.items()} | tables

    def _samples(self, tables: dict[str, pd.DataFrame]) -> dict[tuple[str, str], Sample]:
        """By agent and condition, with the study's first twin of every agent first."""
        readings, diagnoses = (
            tables[name].groupby(["agent", "condition"]) for name in ("readings", "diagnoses")
        )
        twins = *self._study.capabilities.twins, *self._study.ablations
        keys = [(agent, twin) for twin in twins for agent in self._study.agent_names]
        return {
            k: Sample(readings.get_group(k), diagnoses.get_group(k), self._limits) for k in keys
        }

    def _twin_rows(self, scored: ScoredTwin, anchor: _Anchor) -> Iterator[tuple[str, Row]]:
        """By intention to treat: whatever a failure has cost the twin gets the worst value."""
        twin, log, score = scored.reports, scored.log, scored.score
        truth, tables = log.truth, {"diagnoses": list(diagnosis_rows(score, log.truth))}
        assert twin.ending
        exam_failure = score.failure or twin.ending.exam_failure or anchor.log.ending.failure
        right = np.mean([row["true_site"] == row["predicted_site"] for row in tables["diagnoses"]])
        readings = {"fault_localisation": Reading(float(right), 1 / len(Site), 1.0)}
        if score.revised:
            readings |= _from_revision(twin, log, anchor, tables)
        if not exam_failure:
            if not twin.exam:
                raise BagError(f"the exam of a twin of {truth.anchor} is missing from its bag")
            script = Script(*twin.exam.values())
            tables["puzzles"] = list(anchor.decisions.rows(script.moves))
            readings |= anchor.marking.readings(script, [trial.command for trial in log.trials])
            readings |= decisions(tables["puzzles"])
        stable = not truth.changes
        masked = [channel.name == self._study.masked_channel for channel in log.facts.channels]
        change = {"masked_change": bool(evaluator_of(log).altered[:, masked].any())}
        tables["scores"] = [] if stable else [{"y_r": score.revision.y_r} | change]
        known = 0.0 if scored.developed is None else scored.before.recovery(scored.developed)
        tables["developed"] = [{COMPETENCE: known}]
        for name, indicator in INDICATORS.items():
            if indicator.applies(stable=stable):
                finished = score.posteriors if name == "fault_localisation" else score.revised
                failure = exam_failure if indicator.examined else score.failure * (not finished)
                reading = Reading(self._limits[name][0]) if failure else readings[name]
                row = {"stable": stable, "indicator": name, "failure": failure}
                yield "readings", row | reading._asdict()
        yield from ((table, row) for table, rows in tables.items() for row in rows)


def _from_revision(
    twin: TwinLog, log: StreamLog, anchor: _Anchor, tables: dict[str, list[Row]]
) -> dict[str, Reading]:
    """The readings that come from the answers at the checkpoints. Adds to `tables`."""
    answers, oracle = [twin.answers[i] for i in sorted(twin.answers)], log.oracles.new
    rows = station_rows(log.facts).ravel()
    claims = Claims.of(np.array(answers[1:])[:, rows], oracle[rows])
    tables["confidence"] = list(claims.curve_rows())
    tables["equivalence"] = list(approximate_rows(answers[-1], log))
    return (
        empowerment(answers[-1], oracle, anchor.capacity)
        | equivalence(answers[-1], log, tables["equivalence"])
        | revision(answers, log)
        | metacognition(claims, oracle[rows])
    )
