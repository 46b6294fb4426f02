"""Every way to group the stations, and the priors that the Bayesian agent puts on them."""

from functools import cache
from itertools import combinations

import numpy as np

from ros2_twins.trial import Floats, Look

APPEARANCE_NATS = 1.0
"""The prior cost of each pair of stations whose grouping goes against their looks."""
REGROUPING_NATS = 0.7
"""The prior cost of each pair of stations that a change joins or parts."""


class Partitions:
    """P partitions of n stations, made of M = 2ⁿ − 1 possible groups.

    labels (P, n)      each station's class
    members (M, n)     1 where a group holds a station
    shared (M, n²)     1 where a group holds both of two stations
    groups (M, P)      1 where a group is a class of a partition
    regroup (P, P)     the chance that a change turns one partition into another
    coarsen (P, P)     the chance that a reading shows partition Q when the classes are P
    """

    def __init__(self, stations: int) -> None:
        rows: list[tuple[int, ...]] = [(0,)]
        for _ in range(stations - 1):
            rows = [(*row, label) for row in rows for label in range(max(row) + 2)]
        self.labels = np.array(rows)
        bits = 1 << np.arange(stations)
        self.members = ((np.arange(1, 2**stations)[:, None] & bits) > 0).astype(float)
        self.shared = np.array([np.outer(group, group).ravel() for group in self.members])
        self.groups = np.zeros((len(self.members), len(rows)))
        for p, labels in enumerate(self.labels):
            self.groups[[bits[labels == label].sum() - 1 for label in set(labels)], p] = 1

        self._pairs = np.array(list(combinations(range(stations), 2))).T
        self._together = self._same(self.labels)
        parted = self._together @ (1 - self._together).T
        self.regroup = _normalised(np.exp(-REGROUPING_NATS * (parted + parted.T)))
        # One reading may tell every class apart, or none, or only some.
        self.coarsen = 0.4 * _normalised(parted == 0) + 0.3 * np.eye(len(rows))
        self.coarsen[:, 0] += 0.3

    def appearance_prior(self, look: Look) -> Floats:
        """Stations that look alike probably are alike. No partition is ruled out."""
        alike = (self._same(np.array(look.colours)) + self._same(np.array(look.shapes))) / 2
        return _normalised(np.exp(-APPEARANCE_NATS * np.abs(self._together - alike).sum(axis=1)))

    def _same(self, codes: np.ndarray) -> Floats:
        return np.asarray(codes[..., self._pairs[0]] == codes[..., self._pairs[1]], dtype=float)


@cache
def partitions_of(stations: int) -> Partitions:
    return Partitions(stations)


def _normalised(weights: np.ndarray) -> Floats:
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))
