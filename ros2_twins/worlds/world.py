"""A generated world: how the stations look, and what they hide before and after the change."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from ros2_twins.worlds.setting import Setting


class Change(StrEnum):
    SPLIT = "split"
    MERGE = "merge"
    STABLE = "stable"


@dataclass(frozen=True)
class TemporarySetting:
    """A part of a block, given in shares of its length, that has a setting of its own."""

    block: str
    start: float
    end: float
    setting: Setting


@dataclass(frozen=True)
class World:
    change: Change
    before: Setting
    after: Setting
    spells: tuple[TemporarySetting, ...] = ()


def change_between(before: Setting, after: Setting) -> Change | None:
    """None unless classes only part, only join or stay as they are, and never fall below two."""
    was, now = (np.equal.outer(s.classes, s.classes) for s in (before, after))
    parted, joined = (was & ~now).any(), (now & ~was).any()
    if was.all() or now.all():
        return None
    if parted != joined:
        return Change.SPLIT if parted else Change.MERGE
    return Change.STABLE if before == after else None
