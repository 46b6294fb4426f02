"""The rehearsal's lasting world against the one that `twins run` builds for each stroke."""

import numpy as np
import pytest

from ros2_twins.keys import Keys
from ros2_twins.robot.paths import Paths
from ros2_twins.robot.profile import load_profile
from ros2_twins.robot.skills import MS, READ_NS, Strokes
from ros2_twins.robot.trajectory import Trajectory
from ros2_twins.sim import noise
from ros2_twins.sim.rehearsal import DEFAULT_SETTING, Rehearsal
from ros2_twins.sim.tabletop import Tabletop
from ros2_twins.trial import Command

KEYS = Keys(1000, "rehearsed")
COMMANDS = [
    *(Command(5, skill, 0, 2.0) for skill in ("push", "lift", "press")),
    Command(None, "pad", 0, 1.0),
]


def straight(stroke):
    """With no velocities, the controller joins the points by lines, as `twins run` does."""
    return Trajectory(stroke.times_ns, stroke.values, np.full(stroke.values.shape, np.nan))


def follow(rehearsal, arm, trajectory):
    """The force (steps, 3) until 0.1 s after the end, and the tip's worst miss of its target."""
    end_ns, forces_n, poses_rad = rehearsal.time_ns + trajectory.duration_ns + 100 * MS, [], []
    rehearsal.controller.accept(arm.joint_names, trajectory, rehearsal.time_ns)
    while rehearsal.time_ns < end_ns:
        read = {reading.sensor: reading.values for reading in rehearsal.step()}
        forces_n.append(read["wrench"][:3])
        poses_rad.append([read["joints"], rehearsal.target_rad])
    misses_m = np.diff(arm.position(np.array(poses_rad)), axis=1)
    return np.array(forces_n), np.linalg.norm(misses_m, axis=2).max()


@pytest.fixture(scope="module", params=["ur3e", "so101"])
def trials(request):
    """By skill, noise-free: the wrench of `twins run`, the rehearsed force, and the worst miss."""
    profile = load_profile(request.param)
    strokes = Strokes(profile, [0.016])
    paths, arm, parked = Paths(profile, strokes), strokes.arm, strokes.parked_rad
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in vars(noise) if name.startswith(("FORCE_", "ENCODER_"))]:
            patch.setattr(noise, name, 0.0)
        tabletop, trials = Tabletop(profile, strokes), {}
        rehearsal = Rehearsal(profile, strokes, sample_rate_hz=120, frame_rate_hz=1)
        for slot, command in enumerate(COMMANDS):
            stroke = strokes.trajectory(command)
            rehearsal.arrange(DEFAULT_SETTING, KEYS, slot)
            follow(rehearsal, arm, paths.between(parked, stroke.values[0]))
            forces_n, in_m = follow(rehearsal, arm, straight(stroke))
            _, out_m = follow(rehearsal, arm, paths.between(stroke.values[-1], parked))
            wrench = tabletop.run(DEFAULT_SETTING, stroke, KEYS, slot).wrench
            trials[command.skill] = wrench, forces_n, max(in_m, out_m)
    return trials


def test_a_rehearsed_stroke_meets_the_forces_of_twins_run_to_20_millinewtons(trials):
    for skill, (run, rehearsed_n, _) in trials.items():
        assert np.linalg.norm(run.mean(*READ_NS)[:3] - rehearsed_n[0]) > 3, skill
        errors_n = rehearsed_n[2::3][: len(run.values)] - run.values[:, :3]
        assert np.linalg.norm(errors_n, axis=1).max() < 0.02, skill


def test_a_rehearsed_tip_meets_and_leaves_a_surface_without_a_jolt(trials):
    misses_m = {skill: miss_m for skill, (*_, miss_m) in trials.items()}
    assert max(misses_m.values()) < 2e-4, misses_m  # a jolt throws it 0.4 mm or more
