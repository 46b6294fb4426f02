"""The conjunctive gate, and the componentwise order of profiles (§4.3)."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from ros2_twins.analysis.capability.bounds import Quantity, lower_bounds
from ros2_twins.analysis.capability.sample import Sample, difference
from ros2_twins.analysis.inference import ROUNDING
from ros2_twins.analysis.scoring import Row
from ros2_twins.protocol.indicators import INDICATORS, PARTS, comparable
from ros2_twins.study.capabilities import Capabilities
from ros2_twins.study.file import Plan
from ros2_twins.trial import Floats

SHARES = (0.0, 0.25, 0.5, 0.75)
"""The common thresholds of the sensitivity analysis."""


class Verdict(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    """The estimate itself is no better than the threshold."""
    NOT_SHOWN = "not shown"
    """The estimate clears the threshold, and its bound does not."""
    NO_SPAN = "no span"
    """The oracle is too little better than the baseline for a threshold to lie between them."""
    NOT_MEASURED = "not measured"
    NOT_TESTED = "not tested"


@dataclass(frozen=True)
class Gate:
    """Unless the run is `complete` there are no bounds, and nothing passes."""

    rule: Capabilities
    plan: Plan
    complete: bool = True

    def profile(self, sample: Sample, share: float | None = None) -> list[Row]:
        """A row for each indicator. A `share` takes the place of all the rule's thresholds."""
        shares = {name: self.rule.share(name) if share is None else share for name in INDICATORS}
        margins = self._bounds(sample, {n: sample.margin(n, shares[n]) for n in self.rule.gated})
        return [
            {"part": part} | self._row(sample, name, shares[name], margins.get(name))
            for part, names in PARTS.items()
            for name in names
        ]

    def sensitivity(self, sample: Sample) -> Iterator[Row]:
        return ({"threshold": share} | decision(self.profile(sample, share)) for share in SHARES)

    def compare(self, first: Sample, second: Sample) -> Row:
        """Both must have the same anchors. The bounds hold in both directions at once."""
        names, samples = comparable(self.rule.gated), (first, second)
        gaps = [INDICATORS[name].sign * (first.mean(name) - second.mean(name)) for name in names]
        leads = {
            f"{side} {name}": _lead(samples[side], samples[1 - side], name)
            for side in range(2)
            for name in names
        }
        bounds = np.reshape([*self._bounds(first, leads).values()], (2, -1))
        ahead = [[n for n, bound in zip(names, side, strict=True) if bound > 0] for side in bounds]
        shown = _order(*(bool((side >= 0).all()) for side in bounds))
        return {
            "by_estimates": _order(
                *((sign * np.array(gaps) >= -ROUNDING).all() for sign in (1, -1))
            )
            or ("" if np.isnan(gaps).any() else "incomparable"),
            "shown": "incomparable" if all(ahead) else shown,
            "first_better": " ".join(ahead[0]),
            "second_better": " ".join(ahead[1]),
        }

    def _bounds(self, sample: Sample, quantities: Mapping[str, Quantity]) -> dict[str, float]:
        found: Floats = np.full(len(quantities), np.nan)
        if self.complete:
            plan, rng = self.plan, np.random.default_rng(0)
            asked = [*quantities.values()]
            found = lower_bounds(asked, sample.families, plan.alpha, plan.draws, rng)
        return dict(zip(quantities, found.tolist(), strict=True))

    def _row(self, sample: Sample, name: str, share: float, margin: float | None) -> Row:
        """`margin` is the lower bound of a required indicator's."""
        sign = INDICATORS[name].sign
        value, baseline, oracle = (sample.mean(name, c) for c in ("value", "baseline", "oracle"))
        threshold = baseline + share * (oracle - baseline)
        spans = sign * (oracle - baseline) > self.rule.least_span
        row: Row = {
            "indicator": name,
            "unit": INDICATORS[name].unit,
            "better": "higher" if sign > 0 else "lower",
            "n_anchors": int((~np.isnan(sample.column(name, "value"))).sum()),
            "estimate": value,
            "baseline": baseline,
            "oracle": oracle,
            "threshold": threshold,
            "relative": (value - baseline) / (oracle - baseline) if spans else np.nan,
            "required": margin is not None,
            "bound": np.nan if margin is None else threshold + sign * margin,
        }
        if margin is None:
            return row | {"verdict": ""}
        tests = {
            Verdict.NOT_TESTED: not self.complete,
            Verdict.NOT_MEASURED: np.isnan(value),
            Verdict.FAILED: np.isnan(threshold)
            or (spans and sign * (value - threshold) <= ROUNDING),
            Verdict.NO_SPAN: not spans,
            Verdict.NOT_SHOWN: not margin > ROUNDING,
            Verdict.PASSED: True,
        }
        return row | {"verdict": str(next(verdict for verdict in tests if tests[verdict]))}


def decision(profile: list[Row]) -> Row:
    """The gate passes if every required indicator does. No excess makes up for a shortfall."""
    verdicts = {row["indicator"]: row["verdict"] for row in profile if row["required"]}
    found = set(verdicts.values())
    gate = next(
        (v for v in (Verdict.NOT_TESTED, Verdict.FAILED) if v in found),
        Verdict.PASSED if found == {Verdict.PASSED} else Verdict.NOT_SHOWN,
    )
    settled = Verdict.PASSED, Verdict.FAILED, Verdict.NOT_TESTED
    return {
        "gate": str(gate),
        "required": len(verdicts),
        "passed": sum(verdict == Verdict.PASSED for verdict in verdicts.values()),
        "failed": " ".join(name for name in verdicts if verdicts[name] == Verdict.FAILED),
        "not_shown": " ".join(name for name in verdicts if verdicts[name] not in settled),
    }


def _lead(ahead: Sample, behind: Sample, name: str) -> Quantity:
    best = behind.limits[name][1]
    return difference(ahead.value(name), behind.value(name), INDICATORS[name].sign, best)


def _order(first_is_no_worse: bool, second_is_no_worse: bool) -> str:
    orders = ("", "second dominates"), ("first dominates", "equal")
    return orders[bool(first_is_no_worse)][bool(second_is_no_worse)]
