import pytest

from ros2_twins import shipped
from ros2_twins.errors import TwinsError
from ros2_twins.study.file import Study, load_study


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
        ("format: 2", ["format", "1"]),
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
