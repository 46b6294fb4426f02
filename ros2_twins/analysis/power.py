"""The power of one of the six tests at a chosen effect, simulated from a pilot (§5.6).

A pooled contrast is, to first order, its true value plus one mean residual for each family. A
simulated study draws each family's residuals from the pilot's, adds the chosen effect, and is
tested by the studentised bootstrap. Its residuals are also scaled by √(ν / χ²_ν), because the pilot
knows their variance only to ν degrees of freedom.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from scipy.special import ndtri, stdtrit

from ros2_twins.analysis.inference import (
    ROUNDING,
    Pair,
    Stratum,
    anchors_differing,
    influences,
    resample_counts,
)
from ros2_twins.trial import Floats

STUDIES = 4000
_BATCH, _DRAWS = 200, 2399
_STUDENT_FROM = 600  # anchors in all, from which Student's t stands in for the bootstrap


@dataclass(frozen=True, eq=False)
class Spread:
    """A contrast's residuals, one array a family, and the share of anchors that are not ties."""

    residuals: Sequence[Floats]
    differing: float = 1.0

    @classmethod
    def of(cls, strata: Sequence[Stratum], pair: Pair) -> "Spread":
        """With the variance of the pilot's population and not of its sample."""
        residuals = [u * len(u) * np.sqrt(len(u) / (len(u) - 1)) for u in influences(strata, pair)]
        return cls(residuals, anchors_differing(strata, pair) / sum(map(len, strata)))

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
    rejected = []
    for _ in range(-(-studies // _BATCH)):
        samples = [rng.choice(family, (_BATCH, anchors)) for family in residuals]
        scale = np.sqrt(freedom / rng.chisquare(freedom, _BATCH))
        mean = sum(sample.mean(axis=1) for sample in samples)
        error = np.sqrt(sum(sample.var(axis=1, ddof=1) for sample in samples) / anchors)
        t = (effect / scale + mean) / np.maximum(error, ROUNDING)
        passed = t >= stdtrit(total - len(samples), 1 - level)
        if total < _STUDENT_FROM:
            # As in the real test, Student's t has a say only where most anchors tie.
            passed |= rng.binomial(total, spread.differing, _BATCH) >= total / 2
            beyond = (_resampled_t(samples, rng) >= t[:, None]).sum(axis=1)
            passed &= (1 + beyond) / (1 + _DRAWS) <= level + ROUNDING
        rejected.append(passed)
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


def _resampled_t(samples: Sequence[Floats], rng: np.random.Generator) -> Floats:
    """(studies, draws). The studies share their resamples, so that it takes two products."""
    anchors = samples[0].shape[1]
    shift, variance = np.zeros((2, len(samples[0]), _DRAWS))
    for sample in samples:
        shares = resample_counts(rng, _DRAWS, anchors).T / anchors
        centred = sample - sample.mean(axis=1, keepdims=True)
        mean = centred @ shares
        shift += mean
        variance += (centred**2 @ shares - mean**2) / (anchors - 1)
    # As in the real test, a resample with no spread counts against rejection.
    spread = variance > ROUNDING**1.5
    t = np.full_like(shift, np.inf)
    np.divide(shift, np.sqrt(variance.clip(0)), out=t, where=spread)
    return t
