"""What a study will take, in simulation and on a robot."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from ros2_twins.protocol.evaluations import Evaluation
from ros2_twins.robot.profile import Profile
from ros2_twins.study.anchor import simulate_anchor
from ros2_twins.study.calibration import calibration_size
from ros2_twins.study.file import Study, is_shipped
from ros2_twins.study.folder import RunFolder
from ros2_twins.study.manifest import Manifest
from ros2_twins.trial import Site
from ros2_twins.worlds.families import family_of
from ros2_twins.worlds.shifts import SHIFTS

Advance = Callable[[], None]


@dataclass(frozen=True)
class Measured:
    """Of one anchor in each family, all together. `raw_bytes` is what its raw data would add.

    `raw_share` is the share of the streams' trials whose raw data those are.
    """

    cpu_s: float
    bytes: float
    raw_bytes: float
    raw_share: float
    robot_trials: float


def swaps(study: Study) -> int:
    """Every block begins with a swap, real or sham, which serves all the streams."""
    budget, total = study.trials, 0
    episodes = len(Site) * budget.episodes_per_site + budget.healthy_episodes
    for family in study.families:
        blocks = episodes + budget.concurrent_episodes * family_of(family).concurrent
        # Development, the warm-up and revision are a block each, and so is any lead-in.
        total += (blocks + 3) * len(study.evaluations)
        total += Evaluation.DEVELOPMENT in study.evaluations and budget.lead_in > 0
        total += (1 + len(SHIFTS)) * bool(study.capabilities.twins)
    return study.anchors * total


def measure(
    study: Study,
    profile: Profile,
    analyse: Callable[[RunFolder, Advance], Any],
    advance: Advance,
) -> Measured:
    """Record and read two anchors of each family, and throw them away.

    The first keeps its raw data and fills the physics cache, and the second is timed. They have a
    seed of their own, so that none of the study's anchors is seen early. How many trials the twins
    can share depends on their choices, so the arm's trials are counted too.
    """
    own = {"anchors": 2, "seed": study.seed ^ 1, "first_anchor": 0, "keep_raw": "first"}
    trial, families = study.model_copy(update=own), len(study.families)
    # A user's agent works in another process, which only the wall clock sees.
    clock = time.process_time if all(map(is_shipped, study.agent_names)) else time.perf_counter
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        folder = RunFolder.create(Path(scratch), Manifest.of(trial, profile))
        recorded_s, read_s, sizes = [], [], []
        for assignment in trial.assignments():
            simulate_anchor(trial, profile, assignment, folder.partial)
            sizes.append(sum(file.stat().st_size for file in folder.partial.glob("*/*")))
            folder.commit(assignment, folder.partial)
            recorded_s.append(clock())
            advance()
        executed = analyse(folder, lambda: read_s.append(clock())).anchors.robot_trials.sum() / 2
        first = trial.assignments()[0]
        lived = {stream: len(folder.read(first, stream).trials) for stream in folder.streams}
    raw_share = sum(n for s, n in lived.items() if trial.keeps_raw(first, s)) / sum(lived.values())
    with_raw, without = np.reshape(sizes, (2, families)).sum(axis=1).tolist()
    cpu_s = sum(times[-1] - times[families - 1] for times in (recorded_s, read_s))
    return Measured(cpu_s, without, max(with_raw - without, 0), raw_share, float(executed))


def cost(study: Study, measured: Measured, trial_s: float, swap_s: float) -> dict[str, float]:
    """By names that end in their units. A robot keeps the raw data of every trial."""
    trials = study.anchors * measured.robot_trials
    loads, calibration_trials = calibration_size(study)
    with_raw = {"none": 0, "first": 1, "all": study.anchors}[study.keep_raw]
    plain_bytes = study.anchors * measured.bytes
    robot_raw_bytes = study.anchors * measured.raw_bytes / measured.raw_share
    return {
        "cpu_hours": study.anchors * measured.cpu_s / 3600,
        "disk_gb": (plain_bytes + with_raw * measured.raw_bytes) / 1e9,
        "robot_trials": trials,
        "robot_hours": trials * trial_s / 3600,
        "robot_disk_gb": (plain_bytes + robot_raw_bytes) / 1e9,
        "swaps": swaps(study),
        "swap_hours": swaps(study) * swap_s / 3600,
        "calibration_trials": calibration_trials,
        "calibration_swaps": loads,
        "calibration_hours": (calibration_trials * trial_s + loads * swap_s) / 3600,
    }
