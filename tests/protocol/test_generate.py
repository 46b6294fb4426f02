from dataclasses import replace

import numpy as np
import pytest

from ros2_twins.errors import RigError, TwinsError
from ros2_twins.keys import Keys
from ros2_twins.protocol import generate
from ros2_twins.protocol.evaluations import Evaluation
from ros2_twins.protocol.generate import Generator, identifiable
from ros2_twins.protocol.schedule import diagnostic_menu
from ros2_twins.protocol.screening import locatable, shifts_bins
from ros2_twins.protocol.truth import Assignment, Oracles
from ros2_twins.sim.simulator import Simulator
from ros2_twins.study.file import Level, Study
from ros2_twins.trial import Site
from ros2_twins.worlds.families import FAMILIES, Family
from ros2_twins.worlds.fault_plan import Fault
from ros2_twins.worlds.world import Change


@pytest.fixture
def generator(anchor, simulator, facts):
    return Generator(simulator.runner(anchor.keys), facts, anchor.keys, 32)


def drawn(generator, assignment, budget, evaluation=Evaluation.DEVELOPMENT):
    return generator.anchor(assignment, budget, [evaluation])[0][evaluation]


def too_subtle(world):
    """The same split, made by one gram."""
    pairs = zip(world.before.cartridges, world.after.cartridges, strict=True)
    after = tuple(a if a == b else replace(a, mass_kg=a.mass_kg + 0.001) for a, b in pairs)
    return replace(world, after=replace(world.after, cartridges=after))


def test_a_generated_world_is_identifiable_on_fresh_noise(anchor, generator, facts):
    world = anchor.truth.world
    fresh = [generator.frequencies(s, facts.commands, 32) for s in (world.before, world.after)]
    assert not np.array_equal(fresh[1], anchor.logs["E"].oracles.new)
    assert identifiable(facts, world, Oracles(*fresh))
    assert not identifiable(facts, world, Oracles(fresh[0], fresh[0]))


def test_unidentifiable_worlds_and_faults_are_redrawn_and_counted(anchor, generator, monkeypatch):
    world = anchor.truth.world
    worlds, invisible = iter([too_subtle(world), world]), set(Site)
    plain = {
        Site.WORLD: ("lighter_block", -0.5),
        Site.EMBODIMENT: ("shorter_tool", 0.005),
        Site.ACTUATOR: ("stroke_gain", -0.2),
        Site.SENSOR: ("force_gain", -0.4),
        Site.RECORD: ("record_force_gain", -0.4),
    }

    def invisible_at_first(site, kinds, rng, growth):
        kind, size = plain[site]
        if site in invisible:
            invisible.remove(site)
            size = 0.0
        return Fault(site, kind, size)

    monkeypatch.setitem(FAMILIES, "scripted", Family(lambda change, rng: next(worlds), ()))
    monkeypatch.setattr(generate, "draw_fault", invisible_at_first)
    truth = drawn(generator, Assignment("a", "scripted", Change.SPLIT), anchor.budget)
    assert (truth.world, truth.worlds_redrawn, truth.faults_redrawn) == (world, 1, 5)
    assert all(fault.size for fault in truth.faults.values())


def test_a_family_that_is_never_identifiable_stops_the_study(anchor, generator, monkeypatch):
    monkeypatch.setitem(
        FAMILIES, "subtle", Family(lambda change, rng: too_subtle(anchor.truth.world), ())
    )
    monkeypatch.setattr(generate, "MAX_REDRAWS", 1)
    with pytest.raises(TwinsError, match="tell apart"):
        drawn(generator, Assignment("a", "subtle", Change.SPLIT), anchor.budget)


def test_the_shortest_stroke_still_gets_a_fault_at_every_site(anchor, profile):
    facts = Study(levels=(Level(stroke_mm=10),)).facts()
    keys = Keys(1003, "material-0000")  # whose actuator faults all stay inside a bin at first
    rig = Simulator(profile, [0.010]).runner(Keys(1003, "material-0000/oracle"))
    assignment = Assignment(keys.anchor, "material", Change.SPLIT)
    truth = drawn(Generator(rig, facts, keys, 32), assignment, anchor.budget)
    assert {fault.site for fault in truth.faults.values()} == set(Site)


def test_paired_records_place_a_fault_at_its_own_site_only(anchor, generator, facts):
    setting, menu = anchor.truth.world.before, diagnostic_menu(facts, 0)
    broken = Fault(Site.SENSOR, "force_gain", -0.4).applied(setting, 0)
    sound, again, faulty = (generator.records(s, menu, 6) for s in (setting, setting, broken))
    shifts = shifts_bins(facts, sound, faulty)
    assert [site for site in Site if locatable(facts, menu, site, shifts)] == [Site.SENSOR]
    assert not shifts_bins(facts, sound, again).any()


def test_a_fault_that_would_stop_the_arm_is_redrawn(simulator, facts):
    """This anchor first draws a shorter tool, which lifts a bolted station past the force limit."""
    keys = Keys(2, "relational-10004")
    rig = simulator.runner(Keys(2, "relational-10004/oracle"))
    assignment = Assignment(keys.anchor, "relational", Change.SPLIT)
    truth = drawn(Generator(rig, facts, keys, 32), assignment, Study().trials, Evaluation.SUSTAINED)
    station, menu = truth.focal_station, diagnostic_menu(facts, truth.focal_station)

    def try_menu(fault):
        rig.arrange(fault.applied(truth.world.after, station))
        return [rig.execute(0, command) for command in menu]

    with pytest.raises(RigError, match="force passed its limit"):
        try_menu(Fault(Site.EMBODIMENT, "shorter_tool", 0.0027320092308692613))
    assert [len(try_menu(fault)) for fault in truth.faults.values()] == [len(menu)] * 5
