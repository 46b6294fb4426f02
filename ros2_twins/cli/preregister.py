"""`twins cost`, `twins plan` and `twins lock`."""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

from ros2_twins.errors import TwinsError

_SWAP_S = 180.0
_SwapSeconds = Annotated[float, typer.Option(help="Seconds that an operator takes a visit.")]


def _check_seconds(options: dict[str, float | None]) -> None:
    for option, seconds in options.items():
        if seconds is not None and not 0 < seconds <= 86_400:
            raise TwinsError(f"{option} is {seconds}; it must be above 0, and at most a day")


def cost(
    study: Annotated[str, typer.Argument(help="A study file, or a shipped name such as stage4.")],
    robot: Annotated[str | None, typer.Option(help="A robot profile, over the study's.")] = None,
    anchors: Annotated[int | None, typer.Option(help="Anchors a family, over the file's.")] = None,
    seed: Annotated[int | None, typer.Option(help="The study's seed, over the file's.")] = None,
    swap_s: _SwapSeconds = _SWAP_S,
    sample: Annotated[int, typer.Option(min=1, help="Anchors to simulate and scale from.")] = 8,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Say what a study takes of a robot and its operator. It needs no pilot."""
    from ros2_twins.progress import progress
    from ros2_twins.report.plan_page import robot_rows
    from ros2_twins.report.terminal import print_table, say
    from ros2_twins.robot.profile import load_profile
    from ros2_twins.study.agent_files import inspect_agents
    from ros2_twins.study.cost import robot_cost
    from ros2_twins.study.loading import load_study
    from ros2_twins.study.manifest import with_parts
    from ros2_twins.study.robot_time import robot_time, sampled
    from ros2_twins.study.startup import check_robot

    _check_seconds({"--swap-s": swap_s})
    loaded = load_study(study, anchors=anchors, seed=seed, robot=robot)
    loaded = with_parts(loaded, profile := load_profile(loaded.robot), "hardware")
    inspect_agents(loaded)
    check_robot(loaded, profile)
    tried = sampled(loaded, sample)
    with progress("Timing anchors", tried, lines=4, quiet=as_json) as advance:
        costs = robot_cost(loaded, profile, robot_time(loaded, profile, sample, advance), swap_s)
    if as_json:
        typer.echo(json.dumps({key: round(value, 3) for key, value in costs.items()}, indent=1))
        return
    print_table(("What", "It takes"), robot_rows(costs), left=(0, 1))
    say(
        f"The trials and motions are those of {tried} of {len(loaded.assignments())} anchors, "
        "simulated."
        + " The time of a visit is an assumption; give your own as --swap-s."
        * bool(costs["operator_visits"])
    )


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
    trial_s: Annotated[
        float | None,
        typer.Option(help="Seconds that a robot takes a trial.  [default: from its motions]"),
    ] = None,
    swap_s: _SwapSeconds = _SWAP_S,
) -> None:
    """Size a study from a pilot, and say what it will take."""
    from ros2_twins.analysis.results import analyse
    from ros2_twins.analysis.sizing import TESTS, size_study
    from ros2_twins.progress import progress
    from ros2_twins.report.plan_page import PlanFile, print_plan, write_plan
    from ros2_twins.robot.profile import load_profile
    from ros2_twins.settings import validate
    from ros2_twins.study.agent_files import inspect_agents
    from ros2_twins.study.cost import computer_cost, measure, robot_cost
    from ros2_twins.study.file import FORMAT, Study
    from ros2_twins.study.folder import RunFolder
    from ros2_twins.study.loading import load_study
    from ros2_twins.study.registration import Sizing, portable
    from ros2_twins.study.robot_time import robot_time, sampled
    from ros2_twins.study.startup import check_robot

    _check_seconds({"--trial-s": trial_s, "--swap-s": swap_s})
    folder = RunFolder(pilot)
    out = out or pilot.resolve().with_name(f"{pilot.resolve().name}_plan")
    if out.exists() and (out.is_file() or any(out.glob("[!.]*"))):
        raise TwinsError(f"{out} is in use; give a new or empty folder as --out")
    past = folder.study
    data = (load_study(study) if study else past).model_dump()
    data["format"] = FORMAT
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
    with progress("Timing anchors", 2 * len(planned.families) + sampled(planned, 2)) as advance:
        costs = computer_cost(planned, measure(planned, profile, analyse, advance))
        try:
            taken = robot_time(planned, profile, 2, advance)
            costs |= robot_cost(planned, profile, taken, swap_s, trial_s)
        except TwinsError as error:
            typer.echo(f"No robot's time is given: {error}.")
    weakest = round(size.tests.power.min(), 2)
    sizing = Sizing(past.name, past.seed, past.anchors, weakest, size.cautions)
    file = PlanFile(2, portable(planned).model_dump(mode="json"), sizing, costs)
    write_plan(out, planned, size, file)
    print_plan(out, planned, size, file)


def lock(
    study: Annotated[str, typer.Argument(help="A study file, or a shipped name such as stage1.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Lock a copy in this folder, and not the file itself."),
    ] = None,
) -> None:
    """Fix a study, its assignments and the code, and write a preregistration."""
    from ros2_twins.files import already_holds, write_whole
    from ros2_twins.printing import printable
    from ros2_twins.report.methods import preregistration, sample_size
    from ros2_twins.report.plan_page import sizing_beside
    from ros2_twins.report.terminal import say
    from ros2_twins.robot.profile import load_profile
    from ros2_twins.study.loading import load_study, study_path, study_text
    from ros2_twins.study.lock import LOCK_FILE, LockFiles, make_lock, read_lock
    from ros2_twins.study.manifest import with_parts
    from ros2_twins.study.startup import check_robot

    source, resolved = study_path(study), load_study(study)
    if not out and not Path(study).is_file():
        raise TwinsError(f"{study} is a shipped study; give --out DIR to lock a copy of it")
    if not out and source.with_name("manifest.json").exists():
        raise TwinsError(f"{source} is a run's own record; give --out DIR to lock a copy of it")
    resolved = with_parts(resolved, profile := load_profile(resolved.robot), "simulation")
    check_robot(resolved, profile)
    files = LockFiles(out / source.name if out else source)
    earlier = read_lock(files.lock) if files.lock.exists() else None
    sizing = earlier.terms.sizing if earlier else sizing_beside(source, resolved)
    made = make_lock(resolved, profile, sizing)
    if earlier:
        if earlier.sha256 != made.sha256:
            raise TwinsError(
                f"{files.lock} already locks another study, or other code, and is never replaced. "
                "Run that one with --deviate, or start again from a copy under another name"
            )
        made = earlier
    folder = files.study.parent
    paths = {"agent_folder": resolved.agent_folder, "robot": resolved.robot}
    texts = {
        files.held_out: study_text(made.study(held_out=True).model_copy(update=paths), folder),
        files.preregistration: printable(preregistration(made)),
        files.lock: LOCK_FILE.dump_json(made, indent=1).decode() + "\n",
    }
    if not (files.study.exists() and files.study.samefile(source)):
        texts = {files.study: study_text(resolved, folder)} | texts
    refusal = "is in the way; move it, or give another --out. Nothing was changed"
    texts = {p: text for p, text in texts.items() if not already_holds(p, text.encode(), refusal)}
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in texts.items():
        write_whole(path, text)

    typer.echo(f"Locked {files.study}\nSHA-256 {made.sha256}")
    say(sample_size(made))
    typer.echo("Deposit these with a registry, which dates them, before the first trial:")
    typer.echo(f"  {files.preregistration}\n  {files.lock}")
    typer.echo("Then run the study, and after it the held-out family, once:")
    for path, name in ((files.study, "run"), (files.held_out, "held-out")):
        typer.echo(f"  {shlex.join(['twins', 'run', str(path), '--out', str(folder / name)])}")
