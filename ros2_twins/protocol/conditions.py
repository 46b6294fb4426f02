"""The conditions of §5.2, and the controls beside them (§5.3, §7.2), as rows of data."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import StrEnum

from ros2_twins.agents.names import slug


class Tags(StrEnum):
    """When a twin is told the command.

    Never, before its consequence, after it, or only from its first checkpoint on.
    """

    WITHHELD = "withheld"
    PROSPECTIVE = "prospective"
    RETROSPECTIVE = "retrospective"
    FROM_CHECKPOINT = "from_checkpoint"


@dataclass(frozen=True)
class Role:
    """What a twin is given. One that does not learn only looks, and lends its answers."""

    tags: Tags = Tags.PROSPECTIVE
    learns: bool = True


LETTERS = {
    "B": Role(Tags.WITHHELD),
    "C": Role(),
    "R": Role(Tags.RETROSPECTIVE),
    "U": Role(learns=False),
}
"""The passive twins. R is the paper's retrospective C, named apart so that it is never pooled.

U stays untrained.
"""


@dataclass(frozen=True)
class Active:
    """A condition whose commands are executed, and the letters of the twins yoked to it."""

    name: str
    chooses: bool
    coupled: bool = True
    yoked: str = ""
    rival: bool = False
    """It chooses by the rival policy of its name, and not by the study's."""
    blind: bool = False
    """Its choices never consult the agent, so that all agents can share them."""
    forks: str = ""
    """The twin whose state, when learning has ended, is this one's start."""

    @property
    def consults(self) -> bool:
        return self.chooses and not self.blind

    @property
    def main(self) -> bool:
        return not (self.rival or self.forks)

    @property
    def passive(self) -> dict[str, Role]:
        return {f"{letter}_{self.name}": LETTERS[letter] for letter in self.yoked}

    @property
    def twins(self) -> dict[str, Role]:
        """The live twin, then the passive ones."""
        untagged_so_far = self.forks.startswith("B_")
        return {self.name: Role(Tags.FROM_CHECKPOINT) if untagged_so_far else Role()} | self.passive


E = Active("E", chooses=False, yoked="CB")
D = Active("D", chooses=False, coupled=False)
A = Active("A", chooses=True, yoked="CB")
MAIN_TWINS = (*E.twins, *D.twins, *A.twins)

STREAM_CONTROLS: dict[str, tuple[Active, ...]] = {
    "adaptive": tuple(
        Active(f"adaptive_{twin}", chooses=True, forks=twin)
        for twin in ("A", "E", "D", "B_E", "C_E")
    ),
    "persistent": (Active("persistent_D", chooses=True, coupled=False, forks="D"),),
    "random": (Active("random", chooses=True, rival=True, blind=True),),
    "coverage": (Active("coverage", chooses=True, rival=True, blind=True),),
    "novelty": (Active("novelty", chooses=True, rival=True, blind=True),),
    "prediction_error": (Active("prediction_error", chooses=True, rival=True),),
    "oracle": (Active("oracle", chooses=True, rival=True),),
}
"""The controls that need trials of their own."""
YOKED_CONTROLS = {"retrospective": "R", "untrained": "U"}
"""The controls that are further twins on E's stream."""
CONTROLS = (*STREAM_CONTROLS, *YOKED_CONTROLS)


@dataclass(frozen=True)
class Stream:
    """One executed sequence of trials. Agents share it unless it consults them."""

    condition: Active
    agents: tuple[str, ...]

    @property
    def name(self) -> str:
        own = f"-{slug(self.agents[0])}" if self.condition.consults else ""
        return self.condition.name + own

    def hosts(self, agent: str, twin: str) -> bool:
        return agent in self.agents and twin in self.condition.twins


def streams_of(agents: tuple[str, ...], controls: Collection[str] = ()) -> tuple[Stream, ...]:
    """The main line's streams come first."""
    watchers = "".join(letter for name, letter in YOKED_CONTROLS.items() if name in controls)
    beside = [row for name, rows in STREAM_CONTROLS.items() if name in controls for row in rows]
    return tuple(
        Stream(row, sharing)
        for row in (replace(E, yoked=E.yoked + watchers), D, A, *beside)
        for sharing in ([(agent,) for agent in agents] if row.consults else [agents])
    )
