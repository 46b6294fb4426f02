import numpy as np
import pytest

from ros2_twins.errors import TwinsError
from ros2_twins.study.file import load_inventory
from ros2_twins.study.loading import load_study, study_text
from ros2_twins.study.lock import LOCK_FILE, LockFiles, make_lock
from ros2_twins.study.startup import check_study
from ros2_twins.worlds.families import FAMILIES
from ros2_twins.worlds.fault_plan import FAULTS
from ros2_twins.worlds.inventory import PHYSICAL
from ros2_twins.worlds.parts import parts_of
from ros2_twins.worlds.world import Change, change_between

LAB = """\
Ballasts: [{label: light, mass_kg: 0.41, count: 6}, {label: 7, mass_kg: 0.68, count: 2}]
soles: [{label: felt, friction: 0.63, count: 6}]
springs:
  - {label: blue, stiffness_n_m: 310, count: 6}
  - {label: red, stiffness_n_m: 580, count: 6}
  - {label: weak, stiffness_n_m: 217}
stops: [{label: pin, play_mm: 8.1, count: 7}]
tips: [{label: new, stiffness_n_m: 1900}, {label: worn, stiffness_n_m: 950}]
"""


@pytest.fixture
def lab(tmp_path):
    def written(text=LAB):
        (tmp_path / "shelf.yaml").write_text(text)
        (tmp_path / "study.yaml").write_text("families: relational\ninventory: shelf.yaml")
        return tmp_path / "study.yaml"

    return written


def test_worlds_and_faults_hold_only_the_labs_own_parts_and_no_more_than_it_has(lab):
    shelf, rng = load_study(lab()).inventory, np.random.default_rng(1000)
    for change in [*Change] * 5:
        world = shelf.draw("relational", change, rng)
        assert change_between(world.before, world.after) is change
        for setting in (world.before, world.after):
            values = [part.values for part in parts_of(setting).values()]
            assert set(values) <= {(0.41,), (0.63,), (310,), (0.0081,), (1900, 0)}
            assert values.count((0.0081,)) <= 7
    kinds = FAMILIES["relational"].faults
    found = [shelf.faults(kinds, site, world.before, 0) for site in PHYSICAL]
    sizes = {kind: [f.size for f in faults] for own in found for kind, faults in own.items()}
    assert sizes == {"softer_spring": [-0.3], "softer_tip": [-0.5]}


@pytest.mark.parametrize("name", FAMILIES)
def test_the_standard_shelf_builds_each_familys_own_worlds_and_every_kind_of_fault(name):
    shelf, family, kinds = load_inventory("standard"), FAMILIES[name], set()
    for seed in range(1000, 1012):
        world = shelf.draw(name, Change.SPLIT, np.random.default_rng(seed))
        nominal = family.draw(Change.SPLIT, np.random.default_rng(seed))
        assert world == nominal
        for site in PHYSICAL:
            kinds |= {*shelf.faults(family.faults, site, world.before, seed % 6)}
    assert kinds == {kind for kind in family.faults if FAULTS[kind].site in PHYSICAL}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("label: red", "label: Blue", "the label Blue is used twice"),
        ("580", "310", "blue and red are the same spring"),
        ("0.63", "0.8", "it lacks a sole of friction 0.6"),
        ("0.41, count: 6", "0.41, count: 5", "raise the parts' `count`"),
        ("950", "1500", "no part that makes a fault of the embodiment"),
        ("8.1", "0.0081", "stops.0.play_mm"),
    ],
)
def test_a_shelf_that_cannot_serve_is_refused_before_the_run(lab, tmp_path, old, new, cause):
    with pytest.raises(TwinsError, match=cause):
        check_study(lab(LAB.replace(old, new)), tmp_path / "run")


def test_a_runs_own_study_holds_the_inventory_and_notices_an_edit(lab, tmp_path):
    study = load_study(lab())
    (copy := tmp_path / "copy.yaml").write_text(study_text(study))
    edited = load_study(lab(LAB.replace("310", "305")))
    assert load_study(copy) == study
    assert study.differences(edited) == ["inventory.springs has changed"]


def test_a_real_table_with_no_inventory_gets_the_standard_one(tmp_path):
    shelves = [
        check_study({}, tmp_path, rig=r).study.inventory for r in ("simulation", "rehearsal")
    ]
    assert shelves == [None, load_inventory("standard")]


def test_a_lock_that_names_no_inventory_has_the_standard_one_on_a_real_table(tmp_path, profile):
    (file := tmp_path / "study.yaml").write_text("anchors: 1")
    LockFiles(file).lock.write_bytes(LOCK_FILE.dump_json(make_lock(load_study(file), profile)))
    manifest = check_study(file, tmp_path / "run", rig="rehearsal").manifest
    assert (manifest.study.inventory, bool(manifest.registration)) == (
        load_inventory("standard"),
        True,
    )


def test_a_held_out_study_does_without_a_shelf_that_cannot_build_it(lab, profile):
    lock = make_lock(load_study(lab()), profile)
    assert [bool(lock.study(held_out=held).inventory) for held in (False, True)] == [True, False]


def test_a_capability_profile_is_refused_without_its_soft_tip(lab):
    shelf = load_study(lab(LAB.replace("950", "1100"))).inventory
    shelf.require(["relational"], [Change.SPLIT])
    with pytest.raises(TwinsError, match="needs a tip of 950 N/m"):
        shelf.require(["relational"], [Change.SPLIT], examined=True)
