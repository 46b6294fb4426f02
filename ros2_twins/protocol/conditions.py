"""The conditions of §5.2, as rows of data."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Passive:
    """A twin that is fed a recorded stream."""

    name: str
    tagged: bool


@dataclass(frozen=True)
class Active:
    """A condition whose commands are executed, and the twins that are yoked to it."""

    name: str
    chooses: bool
    coupled: bool
    yoked: tuple[Passive, ...] = ()


E = Active("E", chooses=False, coupled=True, yoked=(Passive("C_E", True), Passive("B_E", False)))
D = Active("D", chooses=False, coupled=False)
A = Active("A", chooses=True, coupled=True, yoked=(Passive("C_A", True), Passive("B_A", False)))


@dataclass(frozen=True)
class Stream:
    """One executed sequence of trials. Agents share it unless they choose its commands."""

    condition: Active
    agents: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.condition.name + (f"-{self.agents[0]}" if self.condition.chooses else "")


def streams_of(agents: tuple[str, ...]) -> tuple[Stream, ...]:
    return (Stream(E, agents), Stream(D, agents), *(Stream(A, (agent,)) for agent in agents))
