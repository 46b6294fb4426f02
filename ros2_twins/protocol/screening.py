"""Whether a fault can be placed at all, from its records and the public wiring (§7.3).

No diagnoser has a say, or the faults that survive would be those that suit it. Each command is
simulated with and without the fault under the same noise, so a reading either moves or does not.
"""

from collections.abc import Sequence
from itertools import combinations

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


def locatable(facts: Facts, menu: Sequence[Command], sites: Sequence[Site], shifts: Floats) -> bool:
    """Whether the shifts make a symptom that these sites explain, and no other set of as many.

    Links are ruled out by a moved reading that none of them can reach, or by a direct reading of
    theirs that is still. A reading between moved and still rules out nothing.
    """
    readings = [(c.skill, channel.name) for c in menu for channel in facts.channels]
    moved = {r for r, shift in zip(readings, shifts.ravel(), strict=True) if shift >= MOVED_BINS}
    stirred = {r for r, shift in zip(readings, shifts.ravel(), strict=True) if shift > STILL_BINS}

    def explain(links: Sequence[Link]) -> bool:
        return moved <= {r for link in links for r in (*link.direct, *link.indirect)}

    def fit(links: Sequence[Link]) -> bool:
        direct = {r for link in links for r in link.direct if r in readings}
        return explain(links) and direct <= stirred

    sets = [links for n in range(len(sites)) for links in combinations(facts.wiring, n + 1)]
    own = [{link.site for link in links} == set(sites) for links in sets]
    return bool(
        shifts.max() >= SYMPTOM_BINS
        and any(explain(links) for links, true in zip(sets, own, strict=True) if true)
        and not any(fit(links) for links, true in zip(sets, own, strict=True) if not true)
    )
