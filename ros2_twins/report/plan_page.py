"""A plan's folder: the sized study, its power and its cost."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from matplotlib.axes import Axes
from pydantic import TypeAdapter, ValidationError

from ros2_twins.analysis.sizing import FLOOR, Size
from ros2_twins.analysis.tables import csv_text
from ros2_twins.errors import TwinsError
from ros2_twins.files import write_together
from ros2_twins.report import figures
from ros2_twins.report.page import templates
from ros2_twins.report.terminal import print_table, say
from ros2_twins.report.wording import SYMBOLS, fixed
from ros2_twins.study.file import Study
from ros2_twins.study.loading import study_text
from ros2_twins.study.registration import Sizing, portable


@dataclass(frozen=True)
class PlanFile:
    """A plan of format 1 was sized for another evaluation, so no study of today matches it."""

    format: Literal[1, 2]
    study: dict[str, Any]
    sizing: Sizing
    cost: dict[str, float]


PLAN, _FILE = "plan.json", TypeAdapter(PlanFile)
_COLOURS = {"tau_tag": "B_E", "tau_select": "A", "tau_couple": "D"}


def write_plan(out: Path, study: Study, size: Size, plan: PlanFile) -> None:
    page = templates().get_template("plan.html")
    files = {
        PLAN: _FILE.dump_json(plan, indent=1).decode(),
        "study.yaml": study_text(study, out),
        "power.csv": csv_text(size.curves),
        "tests.csv": csv_text(size.tests),
        "plan.html": page.render(
            study=study,
            size=size,
            plan=plan,
            headline=headline(study, size),
            costs=cost_rows(plan),
            plots={f"Power on {e}": _curves(study, size, e) for e in ("Y_R", "Y_F")},
        ),
    }
    write_together(out, files)


def sizing_beside(path: Path, study: Study) -> Sizing | None:
    """What `twins plan` found, if this is still the study that it sized, under whatever name."""
    if not (file := path.with_name(PLAN)).is_file():
        return None
    try:
        plan = _FILE.validate_json(file.read_bytes())
        planned = Study.model_validate(plan.study)
    except ValidationError:
        raise TwinsError(f"{file} is not a plan; restore it or move it away") from None
    edits = planned.differences(portable(study))
    return plan.sizing if all(edit.startswith("name ") for edit in edits) else None


def headline(study: Study, size: Size) -> str:
    plan, needed = study.analysis, float(size.tests.anchors_needed.max())
    floor = f" The power alone asks for {needed:.0f}, and the floor is {FLOOR}." * (needed < FLOOR)
    tests = "each test" if size.tests.power.notna().all() else "each test that could be sized"
    return (
        f"Run {size.anchors} anchors a cell, {size.anchors * len(study.families)} worlds in all, "
        f"for {plan.power:.0%} power in {tests} at an effect of {plan.min_effect:g}.{floor}"
    )


def cost_rows(plan: PlanFile) -> list[tuple[str, str]]:
    cost = plan.cost
    return [
        ("Simulation, CPU", f"{cost['cpu_hours']:.2f} h"),
        ("Simulation, disk", f"{cost['disk_gb']:.2f} GB"),
        *(robot_rows(cost) if "robot_hours" in cost else ()),
        ("Robot, disk", f"{cost['robot_disk_gb']:,.0f} GB, at the simulated sensors' sizes"),
    ]


def robot_rows(cost: dict[str, float]) -> list[tuple[str, str]]:
    """What `robot_cost` found, for people."""
    rows = {
        "Robot, trials": "{robot_hours:,.1f} h: {robot_trials:,} at {trial_s:.1f} s",
        "Robot, visits": "{operator_hours:,.1f} h: {operator_visits:,} at {swap_s:g} s",
        "Robot, calibration": (
            "{calibration_hours:,.1f} h: {calibration_trials:,} trials and "
            "{calibration_visits} visits"
        ),
        "Robot, in all": "{total_hours:,.1f} h",
    }
    if not cost["operator_visits"]:
        rows["Robot, visits"] = "none after set-up"
    return [(what, text.format(**cost)) for what, text in rows.items()]


def _curves(study: Study, size: Size, endpoint: str) -> Axes:
    axes = figures.panel(f"Power on {endpoint}")
    axes.axhline(study.analysis.power, color=figures.FAINT, linewidth=1)
    axes.axvline(size.anchors, color=figures.FAINT, linewidth=1)
    own = size.curves[size.curves.endpoint == endpoint]
    for contrast, curve in own.groupby("contrast", sort=False):
        colour, label = figures.COLOURS[_COLOURS[str(contrast)]], SYMBOLS[str(contrast)]
        axes.plot(curve.anchors, curve.power, "o-", color=colour, label=label, markersize=3)
    axes.set(ylim=(0, 1.02), xlim=(0, 1.04 * size.curves.anchors.max()))
    axes.set(xlabel="anchors a cell", ylabel=f"power at an effect of {study.analysis.min_effect:g}")
    if len(own):
        axes.legend(loc="lower right", frameon=False)
    return axes


def print_plan(out: Path, study: Study, size: Size, plan: PlanFile) -> None:
    rows = [
        (f"{r['endpoint']} {r['contrast']}", fixed(r["anchors_needed"], 0), fixed(r["power"]))
        for r in size.tests.to_dict("records")
    ]
    print_table(("Test", "Anchors needed", f"Power at {size.anchors}"), rows)
    say(headline(study, size))
    print()
    print_table(("Where", "It takes"), cost_rows(plan), left=(0, 1))
    for caution in size.cautions:
        say(f"Caution: {caution}")
    print(f"Plan: {(out / 'plan.html').resolve()}")
    print(f"Next: {shlex.join(['twins', 'lock', str(out / 'study.yaml')])}")
