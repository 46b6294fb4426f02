"""The coverage sensitivity analysis (§5.3): A against E, where both have tried the same.

A unit is one altered command at one checkpoint, and its state is the command with the number of
times that it has been tried since the change. In the states that both reach, A's units are weighted
to E's distribution. The other states are positivity failures: nothing can be compared there.
It applies under `sustained` alone, since under `development` both twins choose during revision.
"""

from collections import defaultdict

import numpy as np

from ros2_twins.analysis.scored_twins import ScoredTwin
from ros2_twins.analysis.scoring import Row, evaluator_of
from ros2_twins.protocol.truth import Part

_States = dict[tuple[int, int], list[float]]


def coverage_rows(chooser: ScoredTwin, prescribed: ScoredTwin) -> list[Row]:
    """A row for each. `weighted` is NaN if they share no state, and `unmatched` is a share."""
    truth = chooser.log.truth
    if chooser.failed or prescribed.failed or not truth.changes or truth.part is not Part.WHOLE:
        return []
    sides = _states(chooser), _states(prescribed)
    target = {state: len(sides[1][state]) for state in sides[1] if state in sides[0]}
    rows = []
    for twin, states in zip((chooser, prescribed), sides, strict=True):
        units = [recovery for recoveries in states.values() for recovery in recoveries]
        kept = np.array([recovery for state in target for recovery in states[state]])
        row = {"unweighted": np.mean(units), "unmatched": 1 - len(kept) / len(units)}
        if target:
            weights = np.array([n / len(states[s]) for s, n in target.items() for _ in states[s]])
            weights /= weights.mean()
            row |= {
                "weighted": np.mean(weights * kept),
                "largest_weight": weights.max(),
                "effective_share": 1 / np.mean(weights**2) * len(kept) / len(units),
            }
        rows.append(twin.who | row)
    return rows


def _states(twin: ScoredTwin) -> _States:
    log, evaluator = twin.log, evaluator_of(twin.log)
    altered = np.flatnonzero(evaluator.altered.any(axis=1)).tolist()
    after = [log.executed[slot] for slot in log.slots("revision")]
    rows = np.array([log.facts.commands.index(command) for command in after])
    states: _States = defaultdict(list)
    for trials, answer in zip(log.truth.checkpoints[1:], twin.answers[1:], strict=True):
        tries = np.bincount(rows[:trials], minlength=len(answer))
        for row, recovery in zip(altered, evaluator.recovery_by_command(answer), strict=True):
            states[row, int(tries[row])].append(recovery)
    return dict(states)
