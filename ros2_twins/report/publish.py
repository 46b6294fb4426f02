"""Rebuilds a run's `results/` folder."""

from collections.abc import Callable

from filelock import FileLock

from ros2_twins.analysis.run import Results, analyse
from ros2_twins.analysis.tables import csv_text
from ros2_twins.files import write_whole
from ros2_twins.report.page import contents, plots_of, render
from ros2_twins.report.paper import remove_paper, write_paper
from ros2_twins.study.folder import RunFolder


def publish(
    folder: RunFolder,
    advance: Callable[[], None] = lambda: None,
    *,
    paper: bool = False,
    jobs: int = 1,
) -> Results:
    """A locked run always gets the files for a paper, and they are never left stale."""
    # Not the run's own lock, so that a run can be looked at while it goes on. Holding this one
    # from before the anchors are listed keeps an interim look from replacing a later result.
    with FileLock(folder.path / ".results.lock"):
        locked, early = folder.manifest.registration is not None, bool(folder.unfinished())
        results = analyse(folder, advance, jobs)
        if locked and early and not results.complete:
            folder.note_interim_look(len(results.anchors))
        files = {f"{name}.csv": csv_text(table) for name, table in results.tables().items()}
        files["report.html"] = render(page := contents(results))
        for name, text in files.items():
            (folder.results / name).parent.mkdir(parents=True, exist_ok=True)
            write_whole(folder.results / name, text)
        paper |= locked or (folder.results / "paper").exists()
        remove_paper(folder.results / "paper")
        if paper and results.complete:
            write_paper(results, plots_of(page), page["conditions"])
    return results
