"""How much each remembered record still teaches a network."""

import numpy as np

from ros2_twins.agents.sorting import Records, Sorter
from ros2_twins.trial import Facts, Floats, Look

HALF_LIFE_TRIALS = 40
CONTRADICTED_BINS, CONTRADICTED = 1.5, 0.1
"""A record further than the first from its command's latest keeps the second of its weight."""
ALIKE_BINS = 0.5
"""Stations lend each other a skill's records by a Gaussian of this SD in mean and spread."""


class Replay:
    """The rules by which both neural agents forget, and generalise between stations."""

    def __init__(self, facts: Facts) -> None:
        self._sorter, self._commands = Sorter(facts), len(facts.commands)

    def weights(self, records: Records, look: Look) -> Floats:
        """The weight (records, commands) of each record as an outcome of each command.

        A command has only a few fresh records. From those alone, stations of one class would get
        answers as far apart as those of two classes.
        """
        values, ages = records.values, np.arange(len(records.tags))[::-1]
        latest = np.full(self._commands + 1, -1)
        latest[records.tags] = np.arange(len(ages))
        latest = latest[:-1]
        apart = ((values[:, None] - values[latest]) ** 2).sum(axis=-1) > CONTRADICTED_BINS**2
        kept = np.where(apart & (latest >= 0), CONTRADICTED, 1.0)
        faded = 0.5 ** (ages[:, None] / HALF_LIFE_TRIALS)
        own = self._sorter.shares(records, look) * kept * faded
        share = own / (own.sum(axis=0) + 1e-12)
        means = share.T @ values
        # Records that have no name yet are a mixture, whose mean alone can match any command's.
        spreads = np.sqrt(np.maximum(share.T @ values**2 - means**2, 0))
        moments = np.hstack([means, spreads])
        away = ((moments[:, None] - moments) ** 2).sum(axis=-1)
        lent = self._sorter.same_kind * np.exp(-away / (2 * ALIKE_BINS**2))
        return np.asarray(own @ lent)
