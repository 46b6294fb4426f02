"""What the methods and the preregistration claim of a study, and of a user's agent."""

from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import pytest

from ros2_twins.report.methods import agents, analysis, design, methods_paragraph, preregistration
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


def methods(profile, version=None, **manifest):
    manifest = Manifest.of(Study(), profile, **manifest)
    manifest = replace(manifest, package_version=version or manifest.package_version)
    return methods_paragraph(
        SimpleNamespace(
            folder=SimpleNamespace(manifest=manifest, study=manifest.study, interim_looks=list),
            assigned=1,
            anchors=pd.DataFrame({"anchor": ["a"], "unreset_trials": 0, "lost_trials": 0}),
            logbook=pd.DataFrame({"kind": []}),
            twins=pd.DataFrame({"agent": ["bayes"], "failed": False, "own_choices": False}),
            scores=pd.DataFrame({"agent": ["bayes"], "own_partition": False}),
            diagnoses=pd.DataFrame({"agent": ["bayes"], "own_diagnosis": False}),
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


def test_the_rule_for_repeats_is_preregistered_and_version_0_1_claims_none(profile):
    lock = make_lock(Study(repeats={"most": 2, "pause_after": 4}), profile)
    text = " ".join(preregistration(lock).split())
    assert "up to 2 times" in text
    assert "after 4 spoiled strokes among the last 20" in text
    assert "up to 5 times" in methods(profile)
    assert "repeat" not in methods(profile, "0.1.0")


def test_a_preregistration_gives_each_agents_settings_track_and_audit(lock_with):
    remote = {"name": "llm", "use": "ws://localhost:1", "params": {"heat": 0.5}}
    study = Study(agents=["bayes", remote | {"observation": "raw"}])
    text = f"{agents(study)} {analysis(study)}"
    assert "bayes is given records alone, and is audited by exact replay" in text
    assert 'llm (a remote service; params “{"heat": 0.5}”) is given frames and traces' in text
    assert "localhost" not in text
    for claim in ("90% interval", "They leave out llm", "one Holm family of their own"):
        assert (claim in text, claim in analysis(Study())) == (True, False)
    assert agents(Study()) in " ".join(preregistration(lock_with(FILES)).split())


TRIALS = {"development_min": 50, "development_max": 60, "revision": 36, "sham": 7, "episode": 4}
CLAIMS = {
    "tested": "Development lasts 50 to 60 trials. Then every twin, and a newborn that has had none",
    "lead-in": "The rule changes after 0 to 18 of those, and 36 more follow",
    "lasting": "The rule changes after 50 to 60 trials, and 36 more follow",
    "no development": "no effect of development",
    "healthy": "5 fault episodes and 1 with no fault, of 4 trials",
    "shared": "which all the twins of that anchor share",
    "live": "executed apart",
    "competence": "the gated Brier skill on the table before the change",
}


@pytest.mark.parametrize(
    ("keys", "primary", "claims"),
    [
        ({}, "development", {"tested", "lead-in", "healthy", "shared"}),
        ({"execution": "live"}, "development", {"tested", "lead-in", "healthy", "live"}),
        ({}, "frozen", {"tested", "lead-in", "healthy", "shared", "competence"}),
        ({}, "sustained", {"lasting", "no development", "healthy", "shared"}),
        ({"format": 1}, "sustained", {"lasting", "no development", "live"}),
        ({"format": 1}, "frozen", {"lasting", "live"}),
    ],
)
def test_the_design_says_what_was_run_and_nothing_else(keys, primary, claims):
    text = design(Study(trials=TRIALS, analysis={"primary": primary}, **keys))
    assert {name for name, claim in CLAIMS.items() if claim in text} == claims
    assert f"(the {primary} evaluation)" in text


@pytest.mark.parametrize("primary", ["development", "frozen", "sustained"])
def test_only_a_manipulation_that_ends_is_called_a_development(profile, primary):
    examined = {"capabilities": {"twins": "A", "required": "none"}, "ablations": ["contingency"]}
    study = Study(analysis={"primary": primary}, **examined)
    question = " ".join(preregistration(make_lock(study, profile)).split())
    ends = primary != "sustained"
    assert ("after a development in which" in question) == ends
    assert ("ends with development" in analysis(study)) == ends
    assert f"contingency ({'competence' if ends else 'empowerment'})" in analysis(study)
    assert ("revise its categories" in question) == (primary != "frozen")
