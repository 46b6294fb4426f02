"""The whole command, at a size that only a test would want."""

import json
import re
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

from ros2_twins.analysis.phi import phi_r
from ros2_twins.cli import replicate as command
from ros2_twins.errors import TwinsError
from ros2_twins.replication.perspective import measures, study
from ros2_twins.replication.perspective.sizes import FollowUp, Size
from ros2_twins.replication.perspective.store import Store
from ros2_twins.replication.perspective.training import Replay

TINY = Size(seeds=2, training_episodes=2, replay_episodes=2)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("perspective")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(command, "QUICK", TINY)
        command.perspective(out, quick=True, seed=1000, follow_up=list(FollowUp))
    return out


def test_the_summary_keeps_the_file_contract(folder):
    summary = pd.read_csv(folder / "summary.csv")
    assert list(summary.columns[:4]) == ["cohort", "measure", "mean", "sd"]
    for cohort in ("trained", "untrained", "no_stop_gradient", "plain_gru", "step_0", "step_480"):
        rows = summary[summary.cohort == cohort].set_index("measure")
        assert np.isfinite(rows.loc[list(measures.QUANTITIES), ["mean", "sd"]]).all(axis=None)


def test_the_last_checkpoint_is_the_trained_cohort_and_the_ablation_is_not(folder):
    phi = pd.read_csv(folder / "episodes.csv").groupby("cohort").phi_r.agg(list)
    assert phi["step_480"] == phi["trained"]
    assert phi["step_0"] != phi["trained"] != phi["no_stop_gradient"]
    assert phi["step_0"] != phi["untrained"]


def test_the_report_has_every_section_and_says_that_it_is_small(folder):
    page = (folder / "report.html").read_text()
    assert len(re.findall("<h2>Follow-up", page)) == 3
    assert 'class="banner">This is a quick look' in page
    assert "nan" not in re.sub('src="[^"]*"', "", page)


def test_an_interrupted_training_resumes_to_the_same_bits(tmp_path):
    size, counted = Size(2, 7, 2), []

    def run(name, stop_at=None):
        @contextmanager
        def progress(label, total, done):
            def advance():
                counted.append(done)
                if len(counted) == stop_at:
                    raise KeyboardInterrupt

            yield advance

        (tmp_path / name).mkdir(exist_ok=True)
        return study.run(Store(tmp_path / name, 1000, size), 1000, size, (), progress)

    with pytest.raises(KeyboardInterrupt):
        run("cut", stop_at=6)
    resumed = run("cut")
    assert counted == [0] * 6 + [5] * 2
    pd.testing.assert_frame_equal(resumed, run("whole"), check_exact=True)


def test_another_replications_folder_is_refused(folder):
    with pytest.raises(TwinsError, match="seed is 1000, not 1"):
        Store(folder, 1, TINY)
    assert json.loads((folder / "perspective.json").read_text())["format"] == 1


def test_a_damaged_checkpoint_is_named(tmp_path):
    store = Store(tmp_path, 0, TINY)
    (tmp_path / "checkpoints" / "trained-latest.npz").write_bytes(b"PK\x03\x04 cut")
    with pytest.raises(TwinsError, match=r"trained-latest\.npz is missing or damaged"):
        store.episodes_done("trained")


def test_the_windows_are_the_papers_and_no_switch_has_no_net_effect():
    g = np.random.default_rng(0).normal(size=(2, 500, 12)).cumsum(axis=1)
    same, t = Replay(g, g, np.zeros((2, 500))), np.arange(1, 501)
    found = measures.regime_change(same, same)
    pre, equal, post = (
        phi_r(g[:, (a < t) & (t <= b)]).downward for a, b in ((80, 320), (140, 320), (320, 500))
    )
    assert found["downward_change_switch"] == pytest.approx(post - pre)
    assert found["downward_change_equal"] == pytest.approx(post - equal)
    assert not found["downward_change_net"].any()
