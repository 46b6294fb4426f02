"""The report's section on Φr of the latents."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ros2_twins.analysis.emergence import CONTROLS, QUANTITIES
from ros2_twins.analysis.results import Results
from ros2_twins.report import figures
from ros2_twins.report.wording import SYMBOLS

_NAMES = dict(zip(QUANTITIES, ("Φr", "Decoupling", "Downward", "Part-driven"), strict=True))
_SHOWN = ("A", "E", "B_E", "B_A", "D")  # a tagged replay equals its live twin


def sections(results: Results) -> list[dict[str, Any]]:
    """One for each agent that has latents."""
    found = []
    for agent, table in results.phi.groupby("agent", sort=False):
        contrasts = results.phi_contrasts[results.phi_contrasts.agent == agent]
        measured = table.dropna(subset="phi_r")
        shown = measured[(measured.stage != "after") | (measured.change != "stable")]
        trained = shown[shown.condition.isin(_SHOWN) & (shown.stage != "untrained")]
        untrained = shown[(shown.condition == "E") & (shown.stage == "untrained")]
        groups = pd.concat([untrained.assign(condition="any"), trained]).groupby(
            ["stage", "condition"], sort=False
        )
        means = groups[[*QUANTITIES, *CONTROLS]].mean().assign(n=groups.size()).reset_index()
        found.append(
            {
                "agent": agent,
                "means": means.sort_values("stage", ascending=False, kind="stable").to_dict(
                    "records"
                ),
                "plots": {
                    f"Paired contrasts of {name} in {agent}": _forest(contrasts, quantity)
                    for quantity, name in _NAMES.items()
                    if len(measured)
                },
                "over_phase": contrasts[contrasts.contrast == "over phase in E before"].iloc[0],
                "flagged": {f: int(measured[f].sum()) for f in ("ambiguous", "singular")},
                "measured": len(measured),
                "unmeasured": table.note.dropna().value_counts().head(3).to_dict(),
            }
        )
    return found


def _forest(contrasts: pd.DataFrame, quantity: str) -> Axes:
    table = contrasts[~contrasts.contrast.str.startswith("over")]
    rows = table[table.measure == quantity]
    labels = [" ".join(SYMBOLS.get(word, word) for word in text.split()) for text in rows.contrast]
    axes = figures.panel(_NAMES[quantity], 2.6)
    scale = figures.common_scale(table, limit=np.inf)
    figures.intervals(axes, rows, labels, np.zeros(len(rows), bool), scale)
    axes.set_xlabel("difference in nats")
    return axes
