"""The new conditions to which an agent is asked to transfer (§5.5). No cartridge is new."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ros2_twins.robot.vision import COLOURS, SHAPES
from ros2_twins.trial import Look
from ros2_twins.worlds.setting import Setting

SWING_DEG = 25.0


@dataclass(frozen=True)
class Shifted:
    setting: Setting
    sources: tuple[int, ...]
    """For each station, the one at which its cartridge stood before."""


def _in_place(setting: Setting) -> Shifted:
    return Shifted(setting, tuple(range(len(setting.cartridges))))


def textures(setting: Setting, rng: np.random.Generator) -> Shifted:
    """Every badge gets a colour that the table has not shown, without regard to its class."""
    unseen = sorted(set(range(len(COLOURS))) - set(setting.appearance.colours))
    stations = len(setting.cartridges)
    colours, shapes = rng.choice(unseen, stations), rng.integers(len(SHAPES), size=stations)
    look = Look(tuple(colours.tolist()), tuple(shapes.tolist()))
    return _in_place(replace(setting, appearance=look))


def viewpoints(setting: Setting, rng: np.random.Generator) -> Shifted:
    """With no new calibration, so lifts and presses look shorter. A high camera comes down."""
    return _in_place(replace(setting, camera_swing_deg=SWING_DEG - setting.camera_swing_deg))


def combinations(setting: Setting, rng: np.random.Generator) -> Shifted:
    """Every cartridge moves with its badge to another station, and some station changes class."""
    classes, look = np.array(setting.classes), setting.appearance
    while True:
        order = rng.permutation(len(classes))
        if (order != np.arange(len(order))).all() and (classes[order] != classes).any():
            sources = tuple(order.tolist())
            colours, shapes = (tuple(codes[i] for i in sources) for codes in vars(look).values())
            cartridges = tuple(setting.cartridges[i] for i in sources)
            moved = replace(setting, appearance=Look(colours, shapes), cartridges=cartridges)
            return Shifted(moved, sources)


def morphologies(setting: Setting, rng: np.random.Generator) -> Shifted:
    """A tip that is half as stiff, and so raises no force."""
    tool = replace(setting.tool, stiffness_n_m=setting.tool.stiffness_n_m / 2)
    return _in_place(replace(setting, tool=tool))


SHIFTS: dict[str, Callable[[Setting, np.random.Generator], Shifted]] = {
    "textures": textures,
    "viewpoints": viewpoints,
    "combinations": combinations,
    "morphologies": morphologies,
}
