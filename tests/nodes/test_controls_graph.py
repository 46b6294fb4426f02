"""Controls through separate processes, in lock-step, against `twins run`."""

import shutil
from pathlib import Path

import pandas as pd
from std_msgs.msg import Float64MultiArray

from ros2_twins.graph.description import Mode, study_graph
from ros2_twins.nodes import qos


def test_controls_equal_twins_run_also_when_the_probe_is_killed_and_resumed(
    lab, short, twins, tmp_path
):
    shutil.copy(Path(__file__).resolve().parents[2] / "examples" / "counts.py", tmp_path)
    text = Path(short).read_text().replace("anchors: 2", "anchors: 1")
    (study := tmp_path / "controls.yaml").write_text(
        text.replace("trials: {", "trials: {adaptive: 6, ")
        + "controls: [adaptive, novelty, prediction_error, retrospective, untrained]\n"
        + "agents: counts:Counts\nclocks: true\nkeep_raw: none\n"
    )
    assert twins("run", study, "--out", tmp_path / "theirs").returncode == 0
    nodes = study_graph(Mode.LOCKSTEP, str(study), tmp_path / "ours")
    probed = lab.collect(Float64MultiArray, "stream/adaptive_B_E_counts_Counts/record", qos.EVENTS)
    with lab.running(nodes) as processes:
        lab.wait(lambda: len(probed) > 15 + 2, 300)  # two trials after those that it inherits
        processes["/twins/experiment"].kill()
    assert not (tmp_path / "ours" / "results").exists()
    lead = lab.start(*nodes)["/twins/experiment"]
    lab.wait(lambda: lead.poll() is not None, 600)
    assert lead.returncode == 0, lab.log

    def table(run, name):
        return pd.read_csv(tmp_path / run / "results" / "referee" / f"{name}.csv")

    for name in ("scores", "diagnoses", "recovery", "twins", "contrasts"):
        pd.testing.assert_frame_equal(table("ours", name), table("theirs", name), check_exact=True)
    ours, theirs = (
        table(run, "ledger").set_index(["evaluation", "condition"]) for run in ("ours", "theirs")
    )
    assert list(ours.updates) == list(theirs.updates)
    assert ours.updates["main", "U_E"] == 0
    assert (ours.cpu_s["main"] > 0).all()
