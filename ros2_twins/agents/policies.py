"""The policies by which condition A chooses. They are apart from the learner (§5.2)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ros2_twins.trial import Command, Floats, Trial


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
    predict: Callable[[Sequence[Command]], Floats]
    history: Sequence[Trial]

    @property
    def in_tier(self) -> list[Command]:
        """The commands that cost what the prescribed one does."""
        return [command for command in self.allowed if command.cost == self.prescribed.cost]


def best(commands: Sequence[Command], values: ArrayLike, rng: np.random.Generator) -> Command:
    """The command of the highest value, with ties broken at random."""
    tied = np.flatnonzero(np.isclose(values, np.max(values), rtol=1e-9, atol=0))
    return commands[int(rng.choice(tied))]


def declared(choice: Choice) -> Command:
    return choice.prescribed


def uncertainty(choice: Choice) -> Command:
    """The most informative command.

    While learning it spends each tier at the declared policy's pace. Otherwise it would put off
    the dull probes, and be forced into them just when the rule has changed.
    """
    commands = choice.allowed if choice.diagnosing else choice.in_tier
    return best(commands, choice.value(commands), choice.rng)


Policy = Callable[[Choice], Command]
POLICIES: dict[str, Policy] = {"uncertainty": uncertainty, "declared": declared}
