"""Stops, judged by what the controller then asks of the joints."""

from copy import copy

import numpy as np
import pytest

from ros2_twins.robot.motions import Sample
from ros2_twins.robot.skills import MS
from ros2_twins.sim.physics import RATE_HZ
from ros2_twins.trial import Command

FAR, NEAR = Command(5, "lift", 0, 2.0), Command(2, "push", 0, 2.0)
BOTH_WAYS = pytest.mark.parametrize("by_action", [True, False], ids=["action", "topic"])


def stopped(cell, kind, command, after_s, lose=0):
    """Stops a motion. Returns the commanded angles from just before, and the path as planned."""
    assert cell.enable() == ""
    cell.begin(kind, command)
    path = copy(cell.shown[-1])
    cell.run(after_s)
    cell.targets_rad, cell.lose = cell.targets_rad[-3:], lose
    cell.control.stop("the test said so")
    cell.run(30, until=lambda: not cell.control.braking)
    cell.run(0.3)
    return np.array(cell.targets_rad), path


def approaching(cell, after_s):
    assert cell.enable() == ""
    cell.begin("approach", FAR)
    cell.run(after_s)
    return cell


def peak_rad_s2(targets_rad):
    return np.abs(np.diff(targets_rad, 2, axis=0)).max() * RATE_HZ**2


def places_m(cell, targets_rad, path):
    """How far the tip is from the planned path, and how far along it."""
    lengths_m = np.append(0, np.linalg.norm(np.diff(path.values, axis=0), axis=1).cumsum())
    along_m = np.arange(0, lengths_m[-1], 1e-4)
    line_m = np.column_stack([np.interp(along_m, lengths_m, axis) for axis in path.values.T])
    gaps_m = np.linalg.norm(cell.arm.position(targets_rad)[:, None] - line_m, axis=2)
    return gaps_m.min(axis=1), along_m[gaps_m.argmin(axis=1)]


@pytest.mark.parametrize(
    ("robot", "limit_rad_s2"), [("ur3e", 10.0), ("ur3e", 3.0), ("ur5e", 10.0), ("fr3", 10.0)]
)
def test_a_stop_anywhere_brakes_along_the_path_within_the_limit(new_cell, robot, limit_rad_s2):
    cell = new_cell(robot, joint_acceleration_rad_s2=limit_rad_s2)
    fastest_m_s = 0
    for i, after_s in enumerate(np.random.default_rng(1000).uniform(0.05, 1.2, 8)):
        targets_rad, path = stopped(cell, "approach", (FAR, NEAR)[i % 2], after_s)
        off_m, along_m = places_m(cell, targets_rad, path)
        speed_rad_s = np.abs(targets_rad[2] - targets_rad[1]).max() * RATE_HZ
        fastest_m_s = max(fastest_m_s, (along_m[2] - along_m[1]) * RATE_HZ)
        assert peak_rad_s2(targets_rad) <= limit_rad_s2
        assert off_m.max() < 0.003
        assert along_m.max() - along_m[-1] < 0.003  # it hardly swings back
        # It goes no further than braking at a third of the limit would take it.
        turned_rad = np.abs(targets_rad[-1] - targets_rad[2]).max()
        assert turned_rad < 1.5 * speed_rad_s**2 / limit_rad_s2 + 0.04
        assert cell.enable() == cell.do("park").failure == ""
    assert fastest_m_s > 0.15


@BOTH_WAYS
def test_joints_that_trail_brake_within_the_limit_if_the_controller_sets_out_from_its_target(
    new_cell, by_action
):
    cell = new_cell(by_action=by_action)
    cell.robot.servo_lag_s, cell.controller.from_desired = 0.04, True
    for after_s in (0.2, 0.45, 0.7):
        targets_rad, path = stopped(cell, "approach", FAR, after_s)
        assert peak_rad_s2(targets_rad) <= cell.limits.joint_acceleration_rad_s2
        assert places_m(cell, targets_rad, path)[0].max() < 0.003
        assert cell.enable() == cell.do("park").failure == ""


