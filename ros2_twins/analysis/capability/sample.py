"""One twin's readings over the anchors, as the quantities that `bounds` works on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ros2_twins.analysis.capability.bounds import Quantity, estimate
from ros2_twins.analysis.tallies import SITES, fault_terms, site_codes
from ros2_twins.protocol.indicators import INDICATORS
from ros2_twins.study.file import Study
from ros2_twins.trial import Floats

_F1 = "fault_localisation"


@dataclass(frozen=True, eq=False)
class Sample:
    """`readings` and `diagnoses` are the rows of one agent in one condition.

    `limits` has each indicator's worst and best value.
    """

    readings: pd.DataFrame
    diagnoses: pd.DataFrame
    limits: dict[str, tuple[float, float]]

    @cached_property
    def anchors(self) -> pd.DataFrame:
        return self.readings.groupby("anchor")[["family", "stable"]].first()

    @cached_property
    def families(self) -> np.ndarray:
        return self.anchors.groupby("family").ngroup().to_numpy()

    def without(self, anchors: pd.Index) -> "Sample":
        readings, diagnoses = (t[~t.anchor.isin(anchors)] for t in (self.readings, self.diagnoses))
        return Sample(readings, diagnoses, self.limits)

    def column(self, name: str, column: str) -> Floats:
        """NaN on the anchors that do not count."""
        return self._wide[column, name].to_numpy(float)

    def mean(self, name: str, column: str = "value") -> float:
        if column == "value":
            return estimate(self.value(name), self.families)
        return estimate(_mean(self._reference(name, column), 0), self.families)

    def value(self, name: str) -> Quantity:
        if name != _F1:
            return _mean(self.column(name, "value"), self.limits[name][0])
        rows = self.anchors.index.get_indexer(pd.Index(self.diagnoses.anchor))
        sites = (site_codes(self.diagnoses[c]) for c in ("true_site", "predicted_site"))
        top, bottom = np.zeros((2, len(self.anchors), len(SITES)))
        for sums, terms in zip((top, bottom), fault_terms(*sites), strict=True):
            np.add.at(sums, rows, terms)
        return Quantity(top / len(SITES), bottom, self.limits[name][0])

    def margin(self, name: str, share: float) -> Quantity:
        """By how much the twin beats its threshold. The threshold's own error is in it."""
        baseline, oracle = (self._reference(name, column) for column in ("baseline", "oracle"))
        thresholds, sign = baseline + share * (oracle - baseline), INDICATORS[name].sign
        hardest = np.nanmax(sign * thresholds, initial=-np.inf)
        threshold = _mean(thresholds, sign * hardest if np.isfinite(hardest) else 0)
        return difference(self.value(name), threshold, sign, threshold.worst)

    @cached_property
    def _wide(self) -> pd.DataFrame:
        columns = ["value", "baseline", "oracle"]
        wide = self.readings.pivot(index="anchor", columns="indicator", values=columns)
        return wide.reindex(columns=pd.MultiIndex.from_product([columns, list(INDICATORS)]))

    def _reference(self, name: str, column: str) -> Floats:
        """A failed twin has no baseline or oracle, and is given the mean of the others."""
        values, counted = self.column(name, column), ~np.isnan(self.column(name, "value"))
        known = counted & ~np.isnan(values)
        filled = np.where(known, values, values[known].mean() if known.any() else np.nan)
        return np.where(counted, filled, np.nan)


def limits_of(study: Study) -> dict[str, tuple[float, float]]:
    """Each indicator's worst and best value in this study."""
    least_cost = study.capabilities.choices * min(level.cost for level in study.levels)
    return {
        name: (row.worst / least_cost, row.best / least_cost)
        if row.per_cost
        else (row.worst, row.best)
        for name, row in INDICATORS.items()
    }


def difference(first: Quantity, second: Quantity, sign: int, hardest: float) -> Quantity:
    """`sign` times first − second. At worst, the first has its worst and the second `hardest`."""
    return Quantity(
        sign * np.hstack([first.numerator, -second.numerator]),
        np.hstack([first.denominator, second.denominator]),
        sign * (first.worst - hardest),
    )


def _mean(values: Floats, worst: float) -> Quantity:
    return Quantity(np.nan_to_num(values[:, None]), 1.0 - np.isnan(values[:, None]), worst)
