"""Runs the anchors that a folder still lacks."""

import shutil
import tempfile
from collections.abc import Callable
from concurrent.futures import as_completed
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

from ros2_twins.errors import TwinsError
from ros2_twins.robot.profile import Profile
from ros2_twins.robot.safety import check_trajectory
from ros2_twins.study.anchor import run_anchor, simulator_for
from ros2_twins.study.file import Study
from ros2_twins.study.folder import RunFolder
from ros2_twins.study.workers import interrupts_held, worker_pool


def check_reach(study: Study, profile: Profile) -> None:
    """Refuse a robot that cannot carry out the study, before a folder is made for it."""
    simulator = simulator_for(study, profile)
    for command in study.facts().commands:
        check_trajectory(
            simulator.strokes.trajectory(command), simulator.strokes.arm, profile.limits
        )


def run_anchors(
    folder: RunFolder, profile: Profile, jobs: int, advance: Callable[[], None]
) -> None:
    """Call it while holding the folder's lock. `advance` is called as each anchor finishes."""
    shutil.rmtree(folder.partial, ignore_errors=True)
    if not (todo := folder.unfinished()):
        return
    folder.partial.mkdir(exist_ok=True)
    scratch = Path(tempfile.mkdtemp(dir=folder.partial))
    try:
        with worker_pool(min(jobs, len(todo))) as pool:
            with interrupts_held():
                running = {
                    pool.submit(run_anchor, folder.study, profile, a, scratch / a.anchor): a
                    for a in todo
                }
            for future in as_completed(running):
                future.result()
                folder.commit(running[future], scratch / running[future].anchor)
                advance()
    except BrokenProcessPool:
        raise TwinsError(
            "a worker process died, perhaps for lack of memory; try fewer --jobs"
        ) from None
    finally:
        shutil.rmtree(folder.partial, ignore_errors=True)
