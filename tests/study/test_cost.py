import pytest

from ros2_twins.study.calibration import calibration_size
from ros2_twins.study.cost import Measured, cost
from ros2_twins.study.file import Study


def test_a_cell_of_40_anchors_and_400_trials_takes_133_hours_at_10_s():
    trials = {"development_min": 180, "development_max": 206}
    found = cost(Study(anchors=40, trials=trials), Measured(9, 1e6, 1e8), trial_s=10, swap_s=180)
    assert found["robot_hours"] == pytest.approx(133.3, abs=0.1)
    assert (found["swaps"], found["swap_hours"]) == (40 * 8, 16)
    assert found["cpu_hours"] == pytest.approx(0.1)
    assert (found["disk_gb"], found["robot_disk_gb"]) == pytest.approx((0.14, 4.04))


def test_calibration_measures_each_cartridge_and_probe_once():
    assert calibration_size(Study()) == (3, (18 * 3 + 6) * 96)
