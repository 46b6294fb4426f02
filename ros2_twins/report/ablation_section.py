"""The report's section on the ablations, and on the measures' validity."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ros2_twins.analysis.capability.ablation import POOLED
from ros2_twins.analysis.results import Results
from ros2_twins.protocol.ablations import ABLATIONS, COMPETENCE, MASKED_RECALL
from ros2_twins.protocol.indicators import GATED, INDICATORS, PARTS
from ros2_twins.report import figures
from ros2_twins.report.wording import ENDPOINTS, listed

MEASURES = {name: row.label for name, row in INDICATORS.items()} | {
    COMPETENCE: "competence when development ends",
    MASKED_RECALL: "recall of faults on that channel",
    "y_r": "Y_R",
    "y_f": "Y_F",
}
RULES = {
    "gate": "The conjunctive gate: passed or not",
    "weakest": "Its weakest indicator, on the scale from baseline to oracle",
    "scalar": "A scalar: the mean standard score",
    "pareto": "Pareto: systems dominated, less those that dominate",
    "prediction": "Prediction of sequences alone",
}


def section(results: Results) -> dict[str, Any] | None:
    tables = results.capabilities
    found: dict[str, Any] = {"forests": {}, "maps": {}, "measures": MEASURES, "rules": RULES}
    if (table := tables.get("ablations")) is not None:
        pooled = table[(table.agent == POOLED) & (table.family == POOLED)]
        found["ablations"] = list(readings(table))
        found["parts"] = table.drop(pooled.index).assign(
            within=lambda t: t.agent.where(t.agent != POOLED, t.family)
        )
        found["forests"] = {f"Ablations on {e}": _forest(pooled, e) for e in ENDPOINTS}
    if (pairs := tables.get("correlations")) is not None:
        sides = {"between_systems": "Between systems", "within_systems": "Within a system"}
        found["maps"] = {f"Correlations: {t}": _map(pairs, c, t) for c, t in sides.items()}
        found["mean_r"] = pairs[list(sides)].abs().groupby(pairs.same_part).mean()
        found["systems"] = pairs.n_systems.iloc[0]
        found["predictors"] = tables["predictors"].set_index(["rule", "target"]).to_dict("index")
    found["plots"] = found["forests"] | found["maps"]
    return found if found["plots"] else None


def readings(table: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Each ablation's pooled rows, and its answer to the question of §6.1."""
    pooled = table[(table.agent == POOLED) & (table.family == POOLED)]
    for name, rows in pooled.groupby("ablation", sort=False):
        places = np.array(["its proximal measure", *ENDPOINTS])
        lost = rows.shown.to_numpy(bool, na_value=False)
        gained = rows.gain_shown.to_numpy(bool, na_value=False)
        answer = f"a loss on {listed(places[lost])}" if lost.any() else "no loss shown"
        if gained.any():
            answer += f"; a gain on {listed(places[gained])}"
        yield {
            "name": name,
            "removes": ABLATIONS[str(name)].removes,
            "rows": rows.to_dict("records"),
            "answer": answer if rows.p.notna().any() else "not tested",
            "depends": bool(lost[0] and lost[1:].any()),
        }


def _forest(pooled: pd.DataFrame, endpoint: str) -> Axes:
    both = pooled[pooled.role == "endpoint"].rename(columns={"decrement": "estimate"})
    rows = both[both.measure == endpoint.lower()]
    axes = figures.panel(f"Loss in {endpoint}", 2.7)
    labels = [name.replace("_", " ") for name in rows.ablation]
    filled = rows.shown.to_numpy(bool, na_value=False)
    figures.intervals(axes, rows, labels, filled, figures.common_scale(both))
    axes.set_xlabel("A − ablated")
    return axes


def _map(pairs: pd.DataFrame, column: str, title: str) -> Axes:
    matrix = np.full((len(GATED), len(GATED)), np.nan)
    first, second = (pd.Index(GATED).get_indexer(pd.Index(pairs[s])) for s in ("first", "second"))
    matrix[first, second] = matrix[second, first] = pairs[column]
    axes = figures.panel(title, 4.3)
    mesh = axes.pcolormesh(matrix, cmap="RdBu", vmin=-1, vmax=1)
    for edge in np.cumsum([sum(name in GATED for name in part) for part in PARTS.values()])[:-1]:
        axes.axhline(edge, color="#1d2733", linewidth=0.7)
        axes.axvline(edge, color="#1d2733", linewidth=0.7)
    centres = np.arange(len(GATED)) + 0.5
    labels = [f"{MEASURES[name]}  {i}" for i, name in enumerate(GATED, 1)]
    axes.set_yticks(centres, labels, fontsize=7.5)
    axes.set_xticks(centres[::3], map(str, range(1, len(GATED) + 1, 3)), fontsize=7.5)
    axes.set(ylim=(len(GATED), 0), facecolor=figures.FAINT)
    axes.tick_params(length=0)
    bar = axes.figure.colorbar(mesh, location="bottom", fraction=0.04, pad=0.02, ticks=(-1, 0, 1))
    bar.ax.tick_params(labelsize=7.5)
    return axes
