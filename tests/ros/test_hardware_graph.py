"""The hardware graph in real time, against the simulator behind the profile's own topics."""

import numpy as np
import pandas as pd
import pytest
from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger

from ros2_twins import shipped
from ros2_twins.keys import Keys
from ros2_twins.recording.raw import read_raw
from ros2_twins.recording.stream_log import read_stream
from ros2_twins.ros import qos, topics
from ros2_twins.ros.graphs import Mode, study_graph
from ros2_twins.trial import Record

SHORTEST = """\
seed: 1006
anchors: 1
oracle_draws: 16
trials: {development_min: 2, development_max: 2, revision: 2, checkpoint_every: 1, sham: 1,
  episode: 1}
"""


@pytest.mark.long
@pytest.mark.realtime
def test_an_anchor_is_completed_behind_awkward_drivers_and_a_stop_is_counted(
    lab, profile, simulator, twins, tmp_path
):
    study, robot, out = tmp_path / "study.yaml", tmp_path / "robot.yaml", tmp_path / "run"
    study.write_text(SHORTEST)
    # A loaded test machine can stall a node for longer than a robot's watchdog should allow.
    text = (shipped.ROOT / "config/robots/ur3e.yaml").read_text()
    robot.write_text(text.replace("silence_s: 0.5", "silence_s: 5"))
    orders = lab.collect(String, topics.ARM_ORDER, qos.EVENTS)
    nodes = study_graph(Mode.REHEARSAL, str(study), out, robot=str(robot))
    processes = lab.start(*nodes, fresh=True)

    def first(kind, topic):
        messages = []
        listener = lab.node.create_subscription(
            kind, topic, messages.append, qos_profile_sensor_data
        )
        lab.wait(lambda: messages, 300)
        lab.destroy(lab.node.destroy_subscription, listener)
        return messages[0]

    assert first(Image, profile.topics.image).encoding == "yuv422_yuy2"
    names = [n for n in first(JointState, profile.topics.joints).name if n in profile.posture_rad]
    assert tuple(names) != simulator.strokes.arm.joint_names
    (wrench,) = lab.wait(lambda: lab.node.get_publishers_info_by_topic(profile.topics.wrench))
    assert wrench.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT

    # The operator hits stop in the middle of the last slot's first stroke.
    lab.wait(lambda: sum('"stroke"' in order.data for order in orders) == 28, 600)
    start_ns = lab.node.get_clock().now().nanoseconds
    lab.wait(lambda: lab.node.get_clock().now().nanoseconds > start_ns + 300_000_000)
    assert lab.call(Trigger, topics.ARM_STOP).success
    lab.wait(lambda: processes["/twins/experiment"].poll() is not None, 600)
    assert processes["/twins/experiment"].returncode == 0, lab.log
    assert f"run: ROS_DOMAIN_ID={lab.environment['ROS_DOMAIN_ID']} ros2 service call" in lab.log

    logs = [read_stream(bag) for bag in sorted((out / "bags").iterdir())]
    failures = sorted(log.ending.failure for log in logs)
    assert failures[:2] == ["", ""], lab.log
    assert "stop service" in failures[2]
    scores = pd.read_csv(out / "results/scores.csv")
    assert len(scores) == 7
    assert scores.failed.sum() in (1, 3)
    assert lab.log.count("refit every cartridge") == 8
    assert pd.read_csv(out / "results/anchors.csv").reset_error_max_mm.between(0.1, 3).all()
    assert "rehearsed in real time" in (out / "results/report.html").read_text()

    whole = next(log for log in logs if not log.ending.failure)
    assert sorted(whole.resets) == list(range(10))
    assert len(list(read_raw(next(out.glob(f"bags/*_{whole.condition}*"))))) == 10
    rig = simulator.runner(Keys(0, "other noise"))
    records = [event for event in whole.events if isinstance(event, Record)]
    for slot in range(5):  # up to the first fault
        rig.arrange(whole.truth.world.before if slot < 2 else whole.truth.world.after)
        expected = rig.execute(slot, whole.executed[slot]).record
        assert np.allclose(records[slot].values, expected.values, atol=[1.5, 2.5, 2.5])

    refused = twins("run", study, "--out", out)
    assert refused.returncode == 2
    assert "recorded in rehearsal" in refused.stderr
