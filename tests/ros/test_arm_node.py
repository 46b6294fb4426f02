"""The arm and the simulator as processes, with the real sensor nodes."""

import signal
from importlib.util import find_spec
from itertools import count

import numpy as np
import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import WrenchStamped
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Empty, String
from std_srvs.srv import SetBool, Trigger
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
from ros2_twins.study.loading import load_study
from ros2_twins.trial import Command, Look
from ros2_twins.worlds.setting import Cartridge, Setting, Tool

SOFT, STIFF = Cartridge(0.4, 0.6, 300.0), Cartridge(1.0, 1.1, 1100.0)
LOOK = Look((0, 1, 2, 3, 4, 5), (0, 1, 2) * 2)
SETTING = Setting(LOOK, (SOFT, SOFT, SOFT, STIFF, SOFT, SOFT), Tool(20000.0))
GENTLE, HARD = Command(2, "press", 0, 2.0), Command(3, "press", 0, 2.0)
FAR = Command(5, "lift", 0, 2.0)
WITH_ACTION = pytest.mark.skipif(not find_spec("control_msgs"), reason="needs control_msgs")
EXCESS = "the force passed its limit of 10 N"


class Desk:
    """Stands where the experiment does."""

    def __init__(
        self, lab, profile, folder, *, lockstep, study="quickstart", by_action=False, force_n=10.0
    ):
        self.lab, self.beating, self._ids, node = lab, True, count(), lab.node
        limits = profile.limits.model_copy(update={"force_n": force_n, "silence_s": 4.0})
        robot = folder / "robot.yaml"
        ways = profile.topics.model_copy(update={} if by_action else {"action": None})
        changed = profile.model_copy(update={"limits": limits, "topics": ways})
        robot.write_text(profile_text(changed, folder))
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

    def order(self, kind, command=None, meanwhile=None):
        stroke = self.strokes.trajectory(command) if kind == "stroke" else None
        order = Order(next(self._ids), kind, command, stroke, self.state.ticket)
        self.tell(self._orders, order)
        if meanwhile:
            meanwhile()
        self.lab.wait(lambda: len(self.outcomes) > order.id)
        outcome = from_text(OrderResult, self.outcomes[order.id])
        assert outcome.id == order.id
        return outcome

    def tip_m(self):
        return self.strokes.arm.position(np.array(self.joints[-1].position))

    def await_motion(self):
        start_m = self.tip_m()
        self.lab.wait(lambda: np.linalg.norm(self.tip_m() - start_m) > 0.01)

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
def test_each_stop_disables_the_arm_and_the_last_brakes_it(lab, profile, tmp_path):
    desk = Desk(lab, profile, tmp_path, lockstep=False)
    sent, topic = [], profile.topics.trajectory

    def listening(name):
        node = rclpy.create_node(name, context=lab.node.context)
        lab.node.executor.add_node(node)
        return node, node.create_subscription(JointTrajectory, topic, sent.append, qos.EVENTS)

    echo, tap = listening("_ros2cli_1")
    lab.wait(tap.get_publisher_count)
    assert not desk.order("approach", GENTLE).began
    assert not sent
    desk.enable()
    assert lab.call(Trigger, topics.ARM_STOP).success
    assert "stop service" in desk.stopped()
    twitch = lab.wait(lambda: sent)[0]
    assert (twitch.joint_names, nanoseconds(twitch.header.stamp)) == (desk.joints[-1].name, 0)
    assert list(twitch.points[-1].velocities) == [0.0] * 6
    np.testing.assert_allclose(twitch.points[-1].positions, desk.joints[-1].position, atol=0.005)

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

    for name, said in (("controller", "controller listens"), ("rosbag2_recorder", "its bag would")):
        desk.enable()
        node, listener = listening(name)
        lab.wait(lambda: desk.order("park").failure)
        lab.wait(lambda said=said: said in lab.call(Trigger, topics.ARM_ENABLE).message)
        lab.destroy(node.destroy_subscription, listener)
        lab.node.executor.remove_node(node)

    def shut_down():
        desk.await_motion()
        desk.processes["/twins/arm"].terminate()

    desk.enable()
    sent.clear()
    assert "shut down" in desk.order("approach", FAR, shut_down).failure
    assert desk.processes["/twins/arm"].wait(90) == 0
    assert sum(len(message.points) == 1 for message in sent) > 3
    assert np.linalg.norm(desk.tip_m() - desk.strokes.start_m(FAR)) > 0.02
    lab.node.executor.remove_node(echo)


