"""The conditions of §5.2, and the controls beside them (§5.3, §7.2), as rows of data."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import StrEnum

from ros2_twins.agents.names import slug
from ros2_twins.protocol.ablations import ABLATIONS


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
    examined: bool = False
    ablation: str = ""
    masked: str = ""
    """The channel that reads 0 in every record that it gets."""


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
    rival: str = ""
    """The policy by which it chooses, if not the study's."""
    blind: bool = False
    """Its choices never consult the agent, so that all agents can share them."""
    forks: str = ""
    """The twin whose state, when learning has ended, is this one's start."""
    examined: tuple[str, ...] = ()
    """Those of its twins that sit the exam."""
    ablated: tuple[str, ...] = ()
    """Those of its twins that are named after an ablation."""
    masked: str = ""
    """The channel that an ablation may mask."""

    @property
    def consults(self) -> bool:
        """Whether its commands depend on the agent."""
        return self.chooses and not self.blind

    @property
    def main(self) -> bool:
        """Whether it is one of the three streams that every study has."""
        return self.name in ("E", "D", "A")

    @property
    def twins(self) -> dict[str, Role]:
        """The live twin, then the passive ones."""
        untagged_so_far = self.forks.startswith("B_")
        roles = {self.name: Role(Tags.FROM_CHECKPOINT) if untagged_so_far else Role()}
        roles |= {f"{letter}_{self.name}": LETTERS[letter] for letter in self.yoked}
        for name in self.ablated:
            row = ABLATIONS[name]
            tags = Tags.PROSPECTIVE if row.tagged else Tags.WITHHELD
            roles[name] = Role(tags, ablation=name, masked=self.masked * row.masks)
        return {name: replace(role, examined=name in self.examined) for name, role in roles.items()}


E = Active("E", chooses=False, yoked="CB")
D = Active("D", chooses=False, coupled=False)
A = Active("A", chooses=True, yoked="CB")
MAIN_TWINS = (*E.twins, *D.twins, *A.twins)
BATTERY = Active("battery", chooses=False)
"""The trials of the exam. No agent lives through them."""

STREAM_CONTROLS: dict[str, tuple[Active, ...]] = {
    "adaptive": tuple(
        Active(f"adaptive_{twin}", chooses=True, forks=twin)
        for twin in ("A", "E", "D", "B_E", "C_E")
    ),
    "persistent": (Active("persistent_D", chooses=True, coupled=False, forks="D"),),
    "random": (Active("random", chooses=True, rival="random", blind=True),),
    "coverage": (Active("coverage", chooses=True, rival="coverage", blind=True),),
    "novelty": (Active("novelty", chooses=True, rival="novelty", blind=True),),
    "prediction_error": (Active("prediction_error", chooses=True, rival="prediction_error"),),
    "oracle": (Active("oracle", chooses=True, rival="oracle"),),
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
        """The condition's name, and the agent's if the stream is that agent's own."""
        own = f"-{slug(self.agents[0])}" if self.condition.consults else ""
        return self.condition.name + own

    def hosts(self, agent: str, twin: str) -> bool:
        """Whether the agent has a twin of that name in this stream."""
        return agent in self.agents and twin in self.condition.twins


def streams_of(
    agents: tuple[str, ...],
    controls: Collection[str] = (),
    examined: Collection[str] = (),
    ablations: Collection[str] = (),
    masked: str = "",
) -> tuple[Stream, ...]:
    """The main line's streams come first. Every ablated twin is examined."""
    watchers = "".join(letter for name, letter in YOKED_CONTROLS.items() if name in controls)
    rows = [replace(E, yoked=E.yoked + watchers), D, A]
    rows += [row for name, own in STREAM_CONTROLS.items() if name in controls for row in own]
    chosen = {name: row for name, row in ABLATIONS.items() if name in ablations}
    rows += [
        Active(name, True, row.coupled, rival=row.rival, blind=bool(row.rival))
        for name, row in chosen.items()
        if not row.watches
    ]
    streams = []
    for row in rows:
        ablated = tuple(name for name in chosen if row.name in (name, chosen[name].watches))
        sitting = (*(twin for twin in row.twins if twin in examined), *ablated)
        row = replace(row, ablated=ablated, examined=sitting, masked=masked)
        sharing = [(agent,) for agent in agents] if row.consults else [agents]
        streams += [Stream(row, group) for group in sharing]
    return (*streams, Stream(BATTERY, ())) if examined else tuple(streams)
