"""Simultaneous one-sided lower bounds over anchors (§4.3), on plain arrays.

A quantity is the mean over families of Σ_k N_k / D_k, where N and D are sums over a family's
anchors. A mean has one term, and macro-F1 one a site. An anchor that does not count adds 0 to both.

Each bound is that of `inference`, whose extra anchor stands for a failure that the sample has not
met. The quantities share α evenly, since each may have rare failures of its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ros2_twins.analysis.inference import extra_weight, lower_limit, ratio, reweighted
from ros2_twins.trial import Floats


@dataclass(frozen=True, eq=False)
class Quantity:
    """Both arrays are (anchors, terms). `worst` is the worst value that one anchor can have."""

    numerator: Floats
    denominator: Floats
    worst: float


def estimate(quantity: Quantity, families: np.ndarray) -> float:
    """`families` has each anchor's family. A quantity that is measured nowhere is NaN."""
    top, bottom = quantity.numerator, quantity.denominator
    members = (families == family for family in np.unique(families))
    means = [ratio(top[m].sum(0), bottom[m].sum(0)).sum() for m in members if bottom[m].any()]
    return float(np.mean(means)) if means else np.nan


def lower_bounds(
    quantities: Sequence[Quantity],
    families: np.ndarray,
    alpha: float,
    draws: int,
    rng: np.random.Generator,
) -> Floats:
    """All hold together with a chance of at least 1 − `alpha`. An unmeasured one is NaN."""
    members = [families == family for family in np.unique(families)]
    sizes = [
        [count for own in members if (count := int(q.denominator[own].any(axis=1).sum()))]
        for q in quantities
    ]
    strata = [
        [
            (q.numerator[own] / max(len(counts), 1), q.denominator[own])
            for q, counts in zip(quantities, sizes, strict=True)
        ]
        for own in members
    ]
    chance, tail = rng.random(draws), alpha / len(quantities)
    bounds = []
    for q, counts, values in zip(quantities, sizes, reweighted(strata, draws, rng), strict=True):
        if not counts:
            bounds.append(np.nan)
        elif min(counts) < 2 or (draws + 1) * tail < 1:  # nothing better than the worst is known
            bounds.append(q.worst)
        else:
            extra = extra_weight(chance, len(counts) * min(counts))
            bounds.append(max(lower_limit((1 - extra) * values + extra * q.worst, tail), q.worst))
    return np.array(bounds)
