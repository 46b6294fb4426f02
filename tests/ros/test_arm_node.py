"""The arm and the simulator as processes, with the real sensor nodes."""

import signal
from itertools import count

import numpy as np
import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import WrenchStamped
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Empty, String
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from ros2_twins.errors import RigError
from ros2_twins.keys import Keys
from ros2_twins.protocol.rig import Scene
from ros2_twins.recording.messages import encode, from_text
from ros2_twins.robot.arm_control import ArmState, Order, OrderResult
from ros2_twins.robot.profile import load_profile, profile_text
from ros2_twins.robot.skills import READ_NS, Strokes
from ros2_twins.robot.stamps import nanoseconds
from ros2_twins.ros import qos, topics
from ros2_twins.ros.encoding import Prompt
from ros2_twins.ros.processes import NodeSpec
from ros2_twins.sim.simulator import Simulator
from ros2_twins.study.file import load_study
from ros2_twins.trial import Command, Look
from ros2_twins.worlds.setting import Cartridge, Setting, Tool

SOFT, STIFF = Cartridge(0.4, 0.6, 300.0), Cartridge(1.0, 1.1, 1100.0)
LOOK = Look((0, 1, 2, 3, 4, 5), (0, 1, 2) * 2)
SETTING = Setting(LOOK, (SOFT, SOFT, SOFT, STIFF, SOFT, SOFT), Tool(20000.0))
GENTLE, HARD = Command(2, "press", 0, 2.0), Command(3, "press", 0, 2.0)
EXCESS = "the force passed its limit of 10 N"


class Desk:
    """Stands where the experiment does."""

    def __init__(self, lab, profile, folder, *, lockstep, study="quickstart"):
        self.lab, self.beating, self._ids, node = lab, True, count(), lab.node
        limits = profile.limits.model_copy(update={"force_n": 10.0, "silence_s": 4.0})
        robot = folder / "robot.yaml"
        robot.write_text(profile_text(profile.model_copy(update={"limits": limits}), folder))
        self.profile = load_profile(robot)
        self.outcomes = lab.collect(String, topics.ARM_OUTCOME, qos.EVENTS)
        self._states = lab.collect(String, topics.ARM_STATE, qos.LATCHED)
        self._orders = node.create_publisher(String, topics.ARM_ORDER, qos.EVENTS)
        self.scenes = node.create_publisher(String, topics.SCENE, qos.EVENTS)
        self.prompts = node.create_publisher(String, topics.PROMPT, qos.LATCHED)
        self.joints = lab.collect(JointState, topics.CLEAN.joints, qos.SAMPLES)
        self.wrenches = lab.collect(WrenchStamped, topics.CLEAN.wrench, qos.SAMPLES)
        self.frames = lab.collect(Image, topics.CLEAN.image, qos.FRAMES)
        beats = lab.collect(DiagnosticArray, topics.DIAGNOSTICS, qos.EVENTS)
        heart = node.create_publisher(Empty, topics.ARM_KEEPALIVE, qos.EVENTS)
        node.create_timer(0.2, lambda: self.beating and heart.publish(Empty()))
        self.strokes = Strokes(self.profile, [0.016])

        shared = {"robot": str(robot), "lockstep": lockstep, "study": study}
        sensors = () if lockstep else ("camera", "proprioception", "force")
        if lockstep:
            lab.collect(String, topics.SIM_VIEW, qos.EVENTS)
        self.processes = lab.start(
            *(NodeSpec(kind, {"robot": str(robot)}) for kind in sensors),
            NodeSpec("arm", shared | {"simulated": True}),
            NodeSpec("tabletop_sim", shared),
        )

        def ready():
            statuses = [status for array in list(beats) for status in array.status]
            pairs = {(s.name, v.key, v.value) for s in statuses for v in s.values}
            return all((name, "ready", "True") in pairs for name in self.processes)

        lab.wait(ready)
        lab.wait(lambda: self._states and self._orders.get_subscription_count())
        lab.wait(self.scenes.get_subscription_count)

    @property
    def state(self):
        return from_text(ArmState, self._states[-1])

    def tell(self, publisher, value):
        publisher.publish(String(data=encode(value)))

    def enable(self):
        before = self.state
        self.lab.wait(lambda: self.lab.call(Trigger, topics.ARM_ENABLE).success)
        self.lab.wait(lambda: self.state.enabled or self.state.enables > before.enables)

    def stopped(self):
        self.lab.wait(lambda: not self.state.enabled)
        return self.state.reason

    def order(self, kind, command=None):
        stroke = self.strokes.trajectory(command) if kind == "stroke" else None
        self.tell(self._orders, order := Order(next(self._ids), kind, command, stroke))
        self.lab.wait(lambda: len(self.outcomes) > order.id)
        outcome = from_text(OrderResult, self.outcomes[order.id])
        assert outcome.id == order.id
        return outcome

    def stroke(self, command):
        """On a loaded machine a stroke may lag, which the arm is right to report."""
        for _ in range(10):
            self.enable()
            assert not self.order("park").failure
            assert not self.order("approach", command).failure
            if " time" not in (outcome := self.order("stroke", command)).failure:
                break
        return outcome, outcome.start_ns


