"""The `material` family: hidden mass, friction and stiffness.

Three classes start with a colour and a shape each. A split leaves look-alikes that differ, and a
merge leaves different-looking equivalents.
"""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from ros2_twins.robot.vision import COLOURS, SHAPES
from ros2_twins.trial import Look
from ros2_twins.worlds.setting import Cartridge, Setting
from ros2_twins.worlds.world import Change, World

VALUES = {
    "mass_kg": (0.4, 0.7, 1.0),
    "friction": (0.6, 1.1),
    "stiffness_n_m": (300.0, 600.0, 1100.0),
}
CARTRIDGES = tuple(Cartridge(m, mu, k) for m, mu, k in product(*VALUES.values()))
# A push feels mass times friction, a lift feels mass, and a press feels stiffness.
_REVEALED_BY = {
    1: (("friction",), ("stiffness_n_m",)),
    2: (("mass_kg",),),
    3: (("mass_kg", "stiffness_n_m"),),
}
_MEMBERS = ((0, 0, 1, 1, 2, 2), (0, 0, 0, 1, 1, 2))


def draw(change: Change, rng: np.random.Generator) -> World:
    members = rng.permutation(_MEMBERS[rng.integers(len(_MEMBERS))])
    colours, shapes = rng.permutation(len(COLOURS)), rng.permutation(len(SHAPES))
    appearance = Look(tuple(colours[members].tolist()), tuple(shapes[members].tolist()))

    options = _REVEALED_BY[int(rng.integers(1, 4))]
    base = _cartridge(rng)
    variant = _vary(base, options[rng.integers(len(options))], rng)
    others: list[Cartridge] = []
    while len(others) < 2:
        if (other := _cartridge(rng)) not in (base, variant, *others):
            others.append(other)

    if change is Change.MERGE:
        kinds = [(base, variant, others[0])[i] for i in rng.permutation(3)]
        before = [kinds[member] for member in members]
        after = [base if cartridge == variant else cartridge for cartridge in before]
    else:
        splitting = int(rng.choice(np.flatnonzero(np.bincount(members) > 1)))
        kinds = [*others[:splitting], base, *others[splitting:]]
        before = [kinds[member] for member in members]
        after = list(before)
        if change is Change.SPLIT:
            stations = rng.permutation(np.flatnonzero(members == splitting))
            for station in stations[: rng.integers(1, len(stations))]:
                after[station] = variant
    return World(change, Setting(appearance, tuple(before)), Setting(appearance, tuple(after)))


def _cartridge(rng: np.random.Generator) -> Cartridge:
    mass_kg, friction, stiffness_n_m = (float(rng.choice(values)) for values in VALUES.values())
    return Cartridge(mass_kg, friction, stiffness_n_m)


def _vary(base: Cartridge, names: tuple[str, ...], rng: np.random.Generator) -> Cartridge:
    others = {name: [v for v in VALUES[name] if v != getattr(base, name)] for name in names}
    drawn: dict[str, Any] = {name: float(rng.choice(values)) for name, values in others.items()}
    return replace(base, **drawn)
