"""One twin's readings over the anchors, as the quantities that `bounds` works on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ros2_twins.analysis.capability.bounds import Design, Quantity, estimate
from ros2_twins.analysis.tallies import SITES, fault_terms, site_codes
from ros2_twins.protocol.indicators import INDICATORS
from ros2_twins.trial import Floats

_F1 = "fault_localisation"
_LEAST_DIFFERING = 10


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
    def design(self) -> Design:
        """Stable worlds are dealt out and not drawn, so they are resampled apart."""
        groups = (
            self.anchors.groupby(keys).ngroup() for keys in (["family"], ["family", "stable"])
        )
        return Design(*(group.to_numpy() for group in groups))

    def without(self, anchors: pd.Index) -> "Sample":
        readings, diagnoses = (t[~t.anchor.isin(anchors)] for t in (self.readings, self.diagnoses))
        return Sample(readings, diagnoses, self.limits)

    def column(self, name: str, column: str) -> Floats:
        """NaN on the anchors that do not count."""
        return self._wide[column, name].to_numpy(float)

    def mean(self, name: str, column: str = "value") -> float:
        if column == "value":
            return estimate(self.value(name), self.design)
        return estimate(_mean(self._reference(name, column), 0), self.design)

    def value(self, name: str, *, best: bool = False) -> Quantity:
        """Its added anchor is the worst or, to be subtracted, the best."""
        if name != _F1:
            return _mean(self.column(name, "value"), self.limits[name][best])
        rows = self.anchors.index.get_indexer(pd.Index(self.diagnoses.anchor))
        sites = (site_codes(self.diagnoses[c]) for c in ("true_site", "predicted_site"))
        top, bottom = np.zeros((2, len(self.anchors) + 1, len(SITES)))
        for sums, terms in zip((top, bottom), fault_terms(*sites), strict=True):
            np.add.at(sums, rows, terms)
        bottom[-1] = 2 * np.bincount(rows).max() / len(SITES)
        top[-1] = best * bottom[-1]
        return Quantity(top / len(SITES), bottom)

    def margin(self, name: str, share: float) -> Quantity:
        """By how much the twin beats its threshold. The threshold's own error is in it."""
        baseline, oracle = (self._reference(name, column) for column in ("baseline", "oracle"))
        thresholds, sign = baseline + share * (oracle - baseline), INDICATORS[name].sign
        hardest = np.nanmax(sign * thresholds, initial=-np.inf)
        threshold = _mean(thresholds, sign * hardest if np.isfinite(hardest) else 0)
        return difference(self.value(name), threshold, sign, self.column(name, "value"))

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


def difference(first: Quantity, second: Quantity, sign: int, values: Floats) -> Quantity:
    """`sign` times first − second. It is tied if the `values` are two, or nearly all one."""
    counts = np.unique(values[~np.isnan(values)].round(9), return_counts=True)[1]
    return Quantity(
        sign * np.hstack([first.numerator, -second.numerator]),
        np.hstack([first.denominator, second.denominator]),
        tied=bool(len(counts) <= 2 or counts.sum() - counts.max() < _LEAST_DIFFERING),
    )


def _mean(values: Floats, added: float) -> Quantity:
    column = np.append(values, added)[:, None]
    return Quantity(np.nan_to_num(column), 1.0 - np.isnan(column))
