"""Local entropies, h = −ln p, of every subset of the variables (A, B, A next, B next).

The variables are (B, 4, n) for n lag pairs. Entropies are (4, 4, B, n): the first index is the
subset of the past, the second that of the next step, each numbered 0 for neither part, 1 for A,
2 for B and 3 for both. The last three are the lattice's x, y and s.
"""

import numpy as np
from numpy.typing import NDArray

from ros2_twins.phi.series import Floats, Mask

RIDGE = 1e-6
# Below this variance, in units of a standardised channel's, only rounding error is left.
FLAT = 1e-20
_SINGULAR = 1e-10

_STATES = np.arange(16)
_BITS = np.array([4, 8, 1, 2])
_MEMBERS = (_STATES[:, None] & _BITS) > 0
_SIZES = _MEMBERS.sum(1)
_BLOCKS = _MEMBERS[:, :, None] & _MEMBERS[:, None, :]
_ROWS, _COLUMNS = np.triu_indices(4)
# [subset, state, other state]: whether the two look alike on the subset.
_ALIKE = (((_STATES[:, None] ^ _STATES) & _STATES[:, None, None]) == 0).astype(float)


def ridged_fit(v: Floats) -> tuple[Floats, Mask]:
    """The covariance of each subset, (16, B, 4, 4), of centred variables, and `singular`, (B,).

    Σ = v vᵀ / n, and two or more variables get 1e-6 × trace / dimension on the diagonal.
    """
    covariance = v @ v.swapaxes(1, 2) / v.shape[-1]
    traces = _MEMBERS @ np.einsum("bii->ib", covariance)
    ridge = RIDGE * traces * ((_SIZES > 1) / _SIZES.clip(1))[:, None]
    return _subsets(covariance, ridge), np.linalg.eigvalsh(covariance)[:, 0] < ridge[-1]


def sample_fit(correlation: Floats) -> tuple[Floats, Mask]:
    """As `ridged_fit`, from correlations (B, 4, 4), with a ridge only where there is no inverse."""
    singular = np.linalg.eigvalsh(correlation)[:, 0] < _SINGULAR
    return _subsets(correlation, RIDGE * singular * np.ones((16, 1))), singular


def to_unit_variance(v: Floats) -> Floats:
    """Centred variables (..., n) over their sample deviation. Flat ones become 0."""
    variance = np.einsum("...n,...n->...", v, v) / (v.shape[-1] - 1)
    deviation: Floats = np.sqrt(np.where(variance > FLAT, variance, np.inf))
    return v / deviation[..., None]


def correlations(unit: Floats) -> Floats:
    """(..., k, n) to (..., k, k). A flat variable is independent of all, so it informs of none."""
    correlation: Floats = unit @ unit.swapaxes(-1, -2) / (unit.shape[-1] - 1)
    np.einsum("...ii->...i", correlation)[...] = 1
    return correlation


def gaussian(v: Floats, subsets: Floats) -> Floats:
    """h = ½ (vᵀ Σ⁻¹ v + ln det 2πΣ), never through the density, which a spike takes to 0.

    Each entropy is linear in the ten products vᵢvⱼ, so all of them are one matrix product.
    """
    count, _, n = v.shape
    inverse = np.linalg.inv(subsets) * _BLOCKS[:, None]
    # Both triangles: near the ridge their rounding errors are large, and cancel only together.
    precision = (inverse[..., _ROWS, _COLUMNS] + inverse[..., _COLUMNS, _ROWS]) / 2
    weights = np.empty((count, 16, 11))
    weights[..., :10] = precision.swapaxes(0, 1) * np.where(_ROWS == _COLUMNS, 0.5, 1)
    weights[..., 10] = _at_the_mean(subsets).T
    products = np.ones((count, 11, n))
    for k, (i, j) in enumerate(zip(_ROWS, _COLUMNS, strict=True)):
        np.multiply(v[:, i], v[:, j], out=products[:, k])
    h = np.empty((16, count, n))
    np.matmul(weights, products, out=h.swapaxes(0, 1))
    return h.reshape(4, 4, count, n)


def gaussian_means(subsets: Floats) -> Floats:
    """The mean entropies, (4, 4, B, 1), less terms that cancel in any mutual information."""
    return _at_the_mean(subsets).reshape(4, 4, -1, 1)


def states(above: Mask) -> NDArray[np.uint8]:
    """Binarised variables (B, 4, n) as one of 16 states a pair, (B, n)."""
    bits = above.view(np.uint8) * _BITS.astype(np.uint8)[:, None]
    state: NDArray[np.uint8] = bits.sum(1, dtype=np.uint8)
    return state


def binary(state: NDArray[np.uint8]) -> tuple[Floats, Floats]:
    """The entropies of each of the 16 states, (4, 4, B, 16), and the states' shares, (B, 16)."""
    count, n = state.shape
    cells = state + 16 * np.arange(count)[:, None]
    tally = np.bincount(cells.ravel(), minlength=16 * count).reshape(count, 16).astype(float)
    # A state that never occurs has no weight, and needs only to stay finite.
    h = -np.log((tally @ _ALIKE).clip(1) / n)
    return h.reshape(4, 4, count, 16), tally / n


def _subsets(covariance: Floats, ridge: Floats) -> Floats:
    """The identity stands in for the variables that a subset leaves out."""
    identity = np.eye(4)
    return np.where(_BLOCKS[:, None], covariance + ridge[..., None, None] * identity, identity)


def _at_the_mean(subsets: Floats) -> Floats:
    h: Floats = 0.5 * (np.linalg.slogdet(subsets)[1] + _SIZES[:, None] * np.log(2 * np.pi))
    return h
