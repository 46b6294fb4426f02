"""How confidence relates to error (§4.2).

A *claim* is the likeliest bin of one reading at one checkpoint. Its confidence is the chance that
the agent gives that bin, and its accuracy the frequency that the oracle gives it. So each measure
is the one that many trials would give.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ros2_twins.analysis.capability.marking import Reading
from ros2_twins.analysis.scoring import Row
from ros2_twins.trial import Floats

LEVELS = 10
"""Calibration is judged in so many equal ranges of confidence."""
_DIGITS = 9  # confidences that differ only by rounding are tied


@dataclass(frozen=True, eq=False)
class Claims:
    confidence: Floats
    accuracy: Floats

    @classmethod
    def of(cls, answers: Floats, frequencies: Floats) -> "Claims":
        """Both are (..., bins). Of tied bins, one is claimed at random."""
        answers = answers.round(_DIGITS)
        claimed = answers == (confidence := answers.max(axis=-1, keepdims=True))
        accuracy = (claimed * frequencies).sum(axis=-1) / claimed.sum(axis=-1)
        return cls(confidence.ravel(), accuracy.ravel().round(_DIGITS))

    def calibration_error(self) -> float:
        gaps = np.bincount(self._levels(), self.confidence - self.accuracy)
        return float(np.abs(gaps).sum() / len(self.accuracy))

    def sensitivity(self) -> float:
        """The chance that a right claim is the surer of a right and a wrong one; NaN if none is."""
        ranks = self._ranks()
        right, wrong = np.bincount(ranks, self.accuracy), np.bincount(ranks, 1 - self.accuracy)
        pairs = right.sum() * wrong.sum()
        return float(wrong @ (right.cumsum() - right / 2) / pairs) if pairs > 0 else float("nan")

    def risks(self) -> Floats:
        """The error rate of the k surest claims, for each k. Ties are kept in random order."""
        ranks = self._ranks()
        counts = np.bincount(ranks)
        errors = np.repeat(np.bincount(ranks, 1 - self.accuracy) / counts, counts)
        return np.asarray(errors.cumsum() / np.arange(1, len(errors) + 1))

    def curve_rows(self) -> Iterator[Row]:
        """For each level: the claims in that range of confidence, and the risk at that coverage."""
        levels, risks = self._levels(), self.risks()
        for level in range(LEVELS):
            inside = levels == level
            yield {
                "level": (level + 1) / LEVELS,
                "claims": int(inside.sum()),
                "confidence": self.confidence[inside].mean() if inside.any() else np.nan,
                "accuracy": self.accuracy[inside].mean() if inside.any() else np.nan,
                "risk": risks[(len(risks) * (level + 1) - 1) // LEVELS],
            }

    def _levels(self) -> np.ndarray:
        return np.asarray(np.minimum((self.confidence * LEVELS).astype(int), LEVELS - 1))

    def _ranks(self) -> np.ndarray:
        return np.asarray(np.unique(-self.confidence, return_inverse=True)[1])


def metacognition(claims: Claims, frequencies: Floats) -> dict[str, Reading]:
    """The oracle makes the same claims and knows each one's accuracy, so skill does not count."""
    knowing = Claims(claims.accuracy, claims.accuracy)
    certain = 1 - float(frequencies.max(axis=-1).mean())
    risks = claims.risks()
    return {
        "calibration": Reading(claims.calibration_error(), certain, 0.0),
        "sensitivity": Reading(claims.sensitivity(), 0.5, knowing.sensitivity()),
        "risk_coverage": Reading(*map(float, (risks.mean(), risks[-1], knowing.risks().mean()))),
    }
