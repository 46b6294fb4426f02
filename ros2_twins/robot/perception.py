"""From one stroke's sensor streams to its record.

A record keeps three magnitudes and no direction, so it does not show the skill or the arm's path.
"""

import numpy as np

from ros2_twins.errors import RigError
from ros2_twins.robot.profile import Profile
from ros2_twins.robot.signals import Sensed
from ros2_twins.robot.skills import FORCE, READ_NS, SHIFT, TARE_NS, TRAVEL, Strokes, skill_of
from ros2_twins.robot.vision import Vision
from ros2_twins.trial import Channel, Command, Record

CHANNELS = (Channel(FORCE, 1.0), Channel(TRAVEL, 1.5), Channel(SHIFT, 1.5))
BINS = 16
ECHO = (5.5, 15.75, 11.25)
"""The known signal of the echo probe: mid-bin values close to those of a press on the pad."""


class Perception:
    """Reads the records of the commands that `strokes` plans, on the profile's table."""

    def __init__(self, profile: Profile, strokes: Strokes) -> None:
        self.vision = Vision(profile)
        self._table = profile.table
        self.strokes = strokes

    def record(self, command: Command, sensed: Sensed) -> Record:
        """The record of a stroke, or a `RigError` if a signal that it needs is missing.

        A probe reads only the channels that it tests, and the others hold 0.
        """
        if command.skill == "echo":
            return Record(None, ECHO)
        readers = {FORCE: self._force_n, TRAVEL: self._travel_mm, SHIFT: self._shift_mm}
        reads = skill_of(command).reads
        values = tuple(
            readers[c.name](command, sensed) if c.name in reads else 0.0 for c in CHANNELS
        )
        for channel, value in zip(CHANNELS, values, strict=True):
            if not np.isfinite(value):
                raise RigError(f"the sensors gave no usable reading of {channel.name}")
        return Record(command.station, values)

    def _force_n(self, command: Command, sensed: Sensed) -> float:
        """The change in force since the tare or, when the tool was tilted, its weight.

        Tilting turns gravity from g₀ to g₁ in the sensor's frame, so |ΔF| = weight × |g₁ − g₀|.
        The encoders give both directions, which makes the weight independent of the actuators.
        """
        change = np.linalg.norm((sensed.wrench.mean(*READ_NS) - sensed.wrench.mean(*TARE_NS))[:3])
        if not skill_of(command).tilt_rad:
            return float(change)
        angles = np.array([sensed.joints.mean(*TARE_NS), sensed.joints.mean(*READ_NS)])
        before, after = self.strokes.arm.pose(angles)[:, 2, :3]
        return float(change / max(float(np.linalg.norm(after - before)), 0.01))

    def _travel_mm(self, command: Command, sensed: Sensed) -> float:
        """How far the encoders put the tip from the stroke's planned start."""
        tip_m = self.strokes.arm.position(sensed.joints.mean(*READ_NS))
        return float(1000 * np.linalg.norm(tip_m - self.strokes.start_m(command)))

    def _shift_mm(self, command: Command, sensed: Sensed) -> float:
        if command.station is not None:
            cap_m = self._table.stations_m[command.station]
        else:
            cap_m = self._table.pad_m if skill_of(command).place == "pad" else self._table.marker_m
        return self.vision.shift_mm(sensed.frames.values[-1], cap_m)
