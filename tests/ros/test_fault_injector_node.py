import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import WrenchStamped
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import serialize_message
from sensor_msgs.msg import JointState

from ros2_twins.faults.injector import Injector
from ros2_twins.faults.stream import Injection
from ros2_twins.robot.signals import Sensed, Signal
from ros2_twins.robot.stamps import nanoseconds
from ros2_twins.robot.wrenches import set_wrench, wrench_of
from ros2_twins.ros import qos, topics
from ros2_twins.ros.processes import NodeSpec

ORIGIN_NS, SEED = 1_700_000_000_123_456_789, 2**63 - 1


def change(lab, **values):
    parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
    service = "fault_injector/set_parameters_atomically"
    return lab.call(SetParametersAtomically, service, parameters=parameters).result


def heard(lab, beats, condition):
    lab.wait(lambda: beats and condition(beats[-1].status[0]))


def ready(status):
    return any((pair.key, pair.value) == ("ready", "True") for pair in status.values)


def test_the_node_matches_the_rig_refuses_nonsense_and_is_transparent_when_idle(lab):
    lab.start(NodeSpec("fault_injector", {"channels": ["wrench"]}))
    beats = lab.collect(DiagnosticArray, topics.DIAGNOSTICS, qos.EVENTS)
    out, raw = lab.collect(WrenchStamped, topics.FAULTED.wrench, qos.SAMPLES), []
    source = lab.node.create_publisher(WrenchStamped, topics.CLEAN.wrench, qos.SAMPLES)
    watcher = lab.node.create_subscription(
        WrenchStamped, topics.FAULTED.wrench, raw.append, qos.SAMPLES, raw=True
    )
    heard(lab, beats, ready)
    lab.wait(lambda: source.get_subscription_count() and watcher.get_publisher_count())
    assert not lab.node.count_publishers(f"/twins/{topics.FAULTED.image}")

    # Bytes after the last field would not survive decoding and encoding.
    source.publish(odd := serialize_message(WrenchStamped()) + b"more")
    assert lab.wait(lambda: out and raw) == [odd]

    stroke = Signal(np.arange(-5, 60) * 2_000_000, np.random.default_rng(1).normal(size=(65, 6)))
    for form, size, column in [("noise", 2, 1), ("noise", 2, 1), ("dropout", 0.5, -1)]:
        settings = {"form": form, "size": size, "column": column, "seed": SEED}
        assert change(lab, target="wrench", origin_ns=ORIGIN_NS, **settings).successful
        refusal = change(lab, form="shift", seed=1)
        assert not refusal.successful
        assert "valid values: gain, bias" in refusal.reason
        injector = Injector(Injection("wrench", form, size, None if column < 0 else column), SEED)
        expected = injector.sensed(Sensed(stroke, stroke, stroke)).wrench
        out.clear()
        for time_ns, row in zip(stroke.times_ns.tolist(), stroke.values.tolist(), strict=True):
            set_wrench(message := WrenchStamped(), row)
            stamp = message.header.stamp
            stamp.sec, stamp.nanosec = divmod(ORIGIN_NS + time_ns, 10**9)
            source.publish(message)
        lab.wait(lambda expected=expected: len(out) >= len(expected.values))
        assert [list(wrench_of(m)) for m in out] == expected.values.tolist()
        assert [nanoseconds(m.header.stamp) - ORIGIN_NS for m in out] == expected.times_ns.tolist()
    assert "valid values: none, wrench" in change(lab, target="image").reason
    assert not change(lab, channels=["image"]).successful
    (seed,) = lab.call(GetParameters, "fault_injector/get_parameters", names=["seed"]).values
    assert seed.integer_value == SEED


def test_it_runs_alone_on_a_best_effort_robot_and_reports_a_joint_it_cannot_find(lab):
    settings = {"channels": ["joints"], "best_effort": True, "target": "joints", "size": 1}
    remappings = {topics.CLEAN.joints: "/joint_states", topics.FAULTED.joints: "/broken"}
    lab.start(NodeSpec("fault_injector", settings | {"joint": "knee"}, remappings=remappings))
    beats = lab.collect(DiagnosticArray, topics.DIAGNOSTICS, qos.EVENTS)
    out = lab.collect(JointState, "/broken", qos.SAMPLES)
    source = lab.node.create_publisher(JointState, "/joint_states", qos_profile_sensor_data)
    state = JointState(name=["hip", "knee"], position=[0.5, 0.5], effort=[3.0, 4.0])
    lab.wait(lambda: source.publish(state) or out)
    assert (list(out[0].position), list(out[0].effort)) == ([0.5, 1.5], [3, 4])
    assert change(lab, joint="elbow").successful
    heard(lab, beats, lambda s: source.publish(state) or "valid values: hip, knee" in s.message)
    lab.wait(lambda: out[-1] == state)


@pytest.mark.parametrize(
    ("parameters", "remappings", "words"),
    [
        ({"target": "joints", "form": "nois"}, {}, "valid values: gain"),
        ({"channels": ["sound"]}, {}, "valid values: trajectory"),
        ({}, {topics.CLEAN.joints: "/a", topics.FAULTED.joints: "/a"}, "both input and output"),
    ],
)
def test_a_mistake_at_the_start_ends_it_with_one_message(lab, parameters, remappings, words):
    (process,) = lab.start(NodeSpec("fault_injector", parameters, remappings=remappings)).values()
    assert process.wait(90) == 2
    assert words in lab.log
    assert "Traceback" not in lab.log
