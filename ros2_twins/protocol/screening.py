"""Whether a fault can be placed at all, from its records and the public wiring (§7.3).

No diagnoser has a say, or the faults that survive would be those that suit it. Each command is
simulated with and without the fault under the same noise, so a reading either moves or does not.
"""

from collections.abc import Sequence

import numpy as np

from ros2_twins.trial import Command, Facts, Floats, Link, Site

MOVED_BINS, STILL_BINS = 0.4, 0.02
"""A reading has moved if a fault shifts it by the first, and is still under the second."""
SYMPTOM_BINS = 0.7
"""The least shift of the reading that moves most. A reading's noise is about 0.3 bins."""


def shifts_bins(facts: Facts, healthy: Floats, faulty: Floats) -> Floats:
    """The RMS shift (commands, channels) between paired records (draws, commands, channels).

    Values past the middle of an end bin are all alike to an agent, so they count as equal.
    """
    return np.asarray(np.sqrt(((facts.in_bins(faulty) - facts.in_bins(healthy)) ** 2).mean(axis=0)))


def locatable(facts: Facts, menu: Sequence[Command], site: Site, shifts: Floats) -> bool:
    """Whether the shifts make a symptom that this site explains, and no other.

    A link is ruled out by a moved reading that it cannot reach, or by a direct reading of its own
    that is still. A reading between moved and still rules out nothing.
    """
    still = _readings(facts, menu, shifts <= STILL_BINS)
    still -= _readings(facts, menu, shifts > STILL_BINS)  # at another level of the same skill
    explaining = _explaining(facts, menu, shifts)
    return bool(
        shifts.max() >= SYMPTOM_BINS
        and any(link.site is site for link in explaining)
        and not any(link.site is not site and still.isdisjoint(link.direct) for link in explaining)
    )


def needs_two(facts: Facts, menu: Sequence[Command], shifts: Floats) -> bool:
    """Whether no one link reaches every moved reading, which would hide a second fault."""
    return not _explaining(facts, menu, shifts)


def _explaining(facts: Facts, menu: Sequence[Command], shifts: Floats) -> list[Link]:
    moved = _readings(facts, menu, shifts >= MOVED_BINS)
    return [link for link in facts.wiring if moved <= {*link.direct, *link.indirect}]


def _readings(facts: Facts, menu: Sequence[Command], chosen: np.ndarray) -> set[tuple[str, str]]:
    return {(menu[row].skill, facts.channels[channel].name) for row, channel in np.argwhere(chosen)}
