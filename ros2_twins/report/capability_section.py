"""The report's section on the capability profile."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ros2_twins.analysis.capability.gate import SHARES, Verdict
from ros2_twins.analysis.results import Results
from ros2_twins.protocol.indicators import INDICATORS
from ros2_twins.report import figures
from ros2_twins.report.wording import fixed, listed
from ros2_twins.trial import Move

_SCALE = (-0.6, 1.2)
_STYLES = {
    Verdict.PASSED: ("#0072b2", "o", True),
    Verdict.FAILED: ("#d55e00", "X", True),
    Verdict.NOT_SHOWN: ("#b07800", "o", False),
}
_OTHERWISE = ("#55616f", "o", False)
_AGENT_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_OPENINGS = {
    Verdict.PASSED: "passes the gate",
    Verdict.FAILED: "fails the gate",
    Verdict.NOT_SHOWN: "is not shown to pass the gate",
}


def section(results: Results) -> dict[str, Any] | None:
    if not (tables := results.capabilities):
        return None
    first = results.folder.study.capabilities.twins[0]
    rows = tables["profile"].groupby(["agent", "condition"])
    profiles = []
    for gate in tables["gate"].to_dict("records"):
        who = gate["agent"], gate["condition"]
        name, own = " in ".join(who), rows.get_group(who)
        profiles.append(
            {
                "name": name,
                "leads": gate["condition"] == first,
                "sentences": gate_sentences(gate),
                "plots": {f"Profile of {name}": _profile(own, name)},
                "rows": own.to_dict("records"),
                "passed": tables["sensitivity"].groupby(["agent", "condition"]).get_group(who),
            }
        )
    confidence, equivalence, puzzles = (
        tables[name][tables[name].condition == first]
        for name in ("confidence", "equivalence", "puzzles")
    )
    curves = _confidence(confidence, first) if len(confidence) else {}
    return {
        "first": first,
        "profiles": profiles,
        "curves": curves,
        "plots": {text: axes for p in profiles for text, axes in p["plots"].items()} | curves,
        "indicators": INDICATORS,
        "labels": _labels,
        "shares": SHARES,
        "comparisons": tables["comparisons"].to_dict("records"),
        "agreement": equivalence.pivot_table("agreement", ["agent", "linkage"], "tolerance_bins"),
        "truth": equivalence[equivalence.linkage == "complete"]
        .groupby("tolerance_bins")[["true_groups", "are_classes", "transitive"]]
        .mean(),
        "moves": _moves(puzzles[puzzles.kind == "unknowns"]),
    }


def gate_sentences(row: Mapping[Any, Any]) -> list[str]:
    """They follow the twin's name."""
    if row["gate"] == Verdict.NOT_TESTED:
        return ["is not tested, as the profile is incomplete."]
    return [
        f"{_OPENINGS[row['gate']]}, with {row['passed']} of {row['required']} indicators passed.",
        *(
            f"{words}: {_labels(row[column])}."
            for column, words in (("failed", "Failed"), ("not_shown", "Not shown"))
            if row[column]
        ),
    ]


def _labels(names: str) -> str:
    return listed([INDICATORS[name].label for name in names.split()]) if names else "none"


def _profile(table: pd.DataFrame, name: str) -> Axes:
    """Every indicator on one axis, from its baseline at 0 to its oracle at 1."""
    rows = table[[bool(INDICATORS[indicator].baseline) for indicator in table.indicator]]
    axes = figures.panel("", 6.6)
    axes.figure.suptitle(name, x=0.01, ha="left", fontsize=11, fontweight="bold", parse_math=False)
    y, places = -1.0, []
    for part, own in rows.groupby("part", sort=False):
        y += 1.2
        places.append((y, str(part).capitalize(), "#1d2733", "bold"))
        for row in own.to_dict("records"):
            y += 1
            colour = _indicator(axes, y, row)
            places.append((y, INDICATORS[row["indicator"]].label, colour, "normal"))
    axes.set_yticks([place[0] for place in places], [place[1] for place in places], fontsize=9)
    for label, (*_, colour, weight) in zip(axes.get_yticklabels(), places, strict=True):
        label.set(color=colour, fontweight=weight)
    for x in (0, 1):
        axes.axvline(x, color=figures.FAINT, linewidth=1, zorder=0)
    axes.set_xticks((-0.5, 0, 0.5, 1), ("−0.5", "0\nbaseline", "0.5", "1\noracle"), fontsize=9)
    axes.set(xlim=_SCALE, ylim=(y + 0.7, -0.5))
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    return axes


