"""The held-out `containers` family: boxes with hidden contents. Tune no agent on it.

A box holds up to two steel pucks and, on them, at most one pad. Pucks add weight, and raise the
pad towards the lid. The change adds, removes or replaces one item in some of the boxes.
"""

from itertools import product

import numpy as np

from ros2_twins.robot.profile import STATIONS
from ros2_twins.robot.vision import COLOURS, SHAPES
from ros2_twins.trial import Look
from ros2_twins.worlds.mechanisms import Contents
from ros2_twins.worlds.setting import Cartridge, Setting
from ros2_twins.worlds.world import Change, World, change_between

_PUCK_KG, _PUCK_M, _HEADROOM_M = 0.3, 0.002, 0.007
_PADS_N_M = (0.0, 500.0, 1500.0)
_STACKS = tuple(product(range(3), range(len(_PADS_N_M))))  # pucks, pad


def _box(pucks: int, pad: int) -> Cartridge:
    contents = Contents(_PUCK_KG * pucks, _HEADROOM_M - _PUCK_M * pucks, _PADS_N_M[pad])
    return Cartridge(0.4, 0.9, 300.0, contents=contents)


CARTRIDGES = tuple(_box(*stack) for stack in _STACKS)


def draw(change: Change, rng: np.random.Generator) -> World:
    colours, shapes = rng.permutation(len(COLOURS)), rng.permutation(len(SHAPES))
    while True:
        labels = rng.integers(len(SHAPES), size=STATIONS)
        appearance = Look(tuple(colours[labels].tolist()), tuple(shapes[labels].tolist()))
        old = rng.permutation(_STACKS)[labels]
        new = old.copy()
        if change is not Change.STABLE:
            opened = (labels == labels[rng.integers(STATIONS)]) & (rng.random(STATIONS) < 0.7)
            if rng.random() < 0.5:
                new[opened, 0] = np.clip(new[opened, 0] + rng.choice((-1, 1)), 0, 2)
            else:
                new[opened, 1] = rng.integers(len(_PADS_N_M))
        before, after = (
            Setting(appearance, tuple(_box(*stack) for stack in stacks.tolist()))
            for stacks in (old, new)
        )
        if change_between(before, after) is change:
            return World(change, before, after)
