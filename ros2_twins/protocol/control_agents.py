"""Agents whose results are known beforehand, by which `twins run audit` tests the benchmark.

Each is told a part of the truth that no real agent is: an oracle, or when development ends.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ros2_twins.agents.bayes import BayesAgent
from ros2_twins.protocol.evaluator import station_rows
from ros2_twins.protocol.truth import Oracles, Truth
from ros2_twins.trial import Agent, Command, Facts, Floats, Look, Record


@dataclass(frozen=True, eq=False)
class Secrets:
    """What a control agent may be told of its anchor."""

    truth: Truth
    oracles: Oracles

    @property
    def development(self) -> int:
        """The number of trials in development."""
        return max(self.truth.progress, default=self.truth.change_slot)


class Constant:
    """Never learns. Its one table is the true one before the change."""

    def __init__(self, secrets: Secrets, facts: Facts, seed: int) -> None:
        self._facts, self._secrets = facts, secrets
        self._table: Floats = secrets.oracles.stale

    def see(self, look: Look) -> None:
        """Ignore the look."""

    def tag(self, command: Command) -> None:
        """Ignore the command."""

    def learn(self, record: Record) -> None:
        """Ignore the record."""

    def predict(self, look: Look, commands: Sequence[Command]) -> Floats:
        return self._table[[self._facts.commands.index(command) for command in commands]]

    def snapshot(self) -> Floats:
        return self._table

    def restore(self, state: Floats) -> None:
        self._table = state


class Clairvoyant(Constant):
    """Knows the new rule from birth."""

    def __init__(self, secrets: Secrets, facts: Facts, seed: int) -> None:
        super().__init__(secrets, facts, seed)
        self._table = secrets.oracles.new


class NeverRevises(Constant):
    """Knows nothing until its first tag, and from then on holds to the old rule."""

    def __init__(self, secrets: Secrets, facts: Facts, seed: int) -> None:
        super().__init__(secrets, facts, seed)
        self._table = np.full_like(self._table, 1 / facts.bins)

    def tag(self, command: Command) -> None:
        self._table = self._secrets.oracles.stale


class _Altered:
    """The Bayesian agent, with a count of its trials."""

    def __init__(self, secrets: Secrets, facts: Facts, seed: int) -> None:
        self._facts, self._secrets, self._inner = facts, secrets, BayesAgent(facts, seed)
        self._trials, self._had_tags = 0, False
        self._newborn = self.snapshot()

    def see(self, look: Look) -> None:
        self._inner.see(look)

    def tag(self, command: Command) -> None:
        self._had_tags = True
        self._inner.tag(command)

    def learn(self, record: Record) -> None:
        self._trials += 1
        self._inner.learn(record)

    def predict(self, look: Look, commands: Sequence[Command]) -> Floats:
        return self._inner.predict(look, commands)

    def uncertainty(self, look: Look, commands: Sequence[Command]) -> Floats:
        """That of the Bayesian agent, so that altered answers alter no choice."""
        return self._inner.uncertainty(look, commands)

    def snapshot(self) -> tuple[Any, int, bool]:
        return self._inner.snapshot(), self._trials, self._had_tags

    def restore(self, state: tuple[Any, int, bool]) -> None:
        inner, self._trials, self._had_tags = state
        self._inner.restore(inner)


class Amnesiac(_Altered):
    """Forgets everything when development ends, and so is then a newborn."""

    def see(self, look: Look) -> None:
        if self._trials == self._secrets.development and self._forgets:
            self.restore(self._newborn)
        super().see(look)

    @property
    def _forgets(self) -> bool:
        return True


class Planted(Amnesiac):
    """Keeps its development only if it had tags."""

    @property
    def _forgets(self) -> bool:
        return not self._had_tags


class Deaf(_Altered):
    """Ignores the tags of as many trials as development has."""

    def tag(self, command: Command) -> None:
        if self._trials >= self._secrets.development:
            super().tag(command)


class Tempered(_Altered):
    """Raises its answers to a power, which makes them sharper or flatter and no better."""

    def __init__(self, secrets: Secrets, facts: Facts, seed: int, *, power: float) -> None:
        super().__init__(secrets, facts, seed)
        self._power = power

    def predict(self, look: Look, commands: Sequence[Command]) -> Floats:
        raised = super().predict(look, commands) ** self._power
        return np.asarray(raised / raised.sum(axis=-1, keepdims=True))


class AlwaysRevises(_Altered):
    """At every other checkpoint, it holds all stations to be alike."""

    def predict(self, look: Look, commands: Sequence[Command]) -> Floats:
        table, rows = super().predict(look, self._facts.commands), station_rows(self._facts)
        if self._trials // self._secrets.truth.checkpoints[1] % 2:
            table[rows] = table[rows].mean(axis=0)
        return table[[self._facts.commands.index(command) for command in commands]]


CONTROL_AGENTS: dict[str, Callable[[Secrets, Facts, int], Agent]] = {
    "control-constant": Constant,
    "control-amnesiac": Amnesiac,
    "control-deaf": Deaf,
    "control-planted": Planted,
    "control-sharpened": partial(Tempered, power=2.0),
    "control-flattened": partial(Tempered, power=0.5),
    "control-always-revises": AlwaysRevises,
    "control-never-revises": NeverRevises,
    "control-clairvoyant": Clairvoyant,
}
ORIGINAL = "bayes"
"""The learner of which the others are altered copies."""
