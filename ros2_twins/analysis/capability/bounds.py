"""Simultaneous one-sided lower bounds over anchors (§4.3), on plain arrays.

A quantity is the mean over families of Σ_k N_k / D_k, where N and D are sums over a family's
anchors. A mean has one term, and macro-F1 one a site. An anchor that does not count adds 0 to both.

Most bounds come from a studentised max-t bootstrap, balanced so that all quantities have one
level. Where nearly all anchors tie, resamples know nothing of the failures that the sample has
missed: thirty successes would give a bound of 1. Such a quantity gets a Bayesian bootstrap with one
more anchor, of the worst value. For successes and failures that is Clopper and Pearson's exact
bound. The two methods share α in proportion to their numbers.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from ros2_twins.analysis.inference import ROUNDING, ratio, resample_counts
from ros2_twins.trial import Floats

_BATCH = 2**18


@dataclass(frozen=True, eq=False)
class Quantity:
    """Both arrays are (anchors + 1, terms). Their last row is the worst anchor there could be."""

    numerator: Floats
    denominator: Floats
    tied: bool = False


@dataclass(frozen=True, eq=False)
class Design:
    """Each anchor's family and stratum, as codes from 0. A stratum lies within one family."""

    families: np.ndarray
    strata: np.ndarray

    def families_of(self, quantity: Quantity) -> list[np.ndarray]:
        """The anchors of each family in which the quantity is measured."""
        members = (np.flatnonzero(self.families == f) for f in range(self.families.max() + 1))
        return [anchors for anchors in members if quantity.denominator[anchors].any()]


def estimate(quantity: Quantity, design: Design) -> float:
    if not design.families_of(quantity):
        return float("nan")
    return float(_resampled(quantity, design, np.ones((1, len(design.strata))))[0, 0])


def lower_bounds(
    quantities: Sequence[Quantity],
    design: Design,
    alpha: float,
    draws: int,
    rng: np.random.Generator,
) -> Floats:
    """All hold together with a chance of 1 − `alpha`. One that is measured nowhere is NaN."""
    bounds, level = np.full(len(quantities), np.nan), alpha / len(quantities)
    measured = [j for j, quantity in enumerate(quantities) if design.families_of(quantity)]
    free = [j for j in measured if not quantities[j].tied and _can_vary(quantities[j], design)]
    observed = {
        j: _resampled(quantities[j], design, np.ones((1, len(design.strata)))) for j in free
    }
    t = {j: np.empty(draws) for j in free if observed[j][1, 0] > ROUNDING}
    for batch in _batches(draws, len(design.strata)):
        counts = np.zeros((batch.stop - batch.start, len(design.strata)))
        for anchors in (design.strata == stratum for stratum in np.unique(design.strata)):
            counts[:, anchors] = resample_counts(rng, len(counts), int(anchors.sum()))
        for j in t:
            values, errors = _resampled(quantities[j], design, counts)
            moved = (values - observed[j][0]) / np.maximum(errors, ROUNDING)
            t[j][batch] = np.where(errors > ROUNDING, moved, np.inf)
    t = {j: values for j, values in t.items() if np.isinf(values).mean() < level / 2}
    if t:
        order = np.argsort(-np.array([*t.values()]), axis=1, kind="stable")
        most_extreme = np.sort(np.argsort(order, axis=1).min(axis=0))
        rank = most_extreme[max(int(level * len(t) * (draws + 1)) - 1, 0)]
        for row, j in enumerate(t):
            # A few anchors misjudge their own skew, so Student's t must agree.
            student = stdtrit(_freedom(quantities[j], design), 1 - (rank + 1) / (draws + 1))
            bounds[j] = observed[j][0, 0] - observed[j][1, 0] * max(t[j][order[row, rank]], student)
    for j in (j for j in measured if j not in t):
        values = _with_the_worst(quantities[j], design, draws, rng)
        bounds[j] = np.sort(values)[max(int(level * (draws + 1)) - 1, 0)]
    worst = [ratio(q.numerator[-1], q.denominator[-1]).sum() for q in quantities]
    return np.asarray(np.maximum(bounds, worst))


def _resampled(quantity: Quantity, design: Design, counts: Floats) -> Floats:
    """The quantity and its standard error by the delta method: (2, resamples)."""
    families, (values, variances) = design.families_of(quantity), np.zeros((2, len(counts)))
    for anchors in families:
        drawn, top, bottom = counts[:, anchors], *(a[anchors] for a in _terms(quantity))
        inverse = ratio(np.ones((len(drawn), top.shape[1])), drawn @ bottom)
        ratios = drawn @ top * inverse
        influence = inverse @ top.T - (ratios * inverse) @ bottom.T
        strata = np.equal.outer(design.strata[anchors], np.unique(design.strata[anchors])) * 1.0
        sizes, weighted = strata.sum(axis=0), drawn * influence
        squares = (weighted * influence) @ strata - (weighted @ strata) ** 2 / sizes
        values += ratios.sum(axis=1)
        variances += squares @ (sizes / np.maximum(sizes - 1, 1))
    # The subtraction leaves rounding error where there is no spread, which a root would magnify.
    errors = np.sqrt(np.where(variances > 1e-16, variances, 0))
    return np.array([values / len(families), errors / len(families)])


def _with_the_worst(
    quantity: Quantity, design: Design, draws: int, rng: np.random.Generator
) -> Floats:
    """The families are pooled, each anchor with the weight that it has in their mean.

    Resampling each apart would let the worst anchor harm only one of them.
    """
    scale, values = np.zeros_like(quantity.denominator), np.empty(draws)
    for anchors in design.families_of(quantity):
        scale[anchors] = ratio(np.ones(scale.shape[1]), quantity.denominator[anchors].sum(axis=0))
    scale[-1] = scale.max(axis=0)
    for batch in _batches(draws, len(scale)):
        weights = rng.standard_exponential((batch.stop - batch.start, len(scale)))
        values[batch] = ratio(*(weights @ (scale * a) for a in _terms(quantity))).sum(axis=1)
    return values


def _terms(quantity: Quantity) -> tuple[Floats, Floats]:
    return quantity.numerator, quantity.denominator


def _counted(quantity: Quantity, design: Design) -> np.ndarray:
    """How many anchors count in each stratum that has any."""
    counts = np.bincount(design.strata[quantity.denominator[:-1].any(axis=1)])
    return counts[counts > 0]


def _can_vary(quantity: Quantity, design: Design) -> bool:
    return bool(_counted(quantity, design).min() > 1)


def _freedom(quantity: Quantity, design: Design) -> int:
    return int((_counted(quantity, design) - 1).sum())


def _batches(draws: int, anchors: int) -> list[slice]:
    step = max(1, _BATCH // anchors)
    return [slice(start, min(start + step, draws)) for start in range(0, draws, step)]
