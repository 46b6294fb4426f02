"""The shipped audit on a small budget, and on the two designs that it must reject."""

import pandas as pd
import pytest
import yaml

from ros2_twins.protocol.control_agents import CONTROL_AGENTS
from ros2_twins.protocol.format_1 import BinDiagnoser
from ros2_twins.study.loading import study_path

SMALL = {
    "families": ["material"],
    "oracle_draws": 32,
    "trials": {
        "development_min": 36,
        "development_max": 36,
        "revision": 6,
        "checkpoint_every": 3,
        "sham": 9,
        "episode": 3,
        "lead_in": 2,
    },
}


@pytest.fixture
def audit(twins, tmp_path):
    """The command's status, what it printed, and the table of known results."""

    def run(**keys):
        shipped = yaml.safe_load(study_path("audit").read_text())
        (study := tmp_path / "audit.yaml").write_text(yaml.safe_dump(shipped | SMALL | keys))
        done = twins("run", study, "--out", tmp_path / "run", "--jobs", 1)
        assert done.returncode in (0, 1), done.stderr
        table = pd.read_csv(tmp_path / "run" / "results" / "known_results.csv")
        return done.returncode, " ".join(done.stdout.split()), table

    return run


def test_every_control_agent_gives_its_known_result(audit):
    status, said, table = audit()
    assert list(table.known_result[~table.holds]) == []
    assert set(table.agent) == {"bayes", *CONTROL_AGENTS}
    assert (status, "The audit passes." in said) == (0, True)


def test_the_audit_fails_when_the_manipulation_lasts_through_the_test(audit):
    status, said, table = audit(agents=["control-constant"], analysis={"primary": "sustained"})
    assert (status, "DEPARTS control-constant: every τ is exactly 0" in said) == (1, True)
    assert float(table.found[0].split()[-1]) > 0.1


@pytest.mark.long
def test_the_audit_fails_with_a_diagnoser_that_rewards_sharp_answers(audit, monkeypatch):
    for module in ("protocol.twin_host", "analysis.scored_twins"):
        monkeypatch.setattr(f"ros2_twins.{module}.diagnoser_of", lambda _: BinDiagnoser)
    status, said, table = audit(agents=["bayes", "control-constant", "control-flattened"])
    assert (status, "The audit fails" in said) == (1, True)
    departing = table[~table.holds].set_index("agent").known_result
    assert list(departing.index) == ["control-flattened", "bayes"]
    assert "Y_F is within" in departing["control-flattened"]
    assert "false alarms" in departing["bayes"]
