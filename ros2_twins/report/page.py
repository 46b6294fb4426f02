"""The report: one HTML page that needs no network, in which every user's text is escaped."""

import math
import re
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from matplotlib.axes import Axes

from ros2_twins import __version__
from ros2_twins.analysis.estimands import (
    CONTRASTS,
    condition_scores,
    confusion,
    sensitivity_to_failures,
)
from ros2_twins.analysis.results import Results
from ros2_twins.report import (
    ablation_section,
    capability_section,
    cell_section,
    figures,
    latent_section,
)
from ros2_twins.report.cautions import cautions
from ros2_twins.report.deviations import deviations
from ros2_twins.report.figures import table_frames
from ros2_twins.report.methods import methods_paragraph
from ros2_twins.report.referee.section import section as referee_section
from ros2_twins.report.wording import (
    ENDPOINTS,
    RIGS,
    SYMBOLS,
    fixed,
    p_value,
    plain_reading,
    signed,
)

_CONDITIONS = {
    "A": "chooses its commands and acts",
    "C_A": "watches A, told each command",
    "B_A": "watches A, told no command",
    "E": "acts on a prescribed, balanced policy",
    "C_E": "watches E, told each command",
    "B_E": "watches E, told no command",
    "D": "issues E's commands; a shuffle of them is executed",
}


def render(page: dict[str, Any]) -> str:
    return templates().get_template("run.html").render(page)


def plots_of(page: dict[str, Any]) -> dict[str, Axes]:
    """Every plot under its description."""
    named = (page[name] for name in ("cells", "referee", "capabilities", "ablations"))
    sections = filter(None, [*named, *page["latents"]])
    groups = *page["plots"].values(), *(section["plots"] for section in sections)
    return {text: axes for group in groups for text, axes in group.items()}


def contents(results: Results) -> dict[str, Any]:
    pooled = condition_scores(results.scores, results.diagnoses)
    by_endpoint = {e: pooled[pooled.endpoint == e].set_index("condition").score for e in ENDPOINTS}
    diagnoses, twins = results.diagnoses, results.twins
    failures = twins[twins.failed]
    evaluated = [name for name in _CONDITIONS if name in by_endpoint["Y_F"]]
    return {
        "results": results,
        "study": results.folder.study,
        "manifest": results.folder.manifest,
        "reading": plain_reading(results.estimands),
        "cautions": cautions(results),
        "estimands": _rows(results.estimands),
        "plots": _plots(results, by_endpoint),
        "cells": cell_section.section(results),
        "referee": referee_section(results),
        "capabilities": capability_section.section(results),
        "ablations": ablation_section.section(results),
        "latents": latent_section.sections(results),
        "conditions": _conditions(results, by_endpoint),
        "by_skills": _by_revealing_skills(results),
        "confusions": {c: confusion(diagnoses[diagnoses.condition == c]) for c in evaluated},
        "replays": twins[twins.condition.isin(["C_E", "C_A"])],
        "flow": _flow(results),
        "failures": _rows(
            failures.groupby(["agent", "condition", "failure"]).size().reset_index(name="n")
        ),
        "bounds": _rows(sensitivity_to_failures(results.scores, diagnoses)),
        "frames": table_frames(results.folder, set(results.damage.anchor)),
        "deviations": deviations(results),
        "methods": methods_paragraph(results),
        "rigs": RIGS,
    }


def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("ros2_twins.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"signed": signed, "fixed": fixed, "p": p_value, "math": _subscripts}
    environment.filters |= {"prose": _prose, "uri": figures.as_uri}
    environment.tests["missing"] = pd.isna
    environment.globals |= {"version": __version__, "symbols": SYMBOLS, "contrasts": CONTRASTS}
    return environment


def _plots(results: Results, pooled: dict[str, "pd.Series[float]"]) -> dict[str, dict[str, Axes]]:
    """By section, each plot under its description."""
    hits = results.diagnoses.assign(value=lambda d: d.true_site == d.predicted_site)
    points = {
        "Y_R": (results.scores.rename(columns={"y_r": "value"}), "Y_R"),
        "Y_F": (
            hits.groupby(["anchor", "agent", "condition"]).value.mean().reset_index(),
            "share right (points), Y_F (bars)",
        ),
    }
    recovery = results.recovery.merge(results.anchors[["anchor", "change"]])
    return {
        "forest": {f"Contrasts on {e}": figures.forest(results.estimands, e) for e in ENDPOINTS},
        "conditions": {
            f"{e} by condition": figures.conditions(e, table, pooled[e], label)
            for e, (table, label) in points.items()
            if len(table)
        },
        "recovery": {
            f"Recovery after a {change}": figures.recovery(
                table, f"After a {change} (n = {table.anchor.nunique()})"
            )
            for change, table in recovery.groupby("change", sort=False)
        },
    }


def _conditions(results: Results, pooled: dict[str, "pd.Series[float]"]) -> list[dict[str, Any]]:
    def mean_of_cells(table: pd.DataFrame, column: str) -> "pd.Series[float]":
        values = table.astype({column: float}).groupby(["condition", "family", "agent"])[column]
        return values.mean().groupby("condition").mean()

    columns = {
        "y_r": pooled["Y_R"],
        "area": mean_of_cells(results.scores, "area"),
        "gate": mean_of_cells(results.scores, "gate"),
        "y_f": pooled["Y_F"],
        "flips": mean_of_cells(results.flips, "flips"),
    }
    return [
        {"name": name, "role": role} | {k: v.get(name, math.nan) for k, v in columns.items()}
        for name, role in _CONDITIONS.items()
        if name in pooled["Y_F"]
    ]


def _by_revealing_skills(results: Results) -> list[dict[str, Any]]:
    rows = []
    changed = results.anchors[results.anchors.change != "stable"]
    for skills, anchors in [*changed.groupby("revealing_skills"), ("all worlds", changed)]:
        scores = results.referee["scores"].query("evaluation == 'main'")
        scores = scores[scores.anchor.isin(anchors.anchor)]
        row = {"skills": skills, "n": len(anchors), "y_r": scores.groupby("condition").y_r.mean()}
        for control in "bd":
            area, gate = anchors[f"{control}_limit_area"], anchors[f"{control}_limit_gate"]
            row[control] = {"area": area.mean(), "gate": gate.mean(), "y_r": (area * gate).mean()}
        rows.append(row)
    return rows if len(changed) else []


def _flow(results: Results) -> dict[str, int]:
    anchors, twins = results.anchors, results.twins
    lost = len(set(results.damage.anchor) - set(anchors.anchor))
    return {
        "Assigned": results.assigned,
        "Not yet run": results.assigned - len(anchors) - lost,
        "Left out, as a bag has lost data": lost,
        "Finished": len(anchors),
        "Finished with a failed twin, and kept": twins[twins.failed].anchor.nunique(),
        "Stable worlds, which have no Y_R": int((anchors.change == "stable").sum()),
        "Analysed for Y_R": results.scores.anchor.nunique(),
        "Analysed for Y_F": results.diagnoses.anchor.nunique(),
    }


def _rows(table: pd.DataFrame) -> list[dict[Any, Any]]:
    return table.to_dict("records")


def _prose(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(_subscripts(text))))


def _subscripts(text: str) -> Markup:
    return Markup(re.sub(r"\b([YτΔBCRU])_([A-Za-z-]+)", r"\1<sub>\2</sub>", str(escape(text))))
