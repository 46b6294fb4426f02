"""The report: one HTML page that needs no network, in which every user's text is escaped."""

import math
import re
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from matplotlib.axes import Axes

from ros2_twins import __version__
from ros2_twins.analysis.checks import PAIRED
from ros2_twins.analysis.emergence import CONTROLS, PLACEBO, QUANTITIES
from ros2_twins.analysis.estimands import (
    AUDIT,
    CONTRASTS,
    EFFECTS,
    cells_of,
    condition_scores,
    confusion,
    sensitivity_to_failures,
)
from ros2_twins.analysis.results import NOT_RESET, Results
from ros2_twins.analysis.tracks import pooled_agents
from ros2_twins.analysis.twin_rows import COURSE
from ros2_twins.protocol.evaluations import Evaluation
from ros2_twins.report import (
    ablation_section,
    agent_section,
    capability_section,
    figures,
    gate_section,
    logbook,
)
from ros2_twins.report.cautions import cautions, exact_replays
from ros2_twins.report.deviations import deviations
from ros2_twins.report.methods import methods_paragraph
from ros2_twins.report.referee.section import section as referee_section
from ros2_twins.report.wording import (
    CONDITIONS,
    EFFECT_NAMES,
    ENDPOINTS,
    EVALUATIONS,
    NICKNAMES,
    RIGS,
    SYMBOLS,
    TESTS,
    fixed,
    p_value,
    plain_reading,
    signed,
)

_BUDGETS = {
    "development": "trials of development",
    "revision": "trials since the rule change",
    "episode": "trials of a fault episode",
}
_PHI_NAMES = dict(zip(QUANTITIES, ("Φr", "Decoupling", "Downward", "Part-driven"), strict=True))
_PHI_SHOWN = ("A", "E", "B_E", "B_A", "D")  # a tagged replay equals its live twin


def render(page: dict[str, Any]) -> str:
    return templates().get_template("run.html").render(page)


def plots_of(page: dict[str, Any]) -> dict[str, Axes]:
    """Every plot under its description."""
    named = (page[name] for name in ("agents", "cells", "referee", "capabilities", "ablations"))
    sections = filter(None, [*named, *page["latents"]])
    groups = *page["plots"].values(), *(section["plots"] for section in sections)
    return {text: axes for group in groups for text, axes in group.items()}


def contents(results: Results) -> dict[str, Any]:
    """Whatever is averaged over agents comes from `pool`, which has one track."""
    pool, study = results.pooled(), results.folder.study
    pooled = condition_scores(pool.scores, pool.diagnoses)
    by_endpoint = {e: pooled[pooled.endpoint == e].set_index("condition").score for e in ENDPOINTS}
    diagnoses, twins = pool.diagnoses, results.twins
    failures = twins[twins.failed].groupby(["agent", "condition", "failure"]).size()
    evaluated = [name for name in CONDITIONS if name in by_endpoint["Y_F"]]
    return {
        "results": results,
        "pool": pool,
        "pooled_agents": pooled_agents(study),
        "tracks": agent_section.tracks_sentence(study),
        "agents": agent_section.section(results),
        "shared": agent_section.shared_scores(results),
        "gates": gate_section.section(results),
        "study": study,
        "manifest": results.folder.manifest,
        "task_uri": figures.svg_uri(templates().get_template("task.svg").render().encode()),
        "twins": {n: (figures.COLOURS[n], CONDITIONS[n]) for n in evaluated if n in NICKNAMES},
        "tests_in_words": TESTS,
        "reading": plain_reading(results.estimands),
        "cautions": cautions(results),
        "estimands": results.estimands.to_dict("records"),
        "plots": _plots(pool, by_endpoint),
        "cells": _cell_section(pool),
        "referee": referee_section(results),
        "capabilities": capability_section.section(results),
        "ablations": ablation_section.section(results),
        "latents": _latent_sections(results),
        "conditions": _conditions(pool, by_endpoint),
        "by_skills": _by_revealing_skills(pool),
        "confusions": {c: confusion(diagnoses[diagnoses.condition == c]) for c in evaluated},
        "replays": exact_replays(pool.twins, study),
        "flow": _flow(results),
        "logbook": logbook.section(results),
        "failures": failures.reset_index(name="n").to_dict("records"),
        "costs_a_score": bool(pool.scores.failed.any() or diagnoses.failed.any()),
        "bounds": sensitivity_to_failures(pool.scores, diagnoses).to_dict("records"),
        "frames": figures.table_frames(results.folder, set(results.damage.anchor)),
        "deviations": deviations(results),
        "methods": methods_paragraph(results),
        "rigs": RIGS,
        "evaluations": EVALUATIONS,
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
    environment.globals |= {"effect_names": EFFECT_NAMES, "endpoints": ENDPOINTS}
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
        "bands": {
            f"Recovery of {' and '.join(pair)}": figures.paired_bands(results.recovery_bands, name)
            for name, pair in EFFECTS.items()
            if len(results.recovery_bands)
        },
        "conditions": {
            f"{e} by condition": figures.conditions(e, table, pooled[e], label)
            for e, (table, label) in points.items()
            if len(table)
        },
        "budget": {
            f"τ_select on {endpoint} by budget, {evaluation}": figures.budget(
                curve,
                f"{endpoint}, {evaluation}",
                _BUDGETS[str(block)],
                figures.common_scale(results.budget),
            )
            for (evaluation, endpoint, block), curve in results.budget.groupby(
                ["evaluation", "endpoint", "block"]
            )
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
        "alarms": mean_of_cells(results.alarms, "alarm"),
    } | {measure: mean_of_cells(results.scores, measure) for measure in COURSE}
    return [
        {"name": name, "role": role} | {k: v.get(name, math.nan) for k, v in columns.items()}
        for name, role in CONDITIONS.items()
        if name in pooled["Y_F"]
    ]


def _by_revealing_skills(results: Results) -> list[dict[str, Any]]:
    rows = []
    changed = results.anchors[results.anchors.change != "stable"]
    for skills, anchors in [*changed.groupby("revealing_skills"), ("all worlds", changed)]:
        scores = results.referee["scores"].query("evaluation == 'sustained'")
        scores = scores[scores.anchor.isin(anchors.anchor)]
        means = scores.groupby("condition").y_r.mean().reindex(PAIRED)  # a bag may be damaged
        row = {"skills": skills, "n": len(anchors), "y_r": means}
        for control in "bd":
            area, gate = anchors[f"{control}_limit_area"], anchors[f"{control}_limit_gate"]
            row[control] = {"area": area.mean(), "gate": gate.mean(), "y_r": (area * gate).mean()}
        rows.append(row)
    return rows if len(changed) and Evaluation.SUSTAINED in results.folder.study.evaluations else []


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


def _cell_section(results: Results) -> dict[str, Any] | None:
    """The section on family × agent cells, or None if there is only one."""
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
        f"{SYMBOLS[contrast]} on {endpoint} by cell": _cell_forest(results, endpoint, contrast)
        for contrast in EFFECTS
        for endpoint in ENDPOINTS
    }
    notes = results.cells[(results.cells.note != "") & (results.cells.contrast != AUDIT)]
    return {"rows": rows, "plots": plots, "notes": notes.to_dict("records")}


