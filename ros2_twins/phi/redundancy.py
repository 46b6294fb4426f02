"""Three notions of redundancy, which turn local entropies into the 16 local atoms.

Entropies and redundancies are (4, 4, B, n), laid out as in `entropies` and `lattice`.
"""

import numpy as np

from ros2_twins.errors import UnknownNameError
from ros2_twins.phi import entropies
from ros2_twins.phi.lattice import R, S, X, Y, invert
from ros2_twins.phi.series import Floats, Mask

REDUNDANCIES = ("pointwise", "mmi", "ccs", "mmi-binary", "ccs-binary")

_SIGNS = np.array([-1.0, 1.0, 1.0, -1.0])
# Counts can make an information exactly 0, or two of them equal. Rounding must not decide a sign.
_ZERO = 1e-13


def check_redundancy(name: str, valid: tuple[str, ...] = REDUNDANCIES) -> None:
    if name not in valid:
        raise UnknownNameError("redundancy", name, valid)


def decompose(v: Floats, redundancy: str) -> tuple[Floats, Mask]:
    """The local atoms (16, B, n) of centred variables (B, 4, n), and `singular`, (B,)."""
    if redundancy == "pointwise":
        subsets, singular = entropies.ridged_fit(v)
        return invert(_pointwise(entropies.gaussian(v, subsets))), singular
    if redundancy.endswith("binary"):
        state = entropies.states(binarise(v))
        h, shares = entropies.binary(state)
        table = from_informations(h, redundancy, shares)
        return table[:, np.arange(len(v))[:, None], state], np.zeros(len(v), bool)
    v = entropies.to_unit_variance(v)
    subsets, singular = entropies.sample_fit(entropies.correlations(v))
    return from_informations(entropies.gaussian(v, subsets), redundancy), singular


def binarise(v: Floats) -> Mask:
    """Whether centred values lie above their mean, by more than rounding."""
    return v > _ZERO


def from_informations(h: Floats, redundancy: str, shares: Floats | None = None) -> Floats:
    """MMI or CCS atoms (16, B, n), in the memory of `h`. `shares` (B, n) weigh a mean.

    Both start from the nine informations i(a→b) = h(a) + h(b) − h(a, b).
    """
    informations = h[1:, 1:]
    np.subtract(h[1:, :1], informations, out=informations)
    informations += h[:1, 1:]
    if redundancy.startswith("mmi"):
        _minimum_information(h, shares)
    else:
        _common_change(h)
    return invert(h)


def _pointwise(h: Floats) -> Floats:
    """i(α→β) = min h(a) − min h(a | b), over a in α and b in β; in the memory of `h`."""
    past = [np.minimum(h[X, 0], h[Y, 0]), *h[1:, 0].copy()]
    h[1:, 1:] -= h[:1, 1:]
    np.minimum(h[X, 1:], h[Y, 1:], out=h[R, 1:])
    for source, entropy in enumerate(past):
        np.minimum(h[source, X], h[source, Y], out=h[source, R])
        np.subtract(entropy, h[source], out=h[source])
    return h


def _minimum_information(i: Floats, shares: Floats | None) -> None:
    """Each node with an r is the part's information that has the least mean."""
    means = i[1:, 1:].mean(-1) if shares is None else (i[1:, 1:] * shares).sum(-1)
    episode = np.arange(i.shape[2])
    for k, node in enumerate((X, Y, S)):
        i[R, node] = i[X + means[:2, k].argmin(0), node, episode]
        i[node, R] = i[node, X + means[k, :2].argmin(0), episode]
    source, target = np.divmod(means[:2, :2].reshape(4, -1).argmin(0), 2)
    i[R, R] = i[X + source, X + target, episode]


def _common_change(i: Floats) -> None:
    """Each node with an r is the co-information c where c and its terms share a sign, else 0.

    For r→β and α→r, c = i₁ + i₂ − i₁₂. For r→r, c = −Σ w(α) w(β) i(α→β) over the other 15 nodes,
    with w = 1 for x and y and −1 for r and s, and the terms are the four from part to part.
    """
    up, down = i[1:, 1:] > _ZERO, i[1:, 1:] < -_ZERO
    for nodes, axis in ((i[:, 1:], 0), (i[1:].swapaxes(0, 1), 1)):
        c = nodes[R]
        np.add(nodes[X], nodes[Y], out=c)
        c -= nodes[S]
        c *= (up.all(axis) & (c > 0)) | (down.all(axis) & (c < 0))
    i[R, R] = 0
    c = np.tensordot(-np.outer(_SIGNS, _SIGNS), i, 2)
    i[R, R] = c * ((up[:2, :2].all((0, 1)) & (c > 0)) | (down[:2, :2].all((0, 1)) & (c < 0)))
