"""The conditions of §5.2, as rows of data."""

from dataclasses import dataclass
from enum import StrEnum

from ros2_twins.agents.names import slug


class Tags(StrEnum):
    """When a twin is told the command: never, before its consequence, or after it."""

    WITHHELD = "withheld"
    PROSPECTIVE = "prospective"
    RETROSPECTIVE = "retrospective"


LETTERS = {"B": Tags.WITHHELD, "C": Tags.PROSPECTIVE, "R": Tags.RETROSPECTIVE}
"""The passive twins. R is the paper's retrospective C, named apart so that it is never pooled."""


@dataclass(frozen=True)
class Active:
    """A condition whose commands are executed, and the letters of the twins yoked to it."""

    name: str
    chooses: bool
    coupled: bool
    yoked: str = ""

    @property
    def passive(self) -> dict[str, Tags]:
        return {f"{letter}_{self.name}": LETTERS[letter] for letter in self.yoked}

    @property
    def twins(self) -> dict[str, Tags]:
        """The live twin, then the passive ones."""
        return {self.name: Tags.PROSPECTIVE} | self.passive


E = Active("E", chooses=False, coupled=True, yoked="CB")
D = Active("D", chooses=False, coupled=False)
A = Active("A", chooses=True, coupled=True, yoked="CB")


@dataclass(frozen=True)
class Stream:
    """One executed sequence of trials. Agents share it unless they choose its commands."""

    condition: Active
    agents: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.condition.name + (f"-{slug(self.agents[0])}" if self.condition.chooses else "")


def streams_of(agents: tuple[str, ...]) -> tuple[Stream, ...]:
    return (Stream(E, agents), Stream(D, agents), *(Stream(A, (agent,)) for agent in agents))