def forces(messages, start_ns):
    inside = [m for m in list(messages) if 0 < nanoseconds(m.header.stamp) - start_ns <= READ_NS[1]]
    return np.array([[m.wrench.force.x, m.wrench.force.y, m.wrench.force.z] for m in inside])


def test_lockstep_gives_the_in_process_rigs_bits_and_its_force_stop(lab, profile, tmp_path):
    desk = Desk(lab, profile, tmp_path, lockstep=True, study="disturbed")
    disturbances = load_study("disturbed").disturbances
    rig = Simulator(desk.profile, [0.016]).runner(Keys(1000, "a"), disturbances)
    rig.arrange(SETTING)
    slot = 260

    desk.tell(desk.scenes, Scene(SETTING, 1000, "a", slot))
    (view,) = lab.wait(lambda: desk.frames)
    sight = rig.look(slot)
    assert nanoseconds(view.header.stamp) == sight.time_ns
    assert bytes(view.data) == sight.view.values.tobytes()

    early = desk.order("stroke", GENTLE)
    assert ("disabled" in early.failure, early.began) == (True, False)
    desk.tell(desk.prompts, Prompt("Enable the arm."))
    lab.wait(lambda: desk.state.enabled)
    assert not desk.joints

    assert not desk.order("approach", GENTLE).failure
    result, expected = desk.order("stroke", GENTLE), rig.execute(slot, GENTLE)
    assert (result.failure, result.start_ns) == ("", expected.start_ns)
    sensed, start_ns = expected.sensed, expected.start_ns
    assert encode(result.sensed) == encode(sensed)
    samples = len(sensed.joints.values)
    lab.wait(lambda: len(desk.joints) == len(desk.wrenches) == samples and len(desk.frames) == 2)
    stamps_ns = [nanoseconds(m.header.stamp) - start_ns for m in desk.joints]
    assert stamps_ns == sensed.joints.times_ns.tolist()
    assert np.array_equal([m.position for m in desk.joints], sensed.joints.values)
    assert np.array_equal(forces(desk.wrenches, start_ns), sensed.wrench.values[:, :3])
    assert bytes(desk.frames[1].data) == sensed.frames.values.tobytes()

    with pytest.raises(RigError, match=f"^{EXCESS}$"):
        rig.execute(slot, HARD)
    hard = desk.order("stroke", HARD)
    assert (hard.failure, hard.began, desk.stopped()) == (EXCESS, True, EXCESS)


