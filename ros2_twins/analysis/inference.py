"""A Bayesian bootstrap with one extra anchor, and Holm's correction, on plain arrays.

Both endpoints are means of ratios of sums over anchors. Y_R has one term, Σ y / Σ 1. Macro-F1 has
one term a site, Σ 2·hits / Σ (true + predicted). A draw θ* gives the anchors of each stratum
Dirichlet(1, …, 1) weights in those sums.

No reweighting can show a loss that the sample has not met, such as a gate that is lost in one
anchor of twenty. So a lower limit is a quantile of

    (1 − λ) · θ* + λ · worst,    λ ~ Beta(1, anchors),

where λ is the weight of one more anchor, of the worst value that there can be. An upper limit takes
the best value. For successes and failures in one stratum these are Clopper and Pearson's limits.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ros2_twins.trial import Floats

Pair: TypeAlias = tuple[int, int]  # treated and control, as places on the conditions axis
Terms: TypeAlias = tuple[Floats, Floats]  # numerators and denominators, each (anchors, terms)

# Scores lie in [0, 1], so anything smaller than this is rounding error.
ROUNDING = 1e-12
# Draws are worked through in batches of about this many numbers, which bounds the memory.
_BATCH = 2**16


@dataclass(frozen=True)
class Stratum:
    """Anchors that are reweighted together. Both arrays are (anchors, agents, conditions, terms).

    Each agent of each stratum is one cell, and all cells weigh the same.
    """

    numerator: Floats
    denominator: Floats

    def __len__(self) -> int:
        return len(self.numerator)


@dataclass(frozen=True)
class Inference:
    """One contrast, pooled over cells. If a stratum has one anchor, there is only the estimate."""

    estimate: float
    low: float = np.nan
    high: float = np.nan
    p: float = np.nan


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """The quotient, and 0 for 0/0: the F1 of a site that is neither present nor predicted."""
    return np.divide(numerator, denominator, out=np.zeros_like(numerator), where=denominator > 0)


def pooled_scores(strata: Sequence[Stratum]) -> Floats:
    """Each condition's score, as the unweighted mean over cells: (conditions,)."""
    cells = [ratio(s.numerator.sum(axis=0), s.denominator.sum(axis=0)) for s in strata]
    scores: Floats = np.concatenate(cells).mean(axis=2).mean(axis=0)
    return scores


def influences(strata: Sequence[Stratum], pair: Pair) -> list[Floats]:
    """For each stratum, every anchor's influence on the pooled contrast, by the delta method.

    With K terms, sums N and D, and R = N / D, a score's is (1/K) Σ_k (top_k − R_k·bottom_k) / D_k.
    """
    cells, found = sum(stratum.numerator.shape[1] for stratum in strata), []
    for stratum in strata:
        top, bottom = (part[:, :, list(pair)] for part in (stratum.numerator, stratum.denominator))
        sums = np.broadcast_to(bottom.sum(axis=0), bottom.shape)
        u = ratio(top - ratio(top.sum(axis=0), sums[0]) * bottom, sums).mean(axis=3).sum(axis=1)
        found.append((u[:, 0] - u[:, 1]) / cells)
    return found


