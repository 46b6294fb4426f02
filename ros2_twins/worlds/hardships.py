"""What makes a family's world harder (§5.4, and Stage 3 of §9.2). None changes a cartridge.

A hardship that lasts begins with the rule change, so that the agent must tell the two apart. In a
stable world it is there from the start. One that passes comes in spells, before the change and
after it, which end well ahead of the last checkpoints.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ros2_twins.faults.stream import Injection
from ros2_twins.worlds.setting import Tool
from ros2_twins.worlds.shifts import SWING_DEG
from ros2_twins.worlds.world import Change, TemporarySetting, World

HELD_TOOL = Tool(stiffness_n_m=1200.0, extra_kg=0.2)
_SHORT_STROKES = (Injection("trajectory", "gain", -0.15),)
_AT_ODDS = Injection("wrench", "gain", -0.3), Injection("image", "shift", -2.5)
_BROWNOUT = Injection("wrench", "gain", -0.6), Injection("image", "shift", 3.0)
_SPELL = (0.3, 0.6)
_BURSTS, _BURST, _LAST_BURST = 4, 0.025, 0.8


@dataclass(frozen=True)
class Hardship:
    harden: Callable[[World, np.random.Generator], World]
    concurrent: bool = False
    """Episodes with two faults follow those with one."""
    resets: bool = True


def _lasting(world: World, rng: np.random.Generator, **changes: Any) -> World:
    after = replace(world.after, **changes)
    return World(world.change, after if world.change is Change.STABLE else world.before, after)


def _passing(world: World, rng: np.random.Generator, **changes: Any) -> World:
    return _in_spells(world, lambda: [_SPELL], changes)


def _in_spells(
    world: World, spans: Callable[[], list[tuple[float, float]]], changes: dict[str, Any]
) -> World:
    spells = (
        TemporarySetting(block, *span, replace(setting, **changes))
        for block, setting in (("development", world.before), ("revision", world.after))
        for span in spans()
    )
    return replace(world, spells=tuple(spells))


def _occlusion(world: World, rng: np.random.Generator) -> World:
    screened = rng.choice(len(world.before.cartridges), 2, replace=False)
    return _passing(world, rng, screened=tuple(sorted(screened.tolist())))


def _tool(world: World, rng: np.random.Generator) -> World:
    """It joins the body or, as often, leaves it."""
    if world.change is Change.STABLE or rng.random() < 0.5:
        return _lasting(world, rng, tool=HELD_TOOL)
    return replace(world, before=replace(world.before, tool=HELD_TOOL))


def _correlated(world: World, rng: np.random.Generator) -> World:
    """The force sensor and the camera fail together, in short bursts, as on a shared supply."""

    def bursts() -> list[tuple[float, float]]:
        starts = _BURST * np.sort(rng.choice(round(_LAST_BURST / _BURST), _BURSTS, replace=False))
        return [(start, start + _BURST) for start in starts.tolist()]

    return _in_spells(world, bursts, {"defects": _BROWNOUT})


def _sequential(world: World, rng: np.random.Generator) -> World:
    before, after = (replace(setting, resets=False) for setting in (world.before, world.after))
    return World(world.change, before, after)


HARDSHIPS = {
    "occlusion": Hardship(_occlusion),
    "viewpoint": Hardship(partial(_lasting, camera_swing_deg=SWING_DEG)),
    "tool": Hardship(_tool),
    "reversible": Hardship(partial(_passing, defects=_SHORT_STROKES)),
    "irreversible": Hardship(partial(_lasting, defects=_SHORT_STROKES)),
    "disagreement": Hardship(partial(_lasting, defects=_AT_ODDS)),
    "correlated": Hardship(_correlated),
    "concurrent": Hardship(lambda world, rng: world, concurrent=True),
    "sequential": Hardship(_sequential, resets=False),
}
