"""What a lock and a manifest cover of a user's agent."""

import hashlib
import shutil
from pathlib import Path

import numpy as np
import pytest

from ros2_twins.errors import ComputerError, TwinsError
from ros2_twins.study.agent_files import inspect_agents
from ros2_twins.study.loading import load_study

CORE = """
import importlib
from pathlib import Path
import numpy as np
from counts import Counts

HERE = Path(__file__).parent

class Agent(Counts):
    def __init__(self, facts, seed):
        super().__init__(facts, seed)
        importlib.import_module("mypkg.by_name")
        self.counts += np.load(HERE.parents[1] / "elsewhere" / "w.npy")
        (HERE / "log.txt").write_text("built")
        (HERE / "log.txt").read_text()

    def predict(self, look, commands):
        (HERE / "late.txt").read_text()
        return super().predict(look, commands)

    def latents(self, trials):
        from . import lazy
"""
FILES = {
    "mypkg/__init__.py": "from mypkg.core import Agent",
    "mypkg/core.py": CORE,
    "mypkg/lazy.py": "import helper",
    "mypkg/by_name.py": "",
    "mypkg/late.txt": "",
    "helper.py": "import json",
    "model/net.onnx": "",
}


@pytest.fixture
def lab(tmp_path):
    for name, text in (FILES | {"notes.py": "", "mypkg/plots.py": ""}).items():
        (tmp_path / "lab" / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / "lab" / name).write_text(text)
    shutil.copy(Path(__file__).parents[2] / "examples" / "counts.py", tmp_path / "lab")
    (tmp_path / "elsewhere").mkdir()
    np.save(tmp_path / "elsewhere" / "w.npy", 1.0)
    (tmp_path / "lab" / "study.yaml").write_text('agents: [{use: "mypkg:Agent", files: [model]}]')
    return tmp_path / "lab"


def inspected(lab):
    return inspect_agents(load_study(lab / "study.yaml"))


def test_all_that_the_agent_imports_reads_or_declares_is_hashed_and_nothing_else(lab):
    hashes = inspected(lab).hashes["mypkg:Agent"]
    assert set(hashes) == {*FILES, "counts.py", "w.npy"}
    assert hashes["mypkg/core.py"] == hashlib.sha256(CORE.encode()).hexdigest()


def test_the_hashes_depend_on_neither_the_folder_nor_the_current_one(lab, tmp_path, monkeypatch):
    before = inspected(lab).hashes
    monkeypatch.chdir(tmp_path)
    assert inspected(lab.rename(tmp_path / "moved")).hashes == before


def test_each_edited_file_is_named_between_runs_and_during_one(lab):
    begun = inspected(lab)
    (lab / "helper.py").write_text(FILES["helper.py"])
    begun.require_unchanged()
    np.save(lab.parent / "elsewhere" / "w.npy", 2.0)
    (lab / "model" / "more.bin").touch()
    changes = list(inspected(lab).changes_since(begun.hashes))
    assert [change.split()[0] for change in changes] == ["w.npy", "model/more.bin"]
    with pytest.raises(ComputerError, match=r"w\.npy.* changed during the run"):
        begun.require_unchanged()


def test_format_1_is_held_to_the_one_module_that_it_hashed(lab):
    stored = {"mypkg:Agent": hashlib.sha256(FILES["mypkg/__init__.py"].encode()).hexdigest()}
    files = inspected(lab)
    assert not list(files.changes_since(stored))
    (change,) = files.changes_since({"mypkg:Agent": "0" * 64})
    assert change.startswith("mypkg/__init__.py of the agent mypkg:Agent has changed")


@pytest.mark.parametrize(
    ("name", "text", "phrase"),
    [
        ("mypkg/by_name.py", "raise KeyError('size')", r"cannot be built.*KeyError: 'size'"),
        ("mypkg/by_name.py", "import os; os._exit(3)", r"cannot be built.*status 3"),
        ("mypkg/core.py", CORE.replace("w.npy", "v.npy"), r"cannot be built.*v\.npy"),
        ("mypkg/core.py", CORE.replace("facts, seed):", "facts):"), r"cannot be built.*TypeError"),
        ("study.yaml", 'agents: {use: "mypkg:Agent", files: w.pt}', r"lists the file w\.pt"),
        ("study.yaml", "agents: [{use: bayes, files: [w.pt]}]", "reads no files"),
    ],
    ids=range(6),
)
def test_an_agent_that_cannot_be_built_is_refused(lab, name, text, phrase):
    (lab / name).write_text(text)
    with pytest.raises(TwinsError, match=phrase):
        inspected(lab)
