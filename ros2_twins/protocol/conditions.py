"""The conditions of §5.2, and the controls beside them (§5.3, §7.2), as rows of data."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from ros2_twins.agents.names import slug
from ros2_twins.protocol.ablations import ABLATIONS, INTACT
from ros2_twins.protocol.evaluations import Evaluation
from ros2_twins.protocol.truth import Part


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
    scrambles: bool = False
    """Whether it also shows the latents that it would have after scrambled training."""


LETTERS = {
    "B": Role(Tags.WITHHELD),
    "C": Role(),
    "R": Role(Tags.RETROSPECTIVE),
    "U": Role(learns=False),
}
"""The passive twins. R is the paper's retrospective C, named apart so that it is never pooled.

U stays untrained, which under `development` is the newborn's part.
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
    """In the adaptive probe of version 0.1, the twin whose last state is this one's start."""
    examined: tuple[str, ...] = ()
    """Those of its twins that sit the exam."""
    ablated: tuple[str, ...] = ()
    """Those of its twins that are named after an ablation."""
    masked: str = ""
    """The channel that an ablation may mask."""
    part: Part = Part.WHOLE
    history: "Active | None" = None
    """In a test, the condition in which its twin developed. The newborn has none."""
    beside: bool = False
    """Whether it belongs to an evaluation that runs beside the study's own."""

    @property
    def evaluation(self) -> Evaluation:
        """The evaluation whose trials these are."""
        return Evaluation.SUSTAINED if self.part is Part.WHOLE else Evaluation.DEVELOPMENT

    @property
    def consults(self) -> bool:
        """Whether its commands depend on the agent."""
        return self.chooses and not self.blind

    @property
    def main(self) -> bool:
        """Whether every study of its evaluation has it, with no control or ablation."""
        return self.name in (*MAIN_TWINS, FROZEN.name) and not self.beside

    @property
    def twins(self) -> dict[str, Role]:
        """The live twin, then the passive ones."""
        if self.history:
            return {self.name: self.history.twins[self.name]}
        untagged_so_far = self.forks.startswith("B_")
        tags = Tags.FROM_CHECKPOINT if untagged_so_far else Tags.PROSPECTIVE
        roles = {self.name: Role(tags, scrambles=self.name == "E")}
        roles |= {f"{letter}_{self.name}": LETTERS[letter] for letter in self.yoked}
        for name in self.ablated:
            row = ABLATIONS[name]
            tags = Tags.PROSPECTIVE if row.tagged else Tags.WITHHELD
            roles[name] = Role(tags, ablation=name, masked=self.masked * row.masks)
        return {name: replace(role, examined=name in self.examined) for name, role in roles.items()}


E = Active("E", chooses=False, yoked="CB")
D = Active("D", chooses=False, coupled=False)
A = Active("A", chooses=True, yoked="CB")
NEWBORN = Active("newborn", chooses=True, part=Part.TEST)
"""It has no development, and takes the same test."""
MAIN_TWINS = (*E.twins, *D.twins, *A.twins, NEWBORN.name)
FROZEN = Active("frozen", chooses=False, part=Part.FROZEN)
"""The prescribed diagnostic trials, on which the analysis diagnoses with every twin's answers."""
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
"""The controls that need trials of their own. Only a study of version 0.1 has the first two."""
YOKED_CONTROLS = {"retrospective": "R", "untrained": "U"}
"""The controls that are further twins on E's stream."""
BESIDE = Evaluation.DEVELOPMENT, Evaluation.SUSTAINED
"""Either evaluation can be a control of the other."""
CONTROLS = (*STREAM_CONTROLS, *YOKED_CONTROLS, *map(str, BESIDE))


@dataclass(frozen=True)
class Stream:
    """One executed sequence of trials. Agents share it unless it consults or tests them."""

    condition: Active
    agents: tuple[str, ...]

    @property
    def name(self) -> str:
        """The condition's name, and the agent's if the stream is that agent's own."""
        row = self.condition
        tests = row.part is Part.TEST
        own = f"-{slug(self.agents[0])}" if row.consults or tests else ""
        return f"{row.evaluation}_" * row.beside + "test_" * tests + row.name + own

    def hosts(self, agent: str, twin: str) -> bool:
        """Whether the agent has a twin of that name in this stream."""
        return agent in self.agents and twin in self.condition.twins

    def follows(self, other: "Stream") -> bool:
        """Whether it is the test of a twin that developed in the other stream."""
        return self.condition.history == other.condition and self.agents[0] in other.agents


def streams_of(
    agents: tuple[str, ...],
    evaluation: Evaluation,
    controls: Collection[str] = (),
    examined: Collection[str] = (),
    ablations: Collection[str] = (),
    masked: str = "",
) -> tuple[Stream, ...]:
    """The streams of `development` or `sustained`, then those of the other if it is a control.

    The other controls, the exam and the ablations belong to the first. Every ablated twin is
    examined.
    """
    watchers = "".join(letter for name, letter in YOKED_CONTROLS.items() if name in controls)
    rows = [replace(E, yoked=E.yoked + watchers), D, A]
    rows += [row for name, own in STREAM_CONTROLS.items() if name in controls for row in own]
    chosen = {name: row for name, row in ABLATIONS.items() if name in ablations}
    rows += [
        Active(name, True, row.coupled, rival=row.rival, blind=bool(row.rival))
        for name, row in chosen.items()
        if not row.watches
    ]
    for i, row in enumerate(rows):
        ablated = tuple(name for name in chosen if row.name in (name, chosen[name].watches))
        sitting = (*(twin for twin in row.twins if twin in examined), *ablated)
        rows[i] = replace(row, ablated=ablated, examined=sitting, masked=masked)
    rows = list(_under(evaluation, rows, examined)) + [BATTERY] * bool(examined)
    for other in (other for other in BESIDE if other in controls):
        rows += _under(other, [replace(row, beside=True) for row in (E, D, A)], ())
    return tuple(Stream(row, group) for row in rows for group in _sharing(row, agents))


def _under(
    evaluation: Evaluation, rows: list[Active], examined: Collection[str]
) -> Iterator[Active]:
    """Under `development` the rows become histories, and each twin gets a test."""
    if evaluation is Evaluation.SUSTAINED:
        yield from rows
        return
    beside = rows[0].beside
    yield from (histories := [replace(row, part=Part.HISTORY) for row in rows])
    for history in histories:
        for name, role in history.twins.items():
            ablation = ABLATIONS.get(role.ablation, INTACT)
            test = Active(name, ablation.chooser != "declared", rival=ablation.rival, beside=beside)
            yield replace(test, examined=(name,) * role.examined, part=Part.TEST, history=history)
    yield replace(NEWBORN, examined=(NEWBORN.name,) * (NEWBORN.name in examined), beside=beside)
    yield replace(FROZEN, beside=beside)


def _sharing(row: Active, agents: tuple[str, ...]) -> list[tuple[str, ...]]:
    if row.name in (BATTERY.name, FROZEN.name):
        return [()]
    return [(agent,) for agent in agents] if row.consults or row.part is Part.TEST else [agents]
