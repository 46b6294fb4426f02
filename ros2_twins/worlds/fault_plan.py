"""The faults that an anchor can be given, with look-alike symptoms and sizes near the noise."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ros2_twins.faults.injector import Injection, Target
from ros2_twins.robot.skills import FORCE, SHIFT, TRAVEL
from ros2_twins.trial import Site
from ros2_twins.worlds.setting import Setting

_Apply = Callable[[Setting, int, float], Setting]


@dataclass(frozen=True)
class FaultKind:
    """`apply(setting, station, size)` breaks the link (`site`, `channel`) of the wiring."""

    site: Site
    channel: str
    sizes: tuple[float, float]
    apply: _Apply


def _scale_cartridge(name: str) -> _Apply:
    def apply(setting: Setting, station: int, size: float) -> Setting:
        cartridges = list(setting.cartridges)
        old = cartridges[station]
        cartridges[station] = replace(old, **{name: getattr(old, name) * (1 + size)})
        return replace(setting, cartridges=tuple(cartridges))

    return apply


def _shorten_tool(setting: Setting, station: int, size: float) -> Setting:
    return replace(setting, tool=replace(setting.tool, shortening_m=size))


def _soften_tip(setting: Setting, station: int, size: float) -> Setting:
    stiffness = setting.tool.stiffness_n_m * (1 + size)
    return replace(setting, tool=replace(setting.tool, stiffness_n_m=stiffness))


def _inject(target: Target, form: str, column: int | None = None) -> _Apply:
    return lambda setting, _, size: replace(
        setting, injection=Injection(target, form, size, column)
    )


_SHOULDER = 1
# Each range starts at about the smallest size that the oracle can place.
FAULTS = {
    "softer_spring": FaultKind(Site.WORLD, FORCE, (-0.2, -0.4), _scale_cartridge("stiffness_n_m")),
    "lighter_block": FaultKind(Site.WORLD, FORCE, (-0.12, -0.3), _scale_cartridge("mass_kg")),
    "slicker_block": FaultKind(Site.WORLD, FORCE, (-0.15, -0.35), _scale_cartridge("friction")),
    "shorter_tool": FaultKind(Site.EMBODIMENT, FORCE, (0.002, 0.003), _shorten_tool),
    "softer_tip": FaultKind(Site.EMBODIMENT, SHIFT, (-0.42, -0.58), _soften_tip),
    "stroke_gain": FaultKind(Site.ACTUATOR, TRAVEL, (-0.07, -0.1), _inject("trajectory", "gain")),
    "stroke_drift": FaultKind(
        Site.ACTUATOR, TRAVEL, (-0.003, -0.0045), _inject("trajectory", "drift", _SHOULDER)
    ),
    "force_gain": FaultKind(Site.SENSOR, FORCE, (-0.13, -0.2), _inject("wrench", "gain")),
    "force_drift": FaultKind(Site.SENSOR, FORCE, (0.7, 1.1), _inject("wrench", "drift")),
    "encoder_bias": FaultKind(
        Site.SENSOR, TRAVEL, (-0.003, -0.0055), _inject("joints", "bias", _SHOULDER)
    ),
    "camera_shift": FaultKind(Site.SENSOR, SHIFT, (1.0, 1.4), _inject("image", "shift")),
    "record_force_gain": FaultKind(Site.RECORD, FORCE, (-0.1, -0.2), _inject("record", "gain", 0)),
    "record_force_noise": FaultKind(Site.RECORD, FORCE, (0.8, 1.4), _inject("record", "noise", 0)),
    "record_travel_gain": FaultKind(
        Site.RECORD, TRAVEL, (-0.055, -0.11), _inject("record", "gain", 1)
    ),
    "record_shift_bias": FaultKind(Site.RECORD, SHIFT, (-1.2, -2.4), _inject("record", "bias", 2)),
}


@dataclass(frozen=True)
class Fault:
    site: Site
    kind: str
    size: float

    def applied(self, setting: Setting, station: int) -> Setting:
        return FAULTS[self.kind].apply(setting, station, self.size)


def draw_fault(site: Site, rng: np.random.Generator) -> Fault:
    kinds = [name for name, kind in FAULTS.items() if kind.site is site]
    name = kinds[rng.integers(len(kinds))]
    mild, severe = FAULTS[name].sizes
    return Fault(site, name, mild + (severe - mild) * rng.random())
