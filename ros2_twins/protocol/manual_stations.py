"""A table that a person sets, and that the camera checks."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass

from ros2_twins.errors import NotStartedError, RigError
from ros2_twins.protocol.rig import Arm, Operator, Reset, Scene, Sensors, Stations
from ros2_twins.robot.profile import Table
from ros2_twins.robot.vision import COLOURS, SHAPES, Vision
from ros2_twins.worlds.setting import Cartridge, Setting, Tool

_SETTLE_S = 1.0


@dataclass
class ManualStations(Stations):
    """`Stations` that the operator refits before each block.

    `announce` tells a simulator or electromagnets of each scene, and `wait` lets seconds pass.
    Without `resets`, stations are not expected to return to rest, and their error is only measured.
    """

    arm: Arm
    sensors: Sensors
    operator: Operator
    vision: Vision
    table: Table
    announce: Callable[[Scene], None]
    wait: Callable[[float], object]
    resets: bool = True
    _fitted: Scene | None = None
    _checked: bool = False

    def set(self, scene: Scene) -> Reset:
        """Have a new block's parts fitted, check the badges, and measure how the stations rest."""
        self.announce(scene)
        old = self._fitted
        if old is None or (old.anchor, old.block) != (scene.anchor, scene.block):
            self.operator.ask(refit_prompt(old.setting if old else None, scene.setting))
            self._fitted, self._checked = scene, False
            self.arm.park()  # it may have been moved by hand
        if not self._checked and not self._shows_badges(scene.setting):
            whole = refit_prompt(None, scene.setting)
            raise NotStartedError(f"The camera does not see the right badges.\n{whole}")
        self._checked = True
        return Reset(self._brought_to_rest_mm(), self.table.reset_tolerance_mm)

    def _shows_badges(self, setting: Setting) -> bool:
        try:
            return self.vision.look(self.sensors.view().values[0]) == setting.appearance
        except RigError:
            return False

    def _brought_to_rest_mm(self) -> float:
        """A station gets a second to come back, then the operator one chance to put it back."""
        error_mm, station = self._furthest_from_rest()
        if self.resets and error_mm > self.table.reset_tolerance_mm:
            self.wait(_SETTLE_S)
            error_mm, station = self._furthest_from_rest()
        if self.resets and error_mm > self.table.reset_tolerance_mm:
            self.operator.ask(f"Station {station} is not at rest, or is hidden. Put it back.")
            self.arm.park()
            error_mm, station = self._furthest_from_rest()
        return error_mm

    def _furthest_from_rest(self) -> tuple[float, int]:
        frame, errors_mm = self.sensors.view().values[0], []
        for cap_m in self.table.stations_m:
            try:
                errors_mm.append(self.vision.shift_mm(frame, cap_m))
            except RigError:
                errors_mm.append(math.inf)
        return max(errors_mm), errors_mm.index(max(errors_mm))


def refit_prompt(old: Setting | None, new: Setting) -> str:
    """What the operator must do to bring the table from `old`, if that is known, to `new`.

    Every block gets the same handling, so a block with no physical change gets a sham swap.
    Otherwise the small shifts that a swap leaves behind would give away the physical faults.
    """

    def line(name: str, before: object, part: Cartridge | Tool) -> str:
        return f"  {name}: {_spelt(asdict(part))}" + (
            "  <- CHANGE" if old and before != part else ""
        )

    lines = ["Take out and refit every cartridge and the tip, also those that stay the same:"]
    for i, cartridge in enumerate(new.cartridges):
        lines.append(line(f"station {i}", old and old.cartridges[i], cartridge))
    lines.append(line("tip", old and old.tool, new.tool))
    if old is None or old.appearance != new.appearance:
        badges = zip(new.appearance.colours, new.appearance.shapes, strict=True)
        names = ", ".join(f"{COLOURS[colour]} {SHAPES[shape]}" for colour, shape in badges)
        lines.append(f"Fit these badges, from station 0 on: {names}.")
    if swing_deg := new.camera_swing_deg:
        lines.append(f"Put the camera {swing_deg:g}° up from its place, about the row of dots.")
    elif old and old.camera_swing_deg:
        lines.append("Put the camera back in its calibrated place.")
    return "\n".join(lines)


def _spelt(value: object) -> str:
    if isinstance(value, dict):
        fitted = {key: part for key, part in value.items() if part is not None}
        return ", ".join(
            f"{key} ({_spelt(part)})" if isinstance(part, dict) else f"{key} {_spelt(part)}"
            for key, part in fitted.items()
        )
    return " and ".join(value) or "none" if isinstance(value, tuple) else f"{value:.4g}"
