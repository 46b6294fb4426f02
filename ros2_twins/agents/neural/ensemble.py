"""An ensemble of networks that forgets, and that is uncertain where its members disagree."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from ros2_twins.agents.neural.coding import Coding, tensor
from ros2_twins.agents.neural.descent import Descent, Weights
from ros2_twins.agents.neural.replay import Replay
from ros2_twins.agents.neural.stacked import MLP
from ros2_twins.agents.sorting import Records
from ros2_twins.trial import Command, Facts, Floats, Look, Record

MEMBERS = 5
LEARNING_RATE = 0.01


@dataclass(frozen=True, eq=False)
class _Memory:
    records: Records
    resampled: Floats  # (records, members)
    targets: Floats  # (records, channels × bins)
    look: Look | None = None
    tag: Command | None = None
    trials: int = 0
    learnt: bool = False  # whether this trial's record has come


class EnsembleAgent:
    """An `Agent`. Each member has its own weights and its own Bayesian bootstrap of the records."""

    def __init__(self, facts: Facts, seed: int) -> None:
        self._facts, self._seed = facts, seed
        self._coding, self._replay = Coding(facts), Replay(facts)
        rngs = np.random.default_rng(seed).spawn(MEMBERS)
        outcomes = len(facts.channels) * facts.bins
        self._networks = MLP(rngs, self._coding.features, outcomes)
        self._descent = Descent(self._networks, LEARNING_RATE)
        self._memory = _Memory(Records.none(facts), np.zeros((0, MEMBERS)), np.zeros((0, outcomes)))

    def see(self, look: Look) -> None:
        self._memory = replace(self._memory, look=look, tag=None, learnt=False)

    def tag(self, command: Command) -> None:
        """A tag that follows its record corrects the memory, from which later steps learn."""
        memory = self._memory = replace(self._memory, tag=command)
        if memory.learnt:
            self._memory = replace(
                memory, records=memory.records.with_last_tag(self._facts, command)
            )

    def learn(self, record: Record) -> None:
        memory = self._memory
        if (look := memory.look) is None:
            raise RuntimeError("call see() before learn()")
        records = memory.records.with_one(self._facts, memory.tag, record)
        drawn = np.random.default_rng([self._seed, memory.trials]).exponential(size=MEMBERS)
        resampled, targets = (
            np.vstack(rows)[-len(records.tags) :]
            for rows in ((memory.resampled, drawn), (memory.targets, self._coding.target(record)))
        )
        self._memory = _Memory(records, resampled, targets, look, None, memory.trials + 1, True)
        weights = resampled.T[:, None] * self._replay.weights(records, look).T
        summed = tensor(weights @ targets)
        self._descent.step(-(summed * self._logits(look).log_softmax(-1).flatten(2)).sum())

    def predict(self, look: Look, commands: Sequence[Command]) -> Floats:
        return np.asarray(self._members(look, commands).mean(axis=0))

    def uncertainty(self, look: Look, commands: Sequence[Command]) -> Floats:
        """The variance between the members' answers, weighted by the time since the last try."""
        variance = self._members(look, commands).var(axis=0).sum(axis=(1, 2))
        return np.asarray(variance * self._memory.records.trials_since(self._facts, commands))

    def resources(self) -> dict[str, float]:
        return self._descent.resources()

    def snapshot(self) -> tuple[_Memory, Weights]:
        return self._memory, self._descent.snapshot()

    def restore(self, state: tuple[_Memory, Weights]) -> None:
        self._memory = state[0]
        self._descent.restore(state[1])

    def _logits(self, look: Look) -> Tensor:
        queries = tensor(self._coding.queries(look)).expand(MEMBERS, -1, -1)
        return self._networks.forward(queries).view(MEMBERS, -1, *self._coding.outcomes)

    @torch.no_grad()
    def _members(self, look: Look, commands: Sequence[Command]) -> Floats:
        return self._logits(look).double().softmax(-1).numpy()[:, self._coding.rows(commands)]
