"""Which command made a record that came with no tag. The command is a latent variable.

A station's records fall into clusters, one for each command, but nothing in them says which is
which. A command is *named* by its first tagged record, or until then by one from a station that
looks alike. The name then moves to the middle of the nearest cluster, and binds its records. The
commands that have no name yet share whatever is left, so with no tags at all they share evenly.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ros2_twins.trial import Command, Facts, Floats, Look, Record

CLUSTER_BINS = 0.45
"""The SD of a cluster in each channel."""
UNNAMED, UNEXPLAINED = 5e-3, 5e-4
"""Beside 1 at a cluster's middle, the likelihood of a command with no name, and of none at all."""
MOST_RECORDS = 1000
_STEPS = 2


@dataclass(frozen=True, eq=False)
class Records:
    """The latest records of an agent, oldest first. It is immutable, and so its own snapshot."""

    values: Floats
    """(records, channels), in bins."""
    stations: NDArray[np.intp]
    """−1 for a diagnostic command."""
    tags: NDArray[np.intp]
    """Places in the commands, and −1 for none."""

    @classmethod
    def none(cls, facts: Facts) -> "Records":
        """An empty memory."""
        return cls(np.zeros((0, len(facts.channels))), np.zeros(0, int), np.zeros(0, int))

    def with_one(self, facts: Facts, tag: Command | None, record: Record) -> "Records":
        """A copy with one more record."""
        new: tuple[Any, ...] = (
            facts.in_bins([record.values]),
            [-1 if record.station is None else record.station],
            [facts.commands.index(tag) if tag else -1],
        )
        parts = zip((self.values, self.stations, self.tags), new, strict=True)
        return Records(*(np.append(old, one, axis=0)[-MOST_RECORDS:] for old, one in parts))

    def with_last_tag(self, facts: Facts, tag: Command) -> "Records":
        """A copy in which the latest record has that tag."""
        return replace(self, tags=np.append(self.tags[:-1], facts.commands.index(tag)))

    def trials_since(self, facts: Facts, commands: Sequence[Command]) -> Floats:
        """For each command, the trials since it was last tagged, or since before the first.

        An agent can be sure of a command that it has not tried since the rule changed. By its
        doubts alone it would never try that command again, so it weights them by this.
        """
        last = np.full(len(facts.commands) + 1, -len(facts.commands))
        last[self.tags] = np.arange(len(self.tags))
        return np.asarray(len(self.tags) - last[list(map(facts.commands.index, commands))], float)


class Sorter:
    """Attributes the records of one rig to its commands."""

    def __init__(self, facts: Facts) -> None:
        self._stations = np.array([-1 if c.station is None else c.station for c in facts.commands])
        kinds = [(command.skill, command.level) for command in facts.commands]
        self.same_kind = np.array([[a == b for b in kinds] for a in kinds])
        """Whether two commands have the same skill and level: (commands, commands)."""

    def shares(self, records: Records, look: Look) -> Floats:
        """The chance (records, commands) that each command made each record.

        A record that no named command explains, where all are named, has shares of about 0.
        """
        shares: Floats = (records.tags[:, None] == np.arange(len(self._stations))).astype(float)
        if not (untagged := records.tags < 0).any():
            return shares
        values, here = records.values[untagged], records.stations[untagged, None] == self._stations
        names, named = self.names(records, look)
        for _ in range(_STEPS * bool(named.any())):
            near = here * _likelihood(values, names)
            names = (near.T @ values + UNNAMED * names) / (near.sum(axis=0) + UNNAMED)[:, None]
        chances = here * np.where(named, _likelihood(values, names), UNNAMED)
        nobody = UNEXPLAINED * ~(here & ~named).any(axis=1)
        shares[untagged] = chances / (chances.sum(axis=1) + nobody)[:, None]
        return shares

    def names(self, records: Records, look: Look) -> tuple[Floats, NDArray[np.bool_]]:
        """The record (commands, channels) that names each command, and which commands have one."""
        tagged = np.flatnonzero(records.tags >= 0)
        names = np.zeros((len(self._stations), records.values.shape[1]))
        if not len(tagged):
            return names, np.zeros(len(names), bool)
        badges = np.array([*zip(look.colours, look.shapes, strict=True), (-1, -1)])[self._stations]
        alike = self.same_kind & (badges[:, None] == badges).all(axis=-1)
        claims = (alike + np.eye(len(alike)))[records.tags[tagged]]  # a command's own count double
        return records.values[tagged[claims.argmax(axis=0)]], np.asarray(claims.any(axis=0))


def _likelihood(values: Floats, names: Floats) -> Floats:
    return np.asarray(np.exp(-((values[:, None] - names) ** 2).sum(-1) / (2 * CLUSTER_BINS**2)))
