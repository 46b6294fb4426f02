"""The study file: what is run, on what budget, and how it will be analysed."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ros2_twins import shipped
from ros2_twins.agents.entry import AgentEntry
from ros2_twins.agents.hosted import Hosting
from ros2_twins.agents.names import agent_name
from ros2_twins.agents.policies import POLICIES
from ros2_twins.agents.registry import AGENTS
from ros2_twins.errors import TwinsError, UnknownNameError
from ros2_twins.protocol.ablations import ABLATIONS
from ros2_twins.protocol.conditions import BESIDE, CONTROLS, NEWBORN, Stream, streams_of
from ros2_twins.protocol.control_agents import CONTROL_AGENTS
from ros2_twins.protocol.evaluations import Evaluation, one_primary
from ros2_twins.protocol.repeats import Repeats
from ros2_twins.protocol.schedule import Budget
from ros2_twins.protocol.truth import Assignment
from ros2_twins.robot.perception import BINS, CHANNELS
from ros2_twins.robot.profile import STATIONS
from ros2_twins.robot.skills import PROBES, SKILLS, TRAVEL
from ros2_twins.robot.wiring import wiring
from ros2_twins.settings import LIST, Section, read_yaml, validate
from ros2_twins.study.capabilities import Capabilities
from ros2_twins.study.typed import SET, distinct, name_in, one_of, some_of
from ros2_twins.trial import Command, Facts
from ros2_twins.worlds import own_family
from ros2_twins.worlds.cartridge import CustomCartridge
from ros2_twins.worlds.disturbances import Disturbances
from ros2_twins.worlds.families import FAMILIES, family_of
from ros2_twins.worlds.hardships import HARDSHIPS
from ros2_twins.worlds.inventory import Inventory
from ros2_twins.worlds.parts import parts_in
from ros2_twins.worlds.setting import Cartridge
from ros2_twins.worlds.world import Change

FORMAT = 2
_REPLACED = {"adaptive": str(Evaluation.DEVELOPMENT), "persistent": str(Evaluation.SUSTAINED)}
"""Two controls of format 1, and the evaluations that have taken their places."""
MAX_ANCHORS = 10_000


def family_name(typed: object) -> str:
    """A family as a study keeps it. Nothing is imported. Raises `ValueError`."""
    base, *harder = typed.split("+", 1) if isinstance(typed, str) else [typed]
    if isinstance(base, str) and (name := base.strip().lower()) in HARDSHIPS:
        raise ValueError(f"{name} is a hardship; add it to a family, as material+{name}")
    hardships = [name_in("hardship", HARDSHIPS, name) for name in harder]
    return "+".join([_base_family(base), *hardships])


def _base_family(typed: object) -> str:
    """An entry point gives way to its `module:Class`, so that a run opens without the package."""
    if isinstance(typed, str) and own_family.is_own(typed):
        return own_family.reference(typed)
    try:
        return name_in("family", FAMILIES, typed)
    except UnknownNameError:
        installed = own_family.installed()
    if (name := str(typed).strip().lower()) not in installed:
        shown = typed if isinstance(typed, str) else type(typed).__name__
        raise UnknownNameError("family", shown, [*FAMILIES, *installed, "module:Class"])
    return own_family.reference(installed[name])


def _known_format(number: int) -> int:
    if not 1 <= number <= FORMAT:
        raise ValueError(f"this version of ros2_twins reads formats 1 and {FORMAT}, not {number}")
    return number


def _primary(typed: object) -> Evaluation:
    try:
        return one_primary(list(map(str, typed if isinstance(typed, list) else [typed])))
    except TwinsError as error:
        raise ValueError(str(error)) from None


def load_inventory(name_or_path: str | Path) -> Inventory:
    """Read an inventory's file, or a shipped inventory. Raises `TwinsError`."""
    path = shipped.find_config(name_or_path, "inventory", "inventories")
    return validate(Inventory, read_yaml(path), path)


def _inventory(typed: object) -> object:
    return load_inventory(typed) if isinstance(typed, str | Path) else typed


def is_shipped(agent: str) -> bool:
    """Whether the agent is one of ours, and so has no files and no process of its own."""
    return agent in AGENTS or agent in CONTROL_AGENTS


def _entry(typed: object) -> object:
    """A bare name is an entry too."""
    return typed if isinstance(typed, dict | AgentEntry) else {"use": agent_name(typed)}


