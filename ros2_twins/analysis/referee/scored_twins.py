"""Every twin of an anchor in every evaluation, with its rows of scores and diagnoses."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from ros2_twins.agents.diagnoser import Diagnoser
from ros2_twins.analysis.checks import PAIRED
from ros2_twins.analysis.scoring import (
    Row,
    TwinScore,
    diagnosis_rows,
    evaluator_of,
    score_twin,
    twin_names,
)
from ros2_twins.protocol.conditions import Active, Role, Stream, Tags
from ros2_twins.protocol.evaluations import Evaluation
from ros2_twins.protocol.evaluator import verdict
from ros2_twins.protocol.events import Ending, Output
from ros2_twins.protocol.schedule import diagnostic_menu
from ros2_twins.recording.stream_log import StreamLog, TwinLog
from ros2_twins.trial import Floats, Site

LEAST_POSTERIOR = 1e-3
"""The log score's bound, which is also what a failed twin gets."""
LINKAGES = ("single", "average", "complete")
TOLERANCES = (0.25, 0.375, 0.5, 0.625, 0.75)
"""As shares of the smallest true separation. Y_R itself takes complete linkage at 0.5."""


@dataclass(frozen=True, eq=False)
class ScoredTwin:
    """What one twin reported over the trials of `log`."""

    agent: str
    evaluation: Evaluation
    condition: str
    role: Role
    log: StreamLog
    reports: TwinLog

    @cached_property
    def score(self) -> TwinScore:
        return score_twin(self.reports, self.log.truth, evaluator_of(self.log))

    @property
    def failed(self) -> bool:
        return bool(self.reports.ending and self.reports.ending.failure)

    @property
    def answers(self) -> list[Floats]:
        return [self.reports.answers[i] for i in range(len(self.log.truth.checkpoints))]

    @property
    def who(self) -> Row:
        """The cells that begin each of its rows."""
        names = twin_names(self.log.truth, self.agent, self.condition)
        return names | {"failed": self.failed, "evaluation": str(self.evaluation)}

    def with_answers(self, answers: Sequence[Floats]) -> "ScoredTwin":
        """A copy with `answers` in place of its own. Faults are diagnosed with the last of them."""
        log, reports = self.log, TwinLog(answers=dict(enumerate(answers)), ending=Ending())
        menu = diagnostic_menu(log.facts, log.truth.focal_station)
        prediction = answers[-1][[log.facts.commands.index(command) for command in menu]]
        diagnoser, tagged = Diagnoser(log.facts, menu), self.role.tags is not Tags.WITHHELD
        sham, *episodes = log.diagnostic_blocks
        for trial in sham:
            diagnoser.calibrate(prediction, trial.command if tagged else None, trial.record)
        for i, trials in enumerate(episodes):
            diagnoser.begin_episode()
            for trial in trials:
                diagnoser.observe(prediction, trial.command if tagged else None, trial.record)
                reports.report(Output("sites", i, diagnoser.posterior()))
        return replace(self, reports=reports)


def scored_twins(logs: Mapping[Stream, StreamLog]) -> Iterator[ScoredTwin]:
    """The twins that the bags hold, and the frozen probe of each twin that enters a contrast."""
    prescribed = next(log for stream, log in logs.items() if stream.name == "E")
    for stream, log in logs.items():
        for agent in stream.agents:
            for name, role in stream.condition.twins.items():
                if role.ablation:
                    continue
                evaluation, condition = _place(stream.condition, name, role)
                reports = log.twin(agent, name) or TwinLog()
                yield (twin := ScoredTwin(agent, evaluation, condition, role, log, reports))
                if evaluation is Evaluation.MAIN and condition in PAIRED:
                    yield frozen(twin, prescribed)


def frozen(twin: ScoredTwin, prescribed: StreamLog) -> ScoredTwin:
    """The twin's last answers, set against E's diagnostic trials with their tags."""
    probed = replace(twin, evaluation=Evaluation.FROZEN, role=Role(), log=prescribed)
    return probed if twin.failed else with_predictor(probed, twin.answers[-1])


def with_predictor(twin: ScoredTwin, answer: Floats) -> ScoredTwin:
    """A stream's failure is the failure of whatever is set against its trials."""
    if twin.log.ending.failure:
        return replace(twin, reports=TwinLog(ending=twin.log.ending))
    return twin.with_answers([answer] * len(twin.log.truth.checkpoints))


def _place(stream: Active, name: str, role: Role) -> tuple[Evaluation, str]:
    """A secondary variant keeps a name of its own, so that no contrast can take it for C or D."""
    if role.tags is Tags.RETROSPECTIVE:
        return Evaluation.RETROSPECTIVE, name
    if not stream.forks:
        return Evaluation.MAIN, name
    return (Evaluation.ADAPTIVE, stream.forks) if stream.coupled else (Evaluation.PERSISTENT, name)


def revision_rows(twin: ScoredTwin) -> Iterator[tuple[str, Row]]:
    """`slope` is that of the least-squares line through the checkpoints, in 100 trials.

    A failed twin has the worst Y_R, but no course: it did not start from 0.
    """
    truth, revision = twin.log.truth, twin.score.revision
    if truth.world.before == truth.world.after:
        return
    curve, trials = np.array(revision.recovery), np.array(truth.checkpoints)
    curve = curve + (np.nan if twin.failed else 0)
    centred = trials - trials.mean()
    row = {"y_r": revision.y_r, "area": revision.area, "gate": revision.gate}
    row |= {"initial": curve[0], "final": curve[-1]}
    slope = 100 * centred @ (curve - curve[0]) / (centred @ centred)
    yield "scores", twin.who | row | {"slope": slope}
    for at, recovery in zip(truth.checkpoints, revision.recovery, strict=True):
        yield "recovery", twin.who | {"trials": at, "recovery": recovery}


def fault_rows(twin: ScoredTwin) -> Iterator[tuple[str, Row]]:
    """`cost` is what was spent until the verdict was right for good, or else the `budget`."""
    log = twin.log
    for i, row in enumerate(diagnosis_rows(twin.score.verdicts, log.truth)):
        episode, chance, cost, budget = log.truth.episodes[i], 0.0, np.nan, np.nan
        if not twin.failed:
            path = twin.reports.paths[i]
            chance = path[-1][list(Site).index(episode.fault.site)]
            wrong = [n for n, p in enumerate(path, 1) if verdict(p, episode) != episode.fault.site]
            needed = log.diagnostic_blocks[1 + i][: max(wrong, default=0) + 1]
            cost = sum(trial.command.cost for trial in needed)
            budget = sum(trial.command.cost for trial in log.diagnostic_blocks[1 + i])
        log_score = np.log(max(chance, LEAST_POSTERIOR))
        yield "diagnoses", twin.who | row | {"log_score": log_score, "cost": cost, "budget": budget}


def partition_rows(twin: ScoredTwin) -> Iterator[Row]:
    """The twin's gate and Y_R under each linkage and tolerance. A stable world has none."""
    truth, evaluator = twin.log.truth, evaluator_of(twin.log)
    if truth.world.before == truth.world.after:
        return
    for linkage, tolerance in product(LINKAGES, TOLERANCES):
        gate = not twin.failed and evaluator.passes(twin.answers, linkage, tolerance)
        rule = {"linkage": linkage, "tolerance": tolerance}
        yield twin.who | rule | {"gate": gate, "y_r": twin.score.revision.area * gate}
