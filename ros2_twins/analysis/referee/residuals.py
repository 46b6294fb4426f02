"""Residual-based fault diagnosis (§7.4): repeat a command and compare, with no learner or bins.

A residual z is a reading's mean in the episode, less its mean in the last healthy trials of the
same command, in standard errors. Each link of the wiring is scored by a penalised generalised
likelihood ratio: z² − `PENALTY` for a direct reading, and the same or 0 for an indirect one.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ros2_twins.analysis.scoring import Row
from ros2_twins.protocol.events import LOST
from ros2_twins.protocol.truth import Episode
from ros2_twins.recording.stream_log import StreamLog
from ros2_twins.trial import Command, Facts, Floats, Site, Trial

HEALTHY_REPEATS = 4
PENALTY = 4.0
"""A residual speaks for a link beyond two standard errors."""
_LEAST_SD = 1e-6


def residual_rows(log: StreamLog, earlier: Sequence[Trial] = ()) -> Iterator[Row]:
    """A row for each episode with one fault. It names a site, unless the rig failed.

    `earlier` are healthy trials from before the log's own.
    """
    truth = log.truth
    first = next(iter(log.slots("episode")), 0)
    before = _readings([*earlier, *log.trials[:first]])
    healthy = {command: values[-HEALTHY_REPEATS:] for command, values in before.items()}
    for i, fault in truth.faults.items():
        named = "none"
        if set(truth.faults) <= set(log.episodes) and log.episodes[i][-1].record != LOST:
            evidence = _evidence(log.facts, healthy, log.episodes[i])
            named = str(_isolate(log.facts, evidence, truth.episodes[i]))
        row = {"true_site": str(fault.site), "predicted_site": named, "failed": named == "none"}
        yield row | {"episode": i, "fault": fault.kind}


def _evidence(
    facts: Facts, healthy: dict[Command, Floats], trials: Iterable[Trial]
) -> dict[tuple[str, str], float]:
    noise = _noise(healthy.values())
    evidence: dict[tuple[str, str], float] = defaultdict(float)
    for command, values in _readings(trials).items():
        if (nominal := healthy.get(command)) is not None:
            error = noise * np.sqrt(1 / len(values) + 1 / len(nominal))
            residuals = (values.mean(axis=0) - nominal.mean(axis=0)) / error
            for channel, z in zip(facts.channels, residuals.tolist(), strict=True):
                evidence[command.skill, channel.name] += z**2 - PENALTY
    return evidence


def _isolate(facts: Facts, evidence: dict[tuple[str, str], float], episode: Episode) -> Site:
    """A link that explains the same with fewer readings wins."""
    return max(
        (
            sum(evidence[r] for r in link.direct) + sum(max(evidence[r], 0) for r in link.indirect),
            -len(link.direct) - len(link.indirect),
            -episode.tie_order.index(link.site),
            link.site,
        )
        for link in facts.wiring
    )[-1]


def _readings(trials: Iterable[Trial]) -> dict[Command, Floats]:
    values = defaultdict(list)
    for trial in trials:
        values[trial.command].append(trial.record.values)
    return {command: np.array(rows) for command, rows in values.items()}


def _noise(groups: Iterable[Floats]) -> Floats:
    """Each channel's SD, pooled over the commands that read it. The others hold exactly 0."""
    parts = [(len(g) * g.var(axis=0), (len(g) - 1) * g.any(axis=0)) for g in groups]
    squares, freedom = np.sum(parts, axis=0)
    return np.asarray(np.sqrt(squares / np.maximum(freedom, 1)).clip(_LEAST_SD))
