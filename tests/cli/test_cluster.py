"""`twins run --cluster` against real Dask processes on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

import ros2_twins
from ros2_twins import shipped
from ros2_twins.errors import TwinsError
from ros2_twins.robot.profile import load_profile
from ros2_twins.study.cluster_files import pack_inputs
from ros2_twins.study.loading import load_study

STUDY = """\
seed: 1004
anchors: 2
agents: [mine:Mine]
skills: [push, press]
robot: arm.yaml
oracle_draws: 16
trials: {development_min: 9, development_max: 9, revision: 6, checkpoint_every: 3, sham: 2,
  episode: 1, lead_in: 2}
"""
# The agent waits while its worker's folder holds `hold`, so a test can act mid-anchor.
AGENT = """\
import time
from pathlib import Path
from counts import Counts

class Mine(Counts):
    def __init__(self, facts, seed):
        super().__init__(facts, seed)
        self.counts += float(Path(__file__).with_name("prior.txt").read_text())
        while Path("hold").exists():
            Path("held").touch()
            time.sleep(0.02)

class Needy(Counts):
    def learn(self, record):
        import only_on_the_client
"""
HIDDEN = "import sys; sys.modules[{!r}] = None"


def wait_for(condition):
    deadline = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def contents(run):
    files = [*run.glob("bags/*/*"), *run.glob("results/**/*.*")]
    return {path.relative_to(run): path.read_bytes() for path in files}


def assert_refused(status, stderr, *phrases):
    assert status == 2, stderr
    assert stderr.count("twins: error") == 1
    assert "Traceback" not in stderr
    assert "distributed." not in stderr
    for phrase in phrases:
        assert phrase in stderr


def as_in_a_terminal():
    os.setsid()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job inherits it ignored


def with_path(folder):
    path = filter(None, [str(folder), os.environ.get("PYTHONPATH")])
    return os.environ | {"PYTHONPATH": os.pathsep.join(path)}


@contextmanager
def process(folder, *arguments):
    """A Python module that runs and imports in a folder of its own, and logs to `log` there."""
    folder.mkdir(exist_ok=True)
    with (folder / "log").open("w") as log:
        child = subprocess.Popen(
            [sys.executable, "-m", *map(str, arguments)],
            cwd=folder,
            env=with_path(folder),
            stdout=log,
            stderr=log,
            preexec_fn=as_in_a_terminal,
        )
    child.folder, child.said = folder, (folder / "log").read_text
    try:
        yield child
    finally:
        if child.poll() is None:
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()


class Lab:
    """A scheduler that cannot import ros2_twins."""

    def __init__(self, stack, folder):
        self._stack, self._folder = stack, folder
        self.write("scheduler/sitecustomize.py", HIDDEN.format("ros2_twins"))
        self.scheduler = self._start(
            *("scheduler", "dask", "scheduler", "--host", "127.0.0.1", "--port", 0),
            *("--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", "at"),
        )
        file = folder / "scheduler" / "at"
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def _start(self, name, *arguments):
        return self._stack.enter_context(process(self._folder / name, *arguments))

    def write(self, name, text=""):
        (self._folder / name).parent.mkdir(exist_ok=True)
        (self._folder / name).write_text(text)

    def worker(self, name, *options):
        worker = self._start(
            *(name, "dask", "worker", self.address, "--host", "127.0.0.1", "--no-dashboard"),
            *("--dashboard-address", "127.0.0.1:0", "--local-directory", "scratch"),
            *(options or ("--nthreads", 1, "--no-nanny")),
        )
        wait_for(lambda: "Registered to" in worker.said())
        worker.address = worker.said().partition("Start worker at:")[2].split()[0]
        return worker

    def run(self, study, out):
        arguments = "run", study, "--out", out, "--cluster", self.address
        return self._start("client", "ros2_twins", *arguments)


@pytest.fixture
def lab(tmp_path):
    with ExitStack() as stack:
        yield Lab(stack, tmp_path)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A user's study, with a robot, a URDF and an agent that needs a sibling and a data file."""
    home = tmp_path_factory.mktemp("home")
    (home / "study.yaml").write_text(STUDY)
    (home / "mine.py").write_text(AGENT)
    (home / "prior.txt").write_text("0.25")
    shutil.copy(Path(__file__).parents[2] / "examples" / "counts.py", home)
    urdf = (shipped.ROOT / "urdf" / "ur3e_stylus.urdf").read_text()
    (home / "arm.urdf").write_text(urdf.replace('value="0.54"', 'value="0.55"'))
    profile = (shipped.ROOT / "config" / "robots" / "ur3e.yaml").read_text()
    (home / "arm.yaml").write_text(profile.replace("ur3e_stylus.urdf", "arm.urdf"))
    return home


@pytest.fixture
def edited(home, tmp_path):
    def edit(name, old, new):
        copy = shutil.copytree(home, tmp_path / "edited")
        (copy / name).write_text((copy / name).read_text().replace(old, new, 1))
        return copy / "study.yaml"

    return edit


