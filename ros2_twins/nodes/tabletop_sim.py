"""`tabletop_sim`: stands where a robot's drivers stand, in lock-step or in real time."""

from typing import Any

from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from ros2_twins.errors import RigError
from ros2_twins.graph import topics
from ros2_twins.graph.orders import Prompt, Scene
from ros2_twins.keys import Keys
from ros2_twins.nodes import qos
from ros2_twins.nodes.base import Health, TwinsNode
from ros2_twins.nodes.sim_drivers import SimDrivers
from ros2_twins.nodes.trajectories import ns_of, trajectory_of
from ros2_twins.robot.profile import Profile, load_profile
from ros2_twins.robot.signals import Signal
from ros2_twins.robot.skills import MS, Strokes
from ros2_twins.sim.rehearsal import (
    FRAME_RATE_HZ,
    SAMPLE_RATE_HZ,
    STEP_NS,
    Reading,
    Rehearsal,
    Sensor,
)
from ros2_twins.sim.tabletop import Tabletop
from ros2_twins.study.file import load_study
from ros2_twins.worlds.disturbances import Disturbances

_BURST_STEPS = 12  # while catching up, messages are read after so many steps
_BEHIND_NS = 200 * MS
_HOPELESS_NS = 30_000 * MS
_RETRY_S = 0.2


class TabletopSimNode(TwinsNode):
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
        profile = load_profile(robot or study.robot)
        strokes = Strokes(profile, [level.stroke_mm / 1000 for level in study.levels])
        self._table: _Lockstep | _RealTime
        if lockstep:
            self._table = _Lockstep(self, profile, strokes, study.disturbances)
        else:
            drivers = SimDrivers(self, profile.topics, strokes.arm.joint_names, awkward=awkward)
            rehearsal = Rehearsal(profile, strokes, study.disturbances, *rates_hz)
            self._table = _RealTime(self, profile.topics.trajectory, rehearsal, drivers)
        self.listen(Scene, topics.SCENE, self._table.arrange, qos.EVENTS)
        if operator:
            _Operator(self)

    def health(self) -> Health:
        if isinstance(self._table, _RealTime) and (lag_ns := self._table.lag_ns()) > _BEHIND_NS:
            return Health(
                "warn", f"{lag_ns / 1e9:.1f} s behind the clock; the computer is too busy"
            )
        return Health()


class _Lockstep:
    def __init__(
        self, node: TwinsNode, profile: Profile, strokes: Strokes, disturbances: Disturbances
    ) -> None:
        self._node, self._names, self._disturbances = node, strokes.arm.joint_names, disturbances
        self._tabletop = Tabletop(profile, strokes)
        self._drivers = SimDrivers(node, topics.LOCKSTEP, self._names, awkward=False)
        self._scene: Scene | None = None
        self._slot = 0
        node.subscriber(JointTrajectory, topics.LOCKSTEP.trajectory, self._stroke, qos.EVENTS)

    def arrange(self, scene: Scene) -> None:
        self._scene = scene
        if scene.slot is not None:
            self._slot, keys = scene.slot, Keys(scene.seed, scene.anchor)
            view = self._tabletop.view(scene.setting, keys, self._slot, self._disturbances)
            self._publish("image", view, scene.time_ns)

    def _stroke(self, message: Any) -> None:
        scene = self._scene
        if scene is None or tuple(message.joint_names) != self._names or len(message.points) < 2:
            self._node.get_logger().error("ignored a trajectory that is no stroke of a known scene")
            return
        keys, start_ns = Keys(scene.seed, scene.anchor), ns_of(message.header.stamp)
        sensed = self._tabletop.run(
            scene.setting, trajectory_of(message), keys, self._slot, self._disturbances
        )
        self._publish("image", sensed.frames, start_ns)
        self._publish("joints", sensed.joints, start_ns)
        self._publish("wrench", sensed.wrench, start_ns)

    def _publish(self, sensor: Sensor, signal: Signal, start_ns: int) -> None:
        for time_ns, values in zip(signal.times_ns.tolist(), signal.values, strict=True):
            self._drivers.publish(Reading(sensor, start_ns + time_ns, values))


class _RealTime:
    def __init__(
        self, node: TwinsNode, topic: str, rehearsal: Rehearsal, drivers: SimDrivers
    ) -> None:
        self._node, self._rehearsal, self._drivers = node, rehearsal, drivers
        rehearsal.time_ns = node.now_ns()
        node.subscriber(JointTrajectory, topic, self._command, qos.EVENTS)  # type: ignore[arg-type]
        node.create_timer(2 * STEP_NS / 1e9, self._catch_up)

    def arrange(self, scene: Scene) -> None:
        self._rehearsal.arrange(scene.setting, Keys(scene.seed, scene.anchor), scene.slot)

    def lag_ns(self) -> int:
        return self._node.now_ns() - self._rehearsal.time_ns

    def _catch_up(self) -> None:
        if abs(self.lag_ns()) > _HOPELESS_NS:  # the computer slept, or its clock was set
            self._rehearsal.time_ns = self._node.now_ns()
        for _ in range(min(self.lag_ns() // STEP_NS, _BURST_STEPS)):
            for reading in self._rehearsal.step(hurried=self.lag_ns() > _BEHIND_NS):
                self._drivers.publish(reading)

    def _command(self, message: Any, info: Any) -> None:
        """A zero stamp means when it was sent, so that a stall of ours delays no stroke."""
        start_ns = ns_of(message.header.stamp) or info["source_timestamp"]
        try:
            self._rehearsal.controller.accept(
                message.joint_names, trajectory_of(message), max(start_ns, self._rehearsal.time_ns)
            )
        except RigError as error:
            self._node.get_logger().error(f"rejected a trajectory: {error}")


class _Operator:
    """Enables the arm once for each prompt."""

    def __init__(self, node: TwinsNode) -> None:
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
            self._call, self._patience = self._client.call_async(Trigger.Request()), 10
            self._call.add_done_callback(lambda call: self._answered(prompt, call))

    def _answered(self, prompt: Prompt, call: Any) -> None:
        if prompt is self._prompt:
            self._call, self._patience = None, 0
            if call.result().success:
                self._prompt = None
