"""Looks, commands and records as a network's inputs and targets."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from scipy.special import ndtr
from torch import Tensor

from ros2_twins.trial import Command, Facts, Floats, Look, Record

BLUR_BINS = 0.3
"""A target is spread this far round the value, so that neighbouring bins share evidence."""
_CODES = 8  # colours or shapes told apart


class Coding:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._index = {command: i for i, command in enumerate(facts.commands)}
        kinds = list(dict.fromkeys((c.skill, c.level) for c in facts.commands))
        kind = np.eye(len(kinds))[[kinds.index((c.skill, c.level)) for c in facts.commands]]
        self._commands = np.c_[np.eye(len(facts.commands)), kind]
        self._widths = np.array([channel.bin_width for channel in facts.channels])
        self._edges = np.r_[-np.inf, np.arange(1, facts.bins), np.inf]
        self.outcomes = len(facts.channels), facts.bins
        self.features = self._commands.shape[1] + 2 * _CODES
        self.queries = lru_cache(1)(self._queries)  # a look seldom differs from the last

    def rows(self, commands: Sequence[Command]) -> list[int]:
        return [self._index[command] for command in commands]

    def _queries(self, look: Look) -> Floats:
        """Each command with the looks of its station: (commands, features)."""
        seen = np.zeros((len(self._commands), 2, _CODES))
        for row, command in zip(seen, self._facts.commands, strict=True):
            if (i := command.station) is not None:
                row[(0, 1), (look.colours[i] % _CODES, look.shapes[i] % _CODES)] = 1
        return np.hstack([self._commands, seen.reshape(len(seen), -1)])

    def shares(self, tag: Command | None, record: Record) -> Floats:
        """The chance that each command made the record. With no tag, any at its station did."""
        shares = np.zeros(len(self._commands))
        shares[self.rows([tag] if tag else self._facts.commands_at(record.station))] = 1
        return np.asarray(shares / shares.sum())

    def in_bins(self, record: Record) -> Floats:
        return np.asarray(np.clip(record.values / self._widths, 0.5, self._facts.bins - 0.5))

    def target(self, record: Record) -> Floats:
        """(channels, bins)"""
        return np.asarray(np.diff(ndtr((self._edges - self.in_bins(record)[:, None]) / BLUR_BINS)))


def tensor(values: Floats) -> Tensor:
    return torch.from_numpy(values).float()
