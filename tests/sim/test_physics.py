import numpy as np
import pytest

from ros2_twins.robot.skills import READ_NS, TARE_NS
from ros2_twins.sim.physics import Station, World
from ros2_twins.worlds.families import FAMILIES
from ros2_twins.worlds.loads import load_n
from ros2_twins.worlds.material import VALUES
from ros2_twins.worlds.mechanisms import Bolts
from ros2_twins.worlds.setting import MOTIONS, Cartridge, Tool

G = 9.81
STROKE_M, GAP_M = 0.016, 0.002


@pytest.fixture(scope="module")
def world(profile, simulator):
    return World(profile, simulator.strokes.arm.joint_names)


@pytest.fixture(scope="module")
def stroke(world, simulator, facts, profile):
    """The force in newtons that a skill meets, and how far it moves the station's joints."""

    def run(skill, cartridge, station=2, tool=None):
        (command,) = (c for c in facts.commands_at(station) if c.skill == skill)
        place = Station(profile.table.stations_m[station], cartridge)
        trace = world.run(simulator.strokes.trajectory(command), tool or Tool(), place)
        change = trace.wrench.mean(*READ_NS) - trace.wrench.mean(*TARE_NS)
        return np.linalg.norm(change[:3]), trace.station_m

    return run


@pytest.mark.parametrize("mass_kg", VALUES["mass_kg"])
@pytest.mark.parametrize("friction", VALUES["friction"])
def test_a_push_meets_coulomb_friction(stroke, mass_kg, friction):
    force_n, (slid_m, _, _) = stroke("push", Cartridge(mass_kg, friction, 600))
    assert force_n == pytest.approx(friction * mass_kg * G, rel=0.04)
    assert slid_m == pytest.approx(STROKE_M - GAP_M - force_n / Tool().stiffness_n_m, abs=2e-4)


@pytest.mark.parametrize("mass_kg", VALUES["mass_kg"])
@pytest.mark.parametrize("station", range(6))
def test_a_lift_meets_the_weight_at_every_station(stroke, mass_kg, station):
    force_n, (_, risen_m, _) = stroke("lift", Cartridge(mass_kg, 0.6, 300), station)
    assert force_n == pytest.approx(mass_kg * G, rel=0.01)
    assert risen_m == pytest.approx(STROKE_M - GAP_M - force_n / Tool().stiffness_n_m, abs=2e-4)


@pytest.mark.parametrize("spring_n_m", VALUES["stiffness_n_m"])
@pytest.mark.parametrize("tool", [Tool(), Tool(stiffness_n_m=900), Tool(shortening_m=0.003)])
def test_a_press_meets_the_spring_and_the_tip_in_series(stroke, spring_n_m, tool):
    force_n, (_, _, depth_m) = stroke("press", Cartridge(0.7, 0.6, spring_n_m), tool=tool)
    series_n_m = 1 / (1 / spring_n_m + 1 / tool.stiffness_n_m)
    assert force_n == pytest.approx((STROKE_M - GAP_M - tool.shortening_m) * series_n_m, rel=0.02)
    assert depth_m == pytest.approx(force_n / spring_n_m, rel=0.02)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("skill", ["push", "lift", "press"])
def test_every_cartridge_of_a_family_meets_the_force_that_statics_gives(stroke, family, skill):
    for cartridge in FAMILIES[family].cartridges:
        expected_n = load_n(cartridge, skill, STROKE_M - GAP_M)
        assert stroke(skill, cartridge)[0] == pytest.approx(expected_n, rel=0.05), cartridge


@pytest.mark.parametrize("station", range(6))
@pytest.mark.parametrize(("joint", "skill"), list(enumerate(["push", "lift", "press"])))
def test_a_shut_bolt_holds_its_motion_at_its_play(stroke, station, joint, skill):
    force_n, moved_m = stroke(skill, Cartridge(0.4, 0.6, 300, bolts=Bolts(MOTIONS)), station)
    assert moved_m[joint] == pytest.approx(0.008, abs=1e-4)
    assert force_n == pytest.approx((STROKE_M - GAP_M - 0.008) * Tool().stiffness_n_m, rel=0.02)


def test_the_wrist_feels_a_known_payload(profile, simulator, facts, tmp_path):
    heavier = tmp_path / "heavier.urdf"
    heavier.write_text(profile.urdf_path.read_text().replace('value="0.54"', 'value="1.54"'))
    (rest,) = (c for c in facts.commands if c.skill == "home")
    for urdf, tool_kg in ((profile.urdf_path, 0.56), (heavier, 1.56)):
        world = World(
            profile.model_copy(update={"urdf": str(urdf), "wrench_includes_tool": True}),
            simulator.strokes.arm.joint_names,
        )
        wrench = world.run(simulator.strokes.trajectory(rest), Tool(), None).wrench
        # The sensor's z axis points along the tool, which hangs down.
        np.testing.assert_allclose(wrench.mean(*READ_NS)[:3], [0, 0, tool_kg * G], atol=0.02)


def test_a_stroke_does_not_depend_on_what_ran_before(stroke):
    first = stroke("push", Cartridge(0.7, 1.1, 600))
    stroke("lift", Cartridge(1.0, 0.6, 300), station=4, tool=Tool(900))
    assert stroke("push", Cartridge(0.7, 1.1, 600)) == first
