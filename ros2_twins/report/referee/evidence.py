"""The referee's tables, in the terms that the answers need."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import pandas as pd

from ros2_twins.report.reading import signed

LEVEL = 0.05
MIN_ANCHORS = 8
"""With fewer, an interval that excludes 0 or a margin is not believed."""
ENDPOINTS = {"y_r": "Y_R", "y_f": "Y_F"}


@dataclass(frozen=True)
class Answer:
    """`verdict` is a word or two, which `reason` completes to one sentence."""

    verdict: str
    reason: str
    more: tuple[str, ...] = ()

    @property
    def sentence(self) -> str:
        return f"{self.verdict}: {self.reason}."


@dataclass(frozen=True)
class Gap:
    """One row of the table of contrasts. A row that was not measured is all NaN."""

    treated_score: float = math.nan
    control_score: float = math.nan
    estimate: float = math.nan
    ci_low: float = math.nan
    ci_high: float = math.nan
    p: float = math.nan
    n_anchors: int = 0
    note: str = ""

    @property
    def sign(self) -> int:
        """1 or −1 if the gap is shown to be above or below 0, and otherwise 0."""
        if self.n_anchors < MIN_ANCHORS or not self.p <= LEVEL:
            return 0
        return int(self.ci_low > 0) - int(self.ci_high < 0)

    def __str__(self) -> str:
        ends = f"{signed(self.ci_low, 2)} to {signed(self.ci_high, 2)}"
        return f"{signed(self.estimate, 2)} ({'no interval' if math.isnan(self.ci_low) else ends})"


@dataclass(frozen=True, eq=False)
class Evidence:
    """`agent` chooses whose contrasts are read. Empty, it takes the pooled ones."""

    tables: Mapping[str, pd.DataFrame]
    margin: float = 0.05
    primary: str = "main"
    agent: str = ""
    rejected: Mapping[tuple[str, str, str], int] = field(default_factory=dict)
    """The sign of each of the six tests that passed, by measure, treated and control."""

    @property
    def contrasts(self) -> pd.DataFrame:
        table = self.tables["contrasts"]
        return table[table.agent == self.agent]

    def gap(self, analysis: str, measure: str, treated: str, control: str) -> Gap:
        table = self.contrasts
        keys = table[["analysis", "measure", "treated", "control"]]
        rows = table[(keys == [analysis, measure, treated, control]).all(axis=1)]
        return Gap(*rows[list(Gap.__annotations__)].iloc[0]) if len(rows) else Gap()


def listed(names: Iterable[str], last: str = "and") -> str:
    *others, final = names
    return f"{', '.join(others)} {last} {final}" if others else final


def too_few(gap: Gap, what: str = "anchors") -> Answer | None:
    if gap.n_anchors >= MIN_ANCHORS:
        return None
    return Answer("Not settled", f"it takes {MIN_ANCHORS} {what}, and this run has {gap.n_anchors}")
