"""The policies that might explain A's gain without its uncertainty (§7.2), and an oracle.

Each spends the cost tiers at the declared policy's pace, and serves one stream.
"""

from collections import Counter
from collections.abc import Callable

import numpy as np

from ros2_twins.agents.policies import Choice, Policy, best, uncertainty
from ros2_twins.protocol.events import LOST
from ros2_twins.protocol.truth import Oracles, Truth
from ros2_twins.trial import Command, Facts, Floats, Trial

_LEAST_CHANCE = 1e-6


class Rival:
    """Picks at random. A subclass takes `note` of each trial, and has its own way to `pick`."""

    def __init__(self, facts: Facts, truth: Truth, oracles: Oracles) -> None:
        self._facts, self._noted = facts, 0

    def __call__(self, choice: Choice) -> Command:
        for trial in choice.history[self._noted :]:
            if trial.record != LOST:
                self.note(trial)
        self._noted = len(choice.history)
        return self.pick(choice, choice.in_tier)

    def note(self, trial: Trial) -> None:
        """It is called once for every trial of the stream that has a record, in order."""

    def pick(self, choice: Choice, commands: list[Command]) -> Command:
        """One of the commands, by this rival's rule. By default it is drawn at random."""
        return commands[choice.rng.integers(len(commands))]


class Coverage(Rival):
    """The command that has been tried least."""

    def __init__(self, facts: Facts, truth: Truth, oracles: Oracles) -> None:
        super().__init__(facts, truth, oracles)
        self._tries: Counter[Command] = Counter()

    def note(self, trial: Trial) -> None:
        self._tries[trial.command] += 1

    def pick(self, choice: Choice, commands: list[Command]) -> Command:
        return best(commands, [-self._tries[command] for command in commands], choice.rng)


class Novelty(Rival):
    """The command whose latest outcome it has given least often. An untried one comes first."""

    def __init__(self, facts: Facts, truth: Truth, oracles: Oracles) -> None:
        super().__init__(facts, truth, oracles)
        self._seen: Counter[tuple[Command, tuple[int, ...]]] = Counter()
        self._latest: Counter[Command] = Counter()

    def note(self, trial: Trial) -> None:
        outcome = trial.command, self._facts.bins_of(trial.record)
        self._seen[outcome] += 1
        self._latest[trial.command] = self._seen[outcome]

    def pick(self, choice: Choice, commands: list[Command]) -> Command:
        return best(commands, [-self._latest[command] for command in commands], choice.rng)


class PredictionError(Rival):
    """Curiosity: a command's chance is in proportion to how much its latest outcome surprised.

    Always taking the largest surprise would be a weaker rival, which stays with the noisiest
    command and never meets the change.
    """

    def __init__(self, facts: Facts, truth: Truth, oracles: Oracles) -> None:
        super().__init__(facts, truth, oracles)
        self._surprise_nats: dict[Command, float] = {}
        self._expected: Floats | None = None

    def note(self, trial: Trial) -> None:
        if self._expected is not None:  # the trial that it picked, and not a prescribed one
            bins = self._facts.bins_of(trial.record)
            chances = self._expected[range(len(bins)), bins].clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
            self._surprise_nats[trial.command], self._expected = -np.log(chances).sum(), None

    def pick(self, choice: Choice, commands: list[Command]) -> Command:
        if untried := [command for command in commands if command not in self._surprise_nats]:
            command = super().pick(choice, untried)
        else:
            surprises = np.array([self._surprise_nats[command] for command in commands])
            command = commands[choice.rng.choice(len(commands), p=surprises / surprises.sum())]
        self._expected = choice.predict([command])[0]
        return command


class Oracle(Rival):
    """The command on which the agent's answer is furthest from the truth.

    In a fault episode it chooses as A does, since choosing by the true site would give it away.
    """

    def __init__(self, facts: Facts, truth: Truth, oracles: Oracles) -> None:
        super().__init__(facts, truth, oracles)
        self._change_slot, self._oracles = truth.change_slot, oracles

    def pick(self, choice: Choice, commands: list[Command]) -> Command:
        if choice.diagnosing:
            return uncertainty(choice)
        changed = len(choice.history) >= self._change_slot
        table = self._oracles.new if changed else self._oracles.stale
        true = table[[self._facts.commands.index(command) for command in commands]]
        return best(commands, ((choice.predict(commands) - true) ** 2).sum(axis=(1, 2)), choice.rng)


RIVALS: dict[str, Callable[[Facts, Truth, Oracles], Policy]] = {
    "random": Rival,
    "coverage": Coverage,
    "novelty": Novelty,
    "prediction_error": PredictionError,
    "oracle": Oracle,
}