def _indicator(axes: Axes, y: float, row: Mapping[Any, Any]) -> str:
    """Draws one row, and returns its colour. A point beyond the axis is an arrow with its value."""
    colour, marker, filled = _STYLES.get(row["verdict"], _OTHERWISE)
    axes.axhline(y, color="#eef1f4", linewidth=1, zorder=-1)
    if np.isnan(x := row["relative"]):
        why = row["verdict"] or ("no span" if row["n_anchors"] else "not measured")
        axes.text(0.5, y, why, color=colour, fontsize=8, ha="center", va="center")
        return colour
    threshold, bound = (
        (row[column] - row["baseline"]) / (row["oracle"] - row["baseline"])
        for column in ("threshold", "bound")
    )
    if row["required"]:
        axes.vlines(threshold, y - 0.42, y + 0.42, color="#1d2733", linewidth=1.4)
    shown = float(np.clip(x, _SCALE[0] + 0.04, _SCALE[1] - 0.04))
    if shown != x:
        marker, side = ("<", 1) if x < 0 else (">", -1)
        text_x, ha = shown + 0.07 * side, "left" if x < 0 else "right"
        axes.text(text_x, y, fixed(x), color=colour, fontsize=8, ha=ha, va="center")
    else:
        axes.plot([np.clip(bound, *_SCALE), x], [y, y], color=colour, solid_capstyle="butt")
    axes.plot(shown, y, marker, color=colour, mfc=colour if filled else "white", ms=6, zorder=3)
    return colour if row["verdict"] != Verdict.PASSED else "#1d2733"


def _confidence(table: pd.DataFrame, condition: str) -> dict[str, Axes]:
    reliability = figures.panel(f"Confidence against accuracy, in {condition}")
    coverage = figures.panel(f"Risk against coverage, in {condition}")
    reliability.plot((0, 1), (0, 1), color=figures.FAINT, linewidth=1)
    for i, (agent, own) in enumerate(table.groupby("agent", sort=False)):
        sums = own[["confidence", "accuracy"]].mul(own.claims, axis=0).groupby(own.level).sum()
        claims = own.groupby("level").claims.sum()
        means = sums.div(claims, axis=0)[claims > claims.sum() / 200]
        style: dict[str, Any] = {"color": _AGENT_COLOURS[i % len(_AGENT_COLOURS)], "ms": 3.5}
        reliability.plot(means.confidence, means.accuracy, "o-", **style)
        coverage.plot(own.groupby("level").risk.mean(), "o-", label=f" {agent}", **style)
    reliability.set(xlim=(0, 1), ylim=(0, 1), xlabel="confidence", ylabel="share right")
    coverage.set(xlim=(0, 1.02), xlabel="share of claims kept, surest first", ylabel="share wrong")
    coverage.set_ylim(bottom=0)
    for axes in (reliability, coverage):
        axes.legend(*coverage.get_legend_handles_labels(), frameon=False, fontsize=9)
    return {"Confidence against accuracy": reliability, "Risk against coverage": coverage}


def _moves(puzzles: pd.DataFrame) -> list[dict[str, Any]]:
    """The share of the unknowns in which each move is made."""
    if not len(puzzles):
        return []
    agents = dict(list(puzzles.groupby("agent", sort=False)))
    most = max(agents.values(), key=len)
    players = [(agent, own.moves, own.payoff) for agent, own in agents.items()]
    return [
        {
            "name": name,
            "shares": {str(move): moves.str.contains(move).mean() for move in Move},
            "payoff": payoffs.mean(),
        }
        for name, moves, payoffs in [
            *players,
            ("the oracle", most.oracle_moves, most.oracle_payoff),
        ]
    ]
