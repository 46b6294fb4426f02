"""The shared diagnoser: the faulty site is the link whose learned regularity broke.

With p the agent's pre-fault prediction of a reading and u the uniform distribution over bins,

    unbroken = (1 − ε) p + ε u        ε is calibrated on the sham block
    under link h = (1 − w) unbroken + w u

where w is `DIRECT`, `INDIRECT` or 0 as the public wiring says. It knows no fault's form or size.
Under two links at once, a reading is unbroken only if both leave it so.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import combinations

import numpy as np
from scipy.special import entr, softmax

from ros2_twins.trial import Command, Facts, Floats, Record, Site

DIRECT, INDIRECT = 0.7, 0.35
SITE_SETS = (*combinations(Site, 1), *combinations(Site, 2))
_DOUBTS = np.linspace(0.005, 0.995, 100)  # a flat prior on ε


class Diagnoser:
    """Predictions are (commands, channels, bins), in the order of `menu`.

    `doubt` fixes ε, for predictions whose quality is known without a sham block. A `masked` channel
    is missing, and so is evidence neither for a link nor against it.
    """

    def __init__(
        self, facts: Facts, menu: Sequence[Command], doubt: float | None = None, masked: str = ""
    ) -> None:
        self.menu = tuple(menu)
        self._facts = facts
        readings = [[(command.skill, c.name) for c in facts.channels] for command in menu]
        self._by_link = {
            link: np.array(
                [
                    [DIRECT * (r in link.direct) + INDIRECT * (r in link.indirect) for r in row]
                    for row in readings
                ]
            )
            for link in facts.wiring
        }
        self._read = [i for i, channel in enumerate(facts.channels) if channel.name != masked]
        self._doubts = _DOUBTS if doubt is None else np.array([doubt])
        self._log_doubt = np.zeros(len(self._doubts))
        self.begin_episode()

    def begin_episode(self, most: int = 1) -> None:
        """Sets of up to `most` sites are equally likely, and so are the links of a set."""
        sets = [sites for sites in SITE_SETS if len(sites) <= most]
        hypotheses = [
            links
            for size in range(1, most + 1)
            for links in combinations(self._facts.wiring, size)
            if len({link.site for link in links}) == size
        ]
        self._breaks = np.array(
            [reduce(_either, map(self._by_link.__getitem__, links)) for links in hypotheses]
        )
        self._site_of = np.array(
            [[{link.site for link in h} == set(sites) for h in hypotheses] for sites in sets], float
        )
        self._log_links = -np.log(self._site_of.sum(axis=1) @ self._site_of)

    def calibrate(self, prediction: Floats, tag: Command | None, record: Record) -> None:
        """Learn from a sham trial how far the agent's predictions can be trusted."""
        doubts = self._doubts[:, None, None, None]
        unbroken = (1 - doubts) * prediction + doubts / self._facts.bins
        self._log_doubt += np.log(self._likelihood(unbroken, tag, record))

    def observe(self, prediction: Floats, tag: Command | None, record: Record) -> None:
        self._log_links += np.log(self._likelihood(self._under_links(prediction), tag, record))

    def observe_frequencies(self, prediction: Floats, frequencies: Floats) -> None:
        """Add the expected evidence of one trial of every command."""
        self._log_links += (frequencies * np.log(self._under_links(prediction))).sum(axis=(1, 2, 3))

    def posterior(self) -> Floats:
        """The chance of each `Site` or, if there may be two, of each of `SITE_SETS`."""
        return np.asarray(self._site_of @ softmax(self._log_links))

    def information(self, prediction: Floats) -> Floats:
        """Each command's mutual information with the site, in nats."""
        by_channel = self._under_links(prediction)
        joint = softmax(self._log_links)[:, None, None]
        for channel in np.moveaxis(by_channel, 2, 0)[self._read]:
            joint = (joint[..., None] * channel[:, :, None]).reshape(*channel.shape[:2], -1)
        by_site = np.tensordot(self._site_of, joint, axes=1)  # (sites, commands, outcomes)
        outcome = entr(by_site.sum(axis=0)).sum(axis=-1)
        return np.asarray(entr(self.posterior()).sum() + outcome - entr(by_site).sum(axis=(0, 2)))

    def _under_links(self, prediction: Floats) -> Floats:
        doubt = softmax(self._log_doubt) @ self._doubts
        kept = (1 - self._breaks[..., None]) * (1 - doubt)
        return np.asarray(kept * prediction + (1 - kept) / self._facts.bins)

    def _likelihood(self, tables: Floats, tag: Command | None, record: Record) -> Floats:
        """With no tag, the mean over the declared policy: every command at the record's station."""
        rows = [i for i, c in enumerate(self.menu) if c.station == record.station]
        if tag is not None:
            rows = [self.menu.index(tag)]
        bins = np.array(self._facts.bins_of(record))[self._read]
        return np.asarray(tables[:, rows][:, :, self._read, bins].prod(axis=2).mean(axis=1))


def _either(first: Floats, second: Floats) -> Floats:
    return first + second - first * second