def _sound_agents(entries: tuple[AgentEntry, ...]) -> tuple[AgentEntry, ...]:
    try:
        distinct(tuple(entry.name for entry in entries))
    except ValueError as error:
        raise ValueError(f"{error}, or give each its own `name`") from None
    for entry in entries:
        if entry.files and is_shipped(entry.use):
            raise ValueError(f"{entry.use} ships with ros2_twins and reads no files; take them out")
        if is_shipped(entry.name) and entry.name != entry.use:
            raise ValueError(f"{entry.name} is the name of a shipped agent; choose another")
        if entry.use in CONTROL_AGENTS and (entry.arguments or entry.threads > 1):
            raise ValueError(f"{entry.use} has no settings; take them out")
    return entries


class Level(Section):
    """One length of stroke, and what a skill costs at it."""

    stroke_mm: float = Field(16.0, ge=10, le=20)
    cost: float = Field(2.0, gt=0)


class Plan(Section):
    """The analysis plan."""

    primary: Annotated[Evaluation, BeforeValidator(_primary)] = Evaluation.DEVELOPMENT
    alpha: float = Field(0.05, gt=0, lt=0.5)
    two_sided: bool = False
    draws: int = Field(9999, ge=9999, le=1_000_000)
    equivalence_margin: float = Field(0.05, gt=0, lt=1)
    min_effect: float = Field(0.1, gt=0, lt=1)
    power: float = Field(0.8, ge=0.5, le=0.99)


