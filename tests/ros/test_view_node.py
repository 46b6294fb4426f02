"""The `view` node, and the layouts that show what it publishes."""

import json
import re
from contextlib import suppress

import numpy as np
import pytest
from ament_index_python.packages import PackageNotFoundError, get_package_prefix
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import String

from ros2_twins import shipped
from ros2_twins.bags.reader import Reader
from ros2_twins.bags.writer import serialised
from ros2_twins.recording import messages
from ros2_twins.recording.raw import read_raw
from ros2_twins.robot.annotation import Annotator
from ros2_twins.robot.description import BASE_FRAME, describe
from ros2_twins.robot.images import rgb_of
from ros2_twins.robot.signals import Signal
from ros2_twins.ros import qos, topics
from ros2_twins.ros.processes import NodeSpec
from ros2_twins.settings import read_yaml

MarkerArray = pytest.importorskip("visualization_msgs.msg").MarkerArray
LAYOUTS = shipped.ROOT / "config" / "view"


def is_installed(package):
    with suppress(PackageNotFoundError, OSError):
        return bool(get_package_prefix(package))
    return False


def test_it_serves_both_layouts_and_reads_a_sensor_only_while_someone_looks(lab, profile, bag):
    camera = lab.node.create_publisher(Image, topics.CLEAN.image, qos.FRAMES)
    joints = lab.node.create_publisher(JointState, topics.CLEAN.joints, qos.SAMPLES)
    planner = lab.node.create_publisher(String, topics.ARM_PLAN, qos.LATCHED)
    lab.start(NodeSpec("view"))
    urdfs = lab.collect(String, topics.VIEW_DESCRIPTION, qos.LATCHED)
    tables = lab.collect(MarkerArray, topics.VIEW_MARKERS, qos.LATCHED)
    lab.wait(lambda: urdfs and tables)
    assert urdfs[0].data == describe(profile).urdf
    names = [marker.text for marker in tables[0].markers if marker.ns == "names"]
    assert names == [*"012345", "pad", "marker"]
    (box,) = (marker.points for marker in tables[0].markers if marker.ns == "workspace")
    assert len(box) == 2 * 12
    assert max((p.x, p.y, p.z) for p in box) == profile.limits.workspace_max_m

    plans, tips_m = lab.collect(MarkerArray, topics.VIEW_PLAN, qos.LATCHED), np.eye(3)
    plan = String(data=messages.encode(Signal(np.arange(3), tips_m)))
    lab.wait(lambda: planner.publish(plan) or plans)
    assert np.array_equal([(p.x, p.y, p.z) for p in plans[0].markers[0].points], tips_m)
    assert camera.get_subscription_count() == joints.get_subscription_count() == 0

    frame, pictures = next(read_raw(bag)).end, []
    lenses = lab.collect(CameraInfo, topics.VIEW_CAMERA_INFO, 1)
    viewer = lab.node.create_subscription(Image, topics.VIEW_IMAGE, pictures.append, 1)
    lab.wait(lambda: camera.publish(serialised(messages.image(frame, 1))) or (pictures and lenses))
    assert np.array_equal(rgb_of(pictures[0]), Annotator(profile).annotate(frame))
    assert (lenses[0].height, lenses[0].width) == (pictures[0].height, pictures[0].width)
    assert lenses[0].k[2] == (pictures[0].width - 1) / 2
    lab.destroy(lab.node.destroy_subscription, viewer)
    lab.wait(lambda: not camera.get_subscription_count())

    poses = lab.collect(JointState, topics.VIEW_JOINTS, 1)
    if is_installed("robot_state_publisher"):
        from tf2_msgs.msg import TFMessage

        lab.collect(TFMessage, topics.VIEW_TF, 1)
    else:
        lab.collect(String, topics.VIEW_TF, 1)  # Any subscriber is an audience.
    lab.wait(lambda: joints.publish(JointState(name=["a"], position=[0.5])) or poses)
    assert (list(poses[0].position), poses[0].header.stamp.sec > 0) == ([0.5], True)

    live = {name for name, _ in lab.node.get_publisher_names_and_types_by_node("view", "/twins")}
    others = {name for name in live if not name.startswith("/twins/view/")}
    assert others == {"/diagnostics", "/parameter_events", "/rosout"}
    rviz = read_yaml(LAYOUTS / "twins.rviz")["Visualization Manager"]
    assert rviz["Global Options"]["Fixed Frame"] == BASE_FRAME
    wanted = [d[k]["Value"] for d in rviz["Displays"] for k in d if k.endswith("Topic")]
    assert len(wanted) == 4
    assert {f"/twins/view/{name}" for name in wanted} <= live
    stored = {topic.name for _, topic, *_ in Reader(bag).stored(bool)}
    foxglove = json.dumps(json.loads((LAYOUTS / "foxglove.json").read_text())["configById"])
    wanted = set(re.findall(r"/twins/[\w/]+", foxglove))
    assert wanted - live - stored == {f"/twins/{topics.CLEAN.wrench}"}


@pytest.mark.skipif(not is_installed("robot_state_publisher"), reason="it comes only with ROS")
def test_robot_state_publisher_agrees_with_our_bags_and_keeps_off_the_drivers_topics(lab, profile):
    from tf2_msgs.msg import TFMessage

    from ros2_twins.recording.view_messages import Transforms

    def numbers(message):
        found = {}
        for stamped in message.transforms:
            p, q = stamped.transform.translation, stamped.transform.rotation
            turn = np.array([q.x, q.y, q.z, q.w])  # q and -q are one rotation
            key = stamped.header.frame_id, stamped.child_frame_id
            found[key] = [p.x, p.y, p.z, *np.outer(turn, turn).flat]
        return {key: pytest.approx(value, abs=1e-9) for key, value in found.items()}, found

    joints = lab.node.create_publisher(JointState, topics.CLEAN.joints, qos.SAMPLES)
    moving = lab.collect(TFMessage, topics.VIEW_TF, 1)
    fixed = lab.collect(TFMessage, f"{topics.VIEW}/tf_static", qos.LATCHED)
    (view,) = lab.start(NodeSpec("view")).values()
    names, angles_rad = zip(*profile.posture_rad.items(), strict=True)
    lab.wait(
        lambda: joints.publish(JointState(name=names, position=angles_rad)) or (moving and fixed)
    )
    ours = Transforms(describe(profile).urdf)
    assert numbers(moving[0])[1] == numbers(ours.moving(angles_rad, 0))[0]
    assert numbers(fixed[0])[1] == numbers(ours.fixed(0))[0]
    assert not any(map(lab.node.count_publishers, ("/tf", "/tf_static", "/robot_description")))
    view.terminate()
    lab.wait(lambda: not lab.node.count_publishers(f"/twins/{topics.VIEW_TF}"))
