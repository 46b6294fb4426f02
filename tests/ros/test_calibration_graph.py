import json

import pytest

from ros2_twins.keys import Keys
from ros2_twins.ros.graphs import Mode, calibration_graph
from ros2_twins.ros.processes import NodeSpec
from ros2_twins.study.calibration import calibrate
from ros2_twins.study.file import load_study


@pytest.mark.long
def test_the_graph_finishes_a_calibration_with_the_in_process_rigs_records(
    lab, twins, short, simulator, profile, tmp_path
):
    study, path = load_study(short), tmp_path / "calibration.json"
    rig = simulator.runner(Keys(study.seed, "calibration"))
    calibrate(rig, study, profile, "simulation", path, print)
    whole, cut = json.loads(path.read_text()), json.loads(path.read_text())
    for entry in cut["entries"][-8:]:
        del entry["records"][-1]
    path.write_text(json.dumps(cut))
    lead = lab.start(*calibration_graph(short, path, None, Mode.LOCKSTEP))["/twins/calibration"]
    assert lead.wait(300) == 0, lab.log
    assert json.loads(path.read_text()) == whole
    path.write_text(json.dumps(cut))
    done = twins("calibrate", "oracles", short, "--out", path, "--simulated")
    assert done.returncode == 0, done.stderr
    assert json.loads(path.read_text()) == whole


def test_the_simulator_is_not_taken_for_a_robot(lab, short, tmp_path):
    nodes = calibration_graph(short, tmp_path / "calibration.json", None)
    lead = lab.start(NodeSpec("tabletop_sim"), *nodes)["/twins/calibration"]
    lab.wait(lambda: lead.poll() is not None)
    assert lead.returncode == 2
    assert "a tabletop_sim is running" in lab.log
    assert not (tmp_path / "calibration.json").exists()
