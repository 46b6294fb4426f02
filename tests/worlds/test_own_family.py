"""Finding a user's family, and the checks that it and the shipped ones must pass."""

import re
from importlib.metadata import EntryPoint
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest

from ros2_twins.errors import TwinsError
from ros2_twins.study.anchor import draw_anchor
from ros2_twins.study.cluster_files import pack_inputs
from ros2_twins.study.file import Study
from ros2_twins.study.loading import load_study
from ros2_twins.study.startup import check_robot
from ros2_twins.worlds import own_family
from ros2_twins.worlds.conformance import check_worlds
from ros2_twins.worlds.families import FAMILIES, family_of
from ros2_twins.worlds.world import Change

SPRINGS = (Path(__file__).parents[2] / "examples" / "springs.py").read_text()
RETURN, CLASS = "        return look, before, after\n", "    def draw("


@pytest.fixture
def mine(tmp_path):
    """Writes the example, with one edit, into a new folder. Returns a study of it."""

    def write(old="", new="", family="mine:Springs"):
        assert old in SPRINGS
        (folder := tmp_path / str(len([*tmp_path.iterdir()]))).mkdir()
        (folder / "mine.py").write_text(SPRINGS.replace(old, new, 1))
        (folder / "study.yaml").write_text(f"families: ['{family}']")
        return load_study(folder / "study.yaml")

    return write


def complaints(family="mine:Springs", draws=10):
    return [f for f in check_worlds(family, list(Change), draws) if f.level != "ok"]


@pytest.mark.parametrize("family", FAMILIES)
def test_the_shipped_families_conform(family):
    assert complaints(family, 20) == []


def test_the_example_conforms_and_another_folders_module_is_not_taken_for_it(mine):
    mine("300.0", "450.0")
    assert family_of("mine:Springs").cartridges[0].stiffness_n_m == 450
    mine()
    assert family_of("mine:Springs").cartridges[0].stiffness_n_m == 300
    assert complaints() == []


@pytest.mark.parametrize(
    ("old", "new", "level", "words"),
    [
        (RETURN, "        return look, before, before\n", "FAIL", "a merge only joins"),
        (RETURN, "        return before, after\n", "FAIL", "must return a Look"),
        (RETURN, "        return look, before[:5], after\n", "FAIL", "6 cartridges"),
        (RETURN, "        1 / 0\n", "FAIL", r"ZeroDivisionError.*\(mine.py, line \d+\)"),
        (RETURN, "        raise SystemExit\n", "FAIL", "SystemExit"),
        ("= spare", "= Cartridge(1, 1, 1)", "FAIL", "not among its `cartridges`"),
        ("permutation(3)[pairs]", "permutation(6)[pairs] + 3", "FAIL", "shapes from 0 to 2"),
        ("(0.4, 0.8)", "(0.05, 0.8)", "FAIL", "must weigh more"),
        ("0.35)", "float('nan'))", "FAIL", "not finite"),
        ("cartridges = t", "parts = t", "FAIL", "needs `cartridges`"),
        (CLASS, "    faults = ['stiff_lid']\n" + CLASS, "FAIL", "unknown fault 'stiff_lid'"),
        (CLASS, "    faults = ['worn_bolts']\n" + CLASS, "FAIL", "needs `bolts`"),
        (CLASS, "    faults = ['softer_spring']\n" + CLASS, "FAIL", "none of the embodiment"),
        ("pairs = rng", "pairs = __import__('numpy').random", "FAIL", "draw only from `rng`"),
        ("pairs = rng", "rng = type(rng)(type(rng.bit_generator)(0)); pairs = rng", "warn", "vary"),
        ("return look", "return Look([0] * 6, [0] * 6)", "warn", "look alike differ"),
        ("return look", "return Look([*map(after.index, after)], look.shapes)", "warn", "a leak"),
    ],
)
def test_each_mistake_is_named(mine, old, new, level, words):
    mine(old, new)
    (finding,) = complaints()
    assert finding.level == level
    assert re.search(words, finding.text)


def test_it_takes_a_hardship_and_gives_its_anchors_safe_names(mine):
    study = mine(family=" mine : Springs + Sequential")
    assert (study.families, study.execution) == (("mine:Springs+sequential",), "live")
    world = family_of(study.families[0]).draw(Change.SPLIT, np.random.default_rng(1000))
    assert not world.after.resets
    (first, *_) = Study(families=["_my_lab.worlds:Two_Springs+tool"]).assignments()
    assert first.anchor == "my-lab-worlds-Two-Springs+tool-0000"


@pytest.mark.parametrize("name", ["../mine:A", "mine.py:A", "mine:", "a:b:c", "m:" + "A" * 60])
def test_a_name_that_is_no_module_and_class_is_refused(name):
    with pytest.raises(TwinsError, match="module:Class"):
        load_study({"families": [name]})


def test_an_entry_point_is_kept_as_its_class_so_that_the_run_opens_without_it(monkeypatch):
    points = {own_family.ENTRY_POINTS: [EntryPoint("Springs", "lab.worlds:Springs", "")]}
    monkeypatch.setattr(own_family, "entry_points", lambda group: points[group])
    assert Study(families="springs+tool").families == ("lab.worlds:Springs+tool",)
    with pytest.raises(TwinsError, match="containers, springs, module:Class"):
        load_study({"families": "sprongs"})


def test_a_worker_finds_it_from_the_study_alone_and_a_cluster_is_sent_it(mine, profile):
    study = mine(RETURN, "        raise KeyError('this one')\n")
    own_family.look_for("mine:Springs", "")
    with pytest.raises(TwinsError, match="beside the study file"):
        family_of("mine:Springs").draw(Change.SPLIT, None)
    with pytest.raises(TwinsError, match="this one"):
        draw_anchor(study, profile, study.assignments()[0])
    assert "agents/mine.py" in ZipFile(BytesIO(pack_inputs(study, profile))).namelist()


def test_no_real_table_holds_a_subclass(mine, profile):
    with pytest.raises(TwinsError, match="no real table"):
        check_robot(mine(), profile, "hardware")
