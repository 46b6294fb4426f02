"""An ensemble of networks that forgets, and that is uncertain where its members disagree."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from ros2_twins.agents.neural.coding import Coding, tensor
from ros2_twins.agents.neural.descent import Descent, Weights
from ros2_twins.agents.neural.stacked import MLP
from ros2_twins.trial import Command, Facts, Floats, Look, Record

MEMBERS = 5
HALF_LIFE_TRIALS = 40
LEARNING_RATE = 0.01


@dataclass(frozen=True, eq=False)
class _Memory:
    """All past records, as weighted sums of their targets: (members, commands, channels, bins)."""

    targets: Floats
    look: Look | None = None
    tag: Command | None = None
    trials: int = 0
    undo: tuple[Floats, Record] | None = None  # the targets before this trial's record


class EnsembleAgent:
    """An `Agent`. Each member has its own weights and its own Bayesian bootstrap of the records."""

    def __init__(self, facts: Facts, seed: int) -> None:
        self._coding, self._seed = Coding(facts), seed
        rngs = np.random.default_rng(seed).spawn(MEMBERS)
        channels, bins = self._coding.outcomes
        self._networks = MLP(rngs, self._coding.features, channels * bins)
        self._descent = Descent(self._networks, LEARNING_RATE)
        self._memory = _Memory(np.zeros((MEMBERS, len(facts.commands), channels, bins)))

    def see(self, look: Look) -> None:
        self._memory = replace(self._memory, look=look, tag=None, undo=None)

    def tag(self, command: Command) -> None:
        """A tag that follows its record corrects the memory, from which later steps learn."""
        memory = self._memory = replace(self._memory, tag=command)
        if memory.undo:
            self._memory = replace(memory, targets=self._with(*memory.undo, memory.trials - 1))

    def learn(self, record: Record) -> None:
        memory = self._memory
        if memory.look is None:
            raise RuntimeError("call see() before learn()")
        targets, undo = self._with(memory.targets, record, memory.trials), (memory.targets, record)
        self._memory = replace(memory, targets=targets, trials=memory.trials + 1, undo=undo)
        self._descent.step(-(tensor(targets) * self._logits(memory.look).log_softmax(-1)).sum())

    def predict(self, look: Look, commands: Sequence[Command]) -> Floats:
        return np.asarray(self._members(look, commands).mean(axis=0))

    def uncertainty(self, look: Look, commands: Sequence[Command]) -> Floats:
        """The variance between the members' probabilities, summed over channels and bins."""
        return np.asarray(self._members(look, commands).var(axis=0).sum(axis=(1, 2)))

    def resources(self) -> dict[str, float]:
        return self._descent.resources()

    def snapshot(self) -> tuple[_Memory, Weights]:
        return self._memory, self._descent.snapshot()

    def restore(self, state: tuple[_Memory, Weights]) -> None:
        self._memory = state[0]
        self._descent.restore(state[1])

    def _with(self, targets: Floats, record: Record, trial: int) -> Floats:
        weights = np.random.default_rng([self._seed, trial]).exponential(size=MEMBERS)
        shares = np.outer(weights, self._coding.shares(self._memory.tag, record))
        new = np.multiply.outer(shares, self._coding.target(record))
        return np.asarray(0.5 ** (1 / HALF_LIFE_TRIALS) * targets + new)

    def _logits(self, look: Look) -> Tensor:
        queries = tensor(self._coding.queries(look)).expand(MEMBERS, -1, -1)
        return self._networks.forward(queries).view(MEMBERS, -1, *self._coding.outcomes)

    @torch.no_grad()
    def _members(self, look: Look, commands: Sequence[Command]) -> Floats:
        return self._logits(look).double().softmax(-1).numpy()[:, self._coding.rows(commands)]
