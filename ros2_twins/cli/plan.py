"""`twins plan`."""

from pathlib import Path
from typing import Annotated

import typer

from ros2_twins.errors import TwinsError


def plan(
    pilot: Annotated[Path, typer.Argument(metavar="PILOT", help="The folder of a finished run.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The plan's folder.  [default: PILOT_plan]")
    ] = None,
    study: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="The study to size, or its name.  [default: the pilot's]"
        ),
    ] = None,
    effect: Annotated[
        float | None, typer.Option(help="The minimum relevant effect, over the study's.")
    ] = None,
    power: Annotated[float | None, typer.Option(help="The power wanted, over the study's.")] = None,
    trial_s: Annotated[float, typer.Option(help="Seconds that a robot takes a trial.")] = 10.0,
    swap_s: Annotated[float, typer.Option(help="Seconds that an operator takes a swap.")] = 180.0,
) -> None:
    """Size a study from a pilot, and say what it will take."""
    from ros2_twins.analysis.run import analyse
    from ros2_twins.analysis.sizing import TESTS, size_study
    from ros2_twins.progress import progress
    from ros2_twins.report.plan import PlanFile, print_plan, write_plan
    from ros2_twins.robot.profile import load_profile
    from ros2_twins.settings import validate
    from ros2_twins.study import cost
    from ros2_twins.study.agent_files import inspect_agents
    from ros2_twins.study.file import Study, load_study
    from ros2_twins.study.folder import RunFolder
    from ros2_twins.study.registration import Sizing, portable
    from ros2_twins.study.startup import check_robot

    for option, seconds in (("--trial-s", trial_s), ("--swap-s", swap_s)):
        if not 0 < seconds <= 86_400:
            raise TwinsError(f"{option} is {seconds}; it must be above 0, and at most a day")
    folder = RunFolder(pilot)
    out = out or pilot.resolve().with_name(f"{pilot.resolve().name}_plan")
    if out.exists() and (out.is_file() or any(out.glob("[!.]*"))):
        raise TwinsError(f"{out} is in use; give a new or empty folder as --out")
    past = folder.study
    data = (load_study(study) if study else past).model_dump()
    if not study:
        data["name"] = f"after {past.name}"[:200]
    asked = {"min_effect": effect, "power": power}
    data["analysis"] |= {key: value for key, value in asked.items() if value is not None}
    if data["seed"] == past.seed:
        data["first_anchor"] = max(data["first_anchor"], past.first_anchor + past.anchors)
    planned = validate(Study, data, "the command line")
    inspect_agents(planned)
    check_robot(planned, profile := load_profile(planned.robot))

    with progress("Simulating tests", TESTS) as advance:
        size = size_study(folder, planned, advance)
    planned = planned.model_copy(update={"anchors": size.anchors})
    with progress("Timing anchors", 2 * len(planned.families)) as advance:
        measured = cost.measure(planned, profile, analyse, advance)
    weakest = round(size.tests.power.min(), 2)
    sizing = Sizing(past.name, past.seed, past.anchors, weakest, size.cautions)
    costs = cost.cost(planned, measured, trial_s, swap_s)
    file = PlanFile(2, portable(planned).model_dump(mode="json"), sizing, costs, trial_s, swap_s)
    write_plan(out, planned, size, file)
    print_plan(out, planned, size, file)
