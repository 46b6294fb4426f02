"""The `context` family: Boolean rules switch two magnets, and the change rewires them.

The blocks are all alike. Each station has three bits: its colour, its shape and a hidden context.
Each coil follows a random truth table of these, which at first ignores the context.
"""

from dataclasses import replace
from itertools import product

import numpy as np

from ros2_twins.robot.profile import STATIONS
from ros2_twins.robot.vision import COLOURS, SHAPES
from ros2_twins.trial import Look
from ros2_twins.worlds.mechanisms import Magnets
from ros2_twins.worlds.setting import Cartridge, Setting
from ros2_twins.worlds.world import Change, World, change_between

BLOCK_N, CAP_N = 6.0, 4.0
_BLOCKS = (Cartridge(0.4, 0.6, 300.0), Cartridge(0.4, 1.1, 600.0), Cartridge(0.7, 0.6, 600.0))
_COILS = tuple(Magnets(*forces) for forces in product((0.0, BLOCK_N), (0.0, CAP_N)))
CARTRIDGES = tuple(replace(block, magnets=coils) for block in _BLOCKS for coils in _COILS)
# A press feels the cap's coil. A push and a lift feel the block's.
_REWIRED = ((1,), (0,), (0, 1))


def draw(change: Change, rng: np.random.Generator) -> World:
    block = _BLOCKS[rng.integers(len(_BLOCKS))]
    colours, shapes = rng.permutation(len(COLOURS)), rng.permutation(len(SHAPES))
    rewired = _REWIRED[rng.integers(len(_REWIRED))]

    def setting(bits: np.ndarray, tables: np.ndarray) -> Setting:
        look = Look(tuple(colours[bits[0]].tolist()), tuple(shapes[bits[1]].tolist()))
        on = tables[:, *bits].T.tolist()
        coils = [Magnets(BLOCK_N * pulls, CAP_N * pushes) for pulls, pushes in on]
        return Setting(look, tuple(replace(block, magnets=magnets) for magnets in coils))

    while True:
        bits = rng.integers(2, size=(3, STATIONS))
        old = rng.integers(2, size=(2, 2, 2, 1)).repeat(2, axis=-1)  # coil, colour, shape, context
        new = old.copy()
        for coil in rewired if change is not Change.STABLE else ():
            new[coil] = rng.integers(2, size=(2, 2, 2))
        felt = np.flatnonzero((old[:, *bits] != new[:, *bits]).any(axis=1))
        before, after = setting(bits, old), setting(bits, new)
        if change_between(before, after) is change and len(felt) in (0, len(rewired)):
            return World(change, before, after)
