"""One lasting PyBullet world with the arm and every station, for a rehearsal."""

import math

import numpy as np

from ros2_twins.robot.profile import Point, Profile
from ros2_twins.robot.skills import Strokes
from ros2_twins.robot.vision import Image
from ros2_twins.sim.bullet import Client
from ros2_twins.sim.camera import Camera, Scenery
from ros2_twins.sim.physics import ArmBody, Station, StationBody, empty_world
from ros2_twins.sim.tabletop import PAD
from ros2_twins.trial import Floats
from ros2_twins.worlds.setting import Setting, Tool

# A station is put back once the tip is this far from its cap's resting place, or this far above.
_AWAY_M, _ABOVE_M = 0.06, 0.028
_REDRAW = 2e-5  # radians or metres; a smaller movement is far below a pixel


class World:
    """The arm starts parked."""

    _offset_m: Point

    def __init__(self, profile: Profile, strokes: Strokes, setting: Setting) -> None:
        self._profile, self._names = profile, strokes.arm.joint_names
        self._caps_m = (*profile.table.stations_m, profile.table.pad_m)
        self._bullet = bullet = Client()
        empty_world(bullet)
        # Bullet's friction cone snags a tip that is leaving a surface, with a jolt of 10 N.
        bullet.setPhysicsEngineParameter(enableConeFriction=0)
        self._arm = ArmBody(bullet, profile, self._names, strokes.parked_rad, Tool())
        self._stations = [StationBody(bullet, Station(cap, PAD), Tool()) for cap in self._caps_m]
        # Calibrated caps differ in height, so each block slides on a plane of its own.
        for i, station in enumerate(self._stations):
            for body in (station.id, station.table):
                self._confine(body, 1 << i)
        self._confine(self._arm.id, (1 << len(self._stations)) - 1)
        self._near = [False] * len(self._stations)
        self._camera = Camera(profile, self._names, Scenery.of(setting))
        self._drawn: tuple[Floats, Image] | None = None
        self.arrange(setting, (0.0, 0.0, 0.0))

    def arrange(self, setting: Setting, offset_m: Point) -> None:
        self._arm.fit(setting.tool)
        contents = zip(self._stations, self._caps_m, (*setting.cartridges, PAD), strict=True)
        for body, cap_m, cartridge in contents:
            x, y, z = np.add(cap_m, offset_m)
            body.change(Station((x, y, z), cartridge), setting.tool)
        if Scenery.of(setting) != self._camera.scenery:
            self._camera.close()
            self._camera = Camera(self._profile, self._names, Scenery.of(setting))
        self._offset_m, self._drawn = offset_m, None

    def step(self, target_rad: Floats) -> None:
        self._arm.aim(target_rad)
        tip_m = self._arm.tip_m()
        for i, station in enumerate(self._stations):
            cap_m = self._caps_m[i]
            near = math.dist(tip_m, cap_m) < _AWAY_M and tip_m[2] < cap_m[2] + _ABOVE_M
            if self._near[i] and not near:
                station.rest()
            self._near[i] = near
            station.apply_forces()
        self._bullet.stepSimulation()

    def read(self) -> tuple[Floats, Floats]:
        """The angles and the wrench, without noise."""
        angles, wrench = self._arm.read()
        return np.array(angles), np.array(wrench)

    def frame(self) -> Image:
        moves = [station.moved_m() for station in self._stations]
        touched = int(np.abs(moves).max(axis=1).argmax())
        angles_rad = self.read()[0]
        state = np.append(angles_rad, moves)
        if self._drawn is None or np.abs(state - self._drawn[0]).max() > _REDRAW:
            frame = self._camera.render(angles_rad, self._offset_m, touched, moves[touched])
            self._drawn = state, frame
        return self._drawn[1]

    def _confine(self, body: int, group: int) -> None:
        for link in range(-1, self._bullet.getNumJoints(body)):
            self._bullet.setCollisionFilterGroupMask(body, link, group, group)
