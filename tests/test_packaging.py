"""The package as pip and colcon install it, used from outside the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
USE = """
import ros2_twins
from ros2_twins.report.page import templates
from ros2_twins.robot.profile import load_profile
from ros2_twins.robot.dimensions import STATION_URDF
from ros2_twins.study.loading import load_study
study = load_study("quickstart")
print(ros2_twins.__file__, load_profile(study.robot).urdf_path, STATION_URDF, sep="\\n")
print(templates().get_template("run.html").filename)
for name in ("view/twins.rviz", "view/foxglove.json", "rosbag2/qos.yaml"):
    print(ros2_twins.shipped.ROOT / "config" / name)
"""


@pytest.fixture
def source(tmp_path):
    left_out = shutil.ignore_patterns(".*", "runs", "build", "install", "log", "*.egg-info")
    return shutil.copytree(ROOT, tmp_path / "src" / "ros2_twins", ignore=left_out)


def assert_self_contained(site, elsewhere):
    environment = os.environ | {"PYTHONPATH": str(site)}
    found = subprocess.check_output([sys.executable, "-c", USE], env=environment, cwd=elsewhere)
    for path in map(Path, found.decode().splitlines()):
        assert path.is_file()
        assert path.is_relative_to(site)


@pytest.mark.long
def test_a_wheel_holds_every_file_that_a_run_needs(source, tmp_path):
    subprocess.run([sys.executable, "-m", "build", "-wnx", "-o", tmp_path, source], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    assert_self_contained(tmp_path / "site", tmp_path)


@pytest.mark.long
def test_colcon_builds_it_with_twins_where_ros2_run_looks(source, tmp_path):
    colcon = [sys.executable, "-m", "colcon", "build", "--paths", source]
    subprocess.run(colcon, cwd=tmp_path, check=True)
    prefix = tmp_path / "install" / "ros2_twins"
    assert (prefix / "lib/ros2_twins/twins").is_file()
    assert (prefix / "share/ament_index/resource_index/packages/ros2_twins").is_file()
    assert (prefix / "share/ros2_twins/config/rosbag2/qos.yaml").is_file()
    assert_self_contained(next(prefix.glob("lib/python*/*-packages")), tmp_path)
