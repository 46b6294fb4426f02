import shutil

import pytest

TINY = """\
name: tiny
seed: 1001
anchors: 3
changes: [split, merge]
oracle_draws: 32
keep_raw: first
trials: {development_min: 24, development_max: 30, revision: 24, sham: 9, episode: 2, lead_in: 6}
"""


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    path = tmp_path_factory.mktemp("study") / "tiny.yaml"
    path.write_text(TINY)
    return path


@pytest.fixture(scope="session")
def finished(twins, tiny, tmp_path_factory):
    """A whole run with one job, and what it printed. Tests must not change it."""
    out = tmp_path_factory.mktemp("finished") / "run"
    done = twins("run", tiny, "--out", out, "--jobs", 1)
    assert done.returncode == 0, done.stderr
    return out, done


@pytest.fixture
def copied(finished, tmp_path):
    return shutil.copytree(finished[0], tmp_path / "moved here")
