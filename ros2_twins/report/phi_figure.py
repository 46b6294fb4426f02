"""The figure of `twins phi`: Φr beside its controls, its groups, and its course over the rows."""

from io import BytesIO

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

_INK, _FAINT, _OWN, _CONTROL = "#1d2733", "#b8c0ca", "#0072b2", "#e69f00"
_CONTROLS = {
    "phi_r": "data",
    "shuffle_mean": "shuffled",
    "shift_mean": "shifted",
    "phase_mean": "random\nphases",
    "flipped_mean": "random\nsigns",
}
_GROUPS = {"decoupling": "decoupling", "downward": "downward", "part_driven": "part-driven"}
# Without a date, the same results give the same bytes.
FORMATS: dict[str, dict[str, None]] = {
    "png": {"Software": None},
    "svg": {"Date": None, "Creator": None},
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
}


def phi_figure(table: pd.DataFrame) -> Figure:
    """`table` is that of `analysis.signals.measures.measure`. A point is a row, a bar the mean."""
    figure = Figure(figsize=(8.4, 6 if len(table) > 1 else 3.4), layout="constrained")
    panels = figure.subplot_mosaic("ab;cc" if len(table) > 1 else "ab", width_ratios=(4, 3))
    figure.suptitle(f"{table.redundancy.iloc[0]} redundancy, lag {table.lag.iloc[0]}", fontsize=10)
    controls = {column: name for column, name in _CONTROLS.items() if table[column].notna().any()}
    _strips(panels["a"], "Φr and its controls" if len(controls) > 1 else "Φr", table, controls)
    _strips(panels["b"], "Groups of atoms", table, _GROUPS)
    if "c" in panels:
        _course(panels["c"], table)
    return figure


def as_bytes(figure: Figure, kind: str) -> bytes:
    file = BytesIO()
    with mpl.rc_context({"svg.hashsalt": "ros2_twins", "pdf.fonttype": 42}):
        figure.savefig(file, format=kind, dpi=150, metadata=FORMATS[kind])
    return file.getvalue()


def _frame(axes: Axes, title: str) -> None:
    axes.set_title(title, loc="left", fontsize=11, fontweight="bold")
    axes.spines[["top", "right"]].set_visible(False)
    axes.axhline(0, color=_FAINT, linewidth=1, zorder=0)
    axes.set_ylabel("nats")


def _strips(axes: Axes, title: str, table: pd.DataFrame, names: dict[str, str]) -> None:
    _frame(axes, title)
    for x, column in enumerate(names):
        values = table[column].dropna().to_numpy(float)
        spread = ((np.arange(len(values)) * 0.618034 + 0.5) % 1 - 0.5) * 0.56  # even, with no draw
        axes.plot(
            x + spread, values, "o", color=_CONTROL if column.endswith("_mean") else _OWN,
            alpha=0.7, markersize=5, markeredgewidth=0, rasterized=len(values) > 500,
        )  # fmt: skip
        axes.hlines(values.mean(), x - 0.38, x + 0.38, color=_INK, linewidth=1.2, zorder=3)
    axes.set_xticks(range(len(names)), list(names.values()))


def _course(axes: Axes, table: pd.DataFrame) -> None:
    _frame(axes, "Φr of each result")
    x, many = np.arange(1, len(table) + 1), len(table) > 500
    axes.plot(x, table.phi_r, "o", color=_OWN, markersize=5, label="data", rasterized=many)
    if table.phase_mean.notna().any():
        axes.errorbar(
            x, table.phase_mean, table.phase_sd.fillna(0), fmt="_", color=_CONTROL, zorder=1,
            label="random phases, mean ± SD", rasterized=many,
        )  # fmt: skip
        axes.legend(loc="lower right", bbox_to_anchor=(1, 0.98), ncols=2, frameon=False)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="row of the results, from 1", xlim=(0.5, len(table) + 0.5))
