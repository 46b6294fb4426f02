"""The rehearsal's lasting world against the one that `twins run` builds for each stroke."""

import numpy as np
import pytest

from ros2_twins.keys import Keys
from ros2_twins.robot.paths import Paths
from ros2_twins.robot.profile import load_profile
from ros2_twins.robot.skills import MS, READ_NS, Strokes
from ros2_twins.sim import noise
from ros2_twins.sim.rehearsal import DEFAULT_SETTING, Rehearsal
from ros2_twins.sim.tabletop import Tabletop
from ros2_twins.trial import Command

KEYS = Keys(1000, "rehearsed")
COMMANDS = [
    *(Command(5, skill, 0, 2.0) for skill in ("push", "lift", "press")),
    Command(None, "pad", 0, 1.0),
]


def follow(rehearsal, names, trajectory, rest_ns=0):
    """The force (steps, 3) at every step of the physics."""
    start_ns, forces_n = rehearsal.time_ns, []
    rehearsal.controller.accept(names, trajectory, start_ns)
    while rehearsal.time_ns - start_ns < trajectory.times_ns[-1] + rest_ns - MS:
        forces_n += [r.values[:3] for r in rehearsal.step() if r.sensor == "wrench"]
    return np.array(forces_n)


@pytest.fixture(scope="module", params=["ur3e", "fr3", "so101"])
def forces_n(request):
    """By skill and without noise: the stroke in `twins run`, and rehearsed, and its retreat."""
    profile = load_profile(request.param)
    strokes = Strokes(profile, [0.016])
    paths, names, parked = Paths(profile, strokes), strokes.arm.joint_names, strokes.parked_rad
    with pytest.MonkeyPatch.context() as patch:
        for name in ("FORCE_WHITE_N", "FORCE_OFFSET_N", "FORCE_WALK_N_PER_ROOT_S"):
            patch.setattr(noise, name, 0.0)
        tabletop, forces_n = Tabletop(profile, strokes), {}
        rehearsal = Rehearsal(profile, strokes, sample_rate_hz=120, frame_rate_hz=1)
        for slot, command in enumerate(COMMANDS):
            stroke = strokes.trajectory(command)
            rehearsal.arrange(DEFAULT_SETTING, KEYS, slot)
            follow(rehearsal, names, paths.between(parked, stroke.values[0]), rest_ns=100 * MS)
            forces_n[command.skill] = (
                tabletop.run(DEFAULT_SETTING, stroke, KEYS, slot).wrench,
                follow(rehearsal, names, stroke),
                follow(rehearsal, names, paths.between(stroke.values[-1], parked)),
            )
    return forces_n


def test_a_rehearsed_stroke_meets_the_forces_of_twins_run_to_20_mn(forces_n):
    for skill, (run, rehearsed_n, _) in forces_n.items():
        errors_n = np.linalg.norm(rehearsed_n[2::3] - run.values[:, :3], axis=1)
        assert np.linalg.norm(run.mean(*READ_NS)[:3] - rehearsed_n[0]) > 3, skill
        # In `twins run` a press can jolt as it meets the cap; `World` says why.
        jolts = (skill in ("press", "pad")) & (np.abs(run.times_ns - 425 * MS) < 60 * MS)
        assert errors_n[~jolts].max() < 0.02, skill


def test_a_tip_leaves_a_surface_without_a_jolt(forces_n):
    for skill, (_, stroke_n, retreat_n) in forces_n.items():
        # A jolt shakes the arm across the line along which the tip bears and withdraws.
        load_n = stroke_n[-1] - stroke_n[0]
        across_n = np.cross(retreat_n - stroke_n[0], load_n / np.linalg.norm(load_n))
        assert np.linalg.norm(across_n, axis=1).max() < 4, skill
