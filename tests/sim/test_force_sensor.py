"""Each shipped arm's sensor and stiffness, against statics."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from ros2_twins.faults.stream import Injection
from ros2_twins.keys import Keys
from ros2_twins.robot.profile import load_profile
from ros2_twins.robot.skills import READ_NS
from ros2_twins.sim.physics import Station, World
from ros2_twins.sim.simulator import Simulator
from ros2_twins.trial import Command, Look
from ros2_twins.worlds.setting import Cartridge, Setting, Tool

SOUND = Setting(Look((0, 1, 2, 3, 4, 5), (0, 1, 2) * 2), (Cartridge(0.7, 0.6, 600.0),) * 6)
WEIGH, PRESS = Command(None, "weigh", 0, 1.0), Command(0, "press", 0, 2.0)


@cache
def simulator_of(robot, *, fixed_pad=False):
    profile = load_profile(robot)
    if fixed_pad:
        table = profile.table.model_copy(update={"pad_kg": None})
        profile = profile.model_copy(update={"table": table})
    return profile, Simulator(profile, [0.016])


def trace(robot, command, tool=Tool(), **changes):  # noqa: B008
    profile, simulator = simulator_of(robot, **changes)
    station = (
        Station(profile.table.stations_m[0], SOUND.cartridges[0]) if command is PRESS else None
    )
    world = World(profile, simulator.strokes.arm.joint_names)
    return world.run(simulator.strokes.trajectory(command), tool, station)


def mean_record(robot, command, setting):
    runner = simulator_of(robot)[1].runner(Keys(1000, "a"))
    runner.arrange(setting)
    return np.mean([runner.execute(slot, command).record.values for slot in range(40)], axis=0)


@pytest.mark.parametrize("robot", ["ur3e", "fr3"])
def test_a_driver_that_compensates_the_payload_shows_only_what_was_not_declared(robot):
    bare = trace(robot, WEIGH, fixed_pad=True).wrench.mean(*READ_NS)
    holding = trace(robot, WEIGH, Tool(extra_kg=0.2), fixed_pad=True).wrench.mean(*READ_NS)
    assert np.abs(bare).max() < 0.01
    assert np.linalg.norm(holding[:3]) == pytest.approx(0.2 * 9.81, abs=0.01)


def test_a_plain_load_cell_weighs_the_tool_by_tilting_it():
    holding = replace(SOUND, tool=Tool(extra_kg=0.2))
    assert mean_record("so101", WEIGH, holding)[0] == pytest.approx(0.32 * 9.81, abs=0.3)


@pytest.mark.parametrize("robot", ["ur3e", "fr3"])
def test_the_reference_mass_is_misread_by_the_force_sensor_alone(robot):
    healthy_n = mean_record(robot, WEIGH, SOUND)[0]
    assert healthy_n == pytest.approx(0.56 * 9.81, abs=0.15)
    for other in (
        replace(SOUND, tool=Tool(840.0)),
        replace(SOUND, tool=Tool(3000.0, 0.004)),
        replace(SOUND, injection=Injection("trajectory", "gain", -0.1)),
    ):
        assert mean_record(robot, WEIGH, other)[0] == pytest.approx(healthy_n, abs=0.05)
    low = replace(SOUND, injection=Injection("wrench", "gain", -0.2))
    assert mean_record(robot, WEIGH, low)[0] == pytest.approx(0.8 * healthy_n)


def test_the_fr3_yields_by_its_gains_and_reports_its_own_force_in_the_base_frame():
    strokes, pressed = simulator_of("fr3")[1].strokes, trace("fr3", PRESS)
    force_n, angles_rad = pressed.wrench.mean(*READ_NS)[:3], pressed.joints.mean(*READ_NS)
    assert (force_n[2] < -4, np.abs(force_n[:2]).max() < 0.05) == (True, True)
    torques_n_m = strokes.arm.jacobian(angles_rad) @ force_n
    errors_rad = strokes.trajectory(PRESS).values[-1] - angles_rad
    gains = np.array([600, 600, 600, 600, 250, 150, 50])
    np.testing.assert_allclose(gains * errors_rad, torques_n_m, atol=0.05)


@pytest.mark.parametrize("skill", ["push", "lift"])
def test_a_soft_arm_gives_a_stiff_ones_records_at_a_near_and_a_far_station(skill):
    for station in (0, 3):
        command = Command(station, skill, 0, 2.0)
        soft, stiff = (mean_record(robot, command, SOUND) for robot in ("fr3", "ur3e"))
        np.testing.assert_allclose(soft, stiff, atol=0.4)


def test_a_soft_arms_travel_depends_on_neither_the_station_nor_the_force_sensor():
    for setting in (
        replace(SOUND, cartridges=(Cartridge(0.4, 0.6, 300.0),) * 6),
        replace(SOUND, cartridges=(Cartridge(1.0, 1.1, 1100.0),) * 6),
        replace(SOUND, injection=Injection("wrench", "gain", -0.5)),
    ):
        assert mean_record("fr3", PRESS, setting)[1] == pytest.approx(16, abs=0.25)
