import json
from pathlib import Path

import numpy as np
import pytest

from ros2_twins.errors import TwinsError
from ros2_twins.keys import Keys
from ros2_twins.protocol.evaluator import total_variation
from ros2_twins.protocol.runner import TrialRunner
from ros2_twins.study.anchor import draw_anchor
from ros2_twins.study.calibration import calibrate, load_calibration
from ros2_twins.study.file import Study

STUDY = Study(seed=1005, oracle_draws=16)


class Counting(TrialRunner):
    trials, limit = 0, None

    def execute(self, slot, command):
        if self.trials == self.limit:
            raise KeyboardInterrupt
        self.trials += 1
        return super().execute(slot, command)


@pytest.fixture(scope="module")
def measured(simulator, profile, tmp_path_factory):
    """A calibration that was interrupted once, and the number of trials that it took."""
    path = tmp_path_factory.mktemp("calibration") / "calibration.json"
    rig = Counting(simulator.rig(), simulator.perception, Keys(STUDY.seed, "calibration"))
    rig.limit = 24 * 3 + 5
    with pytest.raises(KeyboardInterrupt):
        calibrate(rig, STUDY, profile, "simulation", path, print)
    with pytest.raises(TwinsError, match="3 of 16 records"):
        load_calibration(str(path), STUDY, profile, "rehearsal")
    rig.limit = None
    calibrate(rig, STUDY, profile, "simulation", path, print)
    return str(path), rig.trials


def test_each_cartridge_and_probe_is_measured_once_and_a_resume_repeats_under_a_round(measured):
    assert measured[1] == (18 * 3 + 6) * 16 + 5


def test_calibrated_oracles_agree_with_simulating_the_anchor(measured, profile):
    calibration = load_calibration(measured[0], STUDY, profile, "rehearsal")
    assignment = STUDY.assignments()[0]
    drawn = [draw_anchor(STUDY, profile, assignment, source) for source in (calibration, None)]
    truth, simulated_truth = (protocol.truths["development"] for protocol in drawn)
    oracles, simulated = (protocol.oracles for protocol in drawn)
    assert truth.world == simulated_truth.world
    assert not np.array_equal(oracles.new, simulated.new)
    assert total_variation(oracles.new, simulated.new).mean() < 0.15
    assert np.array_equal(oracles.new, calibration.frequencies(STUDY, truth.world.after))


def test_a_robot_is_never_scored_against_simulated_oracles(measured, profile):
    with pytest.raises(TwinsError, match="needs measured oracles"):
        load_calibration("", STUDY, profile, "hardware")
    with pytest.raises(TwinsError, match="measured in simulation"):
        load_calibration(measured[0], STUDY, profile, "hardware")


def test_a_calibration_of_another_table_or_stroke_is_refused(measured, profile):
    moved = profile.model_copy(
        update={"table": profile.table.model_copy(update={"pad_m": (0.3, 0.2, 0.1)})}
    )
    with pytest.raises(TwinsError, match="another robot profile"):
        load_calibration(measured[0], STUDY, moved, "rehearsal")
    shorter = Study(oracle_draws=16, levels=[{"stroke_mm": 12}])
    with pytest.raises(TwinsError, match="0 of 16 records"):
        load_calibration(measured[0], shorter, profile, "rehearsal")


def test_another_file_is_not_overwritten(simulator, profile, tmp_path):
    (path := tmp_path / "notes.json").write_text('{"mine": 1}')
    with pytest.raises(TwinsError, match="not a calibration"):
        calibrate(simulator.runner(Keys(0, "")), STUDY, profile, "simulation", path, print)
    assert path.read_text() == '{"mine": 1}'


def test_a_sensor_that_does_not_feel_what_it_weighs_is_named_and_measured_again(
    measured, simulator, profile, tmp_path
):
    data = json.loads(Path(measured[0]).read_text())
    (weighed,) = (entry for entry in data["entries"] if entry["subject"]["skill"] == "weigh")
    weighed["records"] = [[0.7, 0.0, 0.0]] * 16
    (path := tmp_path / "calibration.json").write_text(json.dumps(data))
    with pytest.raises(TwinsError, match=r"reads 0\.7 N, and the pad weighs 5\.5 N"):
        load_calibration(str(path), STUDY, profile, "rehearsal")
    rig = Counting(simulator.rig(), simulator.perception, Keys(STUDY.seed, "calibration"))
    calibrate(rig, STUDY, profile, "simulation", path, print)
    assert load_calibration(str(path), STUDY, profile, "rehearsal").entries
    assert rig.trials == 16
