"""Runs the executed conditions of one anchor (§5.2, §5.3)."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from ros2_twins.agents.policies import Choice, Policy
from ros2_twins.errors import LearnerError, RigError
from ros2_twins.keys import Keys
from ros2_twins.protocol.battery.exam import Exam
from ros2_twins.protocol.conditions import Active
from ros2_twins.protocol.events import Cue, Ending, Event
from ros2_twins.protocol.schedule import Phase
from ros2_twins.trial import Command, Floats, Rig, Trial
from ros2_twins.worlds.setting import Setting


class Recorder(Protocol):
    """Where a stream is kept for its passive twins and for analysis."""

    def event(self, slot: int, event: Event) -> None: ...

    def executed(self, slot: int, command: Command) -> None: ...

    def ending(self, ending: Ending) -> None: ...


class Host(Protocol):
    """A `Twin`, in this process or beyond the yoke."""

    @property
    def ending(self) -> Ending | None: ...

    def handle(self, event: Event) -> None: ...

    def value(self, commands: Sequence[Command]) -> Floats: ...

    def predict(self, commands: Sequence[Command]) -> Floats: ...

    def end(self, failure: str = "") -> None: ...


@dataclass
class Live:
    """A stream under way. If its condition consults the agent, it has exactly one twin."""

    condition: Active
    twins: Sequence[Host]
    recorder: Recorder
    rig: Rig[Setting] | None = None
    """The stream's own view of the shared rig, if it needs one."""
    policy: Policy | None = None
    """The stream's own, if it does not choose by the study's."""
    later: int = 0
    """How many slots the rig has run before this stream's first. They address noise and wear."""
    quota: Counter[float] = field(default_factory=Counter)
    trials: list[Trial] = field(default_factory=list)
    executed: list[Command] = field(default_factory=list)
    ended: bool = False

    def send(self, slot: int, event: Event) -> None:
        if not self.ended:
            self.recorder.event(slot, event)
            for twin in self.twins:
                twin.handle(event)

    def inherit(self, parent: "Live", trials: int) -> None:
        """Bring the twins to where `parent`'s were after so many trials, with no rig.

        A snapshot cannot leave its agent's process. The same trials rebuild it anywhere, and the
        analysis checks to the last bit that they did.
        """
        if len(parent.trials) < trials:
            self.end("stream: the stream that it forks from failed")
            return
        self.trials, self.executed = parent.trials[:trials], parent.executed[:trials]
        for slot, (trial, executed) in enumerate(zip(self.trials, self.executed, strict=True)):
            self.send(slot, trial.look)
            self.send(slot, trial.command)
            self.recorder.executed(slot, executed)
            self.send(slot, trial.record)

    def end(self, failure: str = "") -> None:
        if not self.ended:
            self.ended = True
            for twin in self.twins:
                twin.end(failure)
            self.recorder.ending(Ending(failure))


class Experiment:
    """Streams advance slot by slot, in random order within a slot, so that drift falls on all."""

    _setting: Setting

    def __init__(
        self, rig: Rig[Setting], streams: Sequence[Live], policy: Policy, keys: Keys
    ) -> None:
        self._rig, self._streams, self._policy, self._keys = rig, streams, policy, keys
        self._slot = 0

    def run(self, phases: Sequence[Phase], first_slot: int = 0) -> None:
        self.play(phases, first_slot)
        self.close()

    def play(self, phases: Sequence[Phase], first_slot: int = 0) -> None:
        self._slot = first_slot
        for phase in phases:
            for stream in self._streams:
                stream.quota = Counter(c.cost for block in phase.blocks for c in block.prescribed)
            for block in phase.blocks:
                self._setting = block.setting
                self._rig.arrange(block.setting)
                for i, commands in enumerate(zip(block.prescribed, block.decoupled, strict=True)):
                    self._cue(block.cues.get(i))
                    self._advance(phase, *commands)
                self._cue(block.cues.get(len(block.prescribed)))

    def close(self, probe_stream: tuple[Trial, ...] = (), exam: Exam | None = None) -> None:
        for stream in self._streams:
            row = stream.condition
            cue = Cue("end", 0, probe_stream if row.main else (), exam if row.examined else None)
            stream.send(self._slot, cue)
            stream.end()

    def _cue(self, cue: Cue | None) -> None:
        if cue:
            for stream in self._streams:
                stream.send(self._slot, cue)

    def _advance(self, phase: Phase, prescribed: Command, decoupled: Command) -> None:
        for i in self._keys.rng("order", self._slot).permutation(len(self._streams)):
            stream = self._streams[i]
            try:
                if not stream.ended:
                    self._trial(stream, phase, prescribed, decoupled)
            except RigError as error:
                stream.end(f"rig: {error}")
            except LearnerError as error:
                # With its chooser gone there is no stream. Carrying on under another policy would
                # give the yoked twins a score for an experience that was never A's.
                stream.twins[0].end(f"learner: {error}")
                stream.end("stream: the learner that chose its commands failed")
        self._slot += 1

    def _trial(self, stream: Live, phase: Phase, prescribed: Command, decoupled: Command) -> None:
        slot, rig = self._slot, stream.rig or self._rig
        if not self._setting.resets:  # Each stream then has a table of its own.
            self._rig.arrange(self._setting.left_by(stream.executed))
        stream.send(slot, look := rig.look(stream.later + slot))
        chooses = stream.condition.chooses and phase.free
        issued = self._choose(stream, phase, prescribed) if chooses else prescribed
        stream.quota[issued.cost] -= 1
        stream.send(slot, issued)
        executed = issued
        if not stream.condition.coupled:
            executed = self._redrawn(issued, phase) if chooses else decoupled
        stream.recorder.executed(slot, executed)
        stream.send(slot, record := rig.execute(stream.later + slot, executed))
        stream.trials.append(Trial(look, issued, record))
        stream.executed.append(executed)

    def _redrawn(self, issued: Command, phase: Phase) -> Command:
        """Commands that are not known beforehand cannot be permuted, so each is drawn anew."""
        stratum = [command for command in phase.menu if command.stratum == issued.stratum]
        return stratum[self._keys.rng("coupling", "redrawn", self._slot).integers(len(stratum))]

    def _choose(self, stream: Live, phase: Phase, prescribed: Command) -> Command:
        twin = stream.twins[0]
        if stream.condition.consults and (ending := twin.ending):
            raise LearnerError(ending.failure)
        allowed = [command for command in phase.menu if stream.quota[command.cost] > 0]
        rng = self._keys.rng("choice", self._slot)
        command = (stream.policy or self._policy)(
            Choice(
                allowed, prescribed, phase.diagnosing, twin.value, rng, twin.predict, stream.trials
            )
        )
        if command not in allowed:
            raise LearnerError(
                f"the policy chose {command}, which is not on offer or whose tier is spent"
            )
        return command
