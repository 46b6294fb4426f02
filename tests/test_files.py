import os
import subprocess
import sys

import pytest

from ros2_twins.files import replace_folder, restore_folder

OLD = {"a.csv": b"old", "stale/b.csv": b"old", "report.html": b"old"}
NEW = {"a.csv": b"new", "paper/c.tex": b"new", "report.html": b"new"}
MINE = {"paper/draft.tex": b"mine"}
KILLED_AT_THE_NTH_STEP = f"""
import itertools, os, pathlib, sys
from ros2_twins.files import replace_folder
steps = itertools.count()
def step(event, _):
    if event.startswith(("open", "os.")) and next(steps) == int(sys.argv[2]):
        os._exit(9)
sys.addaudithook(step)
replace_folder(pathlib.Path(sys.argv[1]), {NEW!r})
"""


def held(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def filled(folder):
    folder.parent.mkdir(exist_ok=True)
    replace_folder(folder, OLD)
    (folder / "paper").mkdir()
    (folder / "paper" / "draft.tex").write_bytes(b"mine")
    return folder


def test_killed_at_any_step_a_folder_is_all_old_or_all_new_and_keeps_the_users_files(tmp_path):
    found = []
    for step in range(200):
        folder = filled(tmp_path / str(step) / "results")
        done = subprocess.run([sys.executable, "-c", KILLED_AT_THE_NTH_STEP, folder, str(step)])
        assert held(folder) in ({}, OLD | MINE, NEW | MINE)
        restore_folder(folder)
        found.append([OLD | MINE, NEW | MINE].index(held(folder)))
        assert os.listdir(folder.parent) == ["results"]  # noqa: PTH208
        if not done.returncode:
            break
    assert (found[0], found[-1], found) == (0, 1, sorted(found))


def test_a_write_that_fails_leaves_the_old_files(tmp_path):
    folder = filled(tmp_path / "results")
    with pytest.raises(OSError, match="too long"):
        replace_folder(folder, NEW | {"x" * 300: b""})
    assert held(tmp_path) == {f"results/{name}": data for name, data in (OLD | MINE).items()}


def test_a_folder_that_is_a_link_stays_one(tmp_path):
    (link := tmp_path / "link").symlink_to(filled(tmp_path / "disk" / "results"))
    replace_folder(link, NEW)
    assert (link.is_symlink(), held(link)) == (True, NEW | MINE)
