"""One stream while it runs, or while it catches up with the trials that its bag already holds."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from ros2_twins.agents.policies import Policy
from ros2_twins.errors import LearnerError, RigError
from ros2_twins.protocol.conditions import Active
from ros2_twins.protocol.events import Cause, Cue, Ending, Entry, Issued
from ros2_twins.protocol.rig import Reset
from ros2_twins.protocol.runner import Outcome, Runner, Sight
from ros2_twins.protocol.twin_host import Question
from ros2_twins.protocol.yoke import ChooserFailed, YokeLink
from ros2_twins.trial import Command, Floats, Look, Record, Trial


@dataclass
class Past:
    """What a rig gave to a stream before its run was stopped, by slot."""

    looks: list[Look] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)
    resets: dict[int, Reset] = field(default_factory=dict)
    ending: Ending = field(default_factory=Ending)


@dataclass
class StreamRun:
    """A stream that is open at `yoke` under `name`. Each step goes into its log.

    Trials in `past` are logged again and not repeated on the rig. Nor is one in which the rig
    or the chooser failed, or a resume would pick the trials that went well.
    """

    name: str
    condition: Active
    yoke: YokeLink
    past: Past = field(default_factory=Past)
    keeps_raw: bool = False
    on_trial: Callable[[int], None] = lambda slot: None
    """Called before each trial that the rig carries out."""
    policy: Policy | None = None
    """The stream's own, if it does not choose by the study's."""
    slot_offset: int = 0
    """The rig's slot of the stream's first trial. A rig's slots address noise and wear."""
    quota: Counter[float] = field(default_factory=Counter)
    trials: list[Trial] = field(default_factory=list)
    executed: list[Command] = field(default_factory=list)
    ended: bool = False
    asked_in: int = -1
    """The slot in which the live twin was last asked something."""

    def look(self, runner: Runner) -> Look:
        """Begin the next trial, and return what the camera shows. Raises `RigError`."""
        past, slot = self.past, len(self.trials)
        seen = slot < len(past.looks)
        if slot < len(past.records) or (seen and past.ending.cause):
            sight = Sight(past.looks[slot], past.resets.get(slot))
        else:
            self._repeat_any_failure()
            self.on_trial(slot)
            sight = runner.look(self.slot_offset + slot)
            look = past.looks[slot] if seen else sight.look  # the stored one chose the command
            sight = replace(sight, look=look, view=sight.view if self.keeps_raw else None)
        self._log(sight)
        return sight.look

    def execute(self, runner: Runner, look: Look, issued: Issued) -> None:
        """Finish the trial that began with `look`. Raises `RigError` or `LearnerError`."""
        slot = len(self.trials)
        if slot >= len(self.past.records) and self.past.ending.cause is Cause.STREAM:
            raise LearnerError("it failed in this trial before the run was resumed")
        self._log(issued)
        self.yoke.ask(self.name, Question())  # The arm must not move unless the command is logged.
        if slot < len(self.past.records):
            outcome = Outcome(self.past.records[slot])
        else:
            self._repeat_any_failure()
            outcome = runner.execute(self.slot_offset + slot, issued.executed)
        self._finish(look, issued, outcome if self.keeps_raw else replace(outcome, sensed=None))

    def inherit(self, parent: "StreamRun", trials: int) -> None:
        """Bring the twins to where `parent`'s were after so many trials, with no rig.

        A snapshot cannot leave its agent's process. The same trials rebuild it anywhere, and the
        analysis checks to the last bit that they did.
        """
        if len(parent.trials) < trials:
            self.end(Ending.failed(Cause.STREAM, "the stream that it forks from failed"))
            return
        for trial, executed in zip(parent.trials[:trials], parent.executed, strict=False):
            self._log(Sight(trial.look))
            self._log(issued := Issued(trial.command, executed))
            self._finish(trial.look, issued, Outcome(trial.record))

    def value(self, commands: Sequence[Command]) -> Floats:
        """What the live twin expects to learn from each command. Raises `LearnerError`."""
        return self._ask(Question("value", tuple(commands)))

    def predict(self, commands: Sequence[Command]) -> Floats:
        """The live twin's answers (commands, channels, bins). Raises `LearnerError`."""
        return self._ask(Question("predict", tuple(commands)))

    def cue(self, cue: Cue) -> None:
        """Log a cue between two trials."""
        self._log(cue)

    def end_chooser(self, ending: Ending) -> None:
        """End the live twin alone."""
        self._log(ChooserFailed(ending))

    def end(self, ending: Ending) -> None:
        """End the stream and its twins, unless it has ended already."""
        self._log(ending)
        self.ended = True
        self.yoke.ask(self.name, Question())

    def _finish(self, look: Look, issued: Issued, outcome: Outcome) -> None:
        self._log(outcome)
        self.trials.append(Trial(look, issued.command, outcome.record))
        self.executed.append(issued.executed)

    def _repeat_any_failure(self) -> None:
        if self.past.ending.cause is Cause.RIG:
            raise RigError(self.past.ending.details)

    def _log(self, entry: Entry | ChooserFailed) -> None:
        if not self.ended:
            self.yoke.add(self.name, len(self.trials), entry)

    def _ask(self, question: Question) -> Floats:
        self.asked_in = len(self.trials)
        if (answer := self.yoke.ask(self.name, question)).ending:
            raise LearnerError(answer.ending.details)
        return answer.values
