import json
import shutil
from pathlib import Path

import pytest

from ros2_twins import shipped
from ros2_twins.errors import TwinsError
from ros2_twins.study import lock as locking
from ros2_twins.study import manifest
from ros2_twins.study.file import MAX_ANCHORS, Study
from ros2_twins.study.folder import RunFolder
from ros2_twins.study.loading import load_study, study_text
from ros2_twins.study.lock import LOCK_FILE, LockFiles, make_lock
from ros2_twins.study.startup import check_study


@pytest.fixture
def source(tmp_path, profile):
    (path := tmp_path / "lab" / "mine.yaml").parent.mkdir()
    path.write_text("seed: 5\nanchors: 40\n")
    lock = make_lock(load_study(path), profile)
    LockFiles(path).lock.write_bytes(LOCK_FILE.dump_json(lock))
    LockFiles(path).held_out.write_text(study_text(lock.study(held_out=True)))
    return path


@pytest.fixture
def start(tmp_path):
    """What `twins run` does before it records."""

    def run(path, reason="", out=tmp_path / "run", **overrides):
        with check_study(path, out, deviate=reason, **overrides).folder() as folder:
            return folder

    return run


def deviations(folder):
    return [(d.what, d.reason) for d in RunFolder(folder.path).manifest.deviations]


def test_a_locked_run_shares_no_anchor_with_any_pilot_of_its_seed(source, start):
    largest_pilot = {a.anchor for a in Study(seed=5, anchors=MAX_ANCHORS).assignments()}
    assigned = start(source).manifest.assignments
    assert len(assigned) == 40
    assert largest_pilot.isdisjoint(assignment.anchor for assignment in assigned)


def test_the_held_out_seed_follows_from_everything_that_is_locked_and_from_nothing_else(
    profile, monkeypatch
):
    def seed(**changes):
        lock = make_lock(Study(**changes), profile)
        assert lock.study(held_out=True).families == ("containers",)
        assert lock.study(held_out=True).seed == int(lock.sha256[:12], 16)
        return lock.study(held_out=True).seed

    seeds = [seed(), seed(seed=1), seed(analysis={"alpha": 0.01})]
    monkeypatch.setattr(locking, "library_versions", dict)
    assert seed(agent_folder="/elsewhere") == seeds[0]
    monkeypatch.setattr(locking, "code_digest", lambda: "other code")
    assert len({*seeds, seed()}) == 4


def test_the_held_out_family_cannot_be_locked_among_the_others(profile):
    with pytest.raises(TwinsError, match="containers is held out"):
        make_lock(Study(families=("material", "containers")), profile)


def test_comments_order_case_and_a_move_are_no_edit(source, start, tmp_path):
    source.write_text("# ours\r\nAnchors: 40\r\nseed: 5\r\nagents: Bayes\r\n")
    assert deviations(start(shutil.move(source.parent, tmp_path / "moved") / source.name)) == []


@pytest.mark.parametrize("held_out", [False, True])
def test_an_edit_is_refused_unless_the_user_insists(source, start, held_out):
    path = LockFiles(source).held_out if held_out else source
    path.write_text(path.read_text().replace("anchors: 40", "anchors: 60"))
    with pytest.raises(TwinsError, match=r"is locked, but anchors was 40 and is now 60.*--deviate"):
        start(path)
    folder = start(path, "more\n time")
    assert deviations(folder) == [("anchors was 40 and is now 60", "more time")]
    assert folder.manifest.registration.held_out == held_out
    for again in (path, folder.path / "study.yaml"):
        assert deviations(start(again)) == deviations(folder)


def test_a_flag_is_an_edit_too(source, start):
    with pytest.raises(TwinsError, match="seed was 5 and is now 6"):
        start(source, seed=6)


def test_other_code_in_mid_run_is_refused_or_added_to_the_deviations(source, start, monkeypatch):
    start(source)
    monkeypatch.setattr(manifest, "code_digest", lambda: "0" * 64)
    monkeypatch.setattr(manifest, "library_versions", lambda: {"numpy": "9"})
    with pytest.raises(TwinsError, match="the code of ros2_twins has changed"):
        start(source)
    code, library = deviations(start(source, "a bug fix"))
    assert code[0].endswith("is now 000000000000)")
    assert (code[1], library[0][-8:], library[1]) == ("a bug fix", "is now 9", "")
    declared = deviations(start(source, "the camera was replaced"))
    assert declared == [code, library, (declared[2][0], "the camera was replaced")]


