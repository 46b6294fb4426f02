"""Runs the anchors that a folder still lacks."""

import shutil
import tempfile
from collections.abc import Callable, Generator
from concurrent.futures import as_completed
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from ros2_twins.protocol.truth import Assignment
from ros2_twins.robot.profile import Profile
from ros2_twins.robot.safety import check_trajectory
from ros2_twins.study.anchor import run_anchor, simulator_for
from ros2_twins.study.file import Study
from ros2_twins.study.folder import RunFolder
from ros2_twins.study.workers import interrupts_held, worker_pool

if TYPE_CHECKING:
    from ros2_twins.study.cluster import Cluster


def check_reach(study: Study, profile: Profile) -> None:
    """Refuse a robot that cannot carry out the study, before a folder is made for it."""
    simulator = simulator_for(study, profile)
    for command in study.facts().commands:
        check_trajectory(
            simulator.strokes.trajectory(command), simulator.strokes.arm, profile.limits
        )


def run_anchors(
    folder: RunFolder,
    profile: Profile,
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
        else _record_here(folder, profile, jobs, scratch)
    )
    try:
        with closing(recorded):
            for assignment in recorded:
                folder.commit(assignment, scratch / assignment.anchor)
                advance()
    finally:
        shutil.rmtree(folder.partial, ignore_errors=True)


def _record_here(
    folder: RunFolder, profile: Profile, jobs: int, scratch: Path
) -> Generator[Assignment, None, None]:
    """Yield each unfinished anchor once its bags are in `scratch / anchor`."""
    todo = folder.unfinished()
    with worker_pool(min(jobs, len(todo))) as pool:
        with interrupts_held():
            running = {
                pool.submit(run_anchor, folder.study, profile, a, scratch / a.anchor): a
                for a in todo
            }
        for future in as_completed(running):
            future.result()
            yield running[future]