def _cell_forest(results: Results, endpoint: str, contrast: str) -> Axes:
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


def _latent_sections(results: Results) -> list[dict[str, Any]]:
    """A section on Φr of the latents, for each agent that has any."""
    found, develops = [], results.folder.study.evaluations[0] is Evaluation.DEVELOPMENT
    learnt = "developed" if develops else "before"
    for agent, table in results.phi.groupby("agent", sort=False):
        contrasts = results.phi_contrasts[results.phi_contrasts.agent == agent]
        measured = table.dropna(subset="phi_r")
        shown = measured[(measured.stage != "after") | (measured.change != "stable")]
        shown = shown[(shown.stage != "before") | (not develops)]
        trained = shown[shown.condition.isin(_PHI_SHOWN) & (shown.stage != "untrained")]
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
                    f"Paired contrasts of {name} in {agent}": _latent_forest(contrasts, quantity)
                    for quantity, name in _PHI_NAMES.items()
                    if len(measured)
                },
                "over_phase": contrasts[contrasts.contrast == f"over phase in E {learnt}"].iloc[0],
                "has_placebo": contrasts.n_anchors[contrasts.contrast == PLACEBO].any(),
                "flagged": {f: int(measured[f].sum()) for f in ("ambiguous", "singular")},
                "measured": len(measured),
                "unmeasured": table.note.dropna().value_counts().head(3).to_dict(),
            }
        )
    return found


def _latent_forest(contrasts: pd.DataFrame, quantity: str) -> Axes:
    table = contrasts[~contrasts.contrast.str.startswith("over") & (contrasts.n_anchors > 0)]
    rows = table[table.measure == quantity]
    labels = [" ".join(SYMBOLS.get(word, word) for word in text.split()) for text in rows.contrast]
    axes = figures.panel(_PHI_NAMES[quantity], 0.9 + 0.21 * len(rows))
    scale = figures.common_scale(table, limit=np.inf)
    figures.intervals(axes, rows, labels, np.zeros(len(rows), bool), scale)
    axes.set_xlabel("difference in nats")
    return axes


def _prose(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(_subscripts(text))))


def _subscripts(text: str) -> Markup:
    """Our own symbols get subscripts. A user's text, which stands in “ ”, is left as it is."""
    symbol = r"“[^”]*”|\b(?=[τΔ]_|Y_[RF]\b|[BCRU]_[AE]\b)(\w)_([A-Za-z-]+)"
    return Markup(
        re.sub(symbol, lambda m: f"{m[1]}<sub>{m[2]}</sub>" if m[1] else m[0], str(escape(text)))
    )
