"""Each of the doctor's checks fails for its own cause, and for no other."""

import re

import numpy as np
import pytest
from geometry_msgs.msg import WrenchStamped
from sensor_msgs.msg import Image, JointState

from ros2_twins.cli import main
from ros2_twins.faults.forms import translate
from ros2_twins.robot.driver_checks import KINDS, check_drivers
from ros2_twins.robot.images import set_pixels
from ros2_twins.robot.profile import Profile, load_profile
from ros2_twins.robot.survey import Endpoint, Survey
from ros2_twins.sim.camera import Camera, Scenery
from ros2_twins.study.file import Study
from ros2_twins.study.robot_checks import check_robot
from ros2_twins.trial import Look

START_NS, SECONDS = 1_800_000_000 * 10**9, 3
TRAJECTORY = "trajectory_msgs/msg/JointTrajectory"
SMALL = Study(skills=("lift", "press"), probes=("home", "move"))


def at(level, findings):
    return {finding.check: finding.text for finding in findings if finding.level == level}


@pytest.fixture(scope="module")
def surveyed(profile, simulator):
    names, parked = simulator.strokes.arm.joint_names, simulator.strokes.parked_rad
    camera = Camera(profile, names, Scenery(Look((0,) * 6, (0,) * 6)))
    sound = camera.render(parked, (0, 0, 0), None, ())
    camera.close()

    def survey(
        hz=50,
        stamp=lambda ns: ns,
        pause_s=0,
        rename=str,
        turn=0,
        force=lambda s, rng: rng.normal(3, 0.2),
        frame=lambda pixels: pixels,
        encoding="rgb8",
        latched=False,
    ):
        """`hz`, `stamp` and `pause_s` are the wrench's."""
        heard, rng = Survey(names, "/j", "/w", "/i"), np.random.default_rng(0)
        heard.began_ns, heard.ended_ns = START_NS, START_NS + SECONDS * 10**9
        heard.controllers = (Endpoint("/controller", TRAJECTORY, latched=latched),)

        def send(name, times_s, make, stamp=lambda ns: ns):
            getattr(heard, name).publishers = (Endpoint("/driver", KINDS[name][0]),)
            for time_s in times_s:
                message, now_ns = make(time_s), START_NS + int(1e9 * time_s)
                header = message.header
                header.stamp.sec, header.stamp.nanosec = divmod(stamp(now_ns), 10**9)
                getattr(heard, f"hear_{name}")(message, now_ns)

        def wrench(time_s):
            (message := WrenchStamped()).wrench.force.x = float(force(time_s, rng))
            return message

        set_pixels(image := Image(), frame(sound), encoding)
        joints = JointState(name=list(map(rename, names)), position=(parked + turn).tolist())
        send("joints", np.arange(0, SECONDS, 0.02), lambda _: joints)
        send("wrench", np.arange(pause_s, SECONDS, 1 / hz), wrench, stamp)
        send("image", np.arange(0, SECONDS, 0.1), lambda _: image)
        return at("FAIL", check_drivers(profile, heard))

    return survey


def test_sound_drivers_fail_nothing(surveyed):
    assert surveyed() == {}


