"""Faults on real ROS messages, one at a time, with no node running."""

import tracemalloc

import numpy as np
import pytest
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import WrenchStamped
from hypothesis import given, settings
from hypothesis import strategies as st
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Float64MultiArray, MultiArrayLayout
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from ros2_twins.errors import RigError, TwinsError
from ros2_twins.faults.forms import FORMS
from ros2_twins.faults.injector import Injector
from ros2_twins.faults.live import LiveFault
from ros2_twins.faults.parameters import FaultSettings
from ros2_twins.faults.stream import Injection
from ros2_twins.robot.images import pixels_of, rgb_of, set_pixels
from ros2_twins.robot.signals import Sensed, Signal
from ros2_twins.robot.stamps import nanoseconds
from ros2_twins.robot.wrenches import set_wrench, wrench_of
from ros2_twins.trial import Record

NAMES, S = list("abcdef"), 10**9
ORIGIN_NS = 1_700_000_000 * S + 1


def stamped(message, time_ns):
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(time_ns, S)
    return message


def sensor_message(target, values):
    if target == "joints":
        return JointState(name=NAMES, position=values.tolist())
    if target == "wrench":
        set_wrench(message := WrenchStamped(), values.tolist())
    else:
        set_pixels(message := Image(), values)
    return message


def path_message(signal, **fields):
    points = [
        JointTrajectoryPoint(
            positions=row, time_from_start=Duration(sec=t // S, nanosec=t % S), **fields
        )
        for t, row in zip(signal.times_ns.tolist(), signal.values.tolist(), strict=True)
    ]
    return JointTrajectory(joint_names=NAMES[: signal.values.shape[1]], points=points)


def by_messages(injection, seed, signal):
    fault, target = LiveFault(FaultSettings(injection, seed, ORIGIN_NS)), injection.target
    if target == "trajectory":
        kept = fault.apply(message := path_message(signal), 5)
        return [np.array(point.positions).tobytes() for point in message.points] if kept else []
    if target == "record":
        layout = MultiArrayLayout(data_offset=2)
        message = Float64MultiArray(layout=layout, data=[7.0, 2.0, *signal.values[0].tolist()])
        kept = fault.apply(message, 5)
        assert list(message.data[:2]) == [7, 2]
        return [message.data[2:].tobytes()] if kept else []
    read = {"joints": lambda m: m.position, "wrench": wrench_of, "image": rgb_of}[target]
    messages = [
        stamped(sensor_message(target, values), ORIGIN_NS + time_ns)
        for time_ns, values in zip(signal.times_ns.tolist(), signal.values, strict=True)
    ]
    return [
        (nanoseconds(message.header.stamp) - ORIGIN_NS, np.array(read(message)).tobytes())
        for message in messages
        if fault.apply(message, 5)
    ]


def in_process(injection, seed, signal):
    injector, target = Injector(injection, seed), injection.target
    try:
        if target == "trajectory":
            return [row.tobytes() for row in injector.trajectory(signal).values]
        if target == "record":
            record = injector.record(Record(2, tuple(signal.values[0].tolist())))
            return [np.array(record.values).tobytes()]
        sensed = injector.sensed(Sensed(signal, signal, signal))
    except RigError:
        return []
    faulty = sensed.frames if target == "image" else getattr(sensed, target)
    return [(t, v.tobytes()) for t, v in zip(faulty.times_ns, faulty.values, strict=True)]


@pytest.mark.parametrize(
    ("form", "target"), [(name, target) for name, form in FORMS.items() for target in form.targets]
)
@settings(max_examples=20)
@given(data=st.data())
def test_messages_one_at_a_time_get_the_same_bits_as_a_whole_stroke(form, target, data):
    (low, high), acts_on = FORMS[form].sizes, FORMS[form].acts_on
    sizes = st.integers(-7, 7) if acts_on == "columns" else st.floats(max(low, -3), min(high, 3))
    column = None if acts_on == "messages" else data.draw(st.sampled_from([None, 0, 2]))
    injection = Injection(target, form, data.draw(sizes), column)
    seed, count = data.draw(st.integers(0, 2**63 - 1)), data.draw(st.integers(1, 25))
    rng = np.random.default_rng(seed)
    times_ns = np.cumsum(rng.choice([0, 1, 8_000_000, S // 3], count))
    if target != "trajectory":
        times_ns -= data.draw(st.sampled_from([0, S // 2]))
    values = rng.normal(size=(count, 6))
    if target == "image":
        values = rng.integers(0, 256, (count, 5, 4, 3), np.uint8)
    signal = Signal(times_ns, values)
    assert by_messages(injection, seed, signal) == in_process(injection, seed, signal)


def live(target, form, size, column=None, **others):
    return LiveFault(FaultSettings(Injection(target, form, size, column), **others))


def test_a_late_joint_is_late_in_every_field_whatever_the_order_and_beside_a_gripper():
    fault = live("joints", "delay", 1, joint="a")
    first = JointState(name=["a", "b"], position=[1.0, 2.0], velocity=[3.0, 4.0])
    gripper = JointState(name=["finger"], position=[9.0])
    second = JointState(name=["b", "a"], position=[20.0, 10.0], velocity=[40.0, 30.0])
    for i, message in enumerate([first, gripper, second]):
        assert fault.apply(stamped(message, S + i), 0)
    assert (list(second.position), list(second.velocity)) == ([20, 1], [40, 3])
    assert (list(second.effort), list(gripper.position)) == ([], [9])


@pytest.mark.parametrize(
    ("stamps", "arrivals"), [((5 * S, 7 * S), (0, 0)), ((0, 0), (S, 3 * S)), ((0, 2 * S), (S, S))]
)
def test_time_runs_from_the_first_message_by_its_stamp_or_else_its_arrival(stamps, arrivals):
    fault, messages = live("wrench", "drift", 1), [stamped(WrenchStamped(), t) for t in stamps]
    for message, arrival_ns in zip(messages, arrivals, strict=True):
        fault.apply(message, arrival_ns)
    assert [message.wrench.force.x for message in messages] == [0, 2]


def test_each_record_gets_noise_of_its_own():
    fault, records = live("record", "noise", 1), [Float64MultiArray(data=[0.0]) for _ in range(2)]
    assert all(fault.apply(record, 0) for record in records)
    assert records[0] != records[1]


@pytest.mark.parametrize(
    ("encoding", "dtype", "pixel", "expected"),
    [
        ("bgra8", "u1", [1, 2, 3, 4], [1, 2, 255, 4]),
        ("mono16", "u2", [1000], [1300]),
        ("32FC1", "f4", [0.5], [300.5]),
    ],
)
def test_an_image_keeps_its_encoding_and_column_0_is_red(encoding, dtype, pixel, expected):
    set_pixels(image := Image(), np.array([[pixel]], dtype), encoding)
    live("image", "bias", 300, 0).apply(image, 0)
    assert (image.encoding, pixels_of(image).tolist()) == (encoding, [[expected]])


def test_a_yuv_image_comes_out_as_rgb():
    set_pixels(image := Image(), np.full((1, 2, 2), [16, 128], np.uint8), "yuv422_yuy2")
    live("image", "bias", 7).apply(image, 0)
    assert (image.encoding, list(image.data)) == ("rgb8", [7] * 6)


def test_a_changed_trajectory_sheds_its_planned_velocities_and_a_stop_is_left_alone():
    message = path_message(Signal(np.array([0, S]), np.array([[1.0], [3.0]])), velocities=[2.0])
    fault = live("trajectory", "gain", 1)
    fault.apply(message, 0)
    assert [(list(p.positions), list(p.velocities)) for p in message.points] == [
        ([1], []),
        ([5], []),
    ]
    assert fault.apply(stop := JointTrajectory(), 0)
    assert stop == JointTrajectory()


@pytest.mark.parametrize(
    ("target", "column", "message", "words"),
    [
        ("joints", 2, JointState(name=["a"], position=[1.0]), "no column 2"),
        ("joints", None, JointState(name=["a", "a"], position=[1.0, 2.0]), "once"),
        ("joints", None, JointState(name=["a"], velocity=[1.0]), "position"),
        ("record", 1, Float64MultiArray(data=[1.0]), "no column 1"),
        ("image", None, Image(encoding="h264"), "unknown encoding"),
        (
            "trajectory",
            None,
            JointTrajectory(joint_names=["a"], points=[JointTrajectoryPoint()]),
            "position",
        ),
    ],
)
def test_a_message_that_the_fault_does_not_fit_is_named_as_such(target, column, message, words):
    with pytest.raises(TwinsError, match=words):
        live(target, "bias", 1, column).apply(message, 0)


@pytest.mark.parametrize("step_ns", [S // 10, 0, -S // 10])
@pytest.mark.parametrize("form", [name for name in FORMS if FORMS[name].acts_on == "samples"])
def test_memory_does_not_grow_whichever_way_the_stamps_run(form, step_ns):
    fault, frame = live("image", form, 1, origin_ns=1), np.zeros((100, 100, 3), np.uint8)
    tracemalloc.start()
    for i in range(200):
        fault.apply(stamped(sensor_message("image", frame), ORIGIN_NS + i * step_ns), 0)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 40 * frame.nbytes
