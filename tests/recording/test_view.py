"""What a viewer finds in a bag."""

from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from xml.etree.ElementTree import fromstring, parse

import numpy as np
import pytest
from rosbags.interfaces import QosDurability
from rosbags.rosbag2 import Reader as TheirReader
from scipy.spatial.transform import Rotation

from ros2_twins import shipped
from ros2_twins.bags.reader import Reader
from ros2_twins.protocol.events import Cue, Issued
from ros2_twins.protocol.runner import Outcome, Sight
from ros2_twins.protocol.yoke import Opening
from ros2_twins.recording import messages as m
from ros2_twins.recording import raw
from ros2_twins.recording.stream_log import read_stream
from ros2_twins.recording.stream_writer import StreamWriter
from ros2_twins.recording.view_messages import Transforms
from ros2_twins.robot.description import BASE_FRAME, CAMERA_FRAME, describe
from ros2_twins.robot.kinematics import Kinematics
from ros2_twins.robot.profile import Stylus, load_profile
from ros2_twins.robot.signals import Sensed, Signal
from ros2_twins.robot.vision import pixels_of

ROBOTS = sorted(path.stem for path in (shipped.ROOT / "config/robots").glob("*.yaml"))
TODAY_NS = 1_798_282_384_000_000_000


def pose_of(frame, *tf_messages):
    """(4, 4), in the base frame."""
    by_child = {t.child_frame_id: t for message in tf_messages for t in message.transforms}
    pose = np.eye(4)
    while frame != BASE_FRAME:
        step, stamped = np.eye(4), by_child[frame]
        q, p = stamped.transform.rotation, stamped.transform.translation
        assert np.linalg.norm([q.x, q.y, q.z, q.w]) == pytest.approx(1)
        step[:3] = np.c_[Rotation.from_quat([q.x, q.y, q.z, q.w]).as_matrix(), [p.x, p.y, p.z]]
        pose, frame = step @ pose, stamped.header.frame_id
    return pose


def by_topic(bag):
    found = defaultdict(list)
    for time_ns, decoder, message in Reader(bag).messages(bool):
        found[decoder.topic.name].append((time_ns, message))
    return found


def stamp_ns(message):
    return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec


def latched(bag):
    with TheirReader(bag) as reader:
        offers = {c.topic: c.ext.offered_qos_profiles for c in reader.connections}
    return {
        t for t, qos in offers.items() if qos and qos[0].durability is QosDurability.TRANSIENT_LOCAL
    }


@pytest.mark.parametrize("robot", ROBOTS)
def test_the_transforms_put_the_tip_where_the_kinematics_do(robot):
    profile = load_profile(robot)
    arm, tf = Kinematics(profile.urdf_path, profile.tip_link), Transforms(describe(profile).urdf)
    angles_rad = np.random.default_rng(0).uniform(-3, 3, len(arm.joint_names))
    tip = pose_of(f"twins/arm/{profile.tip_link}", tf.fixed(0), tf.moving(angles_rad, 0))
    np.testing.assert_allclose(tip, arm.pose(angles_rad), atol=1e-9)


@pytest.mark.parametrize("up", [(0, 0, 1), (0, 1, 0), (0.1, -0.3, -1)])
def test_the_cameras_frame_and_lens_project_as_perception_does(profile, up):
    camera = profile.camera.model_copy(update={"up": up})
    description = describe(profile.model_copy(update={"camera": camera}))
    to_camera = np.linalg.inv(pose_of(CAMERA_FRAME, Transforms(description.urdf).fixed(0)))
    x, y, z, _ = to_camera @ np.c_[description.caps_m, np.ones(8)].T
    fx, fy, cx, cy = description.pinhole_px
    assert (z > 0).all()
    expected = pixels_of(camera, np.array(description.caps_m))
    np.testing.assert_allclose(np.c_[fx * x / z + cx, fy * y / z + cy], expected, atol=1e-4)


