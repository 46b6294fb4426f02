"""`tabletop_sim`: stands where a robot's drivers stand, in lock-step or in real time."""

from collections.abc import Callable
from typing import Any

from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from ros2_twins.errors import TwinsError
from ros2_twins.protocol.rig import Scene
from ros2_twins.robot.arm_control import SimulatedStroke
from ros2_twins.robot.profile import load_profile
from ros2_twins.robot.signals import Signal
from ros2_twins.robot.skills import MS, Strokes
from ros2_twins.ros import qos, topics
from ros2_twins.ros.encoding import Prompt
from ros2_twins.ros.node import BaseNode, Health
from ros2_twins.ros.sim_controller import SimController
from ros2_twins.ros.sim_drivers import SimDrivers
from ros2_twins.ros.sim_table import SimTable
from ros2_twins.ros.trajectories import points_of
from ros2_twins.sim.rehearsal import (
    DEFAULT_SETTING,
    FRAME_RATE_HZ,
    SAMPLE_RATE_HZ,
    STEP_NS,
    Reading,
    Rehearsal,
    Sensor,
)
from ros2_twins.sim.simulator import SimulatedTable, Simulator
from ros2_twins.study.loading import load_study
from ros2_twins.study.manifest import with_parts
from ros2_twins.worlds.disturbances import Disturbances

_BURST_STEPS = 12  # while catching up, messages are read after so many steps
_HURRIED_NS = 50 * MS  # from twice that, its stamps are not trusted
_BEHIND_NS = 100 * MS
_HOPELESS_NS = 30_000 * MS
_RETRY_S, _PATIENCE = 0.2, 25


class TabletopSimNode(BaseNode):
    """PyBullet behind a controller's and the drivers' topics, with a simulated operator."""

    def __init__(self) -> None:
        super().__init__("tabletop_sim")
        study = load_study(self.parameter("study", "quickstart", "The study file, or its name."))
        robot = self.parameter("robot", "", "The robot profile. By default, the study's.")
        lockstep = self.parameter("lockstep", False, "Answer each stroke at once, under sim/.")
        operator = self.parameter("operator", True, "Answer each prompt by enabling the arm.")
        awkward = self.parameter(
            "awkward_drivers",
            True,
            "In real time: shuffled joints with a gripper, a best-effort wrench and YUY2 frames.",
        )
        rates_hz = (
            self.parameter("sample_rate_hz", SAMPLE_RATE_HZ, "In real time: joints and wrench."),
            self.parameter("frame_rate_hz", FRAME_RATE_HZ, "In real time: the camera."),
        )
        lost_percent = self.parameter(
            "lost_trajectories_percent",
            2.0,
            "In real time: of the messages on the controller's topic.",
        )
        speed_percent = self.parameter("speed_percent", 100.0, "In real time: the speed slider.")
        lag_ms = self.parameter("servo_lag_ms", 0.0, "In real time: how far the joints trail.")
        if not all(0 <= value <= 100 for value in (lost_percent, speed_percent, lag_ms)):
            raise TwinsError(
                "lost_trajectories_percent, speed_percent and servo_lag_ms must be from 0 to 100"
            )
        from_desired = self.parameter(
            "interpolate_from_desired_state", False, "In real time: the controller's parameter."
        )
        port = self.parameter("port", "", "In real time: where a switched table's servos appear.")
        profile = load_profile(robot or study.robot)
        self._table: _Lockstep | _RealTime
        if lockstep:
            self._table = _Lockstep(self, Simulator(profile, study.strokes_m), study.disturbances)
        else:
            strokes = Strokes(profile, study.strokes_m)
            drivers = SimDrivers(
                self, profile.topics, strokes.arm.joint_names, awkward=awkward, profile=profile
            )
            rehearsal = Rehearsal(profile, strokes, study.disturbances, *rates_hz)
            rehearsal.controller.lost_share = lost_percent / 100
            rehearsal.controller.scaling = speed_percent / 100
            rehearsal.controller.from_desired, rehearsal.servo_lag_s = from_desired, lag_ms / 1000
            SimController(self, profile.topics, rehearsal)
            self._table = real_time = _RealTime(self, rehearsal, drivers)
            switched, parts = profile.table.switched, with_parts(study, profile, "rehearsal")
            if switched and parts.inventory:
                real_time.switched = SimTable(self, switched, parts.inventory, port, real_time.show)
                rehearsal.rack = real_time.switched.rack
        self.listen(Scene, topics.SCENE, self._table.arrange, qos.EVENTS)
        if operator:
            _Operator(self, self._table.recover)

    def health(self) -> Health:
        """A warning while the simulation lags the clock."""
        if isinstance(self._table, _RealTime) and (lag_ns := self._table.lag_ns()) > _BEHIND_NS:
            return Health(
                "warn", f"{lag_ns / 1e9:.1f} s behind the clock; the computer is too busy"
            )
        return Health()

    def close(self) -> None:
        """Take a switched table's port away."""
        if isinstance(self._table, _RealTime) and self._table.switched:
            self._table.switched.close()


