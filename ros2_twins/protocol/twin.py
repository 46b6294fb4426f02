"""The host of one agent in one condition. Live and replayed twins are the same class."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ros2_twins.agents.diagnoser import Diagnoser
from ros2_twins.agents.registry import AgentFactory
from ros2_twins.errors import LearnerError
from ros2_twins.keys import Keys
from ros2_twins.protocol.ablations import ABLATIONS, INTACT
from ros2_twins.protocol.battery.exam import Exam
from ros2_twins.protocol.battery.sitting import Sitting
from ros2_twins.protocol.conditions import Role, Tags
from ros2_twins.protocol.events import Cue, Ending, Event, Output
from ros2_twins.protocol.learner import Learner
from ros2_twins.protocol.schedule import diagnostic_menu
from ros2_twins.trial import RESOURCES, Command, Facts, Floats, Look, Record

Report = Callable[[Output | Ending], None]
_TOLD_ALL = Role()


def learner_seed(keys: Keys, agent: str) -> int:
    """It depends on the anchor and the agent, and never on the condition."""
    return keys.seed("learner", agent)


class Twin:
    """Turns a stream of events into reports. After its `Ending` it ignores everything.

    From the sham block on, the learner is frozen and is only queried, so every fault episode
    starts from the same state. Only a `timed` twin reports its clock, which no seed can repeat.
    """

    _learner: Learner
    _look: Look

    def __init__(
        self,
        factory: AgentFactory,
        facts: Facts,
        seed: int,
        report: Report,
        role: Role = _TOLD_ALL,
        *,
        timed: bool = False,
    ) -> None:
        self.ending: Ending | None = None
        self._facts, self._report, self._role, self._timed = facts, report, role, timed
        self._ablation = ABLATIONS.get(role.ablation, INTACT)
        self._withholding = role.tags is Tags.FROM_CHECKPOINT
        self._tag: Command | None = None
        self._record: Record | None = None
        self._diagnoser: Diagnoser | None = None
        self._episode: int | None = None
        self._frozen: dict[Look, Floats] = {}
        try:
            self._learner = Learner(factory, facts, seed, examined=role.examined)
            self._learner.keep_stage()
        except LearnerError as error:
            self.end(f"learner: {error}")

    def handle(self, event: Event) -> None:
        if self.ending or (isinstance(event, Command) and not self._takes_a_tag):
            return
        if isinstance(event, Look):
            self._look, self._tag, self._record = event, None, None
        elif isinstance(event, Command):
            self._tag = event
        elif isinstance(event, Record):
            self._record = event = self._facts.without(self._role.masked, event)
        try:
            if isinstance(event, Cue):
                self._follow(event)
            elif self._diagnoser is None:
                if self._role.learns or isinstance(event, Look):
                    self._learner.give(event)
            elif self._record and (self._tag or self._role.tags is not Tags.RETROSPECTIVE):
                self._diagnose(self._diagnoser, self._record)
        except LearnerError as error:
            self.end(f"learner: {error}")

    def value(self, commands: Sequence[Command]) -> Floats:
        """What the twin expects to learn from each command. Raises `LearnerError`."""
        if self._diagnoser is None:
            return self._learner.uncertainty(self._look, commands)
        information = self._diagnoser.information(self._prediction(self._diagnoser))
        return information[[self._diagnoser.menu.index(command) for command in commands]]

    def predict(self, commands: Sequence[Command]) -> Floats:
        """The twin's answers at this moment. Raises `LearnerError`."""
        return self._learner.predict(self._look, commands)

    def end(self, failure: str = "", exam_failure: str = "") -> None:
        if not self.ending:
            self.ending = Ending(failure, exam_failure)
            self._report(self.ending)
            if hasattr(self, "_learner"):
                self._learner.close()

    @property
    def _takes_a_tag(self) -> bool:
        """A tag that is late by accident is dropped, so that the equivalence audit shows it."""
        on_time = self._record is None or self._role.tags is Tags.RETROSPECTIVE
        return on_time and not self._withholding

    def _follow(self, cue: Cue) -> None:
        if cue.kind == "checkpoint":
            self._withholding = False
            self._report(Output("answers", cue.index, self.predict(self._facts.commands)))
            if (resources := self._resources()) is not None:
                self._report(Output("resources", cue.index, resources))
            if cue.index == 0:
                self._learner.keep_stage()
                self._learner.locked = self._ablation.locks
        elif cue.kind == "sham":
            if self._timed:
                self._report(Output("clock", 0, self._learner.clock()))
            self._learner.keep_stage()
            menu = diagnostic_menu(self._facts, cue.index)
            self._diagnoser = Diagnoser(self._facts, menu, masked=self._role.masked)
        elif cue.kind in ("episode", "concurrent") and self._diagnoser:
            self._diagnoser.begin_episode(2 if cue.kind == "concurrent" else 1)
            self._episode = cue.index
        elif cue.kind == "end":
            trials = () if self._role.ablation else cue.trials
            for stage, latents in enumerate(self._learner.latents(trials)):
                self._report(Output("latents", stage, latents))
            self.end(exam_failure=self._sit(cue.exam) if cue.exam and self._role.examined else "")

    def _sit(self, exam: Exam) -> str:
        """Returns why it failed, if it did."""
        exam = exam.with_records(partial(self._facts.without, self._role.masked))
        try:
            script = Sitting(self._learner, self._facts, exam, self._ablation).script()
        except LearnerError as error:
            return f"learner: {error}"
        for i, values in enumerate(vars(script).values()):
            self._report(Output("exam", i, values))
        return ""

    def _resources(self) -> Floats | None:
        try:
            return self._learner.resources()
        except LearnerError:  # A flaw in the bookkeeping must not cost the twin its scores.
            return np.full(len(RESOURCES), np.nan)

    def _diagnose(self, diagnoser: Diagnoser, record: Record) -> None:
        if self._episode is None:
            diagnoser.calibrate(self._prediction(diagnoser), self._tag, record)
        else:
            diagnoser.observe(self._prediction(diagnoser), self._tag, record)
            self._report(Output("sites", self._episode, diagnoser.posterior()))

    def _prediction(self, diagnoser: Diagnoser) -> Floats:
        if self._look not in self._frozen:
            self._frozen[self._look] = self.predict(diagnoser.menu)
        return self._frozen[self._look]
