"""The policies by which condition A chooses. They are apart from the learner (§5.2)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ros2_twins.trial import Command, Floats


@dataclass(frozen=True)
class Choice:
    """What a policy has to go on in one trial."""

    allowed: Sequence[Command]
    """The commands whose cost tier is not yet spent."""
    prescribed: Command
    """What the declared policy issues in this slot."""
    diagnosing: bool
    value: Callable[[Sequence[Command]], Floats]
    """The agent's own uncertainty, or in a fault episode the expected information on the site."""
    rng: np.random.Generator


def declared(choice: Choice) -> Command:
    return choice.prescribed


def uncertainty(choice: Choice) -> Command:
    """The most informative command, with ties broken at random.

    While learning it spends each tier at the declared policy's pace. Otherwise it would put off
    the dull probes, and be forced into them just when the rule has changed.
    """
    commands = [c for c in choice.allowed if choice.diagnosing or c.cost == choice.prescribed.cost]
    values = choice.value(commands)
    best = np.flatnonzero(np.isclose(values, values.max(), rtol=1e-9, atol=0))
    return commands[int(choice.rng.choice(best))]


Policy = Callable[[Choice], Command]
POLICIES: dict[str, Policy] = {"uncertainty": uncertainty, "declared": declared}