def test_a_brake_that_was_accepted_is_repeated_only_once_it_is_over(new_cell):
    cell = new_cell()
    stopped(cell, "approach", FAR, 0.4)
    brakes = [sent for sent in cell.sent if len(sent.times_ns) == 1]
    assert 2 <= len(brakes) <= 6
    assert np.ptp([brake.angles_rad[0] for brake in brakes], axis=0).max() < 0.005


@pytest.mark.parametrize("lose", [1, 3])
def test_a_stop_survives_lost_messages(new_cell, lose):
    cell = new_cell(by_action=False)
    targets_rad, path = stopped(cell, "approach", FAR, 0.25, lose)
    off_m, along_m = places_m(cell, targets_rad, path)
    assert cell.lose == 0
    assert peak_rad_s2(targets_rad) <= cell.limits.joint_acceleration_rad_s2
    assert (off_m.max() < 0.003, along_m.max() - along_m[-1] < 0.003) == (True, True)
    assert np.linalg.norm(cell.tip_m() - path.values[-1]) > 0.05
    cell.assert_held("the test said so")


def test_a_stop_while_a_stroke_is_still_at_rest_outlasts_lost_messages(new_cell):
    cell = new_cell(by_action=False).at(NEAR)
    start_m = cell.tip_m()
    stopped(cell, "stroke", NEAR, 0.02, lose=3)
    cell.run(1.3)
    assert np.linalg.norm(cell.tip_m() - start_m) < 0.003


def test_an_arm_with_no_motion_under_way_is_sent_nothing(new_cell):
    cell = new_cell().at(NEAR)
    cell.sent.clear()
    cell.control.stop("a prompt")
    cell.run(1)
    assert (cell.sent, cell.control.braking) == ([], False)


