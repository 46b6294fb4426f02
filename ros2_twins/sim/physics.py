"""Contact between the stylus and a station, in PyBullet."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ros2_twins import shipped
from ros2_twins.robot.kinematics import Arm
from ros2_twins.robot.profile import Point, Profile
from ros2_twins.robot.safety import resample
from ros2_twins.robot.signals import Signal
from ros2_twins.sim.bullet import Client
from ros2_twins.trial import Floats
from ros2_twins.worlds.loads import GRAVITY_M_S2
from ros2_twins.worlds.mechanisms import Bolts
from ros2_twins.worlds.setting import MOTIONS, Cartridge, Tool

RATE_HZ = 120
STEPS_PER_SAMPLE = 3
STATION_URDF = str(shipped.ROOT / "sim" / "station.urdf")

_CAP_KG = 0.1
_CAP_HEIGHT_M = 0.06
_SPRING_DAMPING_N_S_M = 5.0
_STOP_SLACK_M = 1e-6
_TIP_DAMPING_N_S_M = 10.0
_TIP_FRICTION = 0.001  # a ball transfer; at exactly 0, Bullet lets joints pass their limits


@dataclass(frozen=True)
class Station:
    cap_m: Point
    cartridge: Cartridge
    slid_m: float = 0.0


@dataclass(frozen=True, eq=False)
class Trace:
    """A stroke without sensor noise, and where it left the station's `MOTIONS`."""

    joints: Signal
    wrench: Signal
    station_m: tuple[float, ...]


class Physics:
    """Runs one stroke at a time in a world that it rebuilds each time.

    Only a rebuild makes the result independent of what ran before, and so a pure function of the
    arguments that can be cached.
    """

    def __init__(self, profile: Profile, joint_names: Sequence[str]) -> None:
        self._bullet = Client()
        self._profile = profile
        self._joint_names = joint_names

    def run(self, trajectory: Signal, tool: Tool, station: Station | None) -> Trace:
        bullet = self._bullet
        empty_world(bullet)
        arm = ArmBody(bullet, self._profile, self._joint_names, trajectory.values[0], tool)
        body = StationBody(bullet, station, tool) if station else None

        steps = round(trajectory.times_s[-1] * RATE_HZ)
        times_ns = np.arange(steps + 1) * 10**9 // RATE_HZ
        targets = resample(trajectory, times_ns)
        readings = []
        for step in range(1, steps + 1):
            arm.aim(targets[step])
            if body:
                body.apply_forces()
            bullet.stepSimulation()
            if step % STEPS_PER_SAMPLE == 0:
                readings.append(arm.read())
        sampled_ns = times_ns[STEPS_PER_SAMPLE::STEPS_PER_SAMPLE]
        angles, wrenches = zip(*readings, strict=True)
        return Trace(
            Signal(sampled_ns, np.array(angles)),
            Signal(sampled_ns, np.array(wrenches)),
            body.moved_m() if body else (),
        )


def empty_world(bullet: Client) -> None:
    bullet.resetSimulation()
    bullet.setGravity(0, 0, -GRAVITY_M_S2)
    bullet.setPhysicsEngineParameter(
        fixedTimeStep=1 / RATE_HZ,
        deterministicOverlappingPairs=1,
        numSolverIterations=100,
        solverResidualThreshold=0,  # the default stops early, with forces wrong by newtons
    )


class ArmBody:
    def __init__(
        self,
        bullet: Client,
        profile: Profile,
        joint_names: Sequence[str],
        angles_rad: Floats,
        tool: Tool,
    ) -> None:
        self._bullet = bullet
        flags = bullet.URDF_USE_INERTIA_FROM_FILE | bullet.URDF_IGNORE_VISUAL_SHAPES
        self.id = bullet.loadURDF(str(profile.urdf_path), useFixedBase=True, flags=flags)
        index = bullet.joints_of(self.id)
        self._motors = [index[name] for name in joint_names]
        # A position gain of 1 reaches the target within the step, like a stiff industrial arm.
        self._gains = [1.0] * len(self._motors)
        for motor, angle in zip(self._motors, angles_rad, strict=True):
            bullet.resetJointState(self.id, motor, angle)
        # Bullet obeys a continuous joint's bounds, and takes a missing upper one for -1.
        arm = Arm(profile.urdf_path, profile.tip_link)
        for name, *bounds in zip(arm.joint_names, arm.lower_rad, arm.upper_rad, strict=True):
            lower, upper = bullet.getJointInfo(self.id, index[name])[8:10]
            if lower <= upper and [lower, upper] != bounds:
                lower, upper = np.clip(bounds, -1e9, 1e9)
                bullet.changeDynamics(
                    self.id, index[name], jointLowerLimit=lower, jointUpperLimit=upper
                )
        self._sensor, self._tip = index[profile.sensor_link], index[profile.tip_link]
        bullet.enableJointForceTorqueSensor(self.id, self._sensor)
        self.fit(tool)
        if tool.extra_kg:
            own_kg = bullet.getDynamicsInfo(self.id, self._tip)[0]
            bullet.changeDynamics(self.id, self._tip, mass=own_kg + tool.extra_kg)

    def fit(self, tool: Tool) -> None:
        self._bullet.changeDynamics(
            self.id,
            self._tip,
            contactStiffness=tool.stiffness_n_m,
            contactDamping=_TIP_DAMPING_N_S_M,
            lateralFriction=_TIP_FRICTION,
        )

    def aim(self, angles_rad: Floats) -> None:
        mode = self._bullet.POSITION_CONTROL
        self._bullet.setJointMotorControlArray(
            self.id, self._motors, mode, angles_rad.tolist(), positionGains=self._gains
        )

    def read(self) -> tuple[list[float], list[float]]:
        """The angles and the wrench."""
        *states, wrist = self._bullet.getJointStates(self.id, [*self._motors, self._sensor])
        # Bullet gives the force of the wrist on the tool; a sensor reports the opposite.
        return [state[0] for state in states], [-load for load in wrist[2]]

    def tip_m(self) -> Point:
        x, y, z = self._bullet.getLinkState(self.id, self._tip)[4]
        return x, y, z


