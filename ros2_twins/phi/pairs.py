"""The MMI and CCS atoms of every pair of channels at once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ros2_twins.phi import entropies, series
from ros2_twins.phi.redundancy import (
    REDUNDANCIES,
    binarise,
    check_redundancy,
    from_informations,
)
from ros2_twins.phi.series import Floats, Indices, Mask


@dataclass(frozen=True, eq=False, kw_only=True)
class PairAtoms:
    redundancy: str
    pairs: Indices
    """(P, 2): the channels i < j of each pair. In the atoms' names, x is i and y is j."""
    atoms: Floats
    """(..., P, 16): means over time, in the order of `ATOMS`, in nats."""
    constant: Mask
    """(..., d): channels that never change. They carry no information."""
    singular: Mask
    """(..., P): the pair and its next step are linearly dependent, so a ridge was added."""


def pairwise_atoms(
    x: ArrayLike, *, lag: int = 1, segments: ArrayLike | None = None, redundancy: str = "mmi"
) -> PairAtoms:
    """The mean of `local_atoms` for each of the P = d(d − 1)/2 pairs of channels."""
    check_redundancy(redundancy, tuple(name for name in REDUNDANCIES if name != "pointwise"))
    data = series.episodes(x)
    count, steps, width = data.values.shape
    lagged = series.lag_pairs(steps, lag, segments)
    pairs = np.stack(np.triu_indices(width, 1), 1)
    variables = np.hstack([pairs, pairs + width])
    atoms, singular = np.empty((count, len(pairs), 16)), np.zeros((count, len(pairs)), bool)
    constant = np.empty((count, width), bool)
    for episode in range(count):
        z, constant[episode] = series.standardise(data.values[episode, None])
        v = np.concatenate([z[0][:, lagged.past], z[0][:, lagged.next]])
        del z
        v -= v.mean(-1, keepdims=True)
        if redundancy.endswith("binary"):
            _binary(binarise(v), variables, redundancy, atoms[episode])
        else:
            v = entropies.to_unit_variance(v)
            _gaussian(v, variables, redundancy, atoms[episode], singular[episode])
    return PairAtoms(
        redundancy=redundancy,
        pairs=pairs,
        atoms=data.unbatch(atoms),
        constant=data.unbatch(constant),
        singular=data.unbatch(singular),
    )


def _binary(above: Mask, variables: Indices, redundancy: str, atoms: Floats) -> None:
    """A local atom depends on the state alone, so 16 states stand for all the steps."""
    for chunk in series.chunks(len(variables), max(above.shape[1], 256)):
        h, shares = entropies.binary(entropies.states(above[variables[chunk]]))
        atoms[chunk] = (from_informations(h, redundancy, shares) * shares).sum(-1).T


def _gaussian(
    v: Floats, variables: Indices, redundancy: str, atoms: Floats, singular: Mask
) -> None:
    """MMI chooses by means, so its mean atoms need only determinants. CCS needs every step."""
    correlation = entropies.correlations(v)
    for chunk in series.chunks(len(variables), 256):
        four = variables[chunk]
        subsets, singular[chunk] = entropies.sample_fit(
            correlation[four[:, :, None], four[:, None, :]]
        )
        # With a ridge the mean of vᵀ Σ⁻¹ v is no longer a constant.
        local = np.flatnonzero(singular[chunk] | (redundancy == "ccs"))
        if redundancy == "mmi":
            atoms[chunk] = from_informations(entropies.gaussian_means(subsets), "mmi")[..., 0].T
        for some in series.chunks(len(local), 8 * v.shape[1]):
            rows = local[some]
            h = entropies.gaussian(v[four[rows]], subsets[:, rows])
            atoms[chunk.start + rows] = from_informations(h, redundancy).mean(-1).T
