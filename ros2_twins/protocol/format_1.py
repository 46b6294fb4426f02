"""What only a study that was planned with version 0.1 uses, so that it keeps its evaluation.

That is the diagnoser of that version, and the start of its adaptive probe.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import entr, softmax

from ros2_twins.agents.diagnoser import SITE_SETS
from ros2_twins.protocol.conditions import Stream
from ros2_twins.protocol.events import Cause, Ending, Issued
from ros2_twins.protocol.runner import Outcome, Sight
from ros2_twins.protocol.schedule import Budget
from ros2_twins.protocol.truth import Truth
from ros2_twins.trial import Command, Facts, Floats, Record

if TYPE_CHECKING:
    from ros2_twins.protocol.stream_run import StreamRun

DIRECT, INDIRECT = 0.7, 0.35
_DOUBTS = np.linspace(0.005, 0.995, 100)  # a flat prior on ε


def probe_truth(truth: Truth, budget: Budget) -> Truth:
    """The truth of the adaptive probe, whose streams begin with all that their parents learnt."""
    return replace(
        truth,
        inherited=truth.change_slot + truth.checkpoints[-1],
        checkpoints=tuple(range(0, budget.adaptive + 1, budget.checkpoint_every)),
    )


def inherit(
    forks: Mapping[Stream, "StreamRun"], parents: Mapping[Stream, "StreamRun"], truth: Truth
) -> None:
    """Bring each fork's twin to where its parent was when learning ended, with no rig."""
    for fork, run in forks.items():
        (parent,) = (r for s, r in parents.items() if s.hosts(fork.agents[0], fork.condition.forks))
        if len(parent.trials) < truth.inherited:
            run.end(Ending.failed(Cause.STREAM, "the stream that it forks from failed"))
            continue
        for trial, executed in zip(parent.trials[: truth.inherited], parent.executed, strict=False):
            run.log(Sight(trial.look))
            run.log(issued := Issued(trial.command, executed))
            run.finish(trial.look, issued, Outcome(trial.record))


class BinDiagnoser:
    """It has the methods of `Diagnoser`. It rewards sharp answers, and cannot say "no fault".

    With p the agent's prediction of a reading and u the uniform distribution over bins,

        unbroken = (1 − ε) p + ε u        ε is calibrated on the sham block
        under link h = (1 − w) unbroken + w u

    where w is `DIRECT`, `INDIRECT` or 0 as the wiring says.
    """

    def __init__(self, facts: Facts, menu: Sequence[Command], masked: str = "") -> None:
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
        self._log_doubt = np.zeros(len(_DOUBTS))

    def begin_episode(self, prediction: Floats, most: int = 1) -> None:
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
        doubts = _DOUBTS[:, None, None, None]
        unbroken = (1 - doubts) * prediction + doubts / self._facts.bins
        self._log_doubt += np.log(self._likelihood(unbroken, tag, record))

    def observe(self, prediction: Floats, tag: Command | None, record: Record) -> None:
        self._log_links += np.log(self._likelihood(self._under_links(prediction), tag, record))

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
        doubt = softmax(self._log_doubt) @ _DOUBTS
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
