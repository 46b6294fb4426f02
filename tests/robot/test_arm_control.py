"""The arm's rules against the rehearsal's physics, on a clock of the test's own and without ROS."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from ros2_twins.faults.forms import FORMS
from ros2_twins.faults.injector import Injector
from ros2_twins.faults.stream import Injection
from ros2_twins.keys import Keys
from ros2_twins.robot import guard
from ros2_twins.robot.arm_control import LockstepControl, Order, RealTimeControl, SimulatedStroke
from ros2_twins.robot.motions import Sample
from ros2_twins.robot.profile import load_profile
from ros2_twins.robot.safety import resample
from ros2_twins.robot.signals import Sensed, Signal
from ros2_twins.robot.skills import MS, READ_NS
from ros2_twins.sim.rehearsal import Rehearsal
from ros2_twins.sim.simulator import Simulator
from ros2_twins.trial import Command, Look
from ros2_twins.worlds.disturbances import UNDISTURBED, Disturbances
from ros2_twins.worlds.setting import Cartridge, Setting, Tool

SOUND = Setting(Look((0, 1, 2, 3, 4, 5), (0, 1, 2) * 2), (Cartridge(0.7, 1.1, 600.0),) * 6)
PUSH, LIFT, PRESS = (Command(1, skill, 0, 2.0) for skill in ("push", "lift", "press"))
KEYS = Keys(1000, "cell")


@cache
def simulator_of(robot):
    return Simulator(load_profile(robot), [0.016])


class Cell:
    """A robot cell: the `ArmOutput` of a real control, with the rehearsal at its other end."""

    def __init__(self, robot="ur3e", setting=SOUND, disturbances=UNDISTURBED, **limits):
        profile = load_profile(robot)
        self.limits = profile.limits.model_copy(update=limits)
        profile = profile.model_copy(update={"limits": self.limits})
        self.strokes = simulator_of(robot).strokes
        self.arm, self.caps_m = self.strokes.arm, profile.table.stations_m
        self.robot = Rehearsal(profile, self.strokes, disturbances, frame_rate_hz=3)
        self.robot.arrange(setting, KEYS, 0)
        self.readings = {"joints": [], "wrench": [], "image": []}
        self.sent, self.said, self.silent = [], [], set()
        self.fault, self.speed = (lambda trajectory: trajectory), 1.0
        watchdog = guard.Watchdog(self.limits, sensors=True, clock_s=lambda: self.now_ns() / 1e9)
        self.control = RealTimeControl(self, profile, self.strokes, watchdog)
        self.run(30, until=lambda: self.readings["image"])

    def now_ns(self):
        return self.robot.time_ns

    def drive(self, trajectory):
        self.sent.append(trajectory)
        scaled = Signal((trajectory.times_ns / self.speed).astype(np.int64), trajectory.values)
        self.robot.controller.accept(self.arm.joint_names, scaled, self.now_ns())

    def hold(self, point):
        self.drive(point)

    def answer(self, outcome):
        self.said.append(outcome)

    def announce(self, state):
        self.said.append(state)

    def objection(self):
        return ""

    def run(self, seconds, until=lambda: False):
        control, end_ns = self.control, self.now_ns() + seconds * 1e9
        while self.now_ns() < end_ns and not until():
            for reading in self.robot.step():
                self.readings[reading.sensor].append(reading)
                if reading.sensor in self.silent:
                    continue
                if reading.sensor == "joints":
                    control.joints(Sample(reading.stamp_ns, reading.values))
                elif reading.sensor == "wrench":
                    control.wrench(reading.values)
                else:
                    control.watchdog.heard(guard.CAMERA)
            if "orders" not in self.silent:
                control.watchdog.heard(guard.ORDERS)
            control.tick()

    def await_frame(self):
        after_ns = self.now_ns() + 100 * MS
        self.run(30, until=lambda: self.readings["image"][-1].stamp_ns > after_ns)

    def begin(self, kind, command=None):
        self.said.clear()
        self.start_ns = self.now_ns()
        stroke = self.fault(self.strokes.trajectory(command)) if kind == "stroke" else None
        self.control.order(Order(7, kind, command, stroke))

    def outcome(self):
        def outcomes():
            return [said for said in self.said if hasattr(said, "failure")]

        self.run(30, until=outcomes)
        (outcome,) = outcomes()
        return outcome

    def do(self, kind, command=None):
        self.begin(kind, command)
        return self.outcome()

    def at(self, command):
        assert self.control.enable() == ""
        assert self.do("approach", command).failure == ""
        return self

    def since(self, sensor, start_ns, end_ns=np.inf):
        inside = [r for r in self.readings[sensor] if start_ns < r.stamp_ns <= end_ns]
        times_ns = np.array([r.stamp_ns - start_ns for r in inside])
        return Signal(times_ns, np.array([r.values for r in inside]))

    def tip_m(self):
        return self.arm.position(self.readings["joints"][-1].values)

    def peak_n(self, start_ns):
        free_n = self.readings["wrench"][5].values[:3]
        return np.linalg.norm(self.since("wrench", start_ns).values[:, :3] - free_n, axis=1).max()

    def assert_held(self, reason):
        assert not self.control.state.enabled
        assert reason in self.control.state.reason
        self.run(0.2)
        held_m, sent = self.tip_m(), len(self.sent)
        assert self.do("park").began is False
        self.run(1)
        assert np.linalg.norm(self.tip_m() - held_m) < 0.0005
        assert len(self.sent) == sent


def test_nothing_is_sent_before_an_enable():
    cell = Cell()
    for kind in ("approach", "stroke", "park"):
        outcome = cell.do(kind, PRESS)
        assert ("not enabled" in outcome.failure, outcome.began) == (True, False)
    cell.control.stop("a stop")
    assert cell.do("disable").failure == ""
    assert cell.sent == []


def test_an_arm_that_is_still_moving_cannot_be_enabled():
    cell = Cell()
    cell.drive(Signal(np.array([1000 * MS]), cell.strokes.parked_rad[None] + 0.1))
    cell.run(0.5)
    assert "rest" in cell.control.enable()
    cell.run(0.7)
    assert cell.control.enable() == ""


def test_an_order_that_comes_during_another_moves_nothing():
    cell = Cell().at(PRESS)
    cell.sent.clear()
    cell.begin("stroke", PRESS)
    cell.begin("stroke", PRESS)
    (refusal,) = cell.said
    assert ("busy" in refusal.failure, refusal.began, len(cell.sent)) == (True, False, 1)


def test_no_fault_gets_a_trajectory_past_the_limits():
    cell = Cell(force_n=1000.0).at(PRESS)
    limits, arm, rng = cell.limits, cell.arm, np.random.default_rng(1000)
    sizes = [np.nan, np.inf, -np.inf, 1e308, *(rng.choice([-1, 1], 12) * np.logspace(-3, 6, 12))]
    verdicts = set()
    for form in FORMS:
        for size in sizes:
            column = rng.choice([None, *range(6)])
            injector = Injector(Injection("trajectory", form, float(size), column), 1000)
            try:
                with np.errstate(all="ignore"):
                    faulty = injector.trajectory(cell.strokes.trajectory(PRESS))
            except Exception:  # such a fault never leaves the injector
                continue
            cell.fault, here_rad = (lambda _, faulty=faulty: faulty), cell.readings["joints"][-1]
            cell.sent.clear()
            cell.begin("stroke", PRESS)
            if not cell.sent:
                (outcome,) = cell.said
                assert (outcome.began, outcome.refused, cell.control.state.enabled) == (
                    False,
                    True,
                    True,
                )
                verdicts.add(outcome.failure.split()[-1])
                continue
            (sent,) = cell.sent
            whole = Signal(np.append(0, sent.times_ns), np.vstack([here_rad.values, sent.values]))
            angles = resample(whole, np.arange(0, READ_NS[1] + 1, MS))
            assert np.abs(np.diff(angles, axis=0)).max() <= limits.joint_speed_rad_s / 1000 + 1e-12
            assert ((arm.lower_rad <= angles) & (angles <= arm.upper_rad)).all()
            assert (arm.position(angles) >= np.subtract(limits.workspace_min_m, 1e-4)).all()
            assert (arm.position(angles) <= np.add(limits.workspace_max_m, 1e-4)).all()
            verdicts.add("sent")
            cell.control.stop("next")
            cell.control.enable()
    assert verdicts == {"sent", "increasing", "limit", "workspace", "is"}


@pytest.mark.parametrize(
    "spoil",
    [
        lambda t: None,
        lambda t: Signal(t.times_ns[:0], t.values[:0]),
        lambda t: Signal(t.times_ns * 100, t.values),
        lambda t: t.with_values(t.values[:, :5]),
    ],
)
def test_a_stroke_that_comes_back_in_another_shape_is_refused(spoil):
    cell = Cell().at(PRESS)
    cell.fault = spoil
    outcome = cell.do("stroke", PRESS)
    assert ("not those planned" in outcome.failure, outcome.began) == (True, False)


def test_a_stroke_without_its_approach_is_refused():
    cell = Cell().at(PUSH)
    assert "does not start where" in cell.do("stroke", PRESS).failure


@pytest.mark.parametrize(
    ("source", "reason"),
    [("joints", "joints"), ("wrench", "wrench"), ("image", "camera"), ("orders", "heartbeat")],
)
def test_a_silence_stops_a_moving_arm(source, reason):
    cell = Cell(silence_s=0.1, joint_speed_rad_s=0.2)
    cell.control.enable()
    cell.begin("approach", PRESS)
    cell.run(0.5)
    cell.silent.add(source)
    outcome = cell.outcome()
    assert (reason in outcome.failure, outcome.began) == (True, True)
    assert cell.said == [cell.control.state, outcome]
    cell.assert_held(reason)
    assert np.linalg.norm(cell.tip_m() - cell.strokes.start_m(PRESS)) > 0.005
    if source != "orders":
        assert reason in cell.control.enable()
    cell.silent.clear()
    cell.run(0.4)
    assert cell.control.enable() == ""


@pytest.mark.parametrize("speed", [1.0, 0.3])
def test_with_the_joints_silent_the_arm_stops_near_where_it_has_got_to(speed):
    cell = Cell(joint_speed_rad_s=0.5, silence_s=0.2)
    cell.control.enable()
    cell.speed = speed
    cell.begin("approach", PRESS)
    cell.run(0.6 / speed)
    cell.silent.add("joints")
    cell.outcome()
    stopped_m = cell.tip_m()
    cell.run(1)
    assert np.linalg.norm(cell.tip_m() - stopped_m) < (0.005 if speed == 1 else 0.03)


def test_a_force_stop_lets_the_arm_back_away_and_not_push_on():
    rigid = replace(SOUND, cartridges=(Cartridge(1.0, 1.1, 1100.0),) * 6, tool=Tool(20000.0))
    cell = Cell(setting=rigid, force_n=8.0).at(PRESS)
    outcome = cell.do("stroke", PRESS)
    assert (outcome.failure, outcome.began) == ("the force passed its limit of 8 N", True)
    start_ns = cell.start_ns
    cell.assert_held("force")
    assert 8 < cell.peak_n(start_ns) < 10  # the whole stroke would give 14.6 N

    cell.control.enable()
    deeper = Signal(np.array([1000 * MS]), cell.strokes.trajectory(PRESS).values[-1:])
    cell.drive(deeper)
    cell.run(1.2)
    assert not cell.control.state.enabled
    assert cell.peak_n(start_ns) < 12.5

    cell.control.enable()
    assert cell.do("park").failure == ""


@pytest.mark.parametrize("command", [PUSH, LIFT, PRESS], ids=lambda c: c.skill)
def test_an_arm_stopped_anywhere_is_held_and_then_parks_without_a_collision(command):
    cell = Cell()
    for kind, after_s in [("approach", s) for s in (0.3, 0.7, 0.85, 1.2)] + [("stroke", 0.75)]:
        cell.control.enable()
        if kind == "stroke":
            cell.at(command)
        cell.begin(kind, command)
        cell.run(after_s)
        cell.control.stop("the test said so")
        stopped_m = cell.tip_m()
        cell.assert_held("the test said so")
        assert np.linalg.norm(cell.tip_m() - stopped_m) < 0.002
        parks_ns = cell.now_ns()
        cell.control.enable()
        assert cell.do("park").failure == ""
        assert cell.peak_n(parks_ns) < (5 if kind == "approach" else 11)


@pytest.mark.parametrize("speed", [0.7, 1e-6], ids=["scaled", "protective stop"])
def test_an_arm_that_lags_fails_its_stroke(speed):
    cell = Cell().at(PRESS)
    cell.speed = speed
    outcome = cell.do("stroke", PRESS)
    assert ("did not follow" in outcome.failure, outcome.began) == (True, True)
    assert cell.control.state.enabled == (speed > 0.5)  # it had arrived, but late


def test_a_slow_approach_is_awaited_and_a_stuck_one_stops_the_arm():
    cell = Cell()
    cell.speed = 0.4
    cell.at(PRESS)
    assert np.linalg.norm(cell.tip_m() - cell.strokes.start_m(PRESS)) < 0.002
    cell.speed = 1e-6
    assert "did not finish its park" in cell.do("park").failure
    assert not cell.control.state.enabled


WORN = Disturbances(
    latency_ms=40,
    jitter_ms=20,
    dropped_frames_percent=20,
    wear_percent_per_100_trials=8,
    table_drift_mm_per_100_trials=0.3,
    force_drift_percent_per_100_trials=2,
)


@pytest.mark.parametrize(
    ("robot", "disturbances"),
    [("ur3e", UNDISTURBED), ("ur3e", WORN), ("fr3", UNDISTURBED), ("so101", UNDISTURBED)],
    ids=["ur3e", "disturbed", "fr3", "so101"],
)
def test_the_rehearsals_records_are_the_in_process_rigs_within_noise(robot, disturbances):
    setting = replace(SOUND, tool=Tool(1500.0, 0.002))
    cell, simulator = Cell(robot, disturbances=disturbances), simulator_of(robot)
    rig, errors = simulator.runner(KEYS, disturbances), []
    rig.arrange(setting)
    probes = [Command(None, probe, 0, 1.0) for probe in ("pad", "move", "weigh")]
    commands = [replace(PUSH, station=3), replace(LIFT, station=3), PRESS, *probes]
    for slot, command in enumerate(commands, start=300):
        cell.robot.arrange(setting, KEYS, slot)
        cell.await_frame()
        view = cell.readings["image"][-1].values
        vision = simulator.perception.vision
        assert vision.look(view) == setting.appearance
        assert max(vision.shift_mm(view, cap_m) for cap_m in cell.caps_m) < 3
        assert cell.at(command).do("stroke", command).failure == ""
        cell.await_frame()
        start_ns, end_ns = cell.start_ns, cell.start_ns + READ_NS[1]
        sensed = Sensed(
            cell.since("joints", start_ns, end_ns),
            cell.since("wrench", start_ns, end_ns),
            cell.since("image", start_ns),
        )
        record = simulator.perception.record(command, sensed)
        errors.append(np.subtract(record.values, rig.execute(slot, command).record.values))
        assert cell.do("park").failure == ""
    assert (np.abs(errors) < (1.5, 0.5, 2.0)).all()
    assert (np.abs(np.mean(errors, axis=0)) < (0.5, 0.2, 0.7)).all()


def test_in_lockstep_the_answer_to_a_stopped_stroke_is_not_taken_for_the_next_ones():
    cell, runner = Cell(), simulator_of("ur3e").runner(KEYS)
    watchdog = guard.Watchdog(cell.limits, sensors=False)
    cell.control = control = LockstepControl(cell, load_profile("ur3e"), cell.strokes, watchdog)
    runner.arrange(SOUND)
    for command in (PUSH, PRESS):
        control.stop("a stop")
        stopped = [said for said in cell.said if hasattr(said, "began")]
        control.enable()
        cell.begin("stroke", command)
    assert [result.began for result in stopped] == [False]  # so it is repeated, and never scored
    stale, due = (runner.execute(0, command).sensed for command in (PUSH, PRESS))
    for sensed in (stale, due):
        control.stroke_is_over(SimulatedStroke(0, sensed))
    assert [result.sensed for result in cell.said] == [due]
