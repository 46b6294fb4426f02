"""Looks, commands and records as a network's inputs and targets."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from scipy.special import ndtr
from torch import Tensor

from ros2_twins.trial import Command, Facts, Floats, Look, Record

BLUR_BINS = 0.2
"""A target is spread this far round the value, so that neighbouring bins share evidence."""
_CODES = 8  # colours or shapes told apart


class Coding:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._index = {command: i for i, command in enumerate(facts.commands)}
        kinds = list(dict.fromkeys((c.skill, c.level) for c in facts.commands))
        kind = np.eye(len(kinds))[[kinds.index((c.skill, c.level)) for c in facts.commands]]
        self._commands = np.c_[np.eye(len(facts.commands)), kind]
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

    def target(self, record: Record) -> Floats:
        """The chance of each channel's bins, side by side: (channels × bins,)."""
        away = self._edges - self._facts.in_bins(record.values)[:, None]
        return np.asarray(np.diff(ndtr(away / BLUR_BINS)).ravel())


def tensor(values: Floats) -> Tensor:
    return torch.from_numpy(values).float()
