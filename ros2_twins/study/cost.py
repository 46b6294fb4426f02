"""What a study will take, in simulation and on a robot."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from ros2_twins.agents.registry import AGENTS
from ros2_twins.robot.profile import Profile
from ros2_twins.study.anchor import run_anchor
from ros2_twins.study.calibration import calibration_size
from ros2_twins.study.file import Study
from ros2_twins.study.folder import RunFolder
from ros2_twins.study.manifest import Manifest
from ros2_twins.trial import Site
from ros2_twins.worlds.families import family_of
from ros2_twins.worlds.shifts import SHIFTS

Advance = Callable[[], None]


@dataclass(frozen=True)
class Measured:
    """Of one anchor in each family, all together. `raw_bytes` is what its raw data would add."""

    cpu_s: float
    bytes: float
    raw_bytes: float


@dataclass(frozen=True)
class Workload:
    """What the arm and its operator do, as expected values."""

    trials: float
    main_line_trials: float
    swaps: int


def workload(study: Study) -> Workload:
    """Every block begins with a swap, real or sham, which serves all the streams."""
    budget, anchors = study.trials, study.anchors * len(study.families)
    pairs = budget.concurrent_episodes * np.mean([family_of(f).concurrent for f in study.families])
    episodes = len(Site) * budget.episodes_per_site
    diagnostic = budget.sham + (episodes + 2 * float(pairs)) * budget.episode
    whole = (budget.development_min + budget.development_max) / 2 + budget.revision + diagnostic
    conditions = [stream.condition for stream in study.streams() if stream.agents]
    examined = bool(study.capabilities.twins)
    battery = examined * study.capabilities.trials(study.facts())
    forks = sum(bool(condition.forks) for condition in conditions)
    return Workload(
        trials=anchors
        * ((len(conditions) - forks) * whole + forks * (budget.adaptive + diagnostic) + battery),
        main_line_trials=anchors * whole * sum(condition.main for condition in conditions),
        swaps=anchors
        * (3 + episodes + (2 + episodes) * bool(forks) + (1 + len(SHIFTS)) * examined),
    )


def measure(
    study: Study,
    profile: Profile,
    analyse: Callable[[RunFolder, Advance], object],
    advance: Advance,
) -> Measured:
    """Record and read two anchors of each family, and throw them away.

    The first keeps its raw data and fills the physics cache, and the second is timed. They have a
    seed of their own, so that none of the study's anchors is seen early.
    """
    own = {"anchors": 2, "seed": study.seed ^ 1, "first_anchor": 0, "keep_raw": "first"}
    trial, families = study.model_copy(update=own), len(study.families)
    # A user's agent works in another process, which only the wall clock sees.
    clock = time.process_time if set(study.agent_names) <= set(AGENTS) else time.perf_counter
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        folder = RunFolder.create(Path(scratch), Manifest.of(trial, profile))
        recorded_s, read_s, sizes = [], [], []
        for assignment in trial.assignments():
            run_anchor(trial, profile, assignment, folder.partial)
            sizes.append(sum(file.stat().st_size for file in folder.partial.glob("*/*")))
            folder.commit(assignment, folder.partial)
            recorded_s.append(clock())
            advance()
        analyse(folder, lambda: read_s.append(clock()))
    with_raw, without = np.reshape(sizes, (2, families)).sum(axis=1).tolist()
    cpu_s = sum(times[-1] - times[families - 1] for times in (recorded_s, read_s))
    return Measured(cpu_s, without, max(with_raw - without, 0))


def cost(study: Study, measured: Measured, trial_s: float, swap_s: float) -> dict[str, float]:
    """By names that end in their units. A robot keeps the raw data of every trial."""
    work, (loads, calibration_trials) = workload(study), calibration_size(study)
    with_raw = {"none": 0, "first": 1, "all": study.anchors}[study.keep_raw]
    plain_bytes = study.anchors * measured.bytes
    robot_raw_bytes = study.anchors * measured.raw_bytes * work.trials / work.main_line_trials
    return {
        "cpu_hours": study.anchors * measured.cpu_s / 3600,
        "disk_gb": (plain_bytes + with_raw * measured.raw_bytes) / 1e9,
        "robot_trials": work.trials,
        "robot_hours": work.trials * trial_s / 3600,
        "robot_disk_gb": (plain_bytes + robot_raw_bytes) / 1e9,
        "swaps": work.swaps,
        "swap_hours": work.swaps * swap_s / 3600,
        "calibration_trials": calibration_trials,
        "calibration_swaps": loads,
        "calibration_hours": (calibration_trials * trial_s + loads * swap_s) / 3600,
    }
