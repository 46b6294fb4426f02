"""`twins run`, `twins analyze` and `twins export`."""

from pathlib import Path
from typing import Annotated

import typer

_Jobs = Annotated[int | None, typer.Option(min=1, help="Worker processes.  [default: every core]")]


def run(
    study: Annotated[
        str, typer.Argument(help="A study file, or a shipped name such as quickstart.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The run's folder.")],
    anchors: Annotated[int | None, typer.Option(help="Anchors a family, over the file's.")] = None,
    seed: Annotated[int | None, typer.Option(help="The study's seed, over the file's.")] = None,
    jobs: _Jobs = None,
    cluster: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Record on the workers of this Dask scheduler."),
    ] = None,
    deviate: Annotated[
        str,
        typer.Option(
            metavar="REASON", help="Depart from the lock, or resume with other code, on record."
        ),
    ] = "",
) -> None:
    """Run a study in simulation, then analyse it. Run it again to resume."""
    from ros2_twins.settings import read_yaml
    from ros2_twins.shipped import find_config

    read_yaml(find_config(study, "study", "studies"))  # refuses a bad file ahead of slow imports
    from ros2_twins import run_study

    try:
        run = run_study(
            study, out, anchors=anchors, seed=seed, jobs=jobs, cluster=cluster, deviate=deviate
        )
    except KeyboardInterrupt as interrupt:
        typer.echo(
            " ".join(["twins: interrupted.", *getattr(interrupt, "__notes__", [])]), err=True
        )
        raise typer.Exit(130) from None
    run.show()


def analyze(
    source: Annotated[
        Path, typer.Argument(metavar="DIR", help="A run's folder, or a `ros2 bag record` of a run.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="A folder for `results`, apart from the run; or the run's folder to make of a "
            "recording.  [default: DIR, or DIR_run]",
        ),
    ] = None,
    paper: Annotated[
        bool, typer.Option("--paper", help="Save figures, tables and methods in results/paper.")
    ] = False,
    jobs: _Jobs = None,
) -> None:
    """Rebuild DIR/results from the run's bags."""
    from ros2_twins import open_run

    is_bag = source.is_file() or any(source.glob("*.mcap*")) or any(source.glob("*.db3*"))
    if is_bag and not (source / "manifest.json").exists():
        from ros2_twins.ros.recorded import import_recording

        bag, whole = source, source.resolve()
        source = out or whole.with_name(f"{whole.stem if bag.is_file() else whole.name}_run")
        for problem in import_recording(bag, source):
            typer.echo(f"Caution: {problem}")
        out = None
    run = open_run(source).analyze(out, paper=paper, jobs=jobs)
    run.show()
    if paper and not run.complete:
        typer.echo("The run is incomplete, so there are no files for a paper.")


def export(
    run: Annotated[Path, typer.Argument(metavar="DIR", help="A run's folder.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .parquet or a .csv file.")],
) -> None:
    """Write every trial of a run as one table."""
    from ros2_twins.analysis.trial_table import export_trials
    from ros2_twins.study.folder import RunFolder

    trials = export_trials(folder := RunFolder(run), out)
    anchors = f"{len(folder.finished())} of {len(folder.manifest.assignments)} anchors"
    typer.echo(f"Wrote {trials:,} trials, from {anchors}, to {out}")
