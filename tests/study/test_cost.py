import json

import pytest

from ros2_twins.robot.profile import load_profile
from ros2_twins.study.cost import Measured, computer_cost, robot_cost
from ros2_twins.study.file import Study
from ros2_twins.study.loading import load_study
from ros2_twins.study.robot_time import RobotTime


def test_the_computers_cost_grows_with_the_anchors():
    measured = Measured(cpu_s=9, bytes=1e6, raw_bytes=1e8, raw_share=0.25)
    found = computer_cost(Study(anchors=40), measured)
    assert found == pytest.approx({"cpu_hours": 0.1, "disk_gb": 0.14, "robot_disk_gb": 16.04})


@pytest.mark.parametrize(("trial_s", "hours"), [(None, 16), (10, 40)])
def test_the_hours_add_up_at_the_measured_pace_or_at_a_given_one(trial_s, hours):
    found = robot_cost(
        load_study("stage4"), load_profile("ur3e"), RobotTime(14_400, 57_600, 160), 90, trial_s
    )
    calibration_hours = (12 + 5) * 72 * hours / 14_400 + 4 * 90 / 3600
    assert (found["robot_hours"], found["operator_hours"]) == pytest.approx((hours, 4))
    assert found["total_hours"] == pytest.approx(hours + 4 + calibration_hours)


def test_twins_cost_counts_four_visits_and_more_strokes_than_one_twin_makes(twins, tmp_path):
    (study := tmp_path / "study.yaml").write_text(
        "seed: 1004\nanchors: 10\noracle_draws: 6\ntrials: {development_min: 4, "
        "development_max: 4, revision: 2, checkpoint_every: 1, sham: 1, episode: 7, lead_in: 1}"
    )
    found = json.loads(twins("cost", study, "--sample", "1", "--json").stdout)
    assert found["operator_visits"] == 40
    assert found["robot_trials"] > 10 * (4 + 1 + 6 * 7 + 2)
    # A stroke alone takes 1.3 s, and no way between two takes 4 s.
    assert 1.3 < 3600 * found["robot_hours"] / found["robot_trials"] < 5.3