@pytest.mark.realtime
def test_an_excess_force_stops_the_arm_behind_awkward_drivers(lab, profile, tmp_path):
    desk = Desk(lab, profile, tmp_path, lockstep=False)
    raw_frames = lab.collect(Image, profile.topics.image, qos.FRAMES)
    raw_joints = lab.collect(JointState, profile.topics.joints, qos.SAMPLES)
    desk.tell(desk.scenes, Scene(SETTING, 1000, "a", 0))
    assert not desk.stroke(GENTLE)[0].failure

    outcome, start_ns = desk.stroke(HARD)
    assert (outcome.failure, outcome.began, desk.stopped()) == (EXCESS, True, EXCESS)
    lab.wait(lambda: nanoseconds(desk.wrenches[-1].header.stamp) > start_ns + READ_NS[1])
    assert np.ptp(forces(desk.wrenches, start_ns), axis=0).max() > 8
    desk.enable()
    assert not desk.order("park").failure

    # All that was done through the awkward drivers.
    assert raw_frames[-1].encoding == "yuv422_yuy2"
    assert len({tuple(m.name) for m in list(raw_joints)}) > 1
    assert len(raw_joints[-1].name) == 7
    (wrench,) = lab.node.get_publishers_info_by_topic(profile.topics.wrench)
    assert wrench.qos_profile.reliability == rclpy.qos.ReliabilityPolicy.BEST_EFFORT


@pytest.mark.realtime
def test_each_stop_holds_the_arm_until_the_next_enable(lab, profile, tmp_path):
    desk = Desk(lab, profile, tmp_path, lockstep=False)
    sent, topic = [], profile.topics.trajectory
    recorder = rclpy.create_node("rosbag2_recorder", context=lab.node.context)
    lab.node.executor.add_node(recorder)
    tap = recorder.create_subscription(JointTrajectory, topic, sent.append, qos.EVENTS)
    lab.wait(tap.get_publisher_count)

    def holds():
        return [m for m in list(sent) if len(m.points) == 1]

    assert not desk.order("approach", GENTLE).began
    desk.enable()
    assert lab.call(Trigger, topics.ARM_STOP).success
    assert "stop service" in desk.stopped()
    (hold,) = lab.wait(holds)
    assert sent == [hold]
    assert hold.joint_names == list(desk.joints[-1].name)
    assert (nanoseconds(hold.header.stamp), list(hold.points[0].velocities)) == (0, [0.0] * 6)
    np.testing.assert_allclose(hold.points[0].positions, desk.joints[-1].position, atol=0.002)

    desk.enable()
    desk.beating = False
    assert "heartbeat" in desk.stopped()
    desk.beating = True

    desk.enable()
    desk.processes["/twins/force"].send_signal(signal.SIGSTOP)
    try:
        assert "wrench went silent" in desk.stopped()
        refusal = lab.call(Trigger, topics.ARM_ENABLE)
        assert (refusal.success, "wrench" in refusal.message) == (False, True)
    finally:
        desk.processes["/twins/force"].send_signal(signal.SIGCONT)

    for _ in range(10):  # The arm may learn of a listener, and stop, before it learns its name.
        desk.enable()
        stranger = lab.node.create_subscription(JointTrajectory, topic, lambda _: None, qos.EVENTS)
        lab.wait(stranger.get_publisher_count)
        lab.wait(lambda: len(holds()) == 3)
        lab.wait(lambda: desk.order("park").failure)
        if "_NODE_NAME_UNKNOWN_" not in desk.stopped():
            break
        lab.destroy(lab.node.destroy_subscription, stranger)
    assert "test listens" in desk.stopped()
    lab.wait(lambda: not sent[-1].points)
    assert "test listens" in lab.call(Trigger, topics.ARM_ENABLE).message
    lab.destroy(lab.node.destroy_subscription, stranger)

    desk.enable()
    sent.clear()
    desk.processes["/twins/arm"].terminate()
    assert desk.processes["/twins/arm"].wait(90) == 0
    lab.wait(holds)
    lab.node.executor.remove_node(recorder)
