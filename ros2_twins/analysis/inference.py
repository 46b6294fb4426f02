"""The studentised anchor bootstrap and Holm's correction, on plain arrays.

Both endpoints are means of ratios of sums over anchors. Y_R has one term, Σ y / Σ 1. Macro-F1 has
one term a site, Σ 2·hits / Σ (true + predicted). So one delta method serves both. With K terms,
sums N and D, and R = N / D, anchor i has the influence

    u_i = (1/K) Σ_k (numerator_ik − R_k · denominator_ik) / D_k

and a stratum of n anchors adds n/(n−1) · Σ_i u_i² to the variance. For Y_R that is exactly the
variance of a paired t test.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeAlias

import numpy as np

from ros2_twins.trial import Floats

Pair: TypeAlias = tuple[int, int]  # treated and control, as places on the conditions axis

# Scores lie in [0, 1], so anything smaller than this is rounding error.
ROUNDING = 1e-12
# Resamples are worked through in batches of about this many numbers, which bounds the memory.
_BATCH = 2**16


@dataclass(frozen=True)
class Stratum:
    """Anchors that are resampled together. Both arrays are (anchors, agents, conditions, terms).

    Each agent of each stratum is one cell, and all cells weigh the same.
    """

    numerator: Floats
    denominator: Floats

    def __len__(self) -> int:
        return len(self.numerator)


class Method(Enum):
    """What the data allowed."""

    STUDENTISED = auto()
    MOSTLY_TIED = auto()  # the few differences misjudge their own skew, so Student's t must agree
    SPARSE = auto()  # so many resamples have no spread that a studentised limit is infinite
    NO_SPREAD = auto()  # the sample itself has none
    TOO_FEW = auto()  # a stratum has one anchor: an estimate, but no interval and no test


@dataclass(frozen=True)
class Inference:
    """One contrast, pooled over cells."""

    estimate: float
    error: float
    low: float
    high: float
    p: float
    method: Method


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """The quotient, and 0 for 0/0: the F1 of a site that is neither present nor predicted."""
    return np.divide(numerator, denominator, out=np.zeros_like(numerator), where=denominator > 0)


def pooled_scores(strata: Sequence[Stratum]) -> Floats:
    """Each condition's score, as the unweighted mean over cells: (conditions,)."""
    cells = [ratio(s.numerator.sum(axis=0), s.denominator.sum(axis=0)) for s in strata]
    scores: Floats = np.concatenate(cells).mean(axis=2).mean(axis=0)
    return scores


def standard_errors(strata: Sequence[Stratum], pairs: Sequence[Pair]) -> Floats:
    """Each pair's standard error by the delta method. Every stratum needs two anchors."""
    return _resample(strata, pairs, 1, None)[1][:, 0]


def influences(strata: Sequence[Stratum], pair: Pair) -> list[Floats]:
    """For each stratum, every anchor's u on the pooled contrast."""
    cells, found = sum(stratum.numerator.shape[1] for stratum in strata), []
    for stratum in strata:
        top, bottom = (part[:, :, list(pair)] for part in (stratum.numerator, stratum.denominator))
        sums = np.broadcast_to(bottom.sum(axis=0), bottom.shape)
        u = ratio(top - ratio(top.sum(axis=0), sums[0]) * bottom, sums).mean(axis=3).sum(axis=1)
        found.append((u[:, 0] - u[:, 1]) / cells)
    return found


def anchors_differing(strata: Sequence[Stratum], pair: Pair) -> int:
    gaps = (np.ptp(stratum.numerator[:, :, list(pair)], axis=2) for stratum in strata)
    return sum(int((gap.max(axis=(1, 2)) > ROUNDING).sum()) for gap in gaps)


def infer(
    strata: Sequence[Stratum],
    pairs: Sequence[Pair],
    levels: Sequence[float],
    *,
    draws: int,
    rng: np.random.Generator,
    two_sided: bool = False,
    limit: float = 1.0,
) -> list[Inference]:
    """Estimate each pair's contrast, with a two-sided interval at its level and a test of zero.

    All pairs share the resamples. The one-sided alternative is that the treated condition is
    better; a two-sided p doubles the smaller tail, as the equal-tailed interval does. No
    interval reaches beyond ± `limit`, the largest difference that there can be.
    """
    if (draws + 1) * (1 - max(levels)) / 2 < 1 - ROUNDING:
        raise ValueError(f"{draws} draws are too few for an interval at level {max(levels)}")
    scores = pooled_scores(strata)
    estimates = [float(scores[treated] - scores[control]) for treated, control in pairs]
    if min(map(len, strata)) < 2:
        return [Inference(e, np.nan, np.nan, np.nan, np.nan, Method.TOO_FEW) for e in estimates]

    errors = standard_errors(strata, pairs)
    resampled, resampled_errors = _resample(strata, pairs, draws, rng)
    results = []
    for i, (estimate, error) in enumerate(zip(estimates, map(float, errors), strict=True)):
        rank = int((draws + 1) * (1 - levels[i]) / 2 + 1e-6)
        if error <= ROUNDING:
            method, error = Method.NO_SPREAD, 0.0
            # Sparse sites can hide the spread from the delta method, but not from the resamples.
            moved = np.count_nonzero(np.abs(resampled[i] - estimate) > ROUNDING)
            low = high = estimate if moved < rank else np.nan
            above = below = draws
            if abs(estimate) > ROUNDING:
                above, below = _tails(_swapped(strata, pairs[i], draws, rng), estimate)
        else:
            # A resample with no spread has no t. It counts as extreme in both tails, so that it
            # can neither narrow an interval nor help to reject.
            spread = resampled_errors[i] > ROUNDING
            t = np.sort((resampled[i, spread] - estimate) / resampled_errors[i, spread])
            flat = draws - len(t)
            above, below = (count + flat for count in _tails(t, estimate / error))
            if flat < rank:
                method = Method.STUDENTISED
                low, high = estimate - error * t[[flat - rank, rank - flat - 1]]
                if anchors_differing(strata, pairs[i]) < sum(map(len, strata)) / 2:
                    method, half = Method.MOSTLY_TIED, error * _student(strata, levels[i])
                    low, high = min(low, estimate - half), max(high, estimate + half)
                    tail = _student_tail(strata, estimate / error)
                    above = max(above, math.ceil(tail * (draws + 1)) - 1)
                    below = max(below, math.ceil((1 - tail) * (draws + 1)) - 1)
            else:
                method = Method.SPARSE
                half = error * _student(strata, levels[i])
                low = min(estimate - half, resampled[i].min())
                high = max(estimate + half, resampled[i].max())
        count, sides = (min(above, below), 2) if two_sided else (above, 1)
        p = min(1.0, sides * (1 + count) / (draws + 1))
        low, high = np.clip([low, high], -limit, limit).tolist()
        results.append(Inference(estimate, error, low, high, p, method))
    return results


