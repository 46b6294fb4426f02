"""The hidden state of the table and the robot during a block."""

from dataclasses import dataclass

from ros2_twins.faults.injector import Injection
from ros2_twins.trial import Look


@dataclass(frozen=True)
class Cartridge:
    """What is hidden inside a station. Stations with equal cartridges form one causal class."""

    mass_kg: float
    friction: float
    stiffness_n_m: float


@dataclass(frozen=True)
class Tool:
    """The stylus's tip. A shroud hides it from the camera."""

    stiffness_n_m: float = 2000.0
    shortening_m: float = 0.0


@dataclass(frozen=True)
class Setting:
    appearance: Look
    cartridges: tuple[Cartridge, ...]
    tool: Tool = Tool()
    injection: Injection | None = None

    @property
    def classes(self) -> tuple[int, ...]:
        """Each station's class, named after its first member."""
        return tuple(self.cartridges.index(cartridge) for cartridge in self.cartridges)
