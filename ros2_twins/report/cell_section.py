"""The report's section on family × agent cells."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from ros2_twins.analysis.cells import cells_of
from ros2_twins.analysis.estimands import AUDIT, CONTRASTS, condition_scores
from ros2_twins.analysis.results import NOT_RESET, Results
from ros2_twins.report import figures
from ros2_twins.report.wording import ENDPOINTS, SYMBOLS


def section(results: Results) -> dict[str, Any] | None:
    cells = list(cells_of(results.scores, results.diagnoses))
    if len(cells) == 1:
        return None
    rows = []
    for family, agent, *own in cells:
        table = results.cells[(results.cells.family == family) & (results.cells.agent == agent)]
        scores = condition_scores(*own).set_index(["endpoint", "condition"]).score
        audits = table[table.contrast == AUDIT].set_index("endpoint").estimate
        rows.append({"family": family, "agent": agent, "scores": scores, "audits": audits})
    plots = {
        f"{SYMBOLS[contrast]} on {endpoint} by cell": _forest(results, endpoint, contrast)
        for contrast in CONTRASTS
        if contrast != AUDIT
        for endpoint in ENDPOINTS
    }
    notes = results.cells[(results.cells.note != "") & (results.cells.contrast != AUDIT)]
    return {"rows": rows, "plots": plots, "notes": notes.to_dict("records")}


def _forest(results: Results, endpoint: str, contrast: str) -> Axes:
    cells = results.cells.assign(label=lambda t: t.family + " · " + t.agent.str[-24:])
    table = pd.concat([cells, results.estimands.assign(label="pooled")])
    table = table[table.contrast != AUDIT]
    rows = table[(table.endpoint == endpoint) & (table.contrast == contrast)]
    axes = figures.panel(f"{SYMBOLS[contrast]} on {endpoint}", 0.9 + 0.21 * len(rows))
    filled = rows.rejected.to_numpy(bool, na_value=False)  # a cell tests nothing
    total = rows.note.str.startswith(NOT_RESET)
    labels = list(rows.label + total.map({True: " (total)", False: ""}))
    figures.intervals(axes, rows, labels, filled, figures.common_scale(table))
    axes.set_xlabel(
        " − ".join(CONTRASTS[contrast]) + "\n(total): the total\ndecoupling effect" * any(total)
    )
    return axes
