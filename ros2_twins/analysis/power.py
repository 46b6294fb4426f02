"""The power of one of the six tests at a chosen effect, simulated from a pilot (§5.6).

A pooled contrast is, to first order, its true value plus one mean residual for each family. A
simulated study draws each family's residuals from the pilot's, adds the chosen effect, and is
tested as in `inference`. Its residuals are also scaled by √(ν / χ²_ν), because the pilot knows
their variance only to ν degrees of freedom. A pilot may also have missed a rare loss, so it gets
half an anchor at the worst difference (Jeffreys's prior), which leaves the chosen effect as it is.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from ros2_twins.analysis.inference import (
    ROUNDING,
    Pair,
    Stratum,
    extra_weight,
    influences,
    widening,
)
from ros2_twins.trial import Floats

STUDIES = 4000
_BATCH, _MOST_DRAWS = 200, 24_000
_NORMAL_FROM = 600  # anchors in all, from which the bootstrap's draws are taken to be normal


@dataclass(frozen=True, eq=False)
class Spread:
    """A contrast's residuals, one array a family."""

    residuals: Sequence[Floats]

    @classmethod
    def of(cls, strata: Sequence[Stratum], pair: Pair) -> "Spread":
        """With the variance of the pilot's population and not of its sample."""
        residuals = [u * len(u) * np.sqrt(len(u) / (len(u) - 1)) for u in influences(strata, pair)]
        return cls(residuals)

    @property
    def sd(self) -> float:
        """The standard error of a study with one anchor a family."""
        return float(np.sqrt(sum(family.var() for family in self.residuals)))


def power(
    spread: Spread,
    anchors: int,
    effect: float,
    level: float,
    rng: np.random.Generator,
    studies: int = STUDIES,
) -> float:
    """The share of studies of `anchors` a family whose one-sided p is at most `level`."""
    residuals, total = spread.residuals, anchors * len(spread.residuals)
    variances = np.array([family.var() for family in residuals])
    sizes = np.array([len(family) for family in residuals])
    freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()  # Satterthwaite's
    rare, loss = 0.5 / (sizes.sum() + 1), (1 + effect) / len(residuals)
    draws, rejected = min(round(20 / level), _MOST_DRAWS) - 1, []  # 20 of them in the tail
    for _ in range(-(-studies // _BATCH)):
        scale = np.sqrt(freedom / rng.chisquare(freedom, (_BATCH, 1)))
        samples = [scale * rng.choice(family, (_BATCH, anchors)) for family in residuals]
        samples = [np.where(rng.random(s.shape) < rare, -loss, s) + rare * loss for s in samples]
        normal = total >= _NORMAL_FROM
        p = _normal_p(samples, effect) if normal else _drawn_p(samples, effect, draws, rng)
        rejected.append(p <= level + ROUNDING)
    return float(np.mean(rejected))


def sizes_to_try(most: int) -> Iterator[int]:
    """10, 20, 30, 40, and then a quarter more each time, up to `most`."""
    yield from (10, 20, 30)
    for step in count():
        yield (anchors := min(2 * round(20 * 1.25**step), most))
        if anchors == most:
            return


def anchors_for(target: float, curve: dict[int, float]) -> float:
    """Where a power curve passes `target` for good, or infinity. Probit power is linear in √n."""
    sizes, powers = np.array(list(curve)), np.array(list(curve.values()))
    if not len(short := np.flatnonzero(powers < target)):
        return float(sizes[0])
    if (last := short[-1]) == len(sizes) - 1:
        return np.inf
    probits = ndtri(powers[last : last + 2].clip(1e-4, 1 - 1e-4))
    return float(np.interp(ndtri(target), probits, np.sqrt(sizes[last : last + 2])) ** 2)


def _drawn_p(
    samples: Sequence[Floats], effect: float, draws: int, rng: np.random.Generator
) -> Floats:
    """Each study's p. The studies share their weights, so that it takes one product a family."""
    anchors = samples[0].shape[1]
    values = np.full((len(samples[0]), draws), effect)
    for sample in samples:
        mean = sample.mean(axis=1, keepdims=True)
        weights = rng.dirichlet(np.ones(anchors), draws).T
        values += mean + widening(anchors, len(samples)) * (sample - mean) @ weights
    extra = extra_weight(rng.random(draws), anchors * len(samples))
    return np.asarray((1 + (values <= extra / (1 - extra)).sum(axis=1)) / (1 + draws))


def _normal_p(samples: Sequence[Floats], effect: float) -> Floats:
    """The chance that a normal θ* is below λ / (1 − λ), which is exponential with many anchors."""
    anchors = samples[0].shape[1]
    mean = effect + np.sum([sample.mean(axis=1) for sample in samples], axis=0)
    variance = np.sum([sample.var(axis=1, ddof=1) for sample in samples], axis=0) / anchors
    error = np.maximum(np.sqrt(variance), ROUNDING)
    z, k = mean / error, anchors * len(samples) * error
    return np.asarray(ndtr(-z) + np.exp(k * (k / 2 - z) + log_ndtr(z - k)))