@pytest.mark.realtime
@pytest.mark.parametrize(
    "by_action", [False, pytest.param(True, marks=WITH_ACTION)], ids=["topic", "action"]
)
def test_an_inactive_controller_is_refused_and_a_protective_stop_named(
    lab, profile, tmp_path, by_action
):
    # The stand-in halts within one step, and the tool's inertia would trip a low force limit.
    desk = Desk(lab, profile, tmp_path, lockstep=False, by_action=by_action, force_n=100.0)
    assert bool(lab.node.count_publishers(profile.topics.trajectory)) != by_action
    lab.call(SetBool, "sim/controller_active", data=False)
    sign = "rejects every goal" if by_action else "did not move"
    lab.wait(lambda: sign in lab.call(Trigger, topics.ARM_ENABLE).message)
    assert not desk.state.enables
    lab.call(SetBool, "sim/controller_active", data=True)

    # A client that is made in mid-motion may not be discovered before the motion is over.
    halter = lab.node.create_client(SetBool, "sim/protective_stop")
    lab.wait(halter.service_is_ready)
    lab.wait(halter.call_async(SetBool.Request(data=False)).done)

    def halt():
        desk.await_motion()
        lab.wait(halter.call_async(SetBool.Request(data=True)).done)

    desk.enable()
    failure = desk.order("approach", FAR, halt).failure
    assert ("protective stop" in failure, "press Play" in failure) == (True, True), failure
    assert not lab.call(Trigger, topics.ARM_ENABLE).success
    lab.call(SetBool, "sim/protective_stop", data=False)
    assert not desk.stroke(GENTLE)[0].failure


@WITH_ACTION
@pytest.mark.realtime
def test_a_goal_is_cancelled_if_the_joints_cannot_show_where_to_brake(lab, profile, tmp_path):
    desk = Desk(lab, profile, tmp_path, lockstep=False, by_action=True)
    raw, plans = (
        lab.collect(JointState, profile.topics.joints, qos.SAMPLES),
        lab.collect(String, topics.ARM_PLAN, qos.LATCHED),
    )
    stopper = lab.node.create_client(Trigger, topics.ARM_STOP)
    lab.wait(stopper.service_is_ready)
    desk.enable()
    planned, joints = len(lab.wait(lambda: plans)), desk.processes["/twins/proprioception"]

    def stop_on_the_way():
        lab.wait(lambda: len(plans) > planned)
        heard = len(raw)
        lab.wait(lambda: len(raw) > heard + 12)
        stopper.call_async(Trigger.Request())

    joints.send_signal(signal.SIGSTOP)
    try:
        start_m = desk.tip_m()
        assert "stop service" in desk.order("approach", FAR, stop_on_the_way).failure
    finally:
        joints.send_signal(signal.SIGCONT)
    desk.enable()
    for end_m in (start_m, desk.strokes.start_m(FAR)):
        assert np.linalg.norm(desk.tip_m() - end_m) > 0.005


@WITH_ACTION
@pytest.mark.realtime
def test_a_simulated_run_sends_no_goal_while_another_server_is_there(lab, profile, tmp_path):
    from control_msgs.action import FollowJointTrajectory
    from rclpy.action import ActionServer, GoalResponse

    desk, goals = Desk(lab, profile, tmp_path, lockstep=False, by_action=True), []
    desk.enable()

    def offered(goal):
        goals.append(goal)
        return GoalResponse.REJECT

    ActionServer(
        lab.node, FollowJointTrajectory, profile.topics.action, print, goal_callback=offered
    )
    lab.wait(lambda: lab.node.count_clients(f"{profile.topics.action}/_action/send_goal"))
    assert lab.call(Trigger, topics.ARM_STOP).success
    lab.wait(lambda: "test serves" in lab.call(Trigger, topics.ARM_ENABLE).message)
    goals.clear()
    for _ in range(3):
        assert not lab.call(Trigger, topics.ARM_ENABLE).success
    assert not goals