@pytest.mark.parametrize(
    ("fault", "check", "said"),
    [
        ({"hz": 15}, "wrench rate", "15.0 Hz, and the tare and read windows need 20"),
        ({"pause_s": 0.8}, "wrench rate", "silent for 0.80 s"),
        ({"stamp": lambda ns: 0}, "wrench stamps", "zero"),
        ({"stamp": lambda ns: START_NS}, "wrench stamps", "repeat"),
        ({"stamp": lambda ns: ns + 3 * 10**8}, "wrench stamps", "300 ms ahead"),
        ({"rename": "left_{}".format}, "joints", "it names left_shoulder_pan_joint"),
        ({"rename": lambda n: n.replace("elbow", "knee")}, "joints", "elbow_joint is missing"),
        ({"turn": 90.0}, "pose", "radians"),
        ({"turn": np.eye(6)[5] * 2 * np.pi}, "pose", "wrist_3_joint is far"),
        ({"turn": np.eye(6)[0] * 1.5}, "pose", "outside the workspace"),
        ({"force": lambda s, rng: 2 * s}, "force noise", "reads 2.2"),
        ({"force": lambda s, rng: rng.normal(0, 4)}, "force noise", "over a bin"),
        ({"force": lambda s, rng: 0}, "force noise", "never changes"),
        ({"force": lambda s, rng: np.nan}, "wrench", "not finite"),
        ({"encoding": "nv99"}, "frame", "unknown encoding 'nv99'"),
        ({"frame": lambda f: f[:100]}, "frame", "320×100 rgb8, and the profile has 320×112"),
        ({"frame": lambda f: f[..., :1], "encoding": "mono8"}, "frame", "no colour"),
        ({"frame": lambda f: translate(f, 3, 0)}, "dots", "mm from its place"),
        ({"frame": lambda f: f.clip(0, 180)}, "dots", "no dot on station 0"),
        ({"frame": lambda f: f | (f[..., :1] & 0xE0)}, "badges", "no badge at station 0"),
        ({"latched": True}, "controller", "transient-local"),
    ],
)
def test_a_drivers_fault_fails_its_own_check(surveyed, fault, check, said):
    failed = surveyed(**fault)
    assert said in failed.pop(check)
    assert failed.keys() <= ({"dots"} if check == "badges" else set())


@pytest.mark.parametrize(("name", "warned"), [("ur3e", set()), ("fr3", {"probes"})])
def test_a_strong_shipped_robot_fails_nothing_and_is_warned_of_its_weakness(name, warned):
    findings = list(check_robot(load_profile(name), None))
    assert at("FAIL", findings) == {}
    assert at("warn", findings).keys() == warned


@pytest.mark.parametrize(("scale", "level"), [(1, "FAIL"), (2, "warn"), (3, "ok")])
def test_a_stroke_that_would_stall_a_joint_fails(tmp_path, scale, level):
    weak = load_profile("so101")
    text = re.sub(
        r'effort="([\d.]+)"',
        lambda m: f'effort="{scale * float(m[1])}"',
        weak.urdf_path.read_text(),
    )
    (urdf := tmp_path / "arm.urdf").write_text(text)
    findings = list(check_robot(weak.model_copy(update={"urdf": str(urdf)}), None))
    assert "strength" in at(level, findings)
    assert at("FAIL", findings).keys() <= {"strength"}


def test_a_study_that_weighs_fails_on_a_wrench_without_the_tool(profile):
    blind = profile.model_copy(update={"table": profile.table.model_copy(update={"pad_kg": None})})
    weighing = SMALL.model_copy(update={"probes": ("weigh", "home")})
    assert "leave weigh out" in at("FAIL", check_robot(blind, weighing))["probes"]
    assert at("FAIL", check_robot(blind, SMALL)) == {}


@pytest.mark.parametrize(
    ("section", "change", "check", "said"),
    [
        ("limits", {"workspace_min_m": (0.15, -0.2, 0.02)}, "reach", "2 of 14 fail; lift at st"),
        ("limits", {"force_n": 9}, "force limit", "meets 9.9 N"),
        ("table", {"park_m": (2, 0, 0.2)}, "reach", "cannot reach"),
        ("table", {"marker_m": (0.32, 0.28, 0.06)}, "layout", "the pad and the marker are 40 mm"),
        ("camera", {"focal_px": 600}, "field of view", "frame's edge"),
        ("camera", {"focal_px": 200}, "field of view", "a pixel covers"),
    ],
)
def test_a_profiles_fault_fails_its_own_check(profile, section, change, check, said):
    data = profile.model_dump()
    data[section] |= change
    failed = at("FAIL", check_robot(Profile.model_validate(data), SMALL))
    assert failed.keys() == {check}
    assert said in failed[check]


def test_the_doctor_prints_a_urdfs_names_as_text(tmp_path, monkeypatch, capsys):
    robot = load_profile("ur3e")
    urdf = robot.urdf_path.read_text().replace("elbow_joint", "elbow&#x9b;2J")
    (tmp_path / robot.urdf).write_text(urdf)
    (path := tmp_path / "arm.yaml").write_text(robot.model_dump_json())
    monkeypatch.setattr("sys.argv", ["twins", "doctor", str(path), "--offline"])
    with pytest.raises(SystemExit):
        main()
    assert r"elbow\x9b2J" in capsys.readouterr().out
