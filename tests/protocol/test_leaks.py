"""Each route by which truth could leak is at chance, and a leak planted in it is caught."""

from dataclasses import replace

import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from scipy.stats import binomtest
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.tree import DecisionTreeClassifier

from ros2_twins.keys import Keys
from ros2_twins.recording import messages
from ros2_twins.robot.skills import TARE_NS
from ros2_twins.worlds.families import FAMILIES
from ros2_twins.worlds.fault_plan import FAULTS
from ros2_twins.worlds.mechanisms import Bolts, Contents, Magnets
from ros2_twins.worlds.setting import Cartridge
from ros2_twins.worlds.world import Change


def leaks(features, labels):
    """Whether a cross-validated classifier beats always naming the commonest label."""
    _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    tree = DecisionTreeClassifier(max_depth=6, random_state=0)
    folds = StratifiedKFold(4, shuffle=True, random_state=0)
    hits = (cross_val_predict(tree, np.array(features), codes, cv=folds) == codes).sum()
    chance = counts.max() / len(codes)
    return binomtest(int(hits), len(codes), chance, alternative="greater").pvalue < 1e-3


@pytest.mark.parametrize("family", FAMILIES)
def test_a_passive_look_shows_neither_the_coming_change_nor_what_a_station_hides(family):
    changes = [Change.SPLIT, Change.MERGE] * 300
    worlds = [FAMILIES[family].draw(c, np.random.default_rng(i)) for i, c in enumerate(changes)]
    colours = np.array([world.before.appearance.colours for world in worlds])
    shapes = np.array([world.before.appearance.shapes for world in worlds])
    looks = np.c_[colours, shapes, (colours[:, None] == colours[..., None]).sum(axis=1)]
    for name in ("mass_kg", "friction", "stiffness_n_m", "magnets", "bolts", "contents"):
        hidden = [str(getattr(world.before.cartridges[0], name)) for world in worlds]
        assert not leaks(looks, hidden)
    assert not leaks(looks, changes)
    looks[:, 0] += 6 * (np.array(changes) == Change.SPLIT)
    assert leaks(looks, changes)


def test_the_pixels_of_a_look_show_no_change_and_no_fault_but_the_cameras(anchor, simulator):
    def pixels(setting):
        rig = simulator.runner(anchor.keys)
        rig.arrange(setting)
        return rig.look(0).view.values.tobytes()

    world = anchor.truth.world
    assert pixels(world.before) == pixels(world.after)
    whole = Cartridge(0.7, 1.1, 600.0, Magnets(6, 4), Bolts(("rise",)), Contents(0.3, 0.005, 500))
    loaded = replace(world.after, cartridges=(whole,) * 6)
    faulty = {name: kind.apply(loaded, 0, kind.sizes[1]) for name, kind in FAULTS.items()}
    assert [n for n in faulty if pixels(faulty[n]) != pixels(world.after)] == ["camera_shift"]


def test_sensor_noise_and_timing_do_not_show_the_cartridge(anchor, simulator, facts):
    rig, masses, features = simulator.runner(Keys(1000, "noise")), [0.4, 1.0] * 100, []
    for slot, mass_kg in enumerate(masses):
        cartridges = (Cartridge(mass_kg, 0.6, 300.0),) * 6
        rig.arrange(replace(anchor.truth.world.before, cartridges=cartridges))
        wrench = rig.execute(slot, facts.commands_at(2)[1]).sensed.wrench
        idle = wrench.values[wrench.times_ns <= TARE_NS[1]]
        features.append([idle[:, :2].std(axis=0).mean(), *idle.mean(axis=0), *wrench.times_ns[-2:]])
    assert not leaks(features, np.array(masses, str))
    scaled = np.array(features)
    scaled[:, 0] *= masses
    assert leaks(scaled, np.array(masses, str))


def test_the_sizes_and_times_of_messages_do_not_show_the_executed_skill(anchor):
    features, skills = [], []
    for name, log in (*((n, anchor.logs[n]) for n in "ED"), ("test_E-bayes", anchor.tests["E"])):
        bag = anchor.folder / f"{anchor.truth.anchor}_{name}"
        with AnyReader([bag]) as reader:
            found = [(c.topic, time_ns, len(data)) for c, time_ns, data in reader.messages()]
        looks, records = (
            np.array([row[1:] for row in found if row[0] == topic])
            for topic in (messages.LOOK, messages.RECORD)
        )
        rows = np.c_[looks[:, 1], records[:, 1], records[:, 0] - looks[:, 0]]
        for row, command in zip(rows, log.executed, strict=True):
            if command.station is not None:
                features.append(row)
                skills.append(command.skill)
    assert not leaks(features, skills)
    named = np.array(features) + [[0, len(skill), 0] for skill in skills]
    assert leaks(named, skills)
