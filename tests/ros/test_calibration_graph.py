import json

import pytest

from ros2_twins.keys import Keys
from ros2_twins.ros.graphs import Mode, calibration_graph
from ros2_twins.ros.processes import NodeSpec
from ros2_twins.study.calibration.measure import calibrate
from ros2_twins.study.loading import load_study


@pytest.mark.long
def test_the_graph_measures_a_station_again_with_the_in_process_rigs_records(
    lab, simulator, profile, tmp_path
):
    study, path = load_study("shakedown"), tmp_path / "calibration.json"
    rig = simulator.runner(Keys(study.seed, "calibration"))
    calibrate(rig, study, profile, "simulation", path, print, station=2)
    whole, spoilt = json.loads(path.read_text()), json.loads(path.read_text())
    spoilt["entries"][0]["strokes"][0]["values"][0] += 0.5
    path.write_text(json.dumps(spoilt))
    nodes = calibration_graph("shakedown", path, None, Mode.LOCKSTEP, station=2, again=True)
    assert lab.start(*nodes)["/twins/calibration"].wait(300) == 0, lab.log
    assert json.loads(path.read_text()) == whole


def test_the_simulator_is_not_taken_for_a_robot(lab, short, tmp_path):
    nodes = calibration_graph(short, tmp_path / "calibration.json", None)
    lead = lab.start(NodeSpec("tabletop_sim"), *nodes)["/twins/calibration"]
    lab.wait(lambda: lead.poll() is not None)
    assert lead.returncode == 2
    assert "a tabletop_sim is running" in lab.log
    assert not (tmp_path / "calibration.json").exists()
