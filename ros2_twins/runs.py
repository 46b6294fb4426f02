"""Running a study and opening a run, from Python. The command line calls the same functions."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from ros2_twins.analysis.results import Results
from ros2_twins.analysis.trial_table import trial_tables
from ros2_twins.errors import ComputerError, TwinsError, explain
from ros2_twins.files import restore
from ros2_twins.progress import progress
from ros2_twins.report.publish import is_complete, publish
from ros2_twins.report.terminal import print_results
from ros2_twins.study.folder import RunFolder
from ros2_twins.study.workers import available_cores

if TYPE_CHECKING:
    from ros2_twins.study.cluster import Cluster
    from ros2_twins.study.startup import CheckedStudy


class Run:
    """A run's folder, as `run_study` and `open_run` return it.

    The tables are those in its `results`, which docs/runs.md describes. If there are no complete
    ones, the first use of a table analyses the run.
    """

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._results: Results | None = None

    def __repr__(self) -> str:
        return f"<Run {str(self.path)!r}: {_finished(self._folder)}>"

    @property
    def path(self) -> Path:
        """The run's folder."""
        return self._folder.path

    @property
    def complete(self) -> bool:
        """Whether the tables rest on every anchor of the study."""
        return bool(self.estimands["complete"].all())

    @property
    def estimands(self) -> pd.DataFrame:
        """One row for each endpoint and contrast, with its interval and test."""
        return self._table("estimands")

    @property
    def scores(self) -> pd.DataFrame:
        """One row for each twin in a changed world, with its `y_r`."""
        return self._table("scores")

    @property
    def diagnoses(self) -> pd.DataFrame:
        """One row for each twin and fault episode, with the true and the predicted site."""
        return self._table("diagnoses")

    def trials(self) -> pd.DataFrame:
        """One row for each trial of the finished anchors. Raises `BagError` for a damaged bag."""
        return pd.concat(trial_tables(self._folder), ignore_index=True)

    def analyze(
        self,
        out: str | Path | None = None,
        *,
        paper: bool = False,
        jobs: int | None = None,
        quiet: bool = False,
    ) -> "Run":
        """Rebuild the results from the bags, as `twins analyze` does, and return this run.

        With `out` they go to `out/results`, and the run may be read-only. `paper` adds the files
        for a paper. `jobs` and `quiet` are as for `run_study`.
        """
        folder = RunFolder(self.path, Path(out).expanduser()) if out else self._folder
        cores, finished = available_cores(), len(folder.finished())
        with _progress("Analysing anchors", finished, 0, 2, quiet) as advance:
            self._results = publish(folder, advance, paper=paper, jobs=min(jobs or cores, cores))
        self._folder = folder
        return self

    def show(self) -> None:
        """Analyse the run unless this object has, then print its estimands and its cautions."""
        if self._results is None:
            self.analyze()
        assert self._results
        print_results(self._results)

    def _table(self, name: str) -> pd.DataFrame:
        if self._results is None and not is_complete(self._folder.results):
            self.analyze(quiet=True)
        table = pd.read_csv(
            self._folder.results / f"{name}.csv",
            keep_default_na=False,
            na_values=[""],
            engine="pyarrow",  # the default of pandas 2 loses the last bit
        )
        return table.map(lambda cell: restore(cell) if isinstance(cell, str) else cell)


def open_run(folder: str | Path) -> Run:
    """Open the run in `folder`, finished or not. Raises `TwinsError` if there is none."""
    return Run(RunFolder(Path(folder).expanduser()))


def run_study(
    study: str | Path | Mapping[str, Any],
    out: str | Path,
    *,
    anchors: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    deviate: str = "",
    quiet: bool = False,
) -> Run:
    """Run a study in simulation and analyse it, as `twins run` does. Call it again to resume.

    Args:
        study: A study file, a shipped name, or a dict with the keys of a study file.
        out: The run's folder.
        anchors: Anchors a family, in place of the study's.
        seed: A seed, in place of the study's.
        jobs: How many anchors to record at once. By default, one for each core.
        cluster: The address of a Dask scheduler whose workers record the anchors.
        deviate: The reason to depart from a lock, or to resume with other software.
        quiet: Whether to leave out the progress on standard error.

    Returns:
        The finished run.

    Raises:
        TwinsError: For a mistake in the study, or a failure of the computer. Finished anchors stay.
    """
    from ros2_twins.study.startup import check_study  # an analysis needs no physics

    if jobs is not None and jobs < 1:
        raise TwinsError(f"jobs must be at least 1, not {jobs}")
    checked = check_study(
        study, Path(out).expanduser(), anchors=anchors, seed=seed, deviate=deviate
    )
    with _connected(cluster, checked) as workers, checked.folder() as folder, _resumable(folder):
        _record(folder, checked, jobs, workers, quiet)
        return Run(folder).analyze(jobs=jobs, quiet=quiet)


def _connected(
    address: str | None, checked: "CheckedStudy"
) -> AbstractContextManager["Cluster | None"]:
    if address is None:
        return nullcontext()
    from ros2_twins.study.cluster import connected

    return connected(address, checked.study, checked.profile, _say)


def _record(
    folder: RunFolder,
    checked: "CheckedStudy",
    jobs: int | None,
    cluster: "Cluster | None",
    quiet: bool,
) -> None:
    from ros2_twins.study.parallel import run_anchors

    total, left = len(folder.manifest.assignments), len(folder.unfinished())
    jobs = min(jobs or (left if cluster else available_cores()), left)
    start = "Starting" if left == total else f"Resuming with {total - left} anchors finished:"
    how = f"on the workers of {cluster.address}" if cluster else f"{jobs} at a time"
    if not quiet:
        done = f"All {total} anchors are already recorded in {folder.path}."
        _say(f"{start} {left} anchors to record, {how}." if left else done)
    if left:
        with _progress("Recording anchors", total, total - left, 20, quiet) as advance:
            run_anchors(folder, checked, jobs, advance, cluster)


@contextmanager
def _resumable(folder: RunFolder) -> Iterator[None]:
    """Say what is kept when the run is stopped."""
    kept = "{} and kept; run the same command to resume."
    try:
        yield
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(kept.format(_finished(folder)))
        raise
    except (ComputerError, OSError, MemoryError) as error:
        raise ComputerError(f"{explain(error)}. {kept.format(_finished(folder))}") from None


def _finished(folder: RunFolder) -> str:
    return f"{len(folder.finished())} of {len(folder.manifest.assignments)} anchors are finished"


def _progress(
    what: str, total: int, done: int, lines: int, quiet: bool
) -> AbstractContextManager[Callable[[], None]]:
    return nullcontext(lambda: None) if quiet else progress(what, total, done, lines)


def _say(news: str) -> None:
    print(news, file=sys.stderr)
