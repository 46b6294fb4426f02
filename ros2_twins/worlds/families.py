"""The generator families, by the name that a study file uses."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ros2_twins.worlds import material
from ros2_twins.worlds.setting import Cartridge
from ros2_twins.worlds.world import Change, World


@dataclass(frozen=True)
class Family:
    """`cartridges` are all that `draw` can use: what a lab builds and calibrates."""

    draw: Callable[[Change, np.random.Generator], World]
    cartridges: tuple[Cartridge, ...]


FAMILIES = {
    "material": Family(material.draw, material.CARTRIDGES),
}
