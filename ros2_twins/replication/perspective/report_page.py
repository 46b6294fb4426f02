"""The replication's report."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from ros2_twins.replication.perspective import plots
from ros2_twins.replication.perspective.measures import GROUPS
from ros2_twins.replication.perspective.plots import NAMES, READING_NAMES
from ros2_twins.replication.perspective.sizes import FULL, Size
from ros2_twins.replication.perspective.study import STAGE
from ros2_twins.replication.perspective.training import EPISODE_STEPS
from ros2_twins.report.page import templates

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
        return {title: plots.clouds(title, columns, episodes, summary)}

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
            panels["changes"][f"{NAMES[group]}, {cohort}"] = plots.changes(group, cohort, tests)
    if len(stages := summary[summary.cohort.str.startswith(STAGE)]):
        stages = stages.assign(step=stages.cohort.str.removeprefix(STAGE).astype(int))
        actor_from = size.training_episodes * EPISODE_STEPS // 4
        panels["course"]["Composition during training"] = plots.course(stages, actor_from)
    return panels
