"""Everything hidden about one anchor, as it is stored in each of its bags."""

from dataclasses import dataclass

from ros2_twins.arrays import Array
from ros2_twins.keys import Keys
from ros2_twins.protocol.battery.plan import Battery
from ros2_twins.trial import Site
from ros2_twins.worlds.fault_plan import Fault
from ros2_twins.worlds.world import Change, World


@dataclass(frozen=True)
class Assignment:
    """One row of the assignment list, which is the denominator of every estimate."""

    anchor: str
    family: str
    change: Change


@dataclass(frozen=True)
class Episode:
    """One fault that a twin must locate."""

    fault: Fault
    tie_order: tuple[Site, ...]
    """Of equally probable sites, the first in this random order is the answer."""


@dataclass(frozen=True)
class Truth:
    """An anchor's world, its timing and its faults."""

    seed: int
    anchor: str
    family: str
    world: World
    change_slot: int
    checkpoints: tuple[int, ...]
    """Trials since `first_checkpoint_slot`. The first is 0, and does not count towards the area."""
    focal_station: int
    """The one station on offer in the sham block and the fault episodes."""
    episodes: tuple[Episode, ...]
    worlds_redrawn: int
    faults_redrawn: int
    inherited: int = 0
    """In a stream of the adaptive probe, the first trials, which are copies of another stream's."""
    concurrent: tuple[tuple[Fault, ...], ...] = ()
    """The faults of each further episode that has two."""
    battery: Battery | None = None
    """In the battery's stream, what its trials are for."""

    @property
    def first_checkpoint_slot(self) -> int:
        """That of the rule change or, in the adaptive probe, of the probe's start."""
        return self.inherited or self.change_slot

    @property
    def sham_slot(self) -> int:
        """Here learning has ended."""
        return self.first_checkpoint_slot + self.checkpoints[-1]

    @property
    def keys(self) -> Keys:
        """The anchor's random streams."""
        return Keys(self.seed, self.anchor)


@dataclass(frozen=True, eq=False)
class Oracles:
    """Outcome frequencies (commands, channels, bins) before and after the change."""

    stale: Array
    new: Array