class StationBody:
    """A station, and the plane that its block slides on."""

    def __init__(self, bullet: Client, station: Station, tool: Tool) -> None:
        self._bullet = bullet
        cap_m, table_m = _places_m(station, tool)
        plane = bullet.createCollisionShape(bullet.GEOM_PLANE)
        self.table = bullet.createMultiBody(0, plane, basePosition=table_m)
        bullet.changeDynamics(self.table, -1, lateralFriction=1.0)
        flags = bullet.URDF_IGNORE_VISUAL_SHAPES
        self.id = bullet.loadURDF(STATION_URDF, cap_m, useFixedBase=True, flags=flags)
        index = bullet.joints_of(self.id)
        self._parts, self._block = [index[name] for name in MOTIONS], index["block"]
        mode = bullet.VELOCITY_CONTROL
        bullet.setJointMotorControlArray(self.id, self._parts, mode, forces=[0] * 3)
        self._ranges_m = [bullet.getJointInfo(self.id, part)[8:10] for part in self._parts]
        self._limits_m = list(self._ranges_m)
        self._load(station.cartridge)
        if station.slid_m:  # A shut bolt stops it short.
            slid_m = min(station.slid_m, self._limits_m[0][1])
            bullet.resetJointState(self.id, self._parts[0], slid_m)

    def change(self, station: Station, tool: Tool) -> None:
        for body, place_m in zip((self.id, self.table), _places_m(station, tool), strict=True):
            self._bullet.resetBasePositionAndOrientation(body, place_m, (0, 0, 0, 1))
        self._load(station.cartridge)

    def rest(self) -> None:
        for part in self._parts:
            self._bullet.resetJointState(self.id, part, 0.0, 0.0)

    def moved_m(self) -> tuple[float, ...]:
        return tuple(state[0] for state in self._bullet.getJointStates(self.id, self._parts))

    def apply_forces(self) -> None:
        """Bullet has no spring joint and no magnet. The preload carries the cap's own weight."""
        bullet, (_, rise, plunger) = self._bullet, self._parts
        if magnets := self._cartridge.magnets:
            pull_n = magnets.pull_n(bullet.getJointState(self.id, rise)[0])
            bullet.setJointMotorControl2(self.id, rise, bullet.TORQUE_CONTROL, force=-pull_n)
        if bolts := self._cartridge.bolts:
            for motion in bolts.shut:
                self._keep_on_stop(self._parts[MOTIONS.index(motion)], bolts.play_m, 1)
        depth_m, speed_m_s = self._keep_on_stop(plunger, 0.0, -1)
        force_n = self._cartridge.resists_n(depth_m) + _SPRING_DAMPING_N_S_M * speed_m_s
        force_n += _CAP_KG * GRAVITY_M_S2
        bullet.setJointMotorControl2(self.id, plunger, bullet.TORQUE_CONTROL, force=-force_n)

    def _keep_on_stop(self, part: int, stop_m: float, side: int) -> tuple[float, float]:
        """Returns the part's position and speed.

        Bullet enforces a limit only while it is passed. A part that settled exactly on its stop
        would be free for a step: a lifted block would fall, and a bolted cap jump 2 mm.
        """
        position_m, speed_m_s, *_ = self._bullet.getJointState(self.id, part)
        if abs(position_m - stop_m) < _STOP_SLACK_M:
            past_m = stop_m + side * 2 * _STOP_SLACK_M
            self._bullet.resetJointState(self.id, part, past_m, speed_m_s)
        return position_m, speed_m_s

    def _load(self, cartridge: Cartridge) -> None:
        self._cartridge = cartridge
        self._bullet.changeDynamics(
            self.id,
            self._block,
            mass=cartridge.weighs_kg - _CAP_KG,
            lateralFriction=cartridge.friction,
        )
        bolts = cartridge.bolts or Bolts(())
        for i, (motion, (low_m, open_m)) in enumerate(zip(MOTIONS, self._ranges_m, strict=True)):
            high_m = bolts.play_m if motion in bolts.shut else open_m
            if (low_m, high_m) != self._limits_m[i]:
                self._limits_m[i] = low_m, high_m
                self._bullet.changeDynamics(
                    self.id, self._parts[i], jointLowerLimit=low_m, jointUpperLimit=high_m
                )


def _places_m(station: Station, tool: Tool) -> tuple[Point, Point]:
    """Of the cap and the table.

    The tool points down at every contact, so a shorter tool is the same as a lower station.
    """
    x, y, z = np.subtract(station.cap_m, (0, 0, tool.shortening_m))
    return (x, y, z), (0, 0, z - _CAP_HEIGHT_M)
