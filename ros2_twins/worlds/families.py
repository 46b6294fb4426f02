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
    """`cartridges` are all that `draw` can use: what a lab builds and calibrates.

    `coincidence` bounds the share of its changed worlds whose new classes are just their looks.
    """

    draw: Callable[[Change, np.random.Generator], World]
    cartridges: tuple[Cartridge, ...]
    faults: tuple[str, ...] = tuple(COMMON)
    held_out: bool = False
    coincidence: float = 0.05


FAMILIES = {
    "material": Family(material.draw, material.CARTRIDGES),
    "context": Family(
        context.draw, context.CARTRIDGES, (*COMMON, "weaker_magnets"), coincidence=0.3
    ),
    "relational": Family(
        relational.draw, relational.CARTRIDGES, (*COMMON, "worn_bolts"), coincidence=0.33
    ),
    "containers": Family(containers.draw, containers.CARTRIDGES, tuple(HELD_OUT), held_out=True),
}