def test_another_robot_or_an_edited_agent_is_refused(source, start, profile):
    text = (shipped.ROOT / "config" / "robots" / "ur3e.yaml").read_text()
    (robot := source.with_name("ur3e")).write_text(text.replace("/joint_states", "/joints"))
    with pytest.raises(TwinsError, match="the robot's profile or URDF has changed"):
        start(source, robot=str(robot))
    robot.unlink()
    agent = Path(shutil.copy(Path(__file__).parents[2] / "examples" / "counts.py", source.parent))
    source.write_text("agents: counts:Counts")
    LockFiles(source).lock.write_bytes(LOCK_FILE.dump_json(make_lock(load_study(source), profile)))
    agent.write_text(agent.read_text().replace("keep=0.9", "keep=0.8"))
    with pytest.raises(TwinsError, match="counts\\.py of the agent counts:Counts has changed"):
        start(source)


def test_a_begun_run_resumes_after_a_move_with_its_agent(source, start, profile, tmp_path):
    shutil.copy(Path(__file__).parents[2] / "examples" / "counts.py", source.parent)
    source.write_text("agents: counts:Counts")
    LockFiles(source).lock.write_bytes(LOCK_FILE.dump_json(make_lock(load_study(source), profile)))
    start(source)
    folder = start(shutil.move(source.parent, tmp_path / "moved") / source.name)
    assert deviations(folder) == []
    assert RunFolder(folder.path).study.agent_folder == str(tmp_path / "moved")


def test_a_begun_run_does_not_suggest_a_reason_that_cannot_help(source, start):
    start(source)
    with pytest.raises(TwinsError, match=r"seed was 5 and is now 6.*another --out"):
        start(source, seed=6)


@pytest.mark.parametrize("edit", [('"anchors":40', '"anchors":60'), ('_on":"2', '_on":"1')])
def test_an_edited_lock_is_refused_even_with_a_reason(source, start, edit):
    file = LockFiles(source).lock
    file.write_text(file.read_text().replace(*edit))
    with pytest.raises(TwinsError, match="no longer has its hash"):
        start(source, "why not", anchors=60)


def test_removing_the_lock_does_not_free_its_run_or_its_held_out_study(source, start, profile):
    folder = start(source)
    LockFiles(source).lock.unlink()
    assert start(source).manifest == folder.manifest
    held_out = LockFiles(source).held_out
    with pytest.raises(TwinsError, match=r"put mine\.lock\.json back"):
        start(held_out, out=source.parent / "new")


def test_a_run_cannot_be_locked_after_it_began(source, start, profile, tmp_path):
    (unlocked := tmp_path / "free.yaml").write_text("{seed: 5, anchors: 40, first_anchor: 10000}")
    start(unlocked)
    with pytest.raises(TwinsError, match="did not begin under this lock"):
        start(source)


@pytest.mark.parametrize("stored_format", [1, 2])
def test_an_unlocked_run_resumes_under_other_code_only_on_record(start, monkeypatch, stored_format):
    file = start("quickstart").path / "manifest.json"
    assert deviations(start("quickstart")) == []
    if stored_format == 1:
        stored = json.loads(file.read_text()) | {"format": 1, "package_version": "0.1.0"}
        new = "code_sha256", "libraries", "deviations"
        file.write_text(json.dumps({key: stored[key] for key in stored if key not in new}))
    else:
        monkeypatch.setattr(manifest, "code_digest", lambda: "0" * 64)
    before = file.read_bytes()
    with pytest.raises(TwinsError, match=r"the code of ros2_twins has changed.*--deviate"):
        start("quickstart")
    assert file.read_bytes() == before
    ((what, reason),) = deviations(start("quickstart", "an upgrade"))
    assert (what.startswith("the code of ros2_twins"), reason) == (True, "an upgrade")
    assert deviations(start("quickstart")) == [(what, reason)]


def test_a_new_unlocked_run_has_nothing_to_deviate_from(start):
    with pytest.raises(TwinsError, match="nothing to deviate from"):
        start("quickstart", "why not")
