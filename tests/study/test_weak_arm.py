import pytest

from ros2_twins.errors import TwinsError
from ros2_twins.robot.profile import Profile, load_profile
from ros2_twins.robot.skills import Strokes
from ros2_twins.study.file import load_inventory
from ros2_twins.study.joint_loads import JointLoads
from ros2_twins.study.loading import load_study
from ros2_twins.study.startup import check_study
from ros2_twins.study.weak_arm_checks import check_weak_arm
from ros2_twins.worlds.families import FAMILIES
from ros2_twins.worlds.loads import load_n
from ros2_twins.worlds.world import Change

LIGHT = load_profile("so101_light")
STUDY = {"families": ["relational"], "inventory": "light", "robot": "so101_light"}


def test_the_light_shelf_builds_every_family_with_its_forces_scaled():
    shelf = load_inventory("light")
    shelf.require(FAMILIES, [Change.SPLIT])
    for nominal in (c for family in FAMILIES.values() for c in family.cartridges):
        for skill in ("push", "lift", "press"):
            scaled_n = load_n(shelf.built(nominal), skill, 0.014, shelf.scale * 2000)
            assert scaled_n == pytest.approx(shelf.scale * load_n(nominal, skill, 0.014))


def test_an_inventory_is_stored_with_its_scale_only_if_it_has_one():
    assert "scale" not in load_inventory("standard").model_dump()
    light = load_inventory("light")
    assert light.model_validate_json(light.model_dump_json()).scale == light.scale


def test_only_the_light_parts_keep_every_joint_under_half_of_its_stall_torque():
    def most(inventory):
        study = load_study({"families": list(FAMILIES), "inventory": inventory})
        joints = JointLoads(LIGHT, study, strokes)
        return max(load.share for load in (*joints.of_strokes(), *joints.of_returns()))

    strokes = Strokes(LIGHT, [0.016])
    assert most("light") < 0.5 < most("standard")


def test_a_lift_adds_to_the_arms_weight(tmp_path):
    study, strokes = load_study(STUDY), Strokes(LIGHT, [0.016])
    text = LIGHT.urdf_path.read_text().replace('<mass value="0.01"/>', '<mass value="0.11"/>')
    (urdf := tmp_path / "arm.urdf").write_text(text)
    before, after = (
        next(one for one in JointLoads(p, study, strokes).of_strokes() if "lift" in one.motion)
        for p in (LIGHT, LIGHT.model_copy(update={"urdf": str(urdf)}))
    )
    lift = next(command for command in study.facts().commands if command.skill == "lift")
    lever_m = abs(strokes.arm.jacobian(strokes.trajectory(lift).values[-1])[1, 2])
    assert after.share - before.share == pytest.approx(0.1 * 9.81 * lever_m / 1.62, rel=1e-3)


@pytest.mark.parametrize(
    ("servos", "stiff", "failed"),
    [
        ({"weight_compensated": True}, False, {"play", "yield", "resolution"}),
        ({"play_rad": 0}, False, {"sag", "yield", "resolution"}),
        ({"play_rad": 0}, True, set()),
    ],
)
def test_a_cause_that_is_switched_off_is_not_named(servos, stiff, failed):
    data = LIGHT.model_dump() | {"stiffness_n_m_rad": {}} if stiff else LIGHT.model_dump()
    profile = Profile.model_validate(data | {"servos": data["servos"] | servos})
    findings = check_weak_arm(profile, load_study(STUDY), Strokes(profile, [0.016]))
    assert {finding.check for finding in findings if finding.level == "FAIL"} == failed


@pytest.mark.parametrize("rig", ["simulation", "hardware"])
def test_a_study_is_refused_with_its_causes_before_anything_is_written(tmp_path, rig):
    with pytest.raises(TwinsError, match=r"(?s)valid study.*sag:.*play:.*yield:.*resolution:"):
        check_study(STUDY, tmp_path / "run", rig=rig)
    assert not (tmp_path / "run").exists()
