"""Contact between the stylus and a station, in PyBullet."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ros2_twins import shipped
from ros2_twins.robot.profile import Point, Profile
from ros2_twins.robot.signals import Signal
from ros2_twins.sim.bullet import Client
from ros2_twins.trial import Floats
from ros2_twins.worlds.setting import Cartridge, Tool

GRAVITY_M_S2 = 9.81
RATE_HZ = 120
STEPS_PER_SAMPLE = 3
STATION_URDF = str(shipped.ROOT / "sim" / "station.urdf")
STATION_JOINTS = ("slide", "rise", "plunger")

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


@dataclass(frozen=True, eq=False)
class Trace:
    """A stroke without sensor noise, and where it left the station's `STATION_JOINTS`."""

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
        bullet.resetSimulation()
        bullet.setGravity(0, 0, -GRAVITY_M_S2)
        bullet.setPhysicsEngineParameter(
            fixedTimeStep=1 / RATE_HZ,
            deterministicOverlappingPairs=1,
            numSolverIterations=100,
            solverResidualThreshold=0,  # the default stops early, with forces wrong by newtons
        )
        arm, motors, sensor = self._add_arm(trajectory.values[0], tool)
        body, parts = self._add_station(station, tool) if station else (-1, [])

        steps = round(trajectory.times_s[-1] * RATE_HZ)
        times_ns = np.arange(steps + 1) * 10**9 // RATE_HZ
        targets = _resample(trajectory, times_ns)
        ones = [1.0] * len(motors)
        angles, wrenches = [], []
        for step in range(1, steps + 1):
            # A position gain of 1 reaches the target within the step, like a stiff industrial arm.
            bullet.setJointMotorControlArray(
                arm, motors, bullet.POSITION_CONTROL, targets[step].tolist(), positionGains=ones
            )
            if station:
                self._apply_spring(body, parts[-1], station.cartridge.stiffness_n_m)
            bullet.stepSimulation()
            if step % STEPS_PER_SAMPLE == 0:
                *states, wrist = bullet.getJointStates(arm, [*motors, sensor])
                angles.append([state[0] for state in states])
                wrenches.append(wrist[2])
        sampled_ns = times_ns[STEPS_PER_SAMPLE::STEPS_PER_SAMPLE]
        return Trace(
            Signal(sampled_ns, np.array(angles)),
            # Bullet gives the force of the wrist on the tool; a sensor reports the opposite.
            Signal(sampled_ns, -np.array(wrenches)),
            tuple(bullet.getJointState(body, part)[0] for part in parts),
        )

    def _add_arm(self, angles_rad: Floats, tool: Tool) -> tuple[int, list[int], int]:
        bullet = self._bullet
        flags = bullet.URDF_USE_INERTIA_FROM_FILE | bullet.URDF_IGNORE_VISUAL_SHAPES
        arm = bullet.loadURDF(str(self._profile.urdf_path), useFixedBase=True, flags=flags)
        index = bullet.joints_of(arm)
        motors = [index[name] for name in self._joint_names]
        for motor, angle in zip(motors, angles_rad, strict=True):
            bullet.resetJointState(arm, motor, angle)
        sensor = index[self._profile.sensor_link]
        bullet.enableJointForceTorqueSensor(arm, sensor)
        bullet.changeDynamics(
            arm,
            index[self._profile.tip_link],
            contactStiffness=tool.stiffness_n_m,
            contactDamping=_TIP_DAMPING_N_S_M,
            lateralFriction=_TIP_FRICTION,
        )
        return arm, motors, sensor

    def _add_station(self, station: Station, tool: Tool) -> tuple[int, list[int]]:
        bullet, cartridge = self._bullet, station.cartridge
        # The tool points down at every contact, so a shorter tool is the same as a lower station.
        x, y, z = np.subtract(station.cap_m, (0, 0, tool.shortening_m))
        plane = bullet.createCollisionShape(bullet.GEOM_PLANE)
        table = bullet.createMultiBody(0, plane, basePosition=(0, 0, z - _CAP_HEIGHT_M))
        bullet.changeDynamics(table, -1, lateralFriction=1.0)
        flags = bullet.URDF_IGNORE_VISUAL_SHAPES
        body = bullet.loadURDF(STATION_URDF, (x, y, z), useFixedBase=True, flags=flags)
        index = bullet.joints_of(body)
        parts = [index[name] for name in STATION_JOINTS]
        bullet.setJointMotorControlArray(body, parts, bullet.VELOCITY_CONTROL, forces=[0] * 3)
        bullet.changeDynamics(
            body,
            index["block"],
            mass=cartridge.mass_kg - _CAP_KG,
            lateralFriction=cartridge.friction,
        )
        return body, parts

    def _apply_spring(self, body: int, plunger: int, stiffness_n_m: float) -> None:
        """Bullet has no spring joint. The preload carries the cap's own weight."""
        bullet = self._bullet
        depth_m, speed_m_s, *_ = bullet.getJointState(body, plunger)
        if abs(depth_m) < _STOP_SLACK_M:
            # Bullet enforces a limit only while it is passed. If the cap settled exactly on its
            # stop, a lifted block would fall freely for a step.
            bullet.resetJointState(body, plunger, -2 * _STOP_SLACK_M, speed_m_s)
        force_n = stiffness_n_m * depth_m + _SPRING_DAMPING_N_S_M * speed_m_s
        force_n += _CAP_KG * GRAVITY_M_S2
        bullet.setJointMotorControl2(body, plunger, bullet.TORQUE_CONTROL, force=-force_n)


def _resample(trajectory: Signal, times_ns: np.ndarray) -> Floats:
    columns = [np.interp(times_ns, trajectory.times_ns, joint) for joint in trajectory.values.T]
    return np.column_stack(columns)