def holm(p: Floats) -> Floats:
    """Holm's adjusted p values. A NaN stays NaN, and still counts in the size of the family."""
    order = np.argsort(p, kind="stable")
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1.0)


def _resample(
    strata: Sequence[Stratum], pairs: Sequence[Pair], draws: int, rng: np.random.Generator | None
) -> tuple[Floats, Floats]:
    """Contrasts and their standard errors, each (pairs, draws); with no `rng`, the sample's."""
    cells = sum(stratum.numerator.shape[1] for stratum in strata)
    contrasts, variances = np.zeros((2, len(pairs), draws))
    for stratum in strata:
        n, agents, conditions, terms = stratum.numerator.shape
        width, share = agents * terms, 1 / (cells * terms)
        both = np.concatenate([stratum.numerator, stratum.denominator], axis=1)
        data = both.transpose(2, 1, 3, 0).reshape(conditions, 2 * width, n)
        for batch, size in _batches(draws, n + 2 * width):
            counts = np.ones((size, n)) if rng is None else resample_counts(rng, size, n)
            sums = data @ counts.T  # (conditions, 2·width, size)
            # Where a denominator is 0 so are the numerators of all the anchors drawn.
            inverse = 1 / np.maximum(sums[:, width:], ROUNDING)
            ratios = sums[:, :width] * inverse
            gradient = np.concatenate([inverse, -ratios * inverse], axis=1)
            influence = gradient.transpose(0, 2, 1) @ data  # (conditions, size, n)
            scores = ratios.sum(axis=1)
            for i, (treated, control) in enumerate(pairs):
                u = influence[treated] - influence[control]
                contrasts[i, batch] += share * (scores[treated] - scores[control])
                squares = np.einsum("bi,bi,bi->b", counts, u, u)
                variances[i, batch] += share**2 * n / (n - 1) * squares
    return contrasts, np.sqrt(variances)


def resample_counts(rng: np.random.Generator, size: int, n: int) -> Floats:
    """How often each of `n` anchors is drawn in each of `size` resamples."""
    picks = rng.integers(n, size=(size, n)) + n * np.arange(size)[:, None]
    return np.bincount(picks.ravel(), minlength=size * n).reshape(size, n).astype(np.float64)


def _swapped(strata: Sequence[Stratum], pair: Pair, draws: int, rng: np.random.Generator) -> Floats:
    """The contrast when each anchor's two conditions change places at the toss of a coin.

    With no spread t is infinite, and two anchors would reach the smallest p there is. This
    randomisation test gives a constant difference in n anchors the p that it has earned, 2⁻ⁿ.
    """
    cells = sum(stratum.numerator.shape[1] for stratum in strata)
    contrasts = np.zeros(draws)
    for stratum in strata:
        both = np.stack([stratum.numerator, stratum.denominator], axis=1)
        treated, control = both[:, :, :, pair[0]], both[:, :, :, pair[1]]
        for batch, size in _batches(draws, len(stratum) + treated[0].size):
            swap = rng.integers(2, size=(size, len(stratum))).astype(np.float64)
            moved = np.tensordot(swap, control - treated, axes=1)
            for sign, side in ((1, treated), (-1, control)):
                sums = side.sum(axis=0) + sign * moved
                contrasts[batch] += sign * ratio(sums[:, 0], sums[:, 1]).mean(axis=2).sum(axis=1)
    return contrasts / cells


def _batches(draws: int, width: int) -> Iterator[tuple[slice, int]]:
    step = max(1, _BATCH // width)
    for start in range(0, draws, step):
        yield slice(start, start + step), min(step, draws - start)


def _tails(values: Floats, observed: float) -> tuple[int, int]:
    """How many values are at least, and at most, the observed one. A tie counts in both."""
    slack = 1e-9 * abs(observed) + ROUNDING / 2
    return int((values >= observed - slack).sum()), int((values <= observed + slack).sum())


def _student(strata: Sequence[Stratum], level: float) -> float:
    from scipy.special import stdtrit  # slow to import, and seldom needed

    return float(stdtrit(sum(len(stratum) - 1 for stratum in strata), (1 + level) / 2))


def _student_tail(strata: Sequence[Stratum], t: float) -> float:
    from scipy.special import stdtr

    return float(stdtr(sum(len(stratum) - 1 for stratum in strata), -t))