class Study(Section):
    """A study file. docs/reference/study-file.md describes its keys."""

    format: Annotated[int, AfterValidator(_known_format)] = FORMAT
    """1 only in a run or a lock of version 0.1, which keeps the evaluation it was planned with."""
    name: str = Field("study", min_length=1, max_length=200, coerce_numbers_to_str=True)
    seed: int = Field(0, ge=0, lt=2**63)
    anchors: int = Field(20, ge=1, le=MAX_ANCHORS)
    first_anchor: int = Field(0, ge=0, le=10**9)
    families: Annotated[tuple[Annotated[str, BeforeValidator(family_name)], ...], LIST, SET] = (
        Field(("material",), min_length=1)
    )
    agents: Annotated[
        tuple[Annotated[AgentEntry, BeforeValidator(_entry)], ...],
        LIST,
        AfterValidator(_sound_agents),
    ] = Field((AgentEntry(use="bayes"),), min_length=1, max_length=50)
    agent_folder: str = ""
    agent_timeout_s: float = Field(Hosting.timeout_s, gt=0, le=500)
    policy: Annotated[str, one_of("policy", POLICIES)] = "uncertainty"
    execution: Annotated[Literal["shared", "live"], one_of("execution", ("shared", "live"))] = (
        "shared"
    )
    changes: Annotated[tuple[Annotated[Change, one_of("change", list(Change))], ...], LIST] = Field(
        (Change.SPLIT, Change.MERGE), min_length=1
    )
    robot: str = "ur3e"
    inventory: Annotated[Inventory | None, BeforeValidator(_inventory)] = None
    """A file names it. It is then held whole, so that a lock and a run fix it."""
    skills: Annotated[tuple[Annotated[str, one_of("skill", SKILLS)], ...], LIST, SET] = tuple(
        SKILLS
    )
    levels: tuple[Level, ...] = Field((Level(),), min_length=1, max_length=4)
    probes: Annotated[tuple[Annotated[str, one_of("probe", PROBES)], ...], LIST, SET] = tuple(
        PROBES
    )
    probe_cost: float = Field(1.0, gt=0)
    trials: Budget = Budget()
    controls: Annotated[
        tuple[Annotated[str, one_of("control", CONTROLS)], ...], some_of(CONTROLS), SET
    ] = ()
    capabilities: Capabilities = Capabilities()
    ablations: Annotated[
        tuple[Annotated[str, one_of("ablation", ABLATIONS)], ...], some_of(ABLATIONS), SET
    ] = ()
    masked_channel: Annotated[str, one_of("channel", [c.name for c in CHANNELS])] = TRAVEL
    clocks: bool = False
    disturbances: Disturbances = Disturbances()
    repeats: Repeats = Repeats()
    spare_trials: int = Field(0, ge=0, le=100)
    """To how many tries a robot brings each command in a block, for agents that come later."""
    oracle_draws: int = Field(96, ge=STATIONS, le=10_000)
    keep_raw: Annotated[
        Literal["first", "all", "none"], one_of("value", ("first", "all", "none"))
    ] = "first"
    analysis: Plan = Plan()

    @model_validator(mode="after")
    def _offers_a_choice(self) -> Self:
        for key, names, valid in (("skills", self.skills, SKILLS), ("probes", self.probes, PROBES)):
            if len(names) < 2:
                raise ValueError(
                    f"{key}: list at least two of {', '.join(valid)}; with only one, "
                    "D has no commands to exchange and A has nothing to choose"
                )
        return self

    @model_validator(mode="after")
    def _settles_its_evaluation(self) -> Self:
        """Some defaults depend on the evaluation, and a study of format 1 keeps those it had."""
        plan, controls, trials = self.analysis, self.controls, self.trials
        if self.format == 1:
            if "primary" not in plan.model_fields_set:
                plan = plan.model_copy(update={"primary": Evaluation.SUSTAINED})
            shares = "execution" in self.model_fields_set and self.execution == "shared"
            healthy = "healthy_episodes" in trials.model_fields_set and trials.healthy_episodes
            if shares or healthy or plan.primary is Evaluation.DEVELOPMENT:
                raise ValueError(
                    "this study was planned with version 0.1, and keeps its evaluation, its "
                    "episodes and live execution; to change them, run a copy that has no lock into "
                    "a new folder"
                )
            controls = tuple(name for name in controls if name not in BESIDE)
            trials = trials.model_copy(update={"healthy_episodes": 0})
        else:
            if plan.primary is Evaluation.ADAPTIVE:
                plan = plan.model_copy(update={"primary": Evaluation.DEVELOPMENT})
            # Under `development` the newborn is the untrained twin.
            sustained = plan.primary is Evaluation.SUSTAINED
            implied = (
                (Evaluation.SUSTAINED,) if sustained else (Evaluation.DEVELOPMENT, "untrained")
            )
            renamed = (_REPLACED.get(name, name) for name in controls)
            controls = tuple(dict.fromkeys(name for name in renamed if name not in implied))
        vars(self).update(analysis=plan, controls=controls)
        sustained = self.evaluations[0] is Evaluation.SUSTAINED
        vars(self).update(trials=trials.sustained() if sustained else trials)
        return self

    @model_validator(mode="after")
    def _shares_only_where_stations_reset(self) -> Self:
        resets = any(family_of(name).resets for name in self.families)
        if self.format == 1 or not (resets or "execution" in self.model_fields_set):
            vars(self).update(execution="live")
        elif self.execution == "shared" and not resets:
            raise ValueError(
                "execution: twins can share trials only where stations reset; write `live`"
            )
        return self

    @model_validator(mode="after")
    def _has_parts_only_for_a_table_that_can_be_built(self) -> Self:
        if self.inventory and (harder := [f for f in self.families if family_of(f).hardship]):
            raise ValueError(f"inventory: {harder[0]} can only be simulated; take one of them out")
        return self

    @model_validator(mode="after")
    def _can_decide_its_gate(self) -> Self:
        if self.ablations and "A" not in self.capabilities.twins:
            raise ValueError(
                "ablations are measured against A's profile; add `capabilities: {twins: A}`"
            )
        if NEWBORN.name in self.capabilities.twins and Evaluation.SUSTAINED is self.evaluations[0]:
            twins = tuple(twin for twin in self.capabilities.twins if twin != NEWBORN.name)
            if not twins:
                raise ValueError("capabilities: the `sustained` evaluation has no newborn")
            vars(self).update(capabilities=self.capabilities.model_copy(update={"twins": twins}))
        if self.capabilities.twins and not all(family_of(name).resets for name in self.families):
            raise ValueError(
                "capabilities: an exam uses recorded trials in any order, so the table must reset; "
                "run the sequential families in a study of their own"
            )
        if self.observes and (self.capabilities.twins or self.format == 1):
            raise ValueError(
                "agents: `observation: raw` cannot be used with `capabilities`, whose exam has "
                "only records, or in a study that was planned with version 0.1"
            )
        self.capabilities.check(self.changes, len(self.facts().station_commands))
        return self

    @property
    def evaluations(self) -> tuple[Evaluation, ...]:
        """Those that have trials of their own: the study's, and any that is a control of it."""
        sustained = self.format == 1 or self.analysis.primary is Evaluation.SUSTAINED
        own = Evaluation.SUSTAINED if sustained else Evaluation.DEVELOPMENT
        return own, *(other for other in BESIDE if other in self.controls)

    @property
    def hosting(self) -> Hosting:
        """How users' agents are run."""
        return Hosting(self.agent_folder, self.agent_timeout_s)

    @property
    def strokes_m(self) -> tuple[float, ...]:
        """The length of each level's stroke."""
        return tuple(level.stroke_mm / 1000 for level in self.levels)

    @property
    def agent_names(self) -> tuple[str, ...]:
        """What each agent goes by in bags and tables."""
        return tuple(entry.name for entry in self.agents)

    def agent(self, name: str) -> AgentEntry:
        """The entry of the agent of that name."""
        return self.agents[self.agent_names.index(name)]

    @property
    def own_agents(self) -> tuple[AgentEntry, ...]:
        """Those whose code is the user's, and runs on this computer."""
        return tuple(e for e in self.agents if not (is_shipped(e.use) or e.remote))

    @property
    def own_families(self) -> tuple[str, ...]:
        """The `module:Class` of each family whose code is the user's, without any hardship."""
        bases = dict.fromkeys(name.partition("+")[0] for name in self.families)
        return tuple(filter(own_family.is_own, bases))

    def find_families(self) -> None:
        """Have this process take those from the `agent_folder`, as they are when next needed."""
        for name in self.own_families:
            own_family.look_for(name, self.agent_folder)

    def require_real_parts(self) -> None:
        """Raise `TwinsError` if a family hides something that no part of a real table is."""
        for name in self.own_families:
            if any(isinstance(c, CustomCartridge) for c in family_of(name).cartridges):
                raise TwinsError(
                    f"the family {name} has a subclass of Cartridge, which no real table can hold "
                    "and nothing can calibrate; simulate it, or give it only plain cartridges"
                )

    @property
    def observes(self) -> bool:
        """Whether any agent is given raw signals."""
        return any(entry.raw for entry in self.agents)

    def cartridges(self) -> tuple[Cartridge, ...]:
        """All that a real table must hold for the study's worlds, apart from faults."""
        self.require_real_parts()
        nominal = dict.fromkeys(c for f in self.families for c in family_of(f).cartridges)
        return tuple(
            filter(None, map(self.inventory.built, nominal) if self.inventory else nominal)
        )

    def can_fit(self, cartridges: Iterable[Cartridge]) -> bool:
        """Whether the lab has the parts for all these at once."""
        parts = (part for cartridge in cartridges for part in parts_in(cartridge).values())
        return not self.inventory or self.inventory.holds(parts)

    def facts(self) -> Facts:
        """What the agents are told about the rig."""
        commands = [
            Command(station, skill, i, level.cost)
            for station in range(STATIONS)
            for i, level in enumerate(self.levels)
            for skill in self.skills
        ]
        commands += [Command(None, probe, 0, self.probe_cost) for probe in self.probes]
        return Facts(STATIONS, tuple(commands), CHANNELS, BINS, wiring())

    def assignments(self) -> tuple[Assignment, ...]:
        """Families alternate, and so do changes, so that an unfinished run is still balanced."""
        return tuple(
            Assignment(
                _anchor_name(family, self.first_anchor + i),
                family,
                self.changes[i % len(self.changes)],
            )
            for i in range(self.anchors)
            for family in self.families
        )

    def streams(self) -> tuple[Stream, ...]:
        """The executed streams of each anchor."""
        examined = self.capabilities.twins
        agents, masked = self.agent_names, self.masked_channel
        return streams_of(
            agents, self.evaluations[0], self.controls, examined, self.ablations, masked
        )

    def keeps_raw(self, assignment: Assignment, stream: Stream) -> bool:
        """Whether to store raw signals that could be made again from the seed."""
        first = assignment.anchor == _anchor_name(assignment.family, self.first_anchor)
        # How well raw signals give the command away is measured on the first anchor's.
        chosen = self.keep_raw == "all" or (first and (self.keep_raw == "first" or self.observes))
        if chosen and self.observes and self.keep_raw == "all":
            return True  # A replay to such an agent needs its test's too.
        return chosen and stream.condition.name in ("A", "E", "D") and stream.condition.main

    def differences(self, other: "Study") -> list[str]:
        """One phrase for each key whose value in `other` is not ours."""
        return list(_differences("", self.model_dump(mode="json"), other.model_dump(mode="json")))


def _anchor_name(family: str, index: int) -> str:
    """It names folders, in which an underscore ends the anchor and a colon is not portable."""
    return f"{re.sub(r'[:._]+', '-', family).lstrip('-')}-{index:04d}"


def _differences(key: str, ours: Any, theirs: Any) -> Iterator[str]:
    if isinstance(ours, dict) and isinstance(theirs, dict) and ours.keys() == theirs.keys():
        for name in ours:
            yield from _differences(f"{key}.{name}".lstrip("."), ours[name], theirs[name])
    elif ours != theirs and key.startswith("inventory"):
        yield f"{key} has changed"
    elif ours != theirs:
        yield f"{key} was {ours} and is now {theirs}"
