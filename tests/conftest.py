import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from ros2_twins.robot.profile import load_profile
from ros2_twins.study.anchor import simulator_for
from ros2_twins.study.file import Study

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
threadpool_limits(1)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker takes the ROS tests in turn, as a second graph would starve a real-time one.

    They start first, since they take longest. The command line's tests stay together, and other
    files whole, to share their fixtures.
    """
    items.sort(key=lambda i: (i.path.parent.name != "nodes", not i.get_closest_marker("realtime")))
    for item in items:
        folder = item.path.parent.name
        group = folder if folder in ("nodes", "cli") else item.path.stem + folder
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session")
def shared_data():
    path = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not path.is_dir():
        pytest.skip("other people's reference data is not beside this checkout")
    return path


@pytest.fixture(scope="session")
def study():
    return Study()


@pytest.fixture(scope="session")
def facts(study):
    return study.facts()


@pytest.fixture(scope="session")
def profile(study):
    return load_profile(study.robot)


@pytest.fixture(scope="session")
def simulator(study, profile):
    return simulator_for(study, profile)


@pytest.fixture(scope="session")
def twins():
    """Run the real command in a process of its own."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "ros2_twins", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)

    return run
