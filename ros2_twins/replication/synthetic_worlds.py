"""The two microenvironments of §5.7, for many anchors at once.

Arrays are (anchors, trials) unless stated. Results have one column a condition, in the order of
PAIRED. Every condition runs a learner of its own, so the audit's zero is computed and not copied.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ros2_twins.analysis.checks import PAIRED
from ros2_twins.analysis.tallies import SITES
from ros2_twins.trial import Floats

Codes: TypeAlias = NDArray[np.intp]

_REVISION_TRIALS = 12
_PRIOR = 0.10
_FAULT_TRIALS = 10
_HIT, _FALSE_ALARM = 0.8, 0.2
_TIE = 1e-9


@dataclass(frozen=True)
class Reading:
    """One way to settle what the paper's text leaves open."""

    name: str
    # One piece of evidence takes the posterior to 0.5 exactly. At a gate of 0.5, rounding decides.
    gate: float = 0.5
    # Whether D's permutation may match E's commands in only a few trials.
    capped: bool = True


AS_PUBLISHED = Reading("as published")
READINGS = (
    AS_PUBLISHED,
    Reading("ties fail", gate=0.5 + _TIE),
    Reading("ties pass", gate=0.5 - _TIE),
    Reading("D by uniform permutation", capped=False),
)


def revision_posteriors(rng: np.random.Generator, anchors: int, capped: bool) -> Floats:
    """Belief in the new rule after each trial: (anchors, conditions, trials)."""
    halves = np.tile(np.arange(_REVISION_TRIALS) % 2, (anchors, 1))
    appearance, context, commands = (rng.permuted(halves, axis=1) for _ in range(3))
    noise = rng.random(halves.shape)
    executed = permuted(rng, commands, 0.25 if capped else 1.0)
    old, new = (np.where(category, 0.9, 0.1) for category in (appearance, appearance ^ context))

    def outcomes(probes: Codes) -> NDArray[np.bool_]:
        return noise < np.where(probes, new, 0.5)

    def learn(probing: Codes | float, seen: NDArray[np.bool_]) -> Floats:
        ones = (probing * rule + (1 - probing) * 0.5 for rule in (old, new))
        under_old, under_new = (np.where(seen, one, 1 - one).T for one in ones)
        belief, history = np.full(anchors, _PRIOR), []
        # The published gate depends on this very order of operations.
        for l0, l1 in zip(under_old, under_new, strict=True):
            belief = belief * l1 / (belief * l1 + (1 - belief) * l0)
            history.append(belief)
        return np.stack(history, axis=1)

    recorded = outcomes(commands)
    beliefs = {
        "A": learn(context, outcomes(context)),
        "B_E": learn(0.5, recorded),
        "C_E": learn(commands, recorded),
        "D": learn(commands, outcomes(executed)),
        "E": learn(commands, outcomes(commands)),
    }
    return np.stack([beliefs[condition] for condition in PAIRED], axis=1)


def recovery(posteriors: Floats, gate: float) -> Floats:
    """Y_R: the mean belief over the trials if the last one passes the gate, else 0."""
    return np.where(posteriors[..., -1] > gate, posteriors.mean(axis=-1), 0.0)


def fault_episodes(rng: np.random.Generator, anchors: int, capped: bool) -> tuple[Codes, Codes]:
    """One episode an anchor. The true and the named sites, each (anchors, conditions)."""
    sites = len(SITES)
    true = rng.integers(sites, size=anchors)
    commands = rng.permuted(np.tile(np.arange(_FAULT_TRIALS) % sites, (anchors, 1)), axis=1)
    noise = rng.random(commands.shape)
    # Each anchor breaks ties by a random order of the sites, too slight to outweigh evidence.
    choice_order, answer_order = _TIE * rng.random((2, anchors, sites))
    executed = permuted(rng, commands, 0.10 if capped else 1.0)

    alarm = np.where(np.eye(sites), _HIT, _FALSE_ALARM)  # (probe, site)
    tagged = np.stack([1 - alarm, alarm])  # (outcome, probe, site)
    untagged = np.broadcast_to(tagged.mean(axis=1, keepdims=True), tagged.shape)

    def outcomes(probes: Codes, draws: Floats) -> Codes:
        return (draws < alarm[probes, true[:, None]]).astype(np.intp)

    def diagnose(likelihood: Floats, probes: Codes, seen: Codes) -> Codes:
        evidence = np.zeros((anchors, sites))
        for outcome, probe in zip(seen.T, probes.T, strict=True):
            evidence += np.log(likelihood)[outcome, probe]
        mode: Codes = np.argmax(evidence + answer_order, axis=1)
        return mode

    chosen, belief = np.empty_like(commands), np.full((anchors, sites), 1 / sites)
    for trial in range(_FAULT_TRIALS):
        # The noise is symmetric, so the most informative probe is the one nearest to a coin toss.
        probe = np.argmin(np.abs(belief @ alarm.T - 0.5) + choice_order, axis=1)
        chosen[:, trial] = probe
        belief *= tagged[outcomes(probe[:, None], noise[:, [trial]])[:, 0], probe]
        belief /= belief.sum(axis=1, keepdims=True)

    recorded = outcomes(commands, noise)
    named = {
        "A": diagnose(tagged, chosen, outcomes(chosen, noise)),
        "B_E": diagnose(untagged, commands, recorded),
        "C_E": diagnose(tagged, commands, recorded),
        "D": diagnose(tagged, commands, outcomes(executed, noise)),
        "E": diagnose(tagged, commands, outcomes(commands, noise)),
    }
    predicted = np.stack([named[condition] for condition in PAIRED], axis=1)
    return np.broadcast_to(true[:, None], predicted.shape), predicted


def permuted(rng: np.random.Generator, commands: Codes, most: float) -> Codes:
    """Each row permuted, uniformly among the orders that match it in at most that share."""
    executed, pending = commands.copy(), np.arange(len(commands))
    while len(pending):
        issued = commands[pending]
        executed[pending] = drawn = rng.permuted(issued, axis=1)
        pending = pending[(drawn == issued).sum(axis=1) > most * commands.shape[1]]
    return executed
