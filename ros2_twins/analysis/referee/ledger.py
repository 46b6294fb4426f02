"""What each twin was given and spent, in native units, and twins matched on it (§5.1, §5.3)."""

from collections.abc import Iterator

import numpy as np

from ros2_twins.analysis.referee.lives import Life
from ros2_twins.analysis.scoring import Row
from ros2_twins.protocol.conditions import Tags
from ros2_twins.protocol.stopwatch import CLOCK
from ros2_twins.trial import RESOURCES, Floats

COLUMNS = ["observations", "tags", "interactions", "cost", "learn_calls", *RESOURCES, *CLOCK]
SAME_SIZE = 0.01
"""Parameter counts within this share of each other are matched."""


def ledger_row(life: Life, *, acts: bool) -> Row:
    """Until learning ends. For the adaptive probe, only what the probe adds, and no clock."""
    if life.failed:
        return life.who
    truth, twin = life.log.truth, life.twin
    trials = life.log.trials[truth.inherited : truth.sham_slot]
    learned = len(trials) * life.role.learns
    row: Row = {
        "observations": learned,
        "tags": learned * (life.role.tags is not Tags.WITHHELD),
        "interactions": len(trials) * acts,
        "cost": sum(trial.command.cost for trial in trials) * acts,
        "learn_calls": learned,
    }
    if twin.resources:
        first, last = twin.resources[0], twin.resources[len(truth.checkpoints) - 1]
        spent = last - first if truth.inherited else last
        row |= dict(zip(RESOURCES, spent, strict=True)) | {"parameters": _parameters(life)}
    if twin.clock and not truth.inherited:
        row |= dict(zip(CLOCK, twin.clock[0], strict=True))
    return life.who | row


def imbalance(treated: Life, control: Life) -> Row:
    """How many more updates and parameters the first had. Early is before the change."""
    if treated.failed or control.failed:
        return {"same_size": True}
    sizes = _parameters(treated), _parameters(control)
    extra = _declared(treated, "updates") - _declared(control, "updates")
    return {
        "extra_early_updates": extra[0],
        "extra_updates": extra[-1],
        "extra_parameters": sizes[0] - sizes[1],
        "same_size": not abs(sizes[0] - sizes[1]) > SAME_SIZE * max(sizes),
    }


def update_matched(treated: Life, control: Life) -> Iterator[Life]:
    """Both twins, each held back at every checkpoint to the other's updates since the change.

    The one that is ahead then answers from an earlier checkpoint, when it had also seen fewer
    trials. So a contrast that survives is not due to these updates, and one that does not may be.
    """
    pair = treated, control
    if treated.failed or control.failed:
        yield from pair
        return
    spent = [(updates := _declared(life, "updates")) - updates[0] for life in pair]
    for life, own in zip(pair, spent, strict=True):
        allowed = np.minimum(*spent)
        if not (own > allowed).any():
            yield life
            continue
        held = [
            np.flatnonzero(own[: i + 1] <= most).max(initial=0) for i, most in enumerate(allowed)
        ]
        yield life.answering([life.twin.answers[i] for i in held])


def _declared(life: Life, name: str) -> Floats:
    """At each checkpoint."""
    values = [resources[RESOURCES.index(name)] for resources in life.twin.resources.values()]
    return np.array(values or [np.nan])


def _parameters(life: Life) -> float:
    return float(_declared(life, "parameters").max())
