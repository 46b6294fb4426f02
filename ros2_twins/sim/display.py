"""Acts out, for the eye, strokes that the simulator has already made."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from ros2_twins.errors import RigError
from ros2_twins.robot.bullet import Client
from ros2_twins.robot.description import describe
from ros2_twins.robot.paths import Paths
from ros2_twins.robot.profile import PLACES, Profile
from ros2_twins.robot.safety import resample
from ros2_twins.robot.signals import Signal
from ros2_twins.robot.skills import Strokes
from ros2_twins.sim.camera import Scenery, Stage
from ros2_twins.sim.physics import RATE_HZ, Station, World
from ros2_twins.sim.tabletop import pad_of
from ros2_twins.trial import Command, Floats, Look
from ros2_twins.worlds.setting import CAUGHT_M, MOTIONS, Setting

_STEP_NS = 10**9 // RATE_HZ
_RETURN_STEPS = RATE_HZ // 4
_REACH_M = 0.04
_FRAME_S = 1 / 40
_AT_REST = np.zeros(len(MOTIONS))
_INK = (0.0, 0.0, 0.0)


@dataclass(frozen=True, eq=False)
class Executed:
    """A stroke: what the arm was sent, after any fault, and the `joints` that it reported."""

    setting: Setting
    command: Command
    trajectory: Signal
    joints: Signal


class Pose(NamedTuple):
    """The arm's angles, and the `MOTIONS` of the one cap that is `touched`."""

    angles_rad: Floats
    touched: int | None
    moved_m: Floats


class Animation:
    """Turns each stroke into poses, `RATE_HZ` to the second.

    The simulator keeps neither the way to a stroke nor a station's movement. So the way is planned
    as on a robot, and the station is moved by a physics world that serves nothing else.
    """

    def __init__(self, profile: Profile, strokes: Strokes) -> None:
        self._table, self._arm, self._pad = profile.table, strokes.arm, pad_of(profile)
        self._paths, self._world = Paths(profile, strokes), World(profile, strokes.arm.joint_names)
        self.last = Pose(strokes.parked_rad, None, _AT_REST)

    def poses(self, stroke: Executed) -> list[Pose]:
        """From where the last stroke ended to the end of this one."""
        poses = [*self._approach(stroke.trajectory.values[0]), *self._stroke(stroke)]
        self.last = poses[-1]
        return poses

    def _approach(self, goal_rad: Floats) -> Iterator[Pose]:
        with suppress(RigError):  # A fault can leave the arm where no way is clear. It then jumps.
            way = self._paths.between(self.last.angles_rad, goal_rad)
            path = Signal(way.times_ns, way.angles_rad)
            for step, angles_rad in enumerate(resample(path, _steps_ns(path))):
                left = max(1 - step / _RETURN_STEPS, 0)
                yield Pose(angles_rad, self.last.touched, left * self.last.moved_m)

    def _stroke(self, stroke: Executed) -> Iterator[Pose]:
        setting, times_ns = stroke.setting, _steps_ns(stroke.trajectory)
        targets_rad = resample(stroke.trajectory, times_ns)
        cartridges, tip_m = (*setting.cartridges, self._pad), self._arm.position(targets_rad[0])
        caps_m = self._table.caps_m[: len(cartridges)]
        nearest = int((gaps_m := np.linalg.norm(np.subtract(caps_m, tip_m), axis=1)).argmin())
        touched = nearest if gaps_m[nearest] < _REACH_M else None
        station = Station(
            caps_m[nearest], cartridges[nearest], CAUGHT_M * (touched in setting.caught)
        )
        self._world.build(targets_rad[0], setting.tool, [station])
        for target_rad, angles_rad in zip(
            targets_rad, resample(stroke.joints, times_ns), strict=True
        ):
            self._world.step(target_rad)
            yield Pose(angles_rad, touched, np.array(self._world.stations[0].moved_m()))


class Display:
    """The arm and the table in the window of `bullet`."""

    def __init__(self, bullet: Client, profile: Profile, strokes_m: Sequence[float]) -> None:
        self._bullet, self._profile, self._strokes = bullet, profile, Strokes(profile, strokes_m)
        self._animation = Animation(profile, self._strokes)
        for option in ("GUI", "MOUSE_PICKING", "SHADOWS"):
            bullet.configureDebugVisualizer(getattr(bullet, f"COV_ENABLE_{option}"), 0)
        self._middle_m = np.mean(profile.table.caps_m, axis=0)
        bullet.resetDebugVisualizerCamera(0.36, 100, -15, np.add(self._middle_m, (0, 0, 0.09)))
        self._build(Scenery(Look((), ())))
        self._say("drawing the anchor's world")
        self._show(self._animation.last, ())

    def play(self, stroke: Executed) -> None:
        """Return once the stroke and the way to it have been shown, in real time."""
        if (scenery := Scenery.of(stroke.setting)) != self._stage.scenery:
            self._build(scenery)
        command, poses = stroke.command, self._animation.poses(stroke)
        where = (
            "" if command.station is None else f" station {command.station}, level {command.level}"
        )
        self._say(command.skill + where)
        start_s = time.monotonic()
        while (step := int((time.monotonic() - start_s) * RATE_HZ)) < len(poses):
            self._show(poses[step], stroke.setting.caught)
            time.sleep(_FRAME_S)
        self._show(poses[-1], stroke.setting.caught)

    def _build(self, scenery: Scenery) -> None:
        bullet, profile = self._bullet, self._profile
        bullet.configureDebugVisualizer(bullet.COV_ENABLE_RENDERING, 0)
        bullet.resetSimulation()
        bullet.removeAllUserDebugItems()
        with TemporaryDirectory() as folder:  # The description gives every link a shape.
            (urdf := Path(folder, "arm.urdf")).write_text(describe(profile).urdf, "utf-8")
            self._stage = Stage(bullet, profile, urdf, self._strokes.arm.joint_names, scenery)
        for name, cap_m in zip(PLACES, profile.table.caps_m, strict=True):
            bullet.addUserDebugText(name.split()[-1], np.add(cap_m, (0.05, -0.005, -0.058)), _INK)
        self._caption = -1
        bullet.configureDebugVisualizer(bullet.COV_ENABLE_RENDERING, 1)

    def _say(self, text: str) -> None:
        place_m = np.add(self._middle_m, (0.15, -0.08, -0.058))
        self._caption = self._bullet.addUserDebugText(
            text, place_m, _INK, textSize=1.5, replaceItemUniqueId=self._caption
        )

    def _show(self, pose: Pose, caught: Sequence[int]) -> None:
        self._stage.pose(pose.angles_rad, (0, 0, 0), pose.touched, pose.moved_m.tolist(), caught)


def _steps_ns(signal: Signal) -> np.ndarray:
    return np.arange(0, signal.times_ns[-1] + 1, _STEP_NS)
