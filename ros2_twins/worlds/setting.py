"""The hidden state of the table and the robot during a block."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ros2_twins.faults.stream import Injection
from ros2_twins.trial import Command, Look
from ros2_twins.worlds.mechanisms import Bolts, Contents, Magnets

MOTIONS = ("slide", "rise", "plunger")
"""A station's joints, which a push, a lift and a press move."""
CAUGHT_M = 0.010
"""On a table that does not reset, a catch holds a pushed block so far out until it is lifted."""


@dataclass(frozen=True)
class Cartridge:
    """What is hidden inside a station. Stations with equal cartridges form one causal class."""

    mass_kg: float
    friction: float
    stiffness_n_m: float
    magnets: Magnets | None = None
    bolts: Bolts | None = None
    contents: Contents | None = None

    @property
    def weighs_kg(self) -> float:
        return self.mass_kg + (self.contents.mass_kg if self.contents else 0.0)

    def resists_n(self, pressed_m: float) -> float:
        """The force with which the cap pushes back."""
        parts = [part for part in (self.magnets, self.contents) if part]
        return self.stiffness_n_m * pressed_m + sum(part.push_n(pressed_m) for part in parts)


@dataclass(frozen=True)
class Tool:
    """The stylus's tip. A shroud hides it from the camera."""

    stiffness_n_m: float = 2000.0
    shortening_m: float = 0.0
    extra_kg: float | None = None
    """Of a tool that the stylus holds."""


@dataclass(frozen=True)
class Setting:
    appearance: Look
    cartridges: tuple[Cartridge, ...]
    tool: Tool = Tool()
    injection: Injection | None = None
    camera_swing_deg: float = 0.0
    """Upwards about the row of dots, which therefore rest at the same pixels."""
    screened: tuple[int, ...] = ()
    """The stations behind a card, on which a badge and a dot are printed."""
    defects: tuple[Injection, ...] = ()
    """The simulated robot's own, to which an injected fault can be added."""
    resets: bool = True
    caught: tuple[int, ...] = ()
    """The stations whose blocks begin the trial out of place."""

    def left_by(self, executed: Sequence[Command]) -> "Setting":
        """A table that does not reset, as these commands have left it."""
        latest: dict[int, str] = {}
        for command in reversed(executed):
            if len(latest) == len(self.cartridges):
                break
            if command.station is not None and command.skill in ("push", "lift"):
                latest.setdefault(command.station, command.skill)
        return replace(self, caught=tuple(s for s in sorted(latest) if latest[s] == "push"))

    @property
    def classes(self) -> tuple[int, ...]:
        """Each station's class, named after its first member."""
        return tuple(self.cartridges.index(cartridge) for cartridge in self.cartridges)