class _Lockstep:
    """Answers each scene with its view, and each trajectory with its whole stroke."""

    def __init__(self, node: BaseNode, simulator: Simulator, disturbances: Disturbances) -> None:
        self._node, self._names = node, simulator.strokes.arm.joint_names
        self._table, self._arranged = SimulatedTable(simulator, disturbances), False
        self._onlookers = SimDrivers(node, topics.CLEAN, self._names, needed=False)
        self._send_view = node.sender(topics.SIM_VIEW, qos.EVENTS)
        self._send_stroke = node.sender(topics.SIM_STROKE, qos.EVENTS)
        node.subscriber(JointTrajectory, topics.SIM_TRAJECTORY, self._stroke, qos.EVENTS)

    def arrange(self, scene: Scene) -> None:
        self._table.set(scene)
        self._arranged = True
        self._send_view(view := self._table.view())
        self._show("image", view, 0)

    def recover(self) -> None:
        """Nothing halts an arm in lock-step."""

    def _stroke(self, message: Any) -> None:
        names, points = tuple(message.joint_names), len(message.points)
        if not self._arranged or names != self._names or points < 2:
            self._node.get_logger().error("ignored a trajectory that is no stroke of a known scene")
            return
        start_ns = self._table.follow(points_of(message))
        self._send_stroke(SimulatedStroke(start_ns, sensed := self._table.during(start_ns)))
        self._show("image", sensed.frames, start_ns)
        self._show("joints", sensed.joints, start_ns)
        self._show("wrench", sensed.wrench, start_ns)

    def _show(self, sensor: Sensor, signal: Signal, start_ns: int) -> None:
        if self._onlookers.is_heard(sensor):
            for time_ns, values in zip(signal.times_ns.tolist(), signal.values, strict=True):
                self._onlookers.publish(Reading(sensor, start_ns + time_ns, values))


class _RealTime:
    def __init__(self, node: BaseNode, rehearsal: Rehearsal, drivers: SimDrivers) -> None:
        self._node, self._rehearsal, self._drivers = node, rehearsal, drivers
        self.switched: SimTable | None = None
        self._scene = Scene(DEFAULT_SETTING, 0, "")
        rehearsal.time_ns = node.now_ns()
        node.create_timer(2 * STEP_NS / 1e9, self._catch_up)

    def arrange(self, scene: Scene) -> None:
        self._scene, asked = scene, scene.setting
        setting = self.switched.in_place_of(asked) if self.switched else asked
        self._rehearsal.arrange(setting, scene.keys, scene.slot, scene.draw)

    def show(self) -> None:
        """New badges may be heard of after their scene."""
        self.arrange(self._scene)

    def recover(self) -> None:
        if self.switched:
            self.switched.mend()
        self._rehearsal.set_protective_stop(False)

    def lag_ns(self) -> int:
        return self._node.now_ns() - self._rehearsal.time_ns

    def _catch_up(self) -> None:
        if abs(self.lag_ns()) > _HOPELESS_NS:  # the computer slept, or its clock was set
            self._rehearsal.time_ns = self._node.now_ns()
        for _ in range(min(self.lag_ns() // STEP_NS, _BURST_STEPS)):
            for reading in self._rehearsal.step(hurried=self.lag_ns() > _HURRIED_NS):
                self._drivers.publish(reading)


class _Operator:
    """At each prompt, calls `recover` for the robot, and enables the arm once."""

    def __init__(self, node: BaseNode, recover: Callable[[], None]) -> None:
        self._recover = recover
        self._client = node.create_client(Trigger, topics.ARM_ENABLE)
        self._prompt: Prompt | None = None
        self._call: Any = None
        self._patience = 0
        node.listen(Prompt, topics.PROMPT, self._prompted, qos.LATCHED, needed=False)
        node.create_timer(_RETRY_S, self._try)

    def _prompted(self, prompt: Prompt) -> None:
        self._prompt, self._patience = prompt if prompt.text else None, 0
        self._try()

    def _try(self) -> None:
        if self._patience:  # a call is under way, unless the arm died before it could answer
            self._patience -= 1
            return
        if self._call is not None:
            self._client.remove_pending_request(self._call)
            self._call = None
        if (prompt := self._prompt) and self._client.service_is_ready():
            self._recover()
            self._call, self._patience = self._client.call_async(Trigger.Request()), _PATIENCE
            self._call.add_done_callback(lambda call: self._answered(prompt, call))

    def _answered(self, prompt: Prompt, call: Any) -> None:
        if prompt is self._prompt:
            self._call, self._patience = None, 0
            if call.result().success:
                self._prompt = None
