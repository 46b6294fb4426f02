"""Rebuilds a run's `results/` folder."""

from collections.abc import Callable

from filelock import FileLock

from ros2_twins.analysis.run import Results, analyse
from ros2_twins.analysis.tables import csv_text
from ros2_twins.files import write_whole
from ros2_twins.report.page import render
from ros2_twins.study.folder import RunFolder


def publish(folder: RunFolder, advance: Callable[[], None] = lambda: None) -> Results:
    # Not the run's own lock, so that a run can be looked at while it goes on. Holding this one
    # from before the anchors are listed keeps an interim look from replacing a later result.
    with FileLock(folder.path / ".results.lock"):
        results = analyse(folder, advance)
        files = {f"{name}.csv": csv_text(table) for name, table in results.tables().items()}
        files["report.html"] = render(results)
        for name, text in files.items():
            (folder.results / name).parent.mkdir(parents=True, exist_ok=True)
            write_whole(folder.results / name, text)
    return results
