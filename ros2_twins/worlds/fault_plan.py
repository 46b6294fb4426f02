"""The faults that an anchor can be given, with look-alike symptoms and sizes near the noise."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from ros2_twins.faults.forms import Target
from ros2_twins.faults.stream import Injection
from ros2_twins.robot.skills import FORCE, SHIFT, TRAVEL
from ros2_twins.trial import Site
from ros2_twins.worlds.setting import Setting

T = TypeVar("T")
_Apply = Callable[[Setting, int, float], Setting]


@dataclass(frozen=True)
class FaultKind:
    """`apply(setting, station, size)` breaks the link (`site`, `channel`) of the wiring."""

    site: Site
    channel: str
    sizes: tuple[float, float]
    apply: _Apply


def _scaled(part: T, names: tuple[str, ...], size: float) -> T:
    values: dict[str, Any] = {name: getattr(part, name) * (1 + size) for name in names}
    return replace(part, **values)  # type: ignore[type-var]


def _scale_cartridge(*names: str, of: str = "") -> _Apply:
    """Scales properties of the focal station's cartridge, or `of` one of its mechanisms."""

    def apply(setting: Setting, station: int, size: float) -> Setting:
        cartridges = list(setting.cartridges)
        old = cartridges[station]
        cartridges[station] = (
            replace(old, **{of: _scaled(getattr(old, of), names, size)})
            if of
            else _scaled(old, names, size)
        )
        return replace(setting, cartridges=tuple(cartridges))

    return apply


def _shorten_tool(setting: Setting, station: int, size: float) -> Setting:
    return replace(setting, tool=replace(setting.tool, shortening_m=size))


def _scale_tip(setting: Setting, station: int, size: float) -> Setting:
    return replace(setting, tool=_scaled(setting.tool, ("stiffness_n_m",), size))


def _crush_tip(setting: Setting, station: int, size: float) -> Setting:
    """Shorter, and harder for it."""
    return _scale_tip(_shorten_tool(setting, station, size), station, 0.5)


def _inject(target: Target, form: str, column: int | None = None) -> _Apply:
    return lambda setting, _, size: replace(
        setting, injection=Injection(target, form, size, column)
    )


_SHOULDER = 1
# Each range starts at about the smallest size that the oracle can place.
COMMON = {
    "softer_spring": FaultKind(Site.WORLD, FORCE, (-0.2, -0.4), _scale_cartridge("stiffness_n_m")),
    "lighter_block": FaultKind(Site.WORLD, FORCE, (-0.12, -0.3), _scale_cartridge("mass_kg")),
    "slicker_block": FaultKind(Site.WORLD, FORCE, (-0.15, -0.35), _scale_cartridge("friction")),
    "shorter_tool": FaultKind(Site.EMBODIMENT, FORCE, (0.002, 0.003), _shorten_tool),
    "softer_tip": FaultKind(Site.EMBODIMENT, SHIFT, (-0.42, -0.58), _scale_tip),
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
_OF_MECHANISMS = {
    "weaker_magnets": FaultKind(
        Site.WORLD, FORCE, (-0.25, -0.5), _scale_cartridge("block_n", "cap_n", of="magnets")
    ),
    "worn_bolts": FaultKind(Site.WORLD, FORCE, (0.07, 0.2), _scale_cartridge("play_m", of="bolts")),
}
# No development family has these kinds, or injects their forms.
HELD_OUT = {
    "settled_pad": FaultKind(
        Site.WORLD, FORCE, (0.4, 0.9), _scale_cartridge("headroom_m", of="contents")
    ),
    "spilt_contents": FaultKind(
        Site.WORLD, FORCE, (-0.3, -0.6), _scale_cartridge("mass_kg", of="contents")
    ),
    "stiff_lid": FaultKind(Site.WORLD, FORCE, (0.35, 0.8), _scale_cartridge("stiffness_n_m")),
    "harder_tip": FaultKind(Site.EMBODIMENT, SHIFT, (1.5, 3.0), _scale_tip),
    "crushed_tip": FaultKind(Site.EMBODIMENT, FORCE, (0.003, 0.004), _crush_tip),
    "stroke_delay": FaultKind(Site.ACTUATOR, TRAVEL, (0.34, 0.42), _inject("trajectory", "delay")),
    "stroke_backlash": FaultKind(
        Site.ACTUATOR, TRAVEL, (0.003, 0.006), _inject("trajectory", "adversarial")
    ),
    "force_delay": FaultKind(Site.SENSOR, FORCE, (0.42, 0.52), _inject("wrench", "delay")),
    "force_deadband": FaultKind(Site.SENSOR, FORCE, (0.6, 1.1), _inject("wrench", "adversarial")),
    "crossed_channel": FaultKind(Site.RECORD, FORCE, (2, 2), _inject("record", "remapping", 0)),
    "record_deadband": FaultKind(
        Site.RECORD, SHIFT, (1.2, 2.4), _inject("record", "adversarial", 2)
    ),
}
FAULTS = COMMON | _OF_MECHANISMS | HELD_OUT


@dataclass(frozen=True)
class Fault:
    site: Site
    kind: str
    size: float

    def applied(self, setting: Setting, station: int) -> Setting:
        return FAULTS[self.kind].apply(setting, station, self.size)


def applied_together(faults: Sequence[Fault], setting: Setting, station: int) -> Setting:
    """In the order of `Site`, so that a record's fault, which needs the injector, comes last."""
    for fault in faults:
        if setting.injection:
            defects = (*setting.defects, setting.injection)
            setting = replace(setting, injection=None, defects=defects)
        setting = fault.applied(setting, station)
    return setting


def draw_fault(
    site: Site, kinds: Sequence[str], rng: np.random.Generator, growth: float = 1.0
) -> Fault:
    """One of the `kinds` at the site. `growth` scales any size that is not fixed."""
    here = [name for name in kinds if FAULTS[name].site is site]
    name = here[rng.integers(len(here))]
    mild, severe = FAULTS[name].sizes
    size = mild + (severe - mild) * rng.random()
    return Fault(site, name, size if mild == severe else growth * size)
