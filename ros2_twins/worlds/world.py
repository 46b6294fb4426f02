"""A generated world: how the stations look, and what they hide before and after the change."""

from dataclasses import dataclass
from enum import StrEnum

from ros2_twins.worlds.setting import Setting


class Change(StrEnum):
    SPLIT = "split"
    MERGE = "merge"
    STABLE = "stable"


@dataclass(frozen=True)
class World:
    change: Change
    before: Setting
    after: Setting
