import os
import resource
from pathlib import Path

import pytest

from ros2_twins.files import write_together


def held(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_a_write_that_fails_replaces_nothing(tmp_path):
    write_together(tmp_path, old := {"a.csv": "old", "b.csv": "old"})
    with pytest.raises(OSError, match="too long"):
        write_together(tmp_path, {"a.csv": "new", "x" * 300: "new"})
    assert held(tmp_path) == old


def test_the_working_directory_and_the_users_files_stay(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("notes.txt").write_text("mine")
    for text in ("old", "new"):
        write_together(Path(), {"a.csv": text})
    assert held(Path()) == {"notes.txt": "mine", "a.csv": "new"}


def test_a_replication_that_runs_out_of_room_leaves_no_tables(twins_process, tmp_path):
    """The estimands would fit, and the anchors' tables do not."""
    done = twins_process(
        *("replicate", "synthetic", "--out", tmp_path, "--reference-anchors", 1000),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert (done.returncode, held(tmp_path)) == (2, {})
