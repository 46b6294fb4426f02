"""The generator families, by the name that a study file uses."""

from collections.abc import Callable

import numpy as np

from ros2_twins.worlds import material
from ros2_twins.worlds.world import Change, World

FAMILIES: dict[str, Callable[[Change, np.random.Generator], World]] = {
    "material": material.draw,
}