@contextmanager
def out_of_reach(folder):
    away = folder.rename(folder.with_name("away"))
    try:
        yield
    finally:
        away.rename(folder)


@pytest.fixture(scope="module")
def local(twins, home, tmp_path_factory):
    out = tmp_path_factory.mktemp("local") / "run"
    done = twins("run", home / "study.yaml", "--out", out, "--jobs", 1)
    assert done.returncode == 0, done.stderr
    return out


@pytest.mark.long
def test_results_equal_the_local_runs_though_a_worker_is_killed(lab, home, local, tmp_path):
    client = lab.run(home / "study.yaml", tmp_path / "run")
    wait_for(lambda: "Waiting for workers" in client.said())
    with out_of_reach(home):
        lab.write("doomed/hold")
        doomed = lab.worker("doomed")
        lab.worker("survivor", "--nthreads", 2)
        wait_for((doomed.folder / "held").exists)
        doomed.kill()
        assert client.wait(300) == 0, client.said()
    assert contents(tmp_path / "run") == contents(local) != {}
    assert "--nthreads 1" in client.said()
    assert not list(tmp_path.glob("survivor/scratch/**/*.mcap"))


@pytest.mark.long
def test_ctrl_c_and_a_lost_scheduler_keep_the_finished_anchors(lab, home, local, tmp_path):
    study, out = home / "study.yaml", shutil.copytree(local, tmp_path / "run")
    shutil.rmtree(out / "bags" / "material-0001_E")
    kept = contents(out)
    lab.write("worker/hold")
    worker, client = lab.worker("worker"), lab.run(study, out)
    wait_for((worker.folder / "held").exists)
    client.send_signal(signal.SIGINT)
    assert client.wait(60) == 130
    assert "1 of 2 anchors are finished and kept" in client.said()

    client = lab.run(study, out)
    wait_for(lambda: "Resuming" in client.said())
    lab.scheduler.kill()
    assert_refused(client.wait(60), client.said(), f"{lab.address} was lost", "1 of 2 anchors")
    assert contents(out) == kept
    assert not (out / "partial").exists()


@pytest.mark.long
def test_a_worker_with_other_code_or_none_is_named(lab, home, tmp_path):
    copy = tmp_path / "edited" / "ros2_twins"
    shutil.copytree(Path(ros2_twins.__file__).parent, copy)
    shutil.copytree(shipped.ROOT / "sim", copy.parent / "sim")
    with (copy / "keys.py").open("a") as source:
        source.write("EDITED = True\n")
    worker, client = lab.worker("edited"), lab.run(home / "study.yaml", tmp_path / "run")
    assert_refused(client.wait(120), client.said(), worker.address, "another version")
    assert not (tmp_path / "run").exists()
    worker.kill()

    client = lab.run(home / "study.yaml", tmp_path / "run")
    wait_for(lambda: "Waiting for workers" in client.said())
    lab.write("bare/sitecustomize.py", HIDDEN.format("ros2_twins"))
    late = lab.worker("bare")
    assert_refused(client.wait(120), client.said(), late.address, "cannot import")


@pytest.mark.long
def test_what_a_worker_lacks_is_no_failure_of_the_learner(lab, edited, tmp_path):
    study = edited("study.yaml", "mine:Mine", "mine:Needy")
    lab.write("client/only_on_the_client.py")
    worker, client = lab.worker("worker"), lab.run(study, tmp_path / "run")
    assert_refused(client.wait(120), client.said(), worker.address, "only_on_the_client")
    assert not contents(tmp_path / "run")


@pytest.mark.long
@pytest.mark.parametrize("form", ["tcp://127.0.0.1:{}", "127.0.0.1"])
def test_an_unreachable_scheduler_makes_no_folder(twins_process, tiny, tmp_path, form):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = form.format(unheard.getsockname()[1])
        done = twins_process("run", tiny, "--out", tmp_path / "run", "--cluster", address)
    assert_refused(done.returncode, done.stderr, f"cannot reach a Dask scheduler at {address}")
    assert not (tmp_path / "run").exists()


def test_without_dask_the_extra_is_named(twins_process, tiny, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(HIDDEN.format("dask"))
    assert twins_process("--help", env=with_path(tmp_path)).returncode == 0
    done = twins_process(
        "run", tiny, "--out", tmp_path / "run", "--cluster", "", env=with_path(tmp_path)
    )
    assert_refused(done.returncode, done.stderr, "pip install '.[cluster]'")


@pytest.mark.parametrize(
    ("name", "old", "new", "phrase"),
    [
        ("prior.txt", "0.25", "0" * 10**7, "too large to send"),
        ("arm.urdf", "<geometry>", '<geometry><mesh filename="base.stl"/>', "base.stl"),
    ],
    ids=["large folder", "mesh"],
)
def test_files_that_cannot_travel_are_refused(edited, name, old, new, phrase):
    study = load_study(edited(name, old, new))
    with pytest.raises(TwinsError, match=phrase):
        pack_inputs(study, load_profile(study.robot))
