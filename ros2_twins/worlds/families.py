"""The generator families, by the name that a study file uses."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ros2_twins.worlds import containers, context, material, relational
from ros2_twins.worlds.fault_plan import COMMON, HELD_OUT
from ros2_twins.worlds.setting import Cartridge
from ros2_twins.worlds.world import Change, World


@dataclass(frozen=True)
class Family:
    """`cartridges` are all that `draw` can use: what a lab builds and calibrates."""

    draw: Callable[[Change, np.random.Generator], World]
    cartridges: tuple[Cartridge, ...]
    faults: tuple[str, ...] = tuple(COMMON)
    held_out: bool = False


FAMILIES = {
    "material": Family(material.draw, material.CARTRIDGES),
    "context": Family(context.draw, context.CARTRIDGES, (*COMMON, "weaker_magnets")),
    "relational": Family(relational.draw, relational.CARTRIDGES, (*COMMON, "worn_bolts")),
    "containers": Family(containers.draw, containers.CARTRIDGES, tuple(HELD_OUT), held_out=True),
}