@pytest.mark.parametrize("own_stylus", [True, False])
def test_a_makers_arm_is_drawn_with_no_mesh_and_offers_no_hardware(profile, tmp_path, own_stylus):
    tree = parse(profile.urdf_path)
    for geometry in tree.findall("link/visual/geometry"):
        geometry[:] = [fromstring('<mesh filename="package://maker/link.dae"/>')]
    tree.getroot().append(fromstring('<ros2_control name="arm" type="system"/>'))
    tree.write(tmp_path / "arm.urdf")
    stylus = None if own_stylus else Stylus(link="wrist_3_link")
    urdf = describe(
        profile.model_copy(update={"urdf": str(tmp_path / "arm.urdf"), "stylus": stylus})
    ).urdf
    assert "mesh" not in urdf
    assert "ros2_control" not in urdf
    (rod,) = fromstring(urdf).findall("link[@name='twins/arm/upper_arm_link']/visual")
    middle_m, rpy_rad = (np.array(rod.find("origin").get(k).split(), float) for k in ("xyz", "rpy"))
    half_m = float(rod.find("geometry/cylinder").get("length")) / 2
    end_m = middle_m + Rotation.from_euler("xyz", rpy_rad).apply([0, 0, half_m])
    np.testing.assert_allclose(end_m, [-0.24355, 0, 0], atol=1e-6)  # the elbow


def test_a_bag_has_a_frame_for_all_that_it_shows_and_latches_the_scene(bag, profile, simulator):
    found = by_topic(bag)
    ((_, urdf),), ((_, fixed),), ((_, table),) = (found[t] for t in m.LATCHED[:3])
    links = {link.get("name") for link in fromstring(urdf.data).findall("link")}
    shown = [*table.markers, *(found[t][0][1] for t in (raw.IMAGE, raw.WRENCH, m.CAMERA_INFO))]
    assert {message.header.frame_id for message in shown} <= links
    for link in links:
        pose_of(link, fixed, found[m.TF][0][1])
    assert {marker.ns for marker in table.markers} == {"stations", "names", "workspace"}
    assert latched(bag) == set(m.LATCHED)

    tips_m = [pose_of("twins/arm/tip", fixed, found[m.TF][i][1])[:3, 3] for i in (0, -1)]
    last_m = simulator.strokes.arm.position(found[raw.JOINTS][-1][1].position)
    np.testing.assert_allclose(tips_m, [profile.table.park_m, last_m], atol=1e-4)


def test_a_robots_bag_plays_at_once_and_in_order_through_a_shared_trial_and_a_resume(
    bag, profile, simulator, tmp_path
):
    log, strokes = read_stream(bag), simulator.strokes
    opening = Opening("E", "E", log.facts, log.truth, log.oracles, (), strokes.arm.joint_names)
    opening = replace(opening, description=describe(profile, strokes.parked_rad))
    trial, times_ns = log.trials[0], 10**8 * np.arange(1, 14)
    frame = Signal(np.zeros(1, np.int64), np.zeros((1, 2, 2, 3), np.uint8))
    still = Signal(times_ns, np.zeros((13, 6)))

    def add(writer, slot, look_s, stroke_s, sensed):
        writer.add(slot, Sight(trial.look, None, sensed and frame, TODAY_NS + look_s * 10**9))
        writer.add(slot, Issued(trial.command, trial.command))
        writer.add(slot, Outcome(trial.record, sensed, TODAY_NS + stroke_s * 10**9))

    sensed = Sensed(still, still, frame)
    for resumed in (False, True):
        writer = StreamWriter(tmp_path, opening)
        writer.add(0, Cue("progress", 0))
        add(writer, 0, 0, 3, None if resumed else sensed)
        add(writer, 1, 10, -60, None if resumed else sensed)  # another stream made it earlier
        if resumed:
            add(writer, 2, 20, 23, sensed)
        writer.close(whole=resumed)

    found = by_topic(tmp_path / "E")
    assert TODAY_NS - found[m.HEADER][0][0] < 1000
    assert latched(tmp_path / "E") == set(m.LATCHED)
    shared = found[raw.JOINTS][13:26]
    assert [stamp_ns(joints) for _, joints in shared] == list(TODAY_NS - 60 * 10**9 + times_ns)
    np.testing.assert_allclose(np.diff([logged for logged, _ in shared]), 10**8, atol=1000)
    stamps = [stamp_ns(tf.transforms[0]) for _, tf in found[m.TF]]
    assert all(a < b for a, b in pairwise(stamps))
    assert np.abs(np.subtract(stamps, [logged for logged, _ in found[m.TF]])).max() < 1000