@BOTH_WAYS
@pytest.mark.parametrize("joint", [0, 1])
@pytest.mark.parametrize("sag_rad", [-0.015, 0.015])
def test_an_arm_that_sags_does_not_creep_while_it_is_stopped(new_cell, by_action, joint, sag_rad):
    cell = new_cell("fr3", by_action=by_action)
    cell.controller.from_desired = True
    cell.reported = lambda angles: angles + sag_rad * np.eye(7)[joint]
    cell.run(0.2)
    targets_rad, _ = stopped(cell, "approach", FAR, 0.4)
    assert len(targets_rad) < 2 * RATE_HZ
    assert np.ptp(targets_rad[RATE_HZ // 2 :], axis=0).max() < 0.02
    assert peak_rad_s2(targets_rad) <= cell.limits.joint_acceleration_rad_s2


def test_a_soft_arm_that_is_stopped_keeps_hold_of_its_load(new_cell):
    cell = new_cell("fr3").at(FAR)
    cell.controller.from_desired = True
    targets_rad, _ = stopped(cell, "stroke", FAR, 0.85)
    assert np.ptp(cell.arm.position(targets_rad), axis=0).max() < 0.003


@BOTH_WAYS
@pytest.mark.parametrize("fault", ["silent", "frozen"])
@pytest.mark.parametrize("kind", ["approach", "stroke"])
def test_joints_that_fail_as_a_motion_begins_do_not_have_the_arm_thrown_back(
    new_cell, by_action, fault, kind
):
    cell = new_cell(by_action=by_action)
    cell.at(NEAR) if kind == "stroke" else cell.enable()
    last_rad, cell.targets_rad = cell.readings["joints"][-1].values, []
    cell.silent, cell.reported = {"joints"} if fault == "silent" else set(), lambda _: last_rad
    assert cell.do(kind, NEAR).failure
    cell.run(30, until=lambda: not cell.control.braking)
    cell.run(2)
    speeds_rad_s = np.diff(cell.targets_rad, axis=0) * RATE_HZ
    assert np.abs(speeds_rad_s).max() <= cell.limits.joint_speed_rad_s
    off_m, along_m = places_m(cell, np.array(cell.targets_rad), path := cell.shown[-1])
    assert off_m.max() < 0.003
    if kind == "stroke" or not by_action:  # A cancelled goal stops at once.
        assert peak_rad_s2(cell.targets_rad) <= cell.limits.joint_acceleration_rad_s2
    if kind == "stroke":
        assert along_m[-1] < 0.003
    elif by_action:
        assert np.linalg.norm(cell.arm.position(cell.targets_rad[-1]) - path.values[-1]) > 0.003


@BOTH_WAYS
def test_an_arm_that_a_blow_has_knocked_off_its_path_is_still_stopped(new_cell, by_action):
    cell = approaching(new_cell(by_action=by_action), 0.3)
    cell.reported = lambda angles: angles + 0.2 * np.eye(6)[4]
    cell.run(0.1)
    cell.control.stop("the force")
    cell.run(2.5)
    assert (
        np.linalg.norm(cell.arm.position(cell.targets_rad[-1]) - cell.shown[-1].values[-1]) > 0.05
    )


def test_an_arm_whose_controller_does_not_cancel_is_braked(new_cell):
    cell = new_cell()
    cell.cancel, cell.reported = lambda: True, lambda _: cell.robot.target_rad
    cell.run(0.2)
    targets_rad, path = stopped(cell, "approach", FAR, 0.0)
    assert places_m(cell, targets_rad, path)[1].max() < 0.03


def test_samples_from_a_played_bag_do_not_steer_a_stop(new_cell):
    cell = approaching(new_cell(), 0.4)
    cell.targets_rad = cell.targets_rad[-3:]
    for i in range(2):
        recorded_rad = cell.strokes.parked_rad + 0.01 * i
        cell.control.joints(Sample(cell.now_ns() - 3_600_000 * MS + 50 * MS * i, recorded_rad))
    cell.control.stop("a prompt")
    cell.run(1.5)
    assert peak_rad_s2(cell.targets_rad) <= cell.limits.joint_acceleration_rad_s2
    assert np.linalg.norm(cell.tip_m() - cell.shown[-1].values[-1]) > 0.05


@BOTH_WAYS
def test_a_stop_lets_go_of_an_arm_that_a_person_moves(new_cell, by_action):
    cell = approaching(new_cell(by_action=by_action), 0.4)
    cell.control.stop("the test said so")
    cell.run(0.7)
    assert cell.control.braking
    start_ns = cell.now_ns()
    cell.reported = lambda angles: angles + 0.3e-9 * (cell.now_ns() - start_ns) * np.eye(6)[3]
    cell.run(0.8)
    cell.sent.clear()
    cell.run(2.5)
    assert (cell.sent, cell.control.braking) == ([], False)


@pytest.mark.parametrize("lose", [0, 2])
def test_with_the_joints_silent_it_brakes_from_where_it_must_be_and_then_gives_up(new_cell, lose):
    cell = new_cell(by_action=False, silence_s=0.1)
    assert cell.enable() == ""
    cell.begin("approach", FAR)
    path = cell.shown[-1]
    cell.run(0.15)
    cell.silent.add("joints")
    cell.targets_rad, cell.lose = [], lose
    assert "joints went silent" in cell.outcome().failure
    stopped_ns = cell.now_ns()
    cell.run(30, until=lambda: not cell.control.braking)
    assert cell.now_ns() - stopped_ns < 1200 * MS
    cell.run(1)
    assert peak_rad_s2(cell.targets_rad) <= cell.limits.joint_acceleration_rad_s2
    assert places_m(cell, np.array(cell.targets_rad), path)[0].max() < 0.004
    assert np.linalg.norm(cell.tip_m() - path.values[-1]) > 0.05
