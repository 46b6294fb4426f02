"""Runs the anchors that a folder still lacks."""

import shutil
import tempfile
from collections.abc import Callable, Generator
from concurrent.futures import as_completed
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from ros2_twins.protocol.truth import Assignment
from ros2_twins.study.anchor import run_anchor
from ros2_twins.study.folder import RunFolder
from ros2_twins.study.startup import CheckedStudy
from ros2_twins.study.workers import interrupts_held, worker_pool

if TYPE_CHECKING:
    from ros2_twins.study.cluster import Cluster


def run_anchors(
    folder: RunFolder,
    checked: CheckedStudy,
    jobs: int,
    advance: Callable[[], None],
    cluster: "Cluster | None" = None,
) -> None:
    """Call it while holding the folder's lock. `advance` is called as each anchor finishes."""
    shutil.rmtree(folder.partial, ignore_errors=True)
    if not folder.unfinished():
        return
    folder.partial.mkdir(exist_ok=True)
    scratch = Path(tempfile.mkdtemp(dir=folder.partial))
    recorded = (
        cluster.record(folder, jobs, scratch)
        if cluster
        else _record_here(folder, checked, jobs, scratch)
    )
    try:
        with closing(recorded):
            for assignment in recorded:
                folder.commit(assignment, scratch / assignment.anchor)
                advance()
    finally:
        shutil.rmtree(folder.partial, ignore_errors=True)


def _record_here(
    folder: RunFolder, checked: CheckedStudy, jobs: int, scratch: Path
) -> Generator[Assignment, None, None]:
    """Yield each unfinished anchor once its bags are in `scratch / anchor`."""
    todo = folder.unfinished()
    with worker_pool(min(jobs, len(todo))) as pool:
        with interrupts_held():
            running = {
                pool.submit(run_anchor, folder.study, checked.profile, a, scratch / a.anchor): a
                for a in todo
            }
        for future in as_completed(running):
            checked.agents.require_unchanged()
            future.result()
            yield running[future]
