"""The replication's report: the content of the paper's Figures 2 to 5, and our checks on it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ros2_twins.replication.perspective.measures import GROUPS
from ros2_twins.replication.perspective.sizes import FULL, Size
from ros2_twins.replication.perspective.statistics import READINGS
from ros2_twins.replication.perspective.study import STAGE
from ros2_twins.replication.perspective.training import EPISODE_STEPS
from ros2_twins.report.figures import panel
from ros2_twins.report.page import templates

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
_MAIN = ("untrained", "trained")
_CONTROLS = {
    "no_stop_gradient": "trained, no\nstop-gradient",
    "plain_gru_untrained": "GRU,\nuntrained",
    "plain_gru": "GRU,\ntrained",
}
_LABELS = NAMES | {
    "phi_r_z": "Φr(z)",
    "phi_r_shuffle": "Φr(g), shuffled",
    "phi_r_shift": "Φr(g), channels shifted",
    "phi_r_phase": "Φr(g), phases randomised",
    "phi_r_forced_z_g": "Φr across the forced z|g split",
    "quiet_share": "Share of steps in the quiet zone",
    "partition_stability": "Stability of the split in an episode",
    "partition_agreement": "Agreement of the split between episodes",
}
_LABELS |= {
    f"{quantity}_change_{reading}": f"{name}: {text}"
    for quantity, name in NAMES.items()
    for reading, text in READING_NAMES.items()
}


def label(name: str) -> str:
    return " − ".join(_LABELS.get(part, part.replace("_", " ")) for part in name.split(" - "))


def render(
    episodes: pd.DataFrame, summary: pd.DataFrame, tests: pd.DataFrame, seed: int, size: Size
) -> str:
    environment = templates()
    environment.filters["label"] = label
    return environment.get_template("perspective.html").render(
        seed=seed,
        size=size,
        full=size == FULL,
        steps=size.training_episodes * EPISODE_STEPS,
        summary=_by(summary, "measure"),
        tests=_by(tests, "contrast"),
        plots=_plots(episodes, summary, tests, size),
    )


def _by(table: pd.DataFrame, column: str) -> dict[tuple[str, str], dict[Any, Any]]:
    return {(row["cohort"], row[column]): row for row in table.to_dict("records")}


def _plots(
    episodes: pd.DataFrame, summary: pd.DataFrame, tests: pd.DataFrame, size: Size
) -> dict[str, dict[str, Axes]]:
    def clouds(title: str, columns: dict[str, tuple[str, str]]) -> dict[str, Axes]:
        return {title: _cloud_plot(title, columns, episodes, summary)}

    where = {"z": "phi_r_z", "g": "phi_r", "z|g, forced": "phi_r_forced_z_g"}
    order = {"g": "phi_r", "shuffled": "phi_r_shuffle", "channels\nshifted": "phi_r_shift"}
    order["phases\nrandomised"] = "phi_r_phase"
    panels: dict[str, dict[str, Axes]] = {
        "locus": clouds("Where Φr is (trained)", {k: ("trained", m) for k, m in where.items()})
        | clouds(
            "Φr(g) and its surrogates (trained)", {k: ("trained", m) for k, m in order.items()}
        ),
        "learning": {},
        "switch": {},
        "changes": {},
        "controls": {},
        "course": {},
    }
    controls = {text: c for c, text in _CONTROLS.items() if c in set(episodes.cohort)}
    for quantity, name in NAMES.items():
        panels["learning"] |= clouds(name, {cohort: (cohort, quantity) for cohort in _MAIN})
        if controls:
            cohorts = {cohort: cohort for cohort in _MAIN} | controls
            panels["controls"] |= clouds(name, {text: (c, quantity) for text, c in cohorts.items()})
    for group in GROUPS:
        windows = {f"{c}\n{w}": (c, f"{group}_{w}") for c in _MAIN for w in ("pre", "post")}
        panels["switch"] |= clouds(NAMES[group], windows)
        for cohort in reversed(_MAIN):
            panels["changes"][f"{NAMES[group]}, {cohort}"] = _change_plot(group, cohort, tests)
    if len(stages := summary[summary.cohort.str.startswith(STAGE)]):
        stages = stages.assign(step=stages.cohort.str.removeprefix(STAGE).astype(int))
        actor_from = size.training_episodes * EPISODE_STEPS // 4
        panels["course"]["Composition during training"] = _training_plot(stages, actor_from)
    return panels


def _cloud_plot(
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


def _change_plot(quantity: str, cohort: str, tests: pd.DataFrame) -> Axes:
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


def _training_plot(stages: pd.DataFrame, actor_from: int) -> Axes:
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
