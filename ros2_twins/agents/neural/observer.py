"""The z/g perspective agent on the table: the gridworld's core under a command-conditioned head.

z reads the last record and p the last command. From g and a command, the head predicts the next
record. As in the gridworld, gradients go back one step, and nothing but prediction trains g.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import entr
from torch import Tensor, nn

from ros2_twins.agents.neural.coding import Coding, tensor
from ros2_twins.agents.neural.descent import Descent, Weights
from ros2_twins.agents.neural.latent_core import W_SMOOTH, G, Perspective
from ros2_twins.agents.neural.replay import Replay
from ros2_twins.agents.neural.stacked import MLP, LayerNorm
from ros2_twins.agents.sorting import Records
from ros2_twins.trial import Command, Facts, Floats, Look, Record, Trial, UntaggedTrial

MEMORY_TRIALS = 320
LEARNING_RATE = 0.004
G_GAIN = 0.03
"""g tells the replayed trials apart, so at full strength the head would learn each one's noise."""


class _Steps(NamedTuple):
    """Each is (1, trials, features): what came before a trial, and its target."""

    observation: Tensor
    action: Tensor
    g: Tensor
    target: Tensor


@dataclass(frozen=True, eq=False)
class _State:
    context: tuple[Tensor, Tensor, Tensor]  # the last observation and action, and g before them
    records: Records
    memory: _Steps | None = None
    look: Look | None = None
    tag: Command | None = None
    trials: int = 0
    record: Record | None = None  # this trial's, once it has come


class PerspectiveAgent:
    """An `Agent`. A few hundred trials are too few for one update each, so it replays them."""

    def __init__(self, facts: Facts, seed: int) -> None:
        self._facts, self._coding, self._seed = facts, Coding(facts), seed
        self._replay = Replay(facts)
        rngs, (channels, bins) = [np.random.default_rng(seed)], self._coding.outcomes
        observed, actions = facts.stations + channels, len(facts.commands)
        self._core, self._norm = Perspective(rngs, observed, actions), LayerNorm(1, G)
        self._head = MLP(rngs, G + self._coding.features, channels * bins)
        self._descent = Descent(nn.ModuleList([self._core, self._norm, self._head]), LEARNING_RATE)
        observation, action, g = (torch.zeros(1, 1, width) for width in (observed, actions, G))
        self._state = _State((observation, action, g), Records.none(facts))

    def see(self, look: Look) -> None:
        self._state = replace(self._state, look=look, tag=None, record=None)

    def tag(self, command: Command) -> None:
        """A tag that follows its record corrects the memory, from which later steps learn."""
        state = self._state = replace(self._state, tag=command)
        if state.record:
            observation, _, g = state.context
            context = observation, _row(self._action(command, state.record)), g
            records = state.records.with_last_tag(self._facts, command)
            self._state = replace(state, context=context, records=records)

    def learn(self, record: Record) -> None:
        """Each step draws anew which command made each record that has no tag."""
        state, coding = self._state, self._coding
        if state.look is None:
            raise RuntimeError("call see() before learn()")
        records = state.records.with_one(self._facts, state.tag, record)
        new = *state.context, _row(coding.target(record))
        parts = zip(state.memory, new, strict=True) if state.memory else zip(new)
        memory = _Steps(*(torch.cat(part, 1)[:, -MEMORY_TRIALS:] for part in parts))
        summed = self._replay.weights(records, state.look)[-MEMORY_TRIALS:].cumsum(axis=1)
        rng = np.random.default_rng([self._seed, state.trials])
        rows = (summed > summed[:, -1:] * rng.random((len(summed), 1))).argmax(axis=1)
        queries = tensor(coding.queries(state.look)[rows])[None]
        g = self._core.forward(*memory[:3]).g
        surprise = -memory.target * self._logits(g, queries).log_softmax(-1).flatten(2)
        losses = surprise.sum(-1) + W_SMOOTH * (g - memory.g).square().mean(-1)
        self._descent.step((tensor(summed[:, -1]) * losses).sum())
        action = self._action(state.tag, record)
        context = _row(self._observation(record)), _row(action), g[:, -1:].detach()
        self._state = _State(context, records, memory, state.look, None, state.trials + 1, record)

    @torch.no_grad()
    def predict(self, look: Look, commands: Sequence[Command]) -> Floats:
        queries = tensor(self._coding.queries(look))[None]
        g = self._core.forward(*self._state.context).g.expand(-1, queries.shape[1], -1)
        return self._logits(g, queries)[0].double().softmax(-1).numpy()[self._coding.rows(commands)]

    def uncertainty(self, look: Look, commands: Sequence[Command]) -> Floats:
        """The entropy of each answer, weighted by the time since the last try."""
        entropy = entr(self.predict(look, commands)).sum(axis=(1, 2))
        return np.asarray(entropy * self._state.records.trials_since(self._facts, commands))

    @torch.no_grad()
    def latents(self, trials: Sequence[Trial | UntaggedTrial]) -> Floats:
        """g after each trial."""
        observations = np.array([self._observation(trial.record) for trial in trials])
        actions = np.array([self._action(trial.command, trial.record) for trial in trials])
        z, p = self._core.encode(tensor(observations)[None], tensor(actions)[None])
        path = [self._core.forward(*self._state.context).g]
        for step in zip(torch.split(z, 1, 1), torch.split(p, 1, 1), strict=True):
            path.append(self._core.advance(*step, path[-1]))
        return torch.cat(path[1:], 1)[0].double().numpy()

    def resources(self) -> dict[str, float]:
        return self._descent.resources()

    def snapshot(self) -> tuple[_State, Weights]:
        return self._state, self._descent.snapshot()

    def restore(self, state: tuple[_State, Weights]) -> None:
        self._state = state[0]
        self._descent.restore(state[1])

    def _action(self, tag: Command | None, record: Record) -> Floats:
        """With no tag, p gets the mean of the commands at the record's station."""
        action = np.zeros(len(self._facts.commands))
        action[self._coding.rows([tag] if tag else self._facts.commands_at(record.station))] = 1
        return np.asarray(action / action.sum())

    def _observation(self, record: Record) -> Floats:
        touched = np.arange(self._facts.stations) == record.station
        return np.append(touched, 4 * self._facts.in_bins(record.values) / self._facts.bins - 2)

    def _logits(self, g: Tensor, queries: Tensor) -> Tensor:
        logits = self._head.forward(torch.cat([G_GAIN * self._norm.forward(g), queries], -1))
        return logits.view(1, -1, *self._coding.outcomes)


def _row(values: Floats) -> Tensor:
    return tensor(values).view(1, 1, -1)
