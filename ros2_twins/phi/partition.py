"""Splitting the channels in two by the Fiedler vector of their lagged information graph."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from ros2_twins.phi import series
from ros2_twins.phi.series import Floats, LagPairs, Mask

_ALPHA = 0.05
_MAX_CORRELATION = 0.999999
_FLOOR = 1e-6
_REPEATED = 1e-11
_UNSIGNED = 1e-9
_BLOCKS = 20


def fiedler(z: Floats, constant: Mask, pairs: LagPairs) -> tuple[Mask, Mask]:
    """Part A of z-scores (B, d, T), as (B, d), and whether the split was arbitrary, (B,)."""
    sums = _sums(z[..., pairs.past], z[..., pairs.next])
    return _split(_correlation(sums), constant, pairs.count)


def partition_stability(
    x: ArrayLike,
    *,
    lag: int = 1,
    segments: ArrayLike | None = None,
    draws: int = 50,
    seed: int = 0,
) -> Any:
    """How well the Fiedler split survives resampling: a float from 0 to 1, or (B,).

    The lag pairs are cut into 20 consecutive blocks, and each draw takes 20 with replacement.
    A draw scores the absolute correlation between its mask and the episode's own: 1 for the same
    split, about 0.8/√d for an unrelated one. It scores 0 if either split is arbitrary, or the
    fixed rule for those would pass for stability. The result is the mean score.
    """
    data = series.episodes(x)
    count, steps, width = data.values.shape
    pairs, draws = series.lag_pairs(steps, lag, segments), series.whole("draws", draws)
    blocks = min(_BLOCKS, pairs.count)
    edges = np.arange(blocks + 1) * pairs.count // blocks
    past, following = np.arange(steps)[pairs.past], np.arange(steps)[pairs.next]
    rng = np.random.default_rng(series.whole("seed", seed, 0))
    taken = rng.multinomial(blocks, np.full(blocks, 1 / blocks), draws)

    stability = np.zeros(count)
    for chunk in series.chunks(count, steps * width + blocks * width**2):
        z, constant = series.standardise(data.values[chunk])
        series.require_two_channels(constant, data.where, chunk.start)
        sums = np.stack(
            [_sums(z[..., past[a:b]], z[..., following[a:b]]) for a, b in pairwise(edges)]
        )
        own, arbitrary = _split(_correlation(sums.sum(0)), constant, pairs.count)
        for weights in taken:
            resampled = _correlation(np.tensordot(weights, sums, 1))
            other, unsure = _split(resampled, constant, pairs.count)
            stability[chunk] += _likeness(own, other, (~constant).sum(1)) * ~(arbitrary | unsure)
    return data.unbatch(stability / draws)


def _likeness(first: Mask, second: Mask, n: Floats) -> Floats:
    a, b, both = first.sum(1), second.sum(1), (first & second).sum(1)
    likeness: Floats = np.abs(n * both - a * b) / np.sqrt(a * (n - a) * b * (n - b))
    return likeness


def _sums(past: Floats, following: Floats) -> Floats:
    """What a correlation needs, in a form that adds over blocks: (B, d + 5, d)."""
    rows = [np.full(past.shape[:2], float(past.shape[2]))]
    for side in (past, following):
        rows += [side.sum(-1), np.einsum("bdt,bdt->bd", side, side)]
    return np.concatenate([np.stack(rows, 1), past @ following.swapaxes(1, 2)], 1)


def _correlation(sums: Floats) -> Floats:
    """r = (R + Rᵀ)/2, where Rᵢⱼ correlates the past of i with the next step of j; (B, d, d)."""
    moments = sums / sums[:, :1]
    mean, square = moments[:, [1, 3]], moments[:, [2, 4]]
    variance = square - mean**2
    # A channel that moves only in the first or the last step is flat in one of its two copies.
    deviation = np.sqrt(np.where(variance > 1e-12 * square, variance, np.inf))
    r: Floats = moments[:, 5:] - mean[:, 0, :, None] * mean[:, 1, None, :]
    r /= deviation[:, 0, :, None] * deviation[:, 1, None, :]
    return ((r + r.swapaxes(1, 2)) / 2).clip(-_MAX_CORRELATION, _MAX_CORRELATION)


def _split(r: Floats, constant: Mask, n: int) -> tuple[Mask, Mask]:
    """Constant channels are left out of the graph, and of the count of its tests."""
    if not constant.any():
        return _bisect(_graph(r, n))
    part, arbitrary = np.zeros_like(constant), np.zeros(len(r), bool)
    for pattern in np.unique(constant, axis=0):
        rows, live = np.flatnonzero((constant == pattern).all(1)), np.flatnonzero(~pattern)
        part[np.ix_(rows, live)], arbitrary[rows] = _bisect(_graph(r[np.ix_(rows, live, live)], n))
    return part, arbitrary


def _graph(r: Floats, n: int) -> Floats:
    """Weights −½ ln(1 − r²) where a two-sided t test passes Bonferroni's level, otherwise 0."""
    d, freedom = r.shape[1], n - 1
    t = stdtrit(freedom, _ALPHA / (d * (d - 1)))
    kept = (r**2 > t**2 / (t**2 + freedom)) & ~np.eye(d, dtype=bool)
    return np.where(kept, -0.5 * np.log1p(-(r**2)), 0)


def _bisect(graph: Floats) -> tuple[Mask, Mask]:
    """Part A is the side of the first channel."""
    count, d, _ = graph.shape
    weights = graph + _FLOOR
    values, vectors = np.linalg.eigh(weights.sum(-1)[..., None] * np.eye(d) - weights)
    vector = vectors[..., 1]
    # An entry of 0 belongs to neither side. It goes against the first entry that has a sign.
    signed = np.abs(vector) > _UNSIGNED
    part = signed & (vector * vector[np.arange(count), signed.argmax(1), None] > 0)
    repeated = np.zeros(count, bool)
    if d > 2:
        repeated = values[:, 2] - values[:, 1] < _REPEATED * values[:, -1]
    if repeated.any():
        part[repeated] = _by_components(graph[repeated] > 0)
    return part == part[:, :1], repeated | ~signed.all(1)


def _by_components(linked: Mask) -> Mask:
    """Whole components, in the order of their first channels, up to the cut nearest to half.

    A connected graph is cut into halves by index.
    """
    d = linked.shape[1]
    index = np.arange(d)
    reach = linked | np.eye(d, dtype=bool)
    for _ in range(d.bit_length()):
        reach = reach.astype(float) @ reach.astype(float) > 0
    first = reach.argmax(-1)
    first[~first.any(1)] = index
    sizes = (first[:, None, :] <= index[:, None]).sum(-1)
    part: Mask = first <= np.abs(2 * sizes - d).argmin(1)[:, None]
    return part
