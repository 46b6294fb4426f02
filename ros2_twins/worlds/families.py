"""The generator families, by the name that a study file uses."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ros2_twins.worlds import containers, context, material, relational
from ros2_twins.worlds.fault_plan import COMMON, HELD_OUT
from ros2_twins.worlds.hardships import HARDSHIPS, Hardship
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
    hardship: Hardship | None = None

    @property
    def concurrent(self) -> bool:
        return bool(self.hardship and self.hardship.concurrent)

    @property
    def resets(self) -> bool:
        return not self.hardship or self.hardship.resets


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


def family_of(name: str) -> Family:
    """One of `FAMILIES` or, as `material+occlusion`, one of them with one of `HARDSHIPS`."""
    base, _, harder = name.partition("+")
    family = FAMILIES[base]
    if not harder:
        return family
    hardship = HARDSHIPS[harder]

    def draw(change: Change, rng: np.random.Generator) -> World:
        return hardship.harden(family.draw(change, rng), rng)

    return replace(family, draw=draw, hardship=hardship)
