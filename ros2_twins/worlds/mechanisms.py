"""What a station can hide besides its block and its spring."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Magnets:
    """One coil pulls the block down, and one pushes the cap up. Each force is that at rest."""

    block_n: float
    cap_n: float

    def pull_n(self, risen_m: float) -> float:
        return self.block_n / (1 + risen_m / 0.06) ** 2

    def push_n(self, pressed_m: float) -> float:
        return self.cap_n / (1 - pressed_m / 0.1) ** 2


@dataclass(frozen=True)
class Bolts:
    """A shut bolt stops its motion after `play_m`."""

    shut: tuple[str, ...]
    """Of `slide`, `rise` and `plunger`."""
    play_m: float = 0.008


@dataclass(frozen=True)
class Contents:
    """What a container holds. The cap is its lid, and meets the contents after `headroom_m`."""

    mass_kg: float
    headroom_m: float
    firmness_n_m: float

    def push_n(self, pressed_m: float) -> float:
        return self.firmness_n_m * max(pressed_m - self.headroom_m, 0.0)
