"""Online inference over when the table last changed and how its stations group since.

A *regime* is the hypothesis that the last change came at a given trial. Within it, the stations
fall into classes. A *reading* is one kind of command on one channel. Each reading shows a
coarsening of the classes, since classes may differ in only one property. Each group of a reading
has one Dirichlet-categorical distribution over bins. Its prior comes from a *donor*: what one of
its stations did before the change or, less probably, nothing.

Shapes: R regimes, K kinds, C channels, B bins, n stations, D = n + 1 donors, M groups and
P partitions.
"""

from dataclasses import dataclass, fields

import numpy as np

from ros2_twins.agents.partitions import partitions_of
from ros2_twins.trial import Floats

PSEUDOCOUNT = 0.03
"""A bin's count before any record. It is small because a reading fills few bins."""
NOVELTY = 0.05
"""The prior chance that a change gives a group's reading a distribution not seen before."""
MAX_REGIMES = 16
_LOG_FLOOR = -200.0  # keeps products clear of subnormal numbers, on which arithmetic crawls


@dataclass(frozen=True, eq=False)
class Regimes:
    """An immutable posterior, which therefore is its own snapshot."""

    started: Floats  # (R,) the trial at which each began
    log_prior: Floats  # (R, P) of the regime and its partition, with all earlier evidence
    log_evidence: Floats  # (R, K, C, M) of a group's records since the start
    donor: Floats  # (R, K, C, D, M) posterior
    donated: Floats  # (R, K, C, D, B) Dirichlet parameters
    counts: Floats  # (R, K, C, n, B) since the start

    @classmethod
    def first(cls, prior: Floats, shape: tuple[int, int, int, int]) -> "Regimes":
        """One regime that knows nothing. `shape` is (K, C, n, B)."""
        return cls._begin(0, np.log(prior), np.full(shape, PSEUDOCOUNT))

    @classmethod
    def _begin(cls, trial: int, log_prior: Floats, known: Floats) -> "Regimes":
        kinds, channels, stations, bins = known.shape
        members = partitions_of(stations).members
        donor = np.vstack(
            [(1 - NOVELTY) * members.T / members.sum(axis=1), np.full(len(members), NOVELTY)]
        )
        nothing = np.full((kinds, channels, 1, bins), PSEUDOCOUNT)
        return cls(
            started=np.array([float(trial)]),
            log_prior=log_prior[None],
            log_evidence=np.zeros((1, kinds, channels, len(members))),
            donor=np.tile(donor, (1, kinds, channels, 1, 1)),
            donated=np.concatenate([known, nothing], axis=2)[None],
            counts=np.zeros((1, *known.shape)),
        )

    def updated(self, station: int, shares: Floats, bins: tuple[int, ...]) -> "Regimes":
        """After one record. `shares` (K,) is the chance that it came from each kind of command."""
        members = partitions_of(self.counts.shape[3]).members
        holding = np.flatnonzero(members[:, station])
        log_evidence, donor, counts = (
            self.log_evidence.copy(),
            self.donor.copy(),
            self.counts.copy(),
        )
        seen = np.eye(counts.shape[-1])[list(bins)]  # (C, B)
        for kind in np.flatnonzero(shares):
            own, donated, groups = counts[:, kind], self.donated[:, kind], members[holding]
            own_hits, donated_hits = (np.einsum("rcnb,cb->rcn", a, seen) for a in (own, donated))
            hits = _pooled(own_hits, donated_hits, groups)
            chance = hits / _pooled(own.sum(-1), donated.sum(-1), groups)
            joint = donor[:, kind].take(holding, axis=-1) * chance ** float(shares[kind])
            evidence = joint.sum(axis=-2)
            donor[:, kind][..., holding] = joint / evidence[:, :, None]
            log_evidence[:, kind][..., holding] += np.log(evidence)
            counts[:, kind, :, station] += shares[kind] * seen
        return Regimes(self.started, self.log_prior, log_evidence, donor, self.donated, counts)

    def with_change(self, trial: int, hazard: float) -> "Regimes":
        """Add the regime that starts now, with prior chance `hazard`, and drop the least likely."""
        belief = Belief(self)
        regroup = partitions_of(self.counts.shape[3]).regroup
        log_prior = belief.log_total + np.log(hazard / (1 - hazard) * (belief.classes @ regroup))
        new = self._begin(trial, log_prior, belief.mean() * belief.concentration()[..., None])
        keep = np.sort(np.argsort(-belief.regimes, kind="stable")[: MAX_REGIMES - 1])
        return Regimes(
            *(
                np.concatenate([getattr(self, f.name)[keep], getattr(new, f.name)])
                for f in fields(self)
            )
        )


