"""The indicators of the capability profile (§4.2), as rows of data."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from ros2_twins.protocol.battery.codec import DOUBT
from ros2_twins.protocol.battery.puzzles import PENALTY, REWARD
from ros2_twins.robot.perception import BINS, CHANNELS

_MOST_NATS = len(CHANNELS) * math.log(BINS / DOUBT)
_MOST_CONTROL_NATS = len(CHANNELS) * math.log(BINS)


@dataclass(frozen=True)
class Indicator:
    """Its values lie between `worst`, which is what a failed twin gets, and `best`."""

    label: str
    unit: str
    worst: float
    best: float
    baseline: str = ""
    """Without one it is only described, and cannot be required."""
    worlds: Literal["all", "changed", "stable"] = "all"
    examined: bool = False
    """It comes from the exam, and not from the twin's test."""
    per_cost: bool = False
    """`worst` and `best` are yet to be divided by the least that an inquiry can cost."""

    @property
    def sign(self) -> int:
        """Times this, larger is better."""
        return 1 if self.best > self.worst else -1

    def applies(self, *, stable: bool) -> bool:
        """Whether it is measured in a stable world, or else in a changed one."""
        return self.worlds in ("all", "stable" if stable else "changed")


def _transfer(what: str) -> Indicator:
    baseline = "knows each skill there, and no categories"
    return Indicator(f"transfer to new {what}", "Brier score", 2, 0, baseline, examined=True)


def _inquiry(label: str, sign: int, baseline: str = "") -> Indicator:
    ends = -sign * _MOST_NATS, sign * _MOST_NATS
    return Indicator(label, "nats a unit of cost", *ends, baseline, examined=True, per_cost=True)


PARTS: dict[str, dict[str, Indicator]] = {
    "sensorimotor": {
        "empowerment": Indicator("empowerment", "nats", 0, _MOST_CONTROL_NATS, "has no control"),
        "sequences": Indicator(
            "held-out sequences", "nats a step", _MOST_NATS, 0, "knows each station, and no action",
            examined=True,
        ),
        "believed_empowerment": Indicator("believed empowerment", "nats", 0, _MOST_CONTROL_NATS),
    },
    "self-model": {
        "fault_localisation": Indicator("fault localisation", "macro-F1", 0, 1, "guesses"),
        "adaptation": Indicator(
            "adaptation to a new tip", "Brier score", 2, 0, "keeps the old tip's oracle",
            examined=True,
        ),
    },
    "epistemic": {
        "entropy_reduction": _inquiry("held-out entropy reduction", 1, "learns nothing"),
        "regret": _inquiry("oracle regret", -1, "chooses at random"),
        "stated_entropy_reduction": _inquiry("stated entropy reduction", 1),
    },
    "causal": {
        "discrimination": Indicator(
            "discrimination", "share right", 0, 1, "guesses", examined=True
        ),
        "discrimination_cost": Indicator(
            "cost of discrimination", "strokes", 2 * REWARD, 0, "tries every stroke once",
            examined=True,
        ),
        "exact_equivalence": Indicator(
            "exact equivalence", "share recovered", 0, 1, "groups by looks"
        ),
        "approximate_equivalence": Indicator(
            "approximate equivalence", "adjusted Rand", -0.5, 1, "groups by looks"
        ),
        "transfer_textures": _transfer("textures"),
        "transfer_viewpoints": _transfer("viewpoints"),
        "transfer_combinations": _transfer("combinations"),
        "transfer_morphologies": _transfer("morphologies"),
        "transfer_costs": Indicator(
            "transfer to new costs", "strokes", 2 * REWARD, 0, "chooses by the old prices",
            examined=True,
        ),
    },
    "revision": {
        "revision": Indicator(
            "stable revision", "share of worlds", 0, 1, "never revises", "changed"
        ),
        "grouping": Indicator(
            "grouping quality", "adjusted Rand", -0.5, 1, "never revises", "changed"
        ),
        "transfer_gain": Indicator(
            "transfer gain", "Brier score", -2, 2, "never revises", "changed", examined=True
        ),
        "code_length": Indicator(
            "change in code length", "nats a trial", _MOST_NATS, -_MOST_NATS, "never revises",
            "changed",
        ),
        "flips": Indicator("unjustified flips", "a checkpoint", 1, 0, "always revises", "stable"),
        "reversals": Indicator("reversals", "a checkpoint", 1, 0, worlds="changed"),
    },
    "metacognition": {
        "calibration": Indicator("calibration error", "ECE", 1, 0, "is an oracle, always certain"),
        "sensitivity": Indicator(
            "metacognitive sensitivity", "type-2 AUROC", 0, 1, "is as sure when it is wrong"
        ),
        "risk_coverage": Indicator("risk–coverage", "AURC", 1, 0, "holds back at random"),
        "unknowns": Indicator(
            "unknowns", "strokes won", -PENALTY - REWARD, REWARD, "goes by badges alone",
            examined=True,
        ),
    },
}  # fmt: skip
INDICATORS = {name: row for part in PARTS.values() for name, row in part.items()}
GATED = tuple(name for name, row in INDICATORS.items() if row.baseline)
REVISION = "revision"
"""The paper's R_Ω. Every gate requires it."""


def comparable(names: Iterable[str]) -> tuple[str, ...]:
    """Those of the indicators by which two twins can be ranked.

    Regret is counted from a twin's own oracle chooser, so one that cannot learn has none. From an
    oracle that they shared, it would rank them as their entropy reduction does.
    """
    found = {"entropy_reduction" if name == "regret" else name for name in names}
    return tuple(name for name in GATED if name in found)
