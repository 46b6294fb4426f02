import pytest

from ros2_twins import shipped
from ros2_twins.errors import TwinsError
from ros2_twins.study.file import Study
from ros2_twins.study.loading import load_study, study_text


def load(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "study.yaml"
    path.write_bytes(text.encode(encoding))
    return load_study(path)


@pytest.mark.parametrize("path", sorted((shipped.ROOT / "config/studies").glob("*.yaml")), ids=str)
def test_every_shipped_study_loads_under_its_own_name(path):
    assert load_study(path.stem).name == path.stem


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("anchor: 5", ["'anchor'", "anchors"]),
        ("anchors: many", ["anchors", "'many'"]),
        ("anchors: 0", ["anchors", "1"]),
        ("anchors: true", ["anchors", "number"]),
        ("anchors: 10000000", ["anchors", "10000"]),
        ("agents: [bays]", ["agents", "'bays'", "bayes"]),
        ("families: [material, Material]", ["families", "twice"]),
        ("changes: [fuse]", ["changes", "split, merge, stable"]),
        ("trials: {revision: 50}", ["trials", "checkpoint_every"]),
        ("trials: {shams: 5}", ["trials", "'shams'", "sham"]),
        ("analysis: {draws: 1000}", ["analysis.draws", "9999"]),
        ("analysis:\n  alpha: 0,05", ["analysis.alpha", "'0,05'"]),
        ("skills: [push]", ["skills", "at least two"]),
        ("probes: [echo]", ["probes", "at least two"]),
        ("families: [occlusion]", ["families", "material+occlusion"]),
        ("families: [material+fog]", ["hardship", "'fog'", "occlusion"]),
        ("capabilities: {twins: A}", ["flips", "stable"]),
        ("capabilities: {twins: [F]}", ["capabilities.twins", "B_E"]),
        ("capabilities: {threshold: 0.2}", ["threshold", "twins"]),
        ("capabilities: {twins: A, threshold: 50}", ["capabilities.threshold", "1"]),
        ("capabilities: {twins: A, thresholds: {flops: 0.2}}", ["'flops'", "flips"]),
        ("capabilities: {twins: A, required: none, choices: 28}", ["choices", "27", "rounds"]),
        ("{capabilities: {twins: A, required: none}, changes: stable}", ["split or merge"]),
        ("{capabilities: {twins: A}, families: material+sequential}", ["reset", "sequential"]),
        ("ablations: all", ["ablations", "twins: A"]),
        ("format: 3", ["format", "1 and 2"]),
        ("format: 0", ["format", "1 and 2"]),
        ("execution: pooled", ["execution", "shared, live"]),
        ("{execution: shared, families: material+sequential}", ["reset", "`live`"]),
        ("trials: {healthy_episodes: -1}", ["trials.healthy_episodes", "0"]),
        ("trials: {lead_in: 1.5}", ["trials.lead_in", "1.5"]),
        ("analysis: {primary: newborn}", ["analysis.primary", "development, frozen, sustained"]),
        ("{analysis: {primary: main}, capabilities: {twins: newborn}}", ["no newborn"]),
        ("seed: 1\nseed: 2", ["duplicate", "seed"]),
        ("seed: 1\nSeed: 2", ["twice", "seed"]),
        ("- a list", ["key: value"]),
        ("name: " + "x" * 200_000, ["too large"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_error_names_the_key_and_what_is_valid(tmp_path, text, phrases):
    with pytest.raises(TwinsError) as caught:
        load(tmp_path, text)
    for phrase in phrases:
        assert phrase in str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_people_type_it_equals_the_clean_one(tmp_path, encoding):
    typed = "\r\nAnchors: '8'\r\n\r\nAGENTS: Bayes\r\nskills: push, Lift\r\ntrials:\r\n"
    assert load(tmp_path, typed, encoding) == Study(anchors=8, skills=("push", "lift"))


def test_capabilities_ablations_and_hardships_as_people_type_them_equal_the_clean_ones(tmp_path):
    typed = (
        "Families: Material + Tool\nablations: Update-lock, unlinking\n"
        "capabilities: {Twins: 'a, b_e', required: [Risk coverage], thresholds: {Regret: 0}}\n"
    )
    rule = {"twins": ["A", "B_E"], "required": ["risk_coverage"], "thresholds": {"regret": 0.0}}
    clean = {"families": ["material+tool"], "ablations": ["update_lock", "unlinking"]}
    study = load(tmp_path, typed)
    assert study == Study(capabilities=rule, **clean)
    assert study.capabilities.gated == ("revision", "risk_coverage")
    (change,) = study.differences(Study(capabilities=rule | {"thresholds": {}}, **clean))
    assert change.startswith("capabilities.thresholds was")


def test_an_unknown_study_lists_the_shipped_ones():
    with pytest.raises(TwinsError, match="quickstart"):
        load_study("quikstart")


def test_more_anchors_extend_the_assignment_list_and_keep_it_balanced():
    few, many = Study(anchors=4).assignments(), Study(anchors=10).assignments()
    assert many[:4] == few
    assert [a.change for a in many].count("split") == 5


def budget(study):
    return study.trials.development_max, study.trials.revision, study.trials.healthy_episodes


@pytest.mark.parametrize("text", ["seed: 0", "format: 1", "Format: '1'", "format: 2"])
def test_a_file_that_names_no_evaluation_gets_development_on_shared_trials(tmp_path, text):
    study = load(tmp_path, text)
    assert (study.format, study.evaluations, study.execution) == (2, ("development",), "shared")
    assert (*budget(study), study.trials.lead_in) == (144, 72, 1, 18)
    tested = "E", "C_E", "B_E", "D", "A", "C_A", "B_A", "newborn"
    tests = [f"test_{twin}-bayes" for twin in tested]
    assert [stream.name for stream in study.streams()] == ["E", "D", "A-bayes", *tests, "frozen"]


@pytest.mark.parametrize(
    ("text", "primary", "evaluations", "controls"),
    [
        ("analysis: {primary: Main}", "sustained", "sustained", ""),
        ("analysis: {primary: frozen}", "frozen", "development", ""),
        ("{analysis: {primary: adaptive}, controls: adaptive}", "development", "development", ""),
        ("controls: [untrained, random]", "development", "development", "random"),
        ("controls: [adaptive, persistent]", "development", "development sustained", "sustained"),
        ("controls: [persistent, sustained]", "development", "development sustained", "sustained"),
        (
            "{analysis: {primary: main}, controls: [adaptive, persistent, untrained]}",
            *("sustained", "sustained development", "development untrained"),
        ),
    ],
)
def test_an_old_name_means_what_took_its_place(tmp_path, text, primary, evaluations, controls):
    study = load(tmp_path, text)
    assert study.analysis.primary == primary
    assert (" ".join(study.evaluations), " ".join(study.controls)) == (evaluations, controls)
    assert load(tmp_path, study_text(study)) == study


def test_sustained_has_longer_defaults_and_keeps_what_is_given():
    plan = {"primary": "sustained"}
    assert budget(Study(analysis=plan)) == (168, 144, 1)
    given = {"development_max": 144, "revision": 72, "healthy_episodes": 0}
    assert budget(Study(analysis=plan, trials=given)) == (144, 72, 0)
    assert budget(Study()) == (144, 72, 1)


@pytest.mark.parametrize(
    ("text", "execution"),
    [
        ("Execution: Live", "live"),
        ("families: material+sequential", "live"),
        ("families: [material, material+sequential]", "shared"),
    ],
)
def test_trials_are_shared_unless_the_file_declines_or_no_table_resets(tmp_path, text, execution):
    assert load(tmp_path, text).execution == execution


_SPELT_OUT = (
    "trials: {development_min: 120, development_max: 168, revision: 144, checkpoint_every: 12, "
    "sham: 18, episode: 9, episodes_per_site: 1"
)
_FAMILIES = "families: [material, context, relational]\n"
_HARDSHIPS = (
    "occlusion viewpoint tool reversible irreversible disagreement correlated concurrent sequential"
)
RELEASED = {
    "disturbed": _SPELT_OUT + "}\ndisturbances: {latency_ms: 30, jitter_ms: 10, "
    "dropped_frames_percent: 5, wear_percent_per_100_trials: 1, "
    "table_drift_mm_per_100_trials: 0.1, force_drift_percent_per_100_trials: 0.5}\n"
    "analysis: {alpha: 0.05, draws: 9999, equivalence_margin: 0.05}",
    "pilot": _FAMILIES + "agents: [bayes, ensemble, perspective]",
    "quickstart": _SPELT_OUT
    + ", adaptive: 72}\ncontrols: [adaptive, prediction_error, untrained]\n"
    "analysis: {primary: main, alpha: 0.05, draws: 9999, equivalence_margin: 0.05}",
    "referee": "controls: all\nclocks: true",
    "shakedown": "trials: {development_min: 18, development_max: 18, revision: 4, "
    "checkpoint_every: 2, sham: 2, episode: 2}",
    "stage1": _FAMILIES + "agents: [bayes, ensemble]\n"
    "analysis: {primary: main, alpha: 0.05, min_effect: 0.1, power: 0.8}",
    "stage2": _FAMILIES + "agents: [bayes, ensemble, perspective]\n"
    "changes: [split, merge, stable]\ncapabilities: {twins: [A], required: all, threshold: 0.5}\n"
    "ablations: all",
    "stage3": "agents: [bayes, ensemble]\nfamilies: material, "
    + ", ".join(f"material+{name}" for name in _HARDSHIPS.split()),
}
"""The studies of version 0.1, less their seeds and numbers of anchors."""


@pytest.mark.parametrize("name", RELEASED)
def test_a_study_of_version_0_1_opens_and_keeps_its_design_if_it_was_planned_so(tmp_path, name):
    typed = load(tmp_path, f"format: 1\nname: {name}\nrobot: ur3e\n{RELEASED[name]}")
    named = "sustained" if "primary: main" in RELEASED[name] else "development"
    assert (typed.format, typed.evaluations[0], typed.execution) == (2, named, "shared")
    planned = load_study(tmp_path / "study.yaml", planned_earlier=True)
    assert (planned.format, planned.evaluations, planned.execution) == (1, ("sustained",), "live")
    assert budget(planned) == ((18, 4, 0) if name == "shakedown" else (168, 144, 0))
    assert Study.model_validate(planned.model_dump(mode="json")) == planned
    names = [stream.name for stream in planned.streams()]
    assert not [name for name in names if "test_" in name or name == "frozen"]
    assert ("adaptive_D-bayes" in names) == (name in ("quickstart", "referee"))


def test_all_means_what_it_meant_in_a_study_that_was_planned_with_version_0_1():
    keys = {"controls": "all", "capabilities": {"twins": "all", "required": "none"}}
    study = load_study(keys, planned_earlier=True)
    assert " ".join(study.controls) == (
        "adaptive persistent random coverage novelty prediction_error oracle retrospective "
        "untrained"
    )
    assert " ".join(study.capabilities.twins) == "E C_E B_E D A C_A B_A"


@pytest.mark.parametrize(
    "keys",
    [
        {"execution": "shared"},
        {"analysis": {"primary": "development"}},
        {"trials": {"healthy_episodes": 2}},
    ],
    ids=str,
)
def test_a_study_that_was_planned_with_version_0_1_refuses_the_new_design(keys):
    with pytest.raises(TwinsError, match="was planned with version"):
        load_study(keys, planned_earlier=True)
