"""The Bayesian agent: a partition of the stations and a change point, inferred from records."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ros2_twins.agents.partitions import partitions_of
from ros2_twins.agents.regimes import PSEUDOCOUNT, Belief, Regimes, expected_square
from ros2_twins.trial import Command, Facts, Floats, Look, Record

HAZARD = 0.01
"""The prior chance of a change at each trial on a station."""
CHANGE_EVERY = 6
"""A change is considered only at every sixth such trial, which bounds the work."""


@dataclass(frozen=True, eq=False)
class _State:
    probes: Floats  # (probes, channels, bins) Dirichlet parameters
    regimes: Regimes | None = None  # until the first look gives the prior
    tag: Command | None = None
    trials: int = 0
    updates: int = 0
    undo: "tuple[_State, Record] | None" = None  # of this trial's record, if it had no tag


class BayesAgent:
    """An `Agent`. It draws nothing at random, so the seed is unused."""

    def __init__(self, facts: Facts, seed: int) -> None:
        self._facts = facts
        self._probes = facts.commands_at(None)
        self._kinds = [(command.skill, command.level) for command in facts.commands_at(0)]
        shape = (len(self._probes), len(facts.channels), facts.bins)
        self._state = _State(np.full(shape, PSEUDOCOUNT))

    def see(self, look: Look) -> None:
        self._state = replace(self._state, regimes=self._regimes(look), tag=None, undo=None)

    def tag(self, command: Command) -> None:
        """A tag that follows its record has the update made again, in place of the untagged one."""
        earlier, record = self._state.undo or (self._state, None)
        self._state = replace(earlier, tag=command, updates=self._state.updates)
        if record:
            self.learn(record)

    def learn(self, record: Record) -> None:
        """Without a tag, the record is shared evenly among the commands that could have made it."""
        state, bins = self._state, self._facts.bins_of(record)
        state = replace(
            state, updates=state.updates + 1, undo=None if state.tag else (state, record)
        )
        possible = self._facts.commands_at(record.station)
        shares = np.array([state.tag not in possible or state.tag == c for c in possible], float)
        shares /= shares.sum()
        if record.station is None:
            seen = np.eye(self._facts.bins)[list(bins)]
            self._state = replace(state, probes=state.probes + shares[:, None, None] * seen)
            return
        if state.regimes is None:
            raise RuntimeError("call see() before learn()")
        regimes, trials = state.regimes.updated(record.station, shares, bins), state.trials + 1
        if trials % CHANGE_EVERY == 0:
            regimes = regimes.with_change(trials, HAZARD * CHANGE_EVERY)
        self._state = replace(state, regimes=regimes, trials=trials)

    def predict(self, look: Look, commands: Sequence[Command]) -> Floats:
        probes = self._state.probes / self._state.probes.sum(axis=-1, keepdims=True)
        return self._gather(commands, Belief(self._regimes(look)).mean(), probes)

    def uncertainty(self, look: Look, commands: Sequence[Command]) -> Floats:
        """The posterior variance of each command's outcome probabilities. Noise alone adds none."""
        squares, total = (self._state.probes**2).sum(-1), self._state.probes.sum(-1)
        probes = expected_square(squares, total) - squares / total**2
        return np.asarray(
            self._gather(commands, Belief(self._regimes(look)).variance(), probes).sum(1)
        )

    def resources(self) -> dict[str, float]:
        """Its parameters are the numbers that hold its posterior."""
        state = self._state
        held = vars(state.regimes).values() if state.regimes else ()
        parameters = state.probes.size + sum(array.size for array in held)
        return {"parameters": parameters, "updates": state.updates, "accelerator_s": 0}

    def snapshot(self) -> _State:
        return self._state

    def restore(self, state: _State) -> None:
        self._state = state

    def _regimes(self, look: Look) -> Regimes:
        if self._state.regimes is not None:
            return self._state.regimes
        facts = self._facts
        prior = partitions_of(facts.stations).appearance_prior(look)
        return Regimes.first(
            prior, (len(self._kinds), len(facts.channels), facts.stations, facts.bins)
        )

    def _gather(self, commands: Sequence[Command], stations: Floats, probes: Floats) -> Floats:
        return np.array(
            [
                probes[self._probes.index(command)]
                if command.station is None
                else stations[self._kinds.index((command.skill, command.level)), :, command.station]
                for command in commands
            ]
        )
