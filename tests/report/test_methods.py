"""What the methods and the preregistration claim of a user's agent."""

from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import pytest

from ros2_twins.report.methods import methods_paragraph, preregistration
from ros2_twins.study.file import Study
from ros2_twins.study.lock import make_lock
from ros2_twins.study.manifest import Manifest
from ros2_twins.study.registration import Registration

FILES = {"mine.py": "a" * 64, "w.npy": "b" * 64}


@pytest.fixture
def lock_with(profile):
    lock = make_lock(Study(), profile)
    return lambda files, version=2: replace(
        lock, format=version, terms=replace(lock.terms, agents_sha256={"mine:Agent": files})
    )


def methods(profile, **manifest):
    manifest = Manifest.of(Study(), profile, **manifest)
    return methods_paragraph(
        SimpleNamespace(
            folder=SimpleNamespace(manifest=manifest, study=manifest.study, interim_looks=list),
            assigned=1,
            anchors=pd.DataFrame({"anchor": ["a"], "unreset_trials": 0}),
            twins=pd.DataFrame({"failed": [False]}),
            damage=pd.DataFrame({"anchor": []}),
        )
    )


@pytest.mark.parametrize(
    ("files", "claim"),
    [
        (FILES, "2 files were hashed, and no others: mine.py and w.npy."),
        (
            dict.fromkeys("abcdefg", ""),
            "7 files were hashed, and no others: a, b, c, d, e and 2 more.",
        ),
    ],
)
def test_a_lock_claims_the_files_that_it_hashed(lock_with, profile, files, claim):
    text = methods(profile, registration=Registration(lock_with(files), False))
    assert "with no deviations since in what the lock covers" in text
    assert f"Of the agent mine:Agent, {claim}" in text
    assert "not preregistered" not in text


def test_format_1_claims_one_module_and_its_lock_another_test(lock_with, profile):
    locked = methods(profile, registration=Registration(lock_with("a" * 64, 1), False))
    unlocked = methods(profile, agents_sha256={"mine:Agent": "a" * 64})
    for text in (locked, unlocked):
        assert "only the module that the study names was hashed" in text
    assert ["not preregistered" in text for text in (locked, unlocked)] == [True, False]


def test_a_preregistration_gives_each_files_hash_on_a_line_of_its_own(lock_with):
    lines = preregistration(lock_with(FILES)).splitlines()
    assert lines[-2:] == [f"mine:Agent {name} {sha256}" for name, sha256 in FILES.items()]
