"""The `relational` family: which key opens which latch.

Each station carries a key, and each of its three motions has a latch whose pins are the same at
every station. A key opens a latch if it has a tooth for every pin. Keys that look alike differ
only in a last tooth, which no latch tests at first. The change re-pins latches and no key, so
which keys are equivalent is a fact about the relation, and not about any one of them.
"""

from dataclasses import replace
from itertools import compress, product

import numpy as np

from ros2_twins.robot.profile import STATIONS
from ros2_twins.robot.vision import COLOURS, SHAPES
from ros2_twins.trial import Look
from ros2_twins.worlds.mechanisms import Bolts
from ros2_twins.worlds.setting import MOTIONS, Cartridge, Setting
from ros2_twins.worlds.world import Change, World, change_between

_TEETH, _LOOKS = 4, 3
_BLOCKS = (Cartridge(0.4, 0.6, 300.0), Cartridge(0.7, 0.6, 600.0))


def _bolts(shut: tuple[bool, ...]) -> Bolts:
    return Bolts(tuple(compress(MOTIONS, shut)))


CARTRIDGES = tuple(
    replace(block, bolts=_bolts(shut))
    for block in _BLOCKS
    for shut in product((False, True), repeat=len(MOTIONS))
)


def draw(change: Change, rng: np.random.Generator) -> World:
    block = _BLOCKS[rng.integers(len(_BLOCKS))]
    colours, shapes = rng.permutation(len(COLOURS)), rng.permutation(len(SHAPES))
    looks = rng.permutation(np.arange(STATIONS) % _LOOKS)
    appearance = Look(tuple(colours[looks].tolist()), tuple(shapes[looks].tolist()))
    repinned = rng.permutation(len(MOTIONS))[: rng.integers(1, len(MOTIONS) + 1)]

    def setting(shut: np.ndarray) -> Setting:
        return Setting(appearance, tuple(replace(block, bolts=_bolts(tuple(s))) for s in shut))

    while True:
        keys = (rng.random((_LOOKS, _TEETH)) < 0.6)[looks]
        keys[:, -1] = rng.random(STATIONS) < 0.5
        old = rng.random((len(MOTIONS), _TEETH)) < 0.35
        old[:, -1] = False
        new = old.copy()
        for latch in repinned if change is not Change.STABLE else ():
            new[latch] = rng.random(_TEETH) < 0.35
        was_shut, is_shut = ((pins & ~keys[:, None]).any(axis=-1) for pins in (old, new))
        felt = (was_shut != is_shut).any(axis=0).sum()
        if felt in (0, len(repinned)):
            before, after = setting(was_shut), setting(is_shut)
            if change_between(before, after) is change:
                return World(change, before, after)