class Belief:
    """What a `Regimes` implies, summed over regimes, partitions, groups and donors."""

    def __init__(self, state: Regimes) -> None:
        grid = partitions_of(state.counts.shape[3])
        # (R, K, C, P), by a reading's partition
        log_shown = _times(state.log_evidence, grid.groups)
        peak = log_shown.max(axis=-1, keepdims=True)
        shown = np.exp(np.maximum(log_shown - peak, _LOG_FLOOR))
        by_classes = _times(shown, grid.coarsen.T)
        log_joint = state.log_prior + (np.log(by_classes) + peak).sum(axis=(1, 2))
        best = log_joint.max()
        joint = np.exp(np.maximum(log_joint - best, _LOG_FLOOR))
        self.log_total = float(best + np.log(joint.sum()))
        joint /= joint.sum()
        self.regimes: Floats = joint.sum(axis=1)
        self.classes: Floats = joint.sum(axis=0)

        shown *= _times(joint[:, None, None] / by_classes, grid.coarsen)
        self._weights = _times(shown, grid.groups.T)[..., None, :] * state.donor  # (R, K, C, D, M)
        self._members, self._shared = grid.members, grid.shared
        self._counts, self._donated = state.counts, state.donated
        self._total = _pooled(state.counts.sum(-1), state.donated.sum(-1), grid.members)

    def mean(self) -> Floats:
        """The predictive distribution (K, C, n, B)."""
        scaled, stations = self._weights / self._total, self._members.shape[1]
        of_peers = _times(scaled.sum(axis=-2), self._shared).reshape(
            *scaled.shape[:3], stations, -1
        )
        of_donors = _times(scaled, self._members).swapaxes(-1, -2)
        mean = (of_peers @ self._counts + of_donors @ self._donated).sum(axis=0)
        return np.asarray(mean / mean.sum(axis=-1, keepdims=True))

    def concentration(self) -> Floats:
        """The expected number of records (K, C, n) behind each prediction."""
        return self._expected(self._total)

    def variance(self) -> Floats:
        """Σ_bins Var[p] (K, C, n): how far the Brier score could fall with more records."""
        counts, donated, turned = self._counts, self._donated, self._counts.swapaxes(-1, -2)
        within = _times((counts @ turned).reshape(*counts.shape[:3], -1), self._shared.T)
        squares = _times(2 * donated @ turned, self._members.T)
        squares += within[..., None, :] + (donated**2).sum(-1)[..., None]
        expected = self._expected(expected_square(squares, self._total))
        return np.asarray(expected - (self.mean() ** 2).sum(-1))

    def _expected(self, values: Floats) -> Floats:
        return np.asarray(np.einsum("rkcdm,rkcdm->kcm", self._weights, values) @ self._members)


def _pooled(stations: Floats, donors: Floats, members: Floats) -> Floats:
    """The sum (..., D, M) of a donor's value (..., D) and those (..., n) of a group's stations."""
    return donors[..., None] + _times(stations, members.T)[..., None, :]


def _times(rows: Floats, matrix: Floats) -> Floats:
    """`rows @ matrix` as one product. NumPy would make many small ones, at a quarter speed."""
    return np.asarray(rows.reshape(-1, len(matrix)) @ matrix).reshape(*rows.shape[:-1], -1)


def expected_square(squares: Floats, total: Floats) -> Floats:
    """E‖p‖² under Dirichlet(a), from ‖a‖² and Σa."""
    return np.asarray((squares + total) / (total * (total + 1)))
