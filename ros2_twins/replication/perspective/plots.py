"""The content of the paper's Figures 2 to 5, and of our checks on it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ros2_twins.replication.perspective.statistics import READINGS
from ros2_twins.report.figures import panel

NAMES = {
    "phi_r": "Φr(g)",
    "decoupling": "Decoupling",
    "downward": "Downward causation",
    "part_driven": "Part-driven",
}
READING_NAMES = {
    "switch": "switch (the paper's)",
    "placebo": "placebo",
    "net": "switch − placebo",
    "equal": "equal windows",
}
_TRAINED, _UNTRAINED, _PUBLISHED, _INK = "#0072b2", "#009e73", "#d55e00", "#1d2733"


def clouds(
    title: str,
    columns: Mapping[str, tuple[str, str]],
    episodes: pd.DataFrame,
    summary: pd.DataFrame,
) -> Axes:
    """For each labelled (cohort, measure): episodes, seed means, our mean and the published one."""
    axes, known = panel(title), summary.set_index(["cohort", "measure"])
    axes.axhline(0, color="#b8c0ca", linewidth=1)
    for x, (cohort, measure) in enumerate(columns.values()):
        table, row = episodes[episodes.cohort == cohort], known.loc[cohort].loc[measure]
        colour = _UNTRAINED if "untrained" in cohort else _TRAINED
        by_seed = table.groupby("seed")[measure].mean()
        for values, offset, size, alpha in (
            (table[measure], -0.17, 2, 0.3),
            (by_seed, 0.12, 4, 0.8),
        ):
            spread = (np.arange(len(values)) * 0.618034 % 1 - 0.5) * 0.24
            style: dict[str, Any] = {"markersize": size, "alpha": alpha, "markeredgewidth": 0}
            axes.plot(x + offset + spread, values, "o", color=colour, **style)
        axes.hlines(row["mean"], x - 0.32, x + 0.28, color=_INK, zorder=3)
        axes.plot(x + 0.37, row["published_mean"], "<", color=_PUBLISHED)
    axes.set_xticks(range(len(columns)), list(columns))
    axes.set(xlim=(-0.5, len(columns) - 0.5), ylabel="nats")
    return axes


def changes(quantity: str, cohort: str, tests: pd.DataFrame) -> Axes:
    """Four readings of the change at the switch, with 95% intervals over seeds."""
    axes = panel(f"{NAMES[quantity]}, {cohort}", 2.2)
    rows = tests[tests.cohort == cohort].set_index("contrast")
    rows = rows.loc[[f"{quantity}_change_{reading}" for reading in READINGS]]
    y = np.arange(len(rows))
    axes.axvline(0, color="#b8c0ca", linewidth=1)
    axes.hlines(y, rows.ci_low, rows.ci_high, color=_INK)
    axes.plot(rows.estimate, y, "o", color=_INK)
    axes.plot(rows.published_estimate, y - 0.28, "v", color=_PUBLISHED)
    axes.set_yticks(y, [READING_NAMES[reading] for reading in READINGS])
    axes.locator_params(axis="x", nbins=5)
    axes.set(ylim=(len(rows) - 0.5, -0.6), xlabel="after − before, nats")
    return axes


def course(stages: pd.DataFrame, actor_from: int) -> Axes:
    """`stages` has a summary's columns and `step`. A band is ±2 standard errors over seeds."""
    axes = panel("Composition during training")
    axes.axhline(0, color="#b8c0ca", linewidth=1)
    axes.axvline(actor_from, color="#b8c0ca", linestyle=":")
    for (measure, name), colour in zip(
        NAMES.items(), (_INK, _TRAINED, _PUBLISHED, _UNTRAINED), strict=True
    ):
        rows = stages[stages.measure == measure]
        half = 2 * rows.sd / np.sqrt(rows.n_seeds)
        axes.plot(rows.step, rows["mean"], ".-", color=colour, label=name)
        axes.fill_between(
            rows.step,
            rows["mean"] - half,
            rows["mean"] + half,
            color=colour,
            alpha=0.15,
            linewidth=0,
        )
    axes.set(xlabel="training steps (dotted: the actor starts)", ylabel="nats")
    axes.legend(frameon=False, fontsize=8)
    return axes