def standard_errors(strata: Sequence[Stratum], pairs: Sequence[Pair]) -> Floats:
    """Each pair's standard error by the delta method. Every stratum needs two anchors."""
    each = (influences(strata, pair) for pair in pairs)
    return np.sqrt([sum(len(u) / (len(u) - 1) * float(u @ u) for u in own) for own in each])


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

    `limit` is the largest difference that one anchor can have. The one-sided alternative is that
    the treated condition is better; a two-sided p doubles the smaller tail, as the interval does.
    """
    scores = pooled_scores(strata)
    estimates = [float(scores[treated] - scores[control]) for treated, control in pairs]
    if min(map(len, strata)) < 2:
        return [Inference(estimate) for estimate in estimates]
    cells = sum(stratum.numerator.shape[1] for stratum in strata)
    chance = rng.random(draws)
    drawn = reweighted([[_contrast(s, pair, cells) for pair in pairs] for s in strata], draws, rng)
    results = []
    for pair, estimate, values, level in zip(pairs, estimates, drawn, levels, strict=True):
        extra = extra_weight(chance, cells / max(_heaviest(s, pair) for s in strata))
        results.append(summarise(estimate, values, extra, limit, level, two_sided=two_sided))
    return results


def extra_weight(chance: Floats, anchors: float) -> Floats:
    """λ ~ Beta(1, `anchors`), from uniform draws.

    Where anchors weigh unequally in a pooled mean, `anchors` is one over the largest weight.
    """
    return np.asarray(1 - chance ** (1 / anchors))


def summarise(
    estimate: float, values: Floats, extra: Floats, limit: float, level: float, *, two_sided: bool
) -> Inference:
    """The interval and the test from draws of θ* and of λ, with the extra anchor at ± `limit`.

    The interval excludes 0 exactly when that tail's p is at most (1 − `level`) / 2.
    """
    kept = (1 - extra) * values.clip(-limit, limit)
    # The upper tail is the lower tail of the opposite contrast.
    sides = kept - extra * limit, -kept - extra * limit
    low, high = (lower_limit(side, (1 - level) / 2) for side in sides)
    better, worse = ((1 + np.count_nonzero(side <= 0)) / (1 + len(side)) for side in sides)
    p = min(1.0, 2 * better, 2 * worse) if two_sided else better
    return Inference(estimate, min(low, estimate), max(-high, estimate), float(p))


def lower_limit(values: Floats, tail: float) -> float:
    """The order statistic that a further draw falls below with a chance of at most `tail`."""
    if not (rank := int((len(values) + 1) * tail + 1e-6)):
        raise ValueError(f"{len(values)} draws are too few for a tail of {tail:g}")
    return float(np.partition(values, rank - 1)[rank - 1])


def reweighted(strata: Sequence[Sequence[Terms]], draws: int, rng: np.random.Generator) -> Floats:
    """Draws of θ* for several statistics: (statistics, draws).

    `strata[s][j]` holds the terms of statistic j in stratum s, and the statistic is the sum of all
    its ratios. An anchor that does not count adds 0 to both sums.
    """
    values = np.zeros((len(strata[0]), draws))
    for stratum in strata:
        tables = [by_value(np.hstack(terms)) for terms in stratum]
        observed = [ratio(*np.split(table.sum(axis=0), 2)).sum() for table in tables]
        scales = [widening(int(table.any(axis=1).sum()), len(strata)) for table in tables]
        step = max(1, _BATCH // len(tables[0]))
        for start in range(0, draws, step):
            weights = rng.standard_exponential((min(step, draws - start), len(tables[0])))
            for j, table in enumerate(tables):
                top, bottom = np.split(table.T @ weights.T, 2)
                moved = (top / np.maximum(bottom, ROUNDING)).sum(axis=0) - observed[j]
                values[j, start : start + step] += observed[j] + scales[j] * moved
    return values


def widening(anchors: int, strata: int) -> float:
    """By how much the deviations of one stratum's draws are stretched.

    Dirichlet weights give (n − 1) / (n + 1) of a mean's variance. The extra anchor makes up for
    that in one stratum, and this factor in the others.
    """
    return float(np.sqrt(1 + (1 - 1 / strata) * 2 / max(anchors - 1, 1)))


def by_value(table: Floats) -> Floats:
    """The rows in the order of their values, so that no draw depends on an anchor's name."""
    return table[np.lexsort(table.round(12).T)]


def holm(p: Floats) -> Floats:
    """Holm's adjusted p values. A NaN stays NaN, and still counts in the size of the family."""
    order = np.argsort(p, kind="stable")
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1.0)


def _heaviest(stratum: Stratum, pair: Pair) -> float:
    """The largest share that an anchor has of a cell's score, summed over the stratum's cells.

    It is 1 / n if every anchor counts in every term. One that is nearly alone at a site has more.
    """
    counts = stratum.denominator[:, :, list(pair)] > 0
    return float((counts / counts.sum(axis=0).clip(1)).mean(axis=3).max(axis=(0, 2)).sum())


def _contrast(stratum: Stratum, pair: Pair, cells: int) -> Terms:
    top, bottom = (part[:, :, list(pair)] for part in (stratum.numerator, stratum.denominator))
    signed = top * np.array([[1], [-1]]) / (cells * top.shape[3])
    return signed.reshape(len(stratum), -1), bottom.reshape(len(stratum), -1)
