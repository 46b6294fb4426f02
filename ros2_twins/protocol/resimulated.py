"""How an agent that is added to a simulated run comes by its trials."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from ros2_twins.errors import RigError, TwinsError
from ros2_twins.protocol.runner import Outcome, Runner, Sight
from ros2_twins.protocol.stored import StoredTrial
from ros2_twins.trial import Command
from ros2_twins.worlds.setting import Setting


class OtherTrialsError(TwinsError):
    """The present software does not give the trials that a run holds."""


class Resimulated(Runner):
    """Simulates on `runner`, and holds each trial that is among the `stored` to its record.

    Those are made on `silent`, whose notes go nowhere, since the run has them already. A shared one
    has the wear of the slot in which it was first made. An agent that was added later may have met
    it in an earlier slot, so each slot that it has had is tried in turn.
    """

    _setting: Setting

    def __init__(self, runner: Runner, silent: Runner, stored: Iterable[StoredTrial]) -> None:
        self._runner, self._silent = runner, silent
        self._stored: dict[Hashable, list[StoredTrial]] = defaultdict(list)
        # A look that fails costs a stream a trial which another stream may have had whole.
        for trial in sorted(stored, key=lambda trial: (bool(trial.outcome.failure), trial.slot)):
            if trial.outcome.shared is not None or not trial.outcome.failure:
                key = trial.outcome.shared or (trial.setting, trial.slot, trial.command)
                self._stored[key].append(trial)

    def arrange(self, setting: Setting) -> None:
        self._setting = setting
        self._runner.arrange(setting)
        self._silent.arrange(setting)

    def look(self, slot: int) -> Sight:
        return self._runner.look(slot)

    def execute(self, slot: int, command: Command, draw: int | None = None) -> Outcome:
        if not (met := self._stored.get(draw or (self._setting, slot, command))):
            return self._runner.execute(slot, command, draw)
        if failure := met[0].outcome.failure:
            raise RigError(failure)
        was, differences = met[0].outcome.record, []
        for made_in in sorted({trial.slot for trial in met}):
            try:
                outcome = self._silent.execute(made_in, command, draw)
            except RigError as error:
                differences.append(f"now fails ({error})")
                continue
            if outcome.record == was:
                return outcome
            differences.append(f"read {was.values}, and now reads {outcome.record.values}")
        raise OtherTrialsError(f"{command.name} {differences[0]}")
