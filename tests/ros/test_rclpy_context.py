import fcntl
import shutil
from pathlib import Path

import pytest
from diagnostic_msgs.msg import DiagnosticArray

from ros2_twins.ros import qos, topics
from ros2_twins.ros.processes import NodeSpec
from ros2_twins.ros.rclpy_context import SHM, profile_environment, remove_orphans

MB = 2**20


@pytest.mark.parametrize(
    ("distribution", "variable", "spelling"),
    [
        ("jazzy", "FASTRTPS_DEFAULT_PROFILES_FILE", "<heartbeatPeriod>"),
        ("kilted", "FASTDDS_DEFAULT_PROFILES_FILE", "<heartbeat_period>"),
    ],
)
def test_each_distribution_gets_only_its_own_spelling(tmp_path, distribution, variable, spelling):
    added = profile_environment({}, distribution, images=True, shm=tmp_path)
    assert set(added) == {variable, "TWINS_SHM_BYTES"}
    assert spelling in Path(added[variable]).read_text()
    child = profile_environment(added, distribution, images=False, shm=tmp_path)
    assert int(child["TWINS_SHM_BYTES"]) < int(added["TWINS_SHM_BYTES"])


@pytest.mark.parametrize(
    "environment",
    [
        {"FASTRTPS_DEFAULT_PROFILES_FILE": "mine.xml"},
        {"FASTDDS_DEFAULT_PROFILES_FILE": "mine.xml"},
        {"RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp"},
    ],
)
def test_a_users_own_choice_is_left_alone(tmp_path, environment):
    assert profile_environment(environment, "kilted", images=True, shm=tmp_path) == {}


def test_a_small_shared_memory_gets_a_small_segment_and_a_warning(tmp_path, monkeypatch, capsys):
    usage = shutil.disk_usage(tmp_path)._replace(free=32 * MB)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    added = profile_environment({}, "kilted", images=True, shm=tmp_path)
    assert int(added["TWINS_SHM_BYTES"]) == 4 * MB
    assert "--shm-size" in capsys.readouterr().err


def test_only_large_segments_that_nobody_holds_are_removed(tmp_path):
    dead, alive, small, other = (
        *(f"fastdds_{digit * 16}" for digit in "abc"),
        "fastdds_port7400",
    )
    for name in (dead, alive, small, other):
        (tmp_path / name).write_bytes(bytes(100 if name == small else MB))
        (tmp_path / f"{name}_el").touch()
    with (tmp_path / f"{alive}_el").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        remove_orphans(tmp_path)
    left = {path.name.removesuffix("_el") for path in tmp_path.iterdir()}
    assert left == {alive, small, other}
    assert (tmp_path / alive).exists()


def test_a_node_takes_the_profile_joins_no_multicast_and_is_swept_up_after_a_kill(lab):
    beats = lab.collect(DiagnosticArray, topics.DIAGNOSTICS, qos.EVENTS)
    (process,) = lab.start(NodeSpec("fault_injector"), fresh=True).values()
    lab.wait(lambda: beats)
    assert "XMLPARSER" not in lab.log
    proc = Path(f"/proc/{process.pid}")
    opened = [str(link.resolve()) for link in (proc / "fd").iterdir()]
    sockets = [line.split() for line in (proc / "net/udp").read_text().splitlines()[1:]]
    ports = {
        int(row[1].split(":")[1], 16)
        for row in sockets
        if any(path.endswith(f"socket:[{row[9]}]") for path in opened)
    }
    assert ports
    assert 7400 + 250 * int(lab.environment["ROS_DOMAIN_ID"]) not in ports  # multicast discovery

    held = [Path(path.removesuffix("_el")) for path in opened if path.endswith("_el")]
    (segment,) = (p for p in held if "port" not in p.name and p.stat().st_size >= MB)
    remove_orphans(SHM)
    assert segment.exists()
    process.kill()
    process.wait()
    remove_orphans(SHM)
    assert not segment.exists()
