"""`twins run` and `twins analyze`."""

import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ros2_twins.errors import ComputerError, TwinsError, explain

if TYPE_CHECKING:
    from ros2_twins.analysis.run import Results
    from ros2_twins.study.cluster import Cluster
    from ros2_twins.study.folder import RunFolder
    from ros2_twins.study.startup import CheckedStudy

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
    from ros2_twins.report.terminal import print_results
    from ros2_twins.study.startup import check_study

    checked = check_study(study, out, anchors=anchors, seed=seed, deviate=deviate)
    with _connected(cluster, checked) as remote, checked.folder() as folder:
        try:
            _record(folder, checked, jobs, remote)
            results = _analysed(folder, jobs)
        except KeyboardInterrupt:
            typer.echo(f"twins: interrupted. {_kept(folder)}", err=True)
            raise typer.Exit(130) from None
        except (ComputerError, OSError, MemoryError) as error:
            raise TwinsError(f"{explain(error)}. {_kept(folder)}") from None
    print_results(results)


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
    from ros2_twins.report.terminal import print_results
    from ros2_twins.study.folder import RunFolder

    is_bag = source.is_file() or any(source.glob("*.mcap*")) or any(source.glob("*.db3*"))
    if is_bag and not (source / "manifest.json").exists():
        from ros2_twins.graph.recording import import_recording

        bag, whole = source, source.resolve()
        source = out or whole.with_name(f"{whole.stem if bag.is_file() else whole.name}_run")
        for problem in import_recording(bag, source):
            typer.echo(f"Caution: {problem}")
        out = None
    results = _analysed(RunFolder(source, out), jobs, paper=paper)
    print_results(results)
    if paper and not results.complete:
        typer.echo("The run is incomplete, so there are no files for a paper.")


def _analysed(folder: "RunFolder", jobs: int | None, *, paper: bool = False) -> "Results":
    from ros2_twins.cli.progress import progress
    from ros2_twins.report.publish import publish
    from ros2_twins.study.workers import available_cores

    cores, finished = available_cores(), len(folder.manifest.assignments) - len(folder.unfinished())
    with progress("Analysing anchors", finished, lines=2) as advance:
        return publish(folder, advance, paper=paper, jobs=min(jobs or cores, cores))


def _connected(
    address: str | None, checked: "CheckedStudy"
) -> AbstractContextManager["Cluster | None"]:
    if address is None:
        return nullcontext()
    from ros2_twins.study.cluster import connected

    study, profile = checked.study, checked.profile
    return connected(address, study, profile, lambda news: print(news, file=sys.stderr))


def _record(
    folder: "RunFolder", checked: "CheckedStudy", jobs: int | None, cluster: "Cluster | None"
) -> None:
    from ros2_twins.cli.progress import progress
    from ros2_twins.study.runner import run_anchors
    from ros2_twins.study.workers import available_cores

    total, left = len(folder.manifest.assignments), len(folder.unfinished())
    if not left:
        typer.echo(f"All {total} anchors are already recorded in {folder.path}.", err=True)
        return
    start = "Starting" if left == total else f"Resuming with {total - left} anchors finished:"
    jobs = min(jobs or (left if cluster else available_cores()), left)
    how = f"on the workers of {cluster.address}" if cluster else f"{jobs} at a time"
    typer.echo(f"{start} {left} anchors to record, {how}.", err=True)
    with progress("Recording anchors", total, total - left) as advance:
        run_anchors(folder, checked, jobs, advance, cluster)


def _kept(folder: "RunFolder") -> str:
    total = len(folder.manifest.assignments)
    finished = total - len(folder.unfinished())
    return f"{finished} of {total} anchors are finished and kept; run the same command to resume."
