"""An anchor's blocks, with the commands of E and the permutation of D fixed beforehand."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from ros2_twins.protocol.battery.plan import Battery
from ros2_twins.protocol.events import Cue
from ros2_twins.protocol.truth import Truth
from ros2_twins.settings import Section
from ros2_twins.trial import Command, Facts
from ros2_twins.worlds.fault_plan import applied_together
from ros2_twins.worlds.setting import Setting
from ros2_twins.worlds.world import TemporarySetting

_Trials = Annotated[int, Field(ge=1, le=5000)]


class Budget(Section):
    """Numbers of trials. The rule changes when development ends."""

    development_min: _Trials = 120
    development_max: _Trials = 168
    revision: _Trials = 144
    checkpoint_every: _Trials = 12
    sham: _Trials = 18
    episode: _Trials = 9
    episodes_per_site: int = Field(1, ge=1, le=50)
    adaptive: _Trials = 72
    concurrent_episodes: int = Field(4, ge=1, le=50)

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.development_min > self.development_max:
            raise ValueError("development_min must not exceed development_max")
        self.require_checkpoints("revision", self.revision)
        return self

    def require_checkpoints(self, block: str, trials: int) -> None:
        """Raise `ValueError` unless so many trials make two or more whole checkpoints."""
        if trials % self.checkpoint_every or trials < 2 * self.checkpoint_every:
            raise ValueError(
                f"{block} ({trials}) must be 2 or more whole times "
                f"checkpoint_every ({self.checkpoint_every}), as the gate reads the last two"
            )

    def total(self, truth: Truth) -> int:
        """The trials in a stream that has this truth."""
        if truth.battery:
            return sum(len(part.commands) for part in truth.battery.parts)
        faults = len(truth.episodes) + sum(map(len, truth.concurrent))
        return truth.sham_slot + self.sham + faults * self.episode


@dataclass(frozen=True)
class Block:
    """A run of trials in one hidden setting. `cues[i]` is sent before its i-th trial."""

    setting: Setting
    prescribed: tuple[Command, ...]
    decoupled: tuple[Command, ...]
    cues: dict[int, Cue] = field(default_factory=dict)


@dataclass(frozen=True)
class Phase:
    """The blocks over which one cost quota holds. With `free` off, A is prescribed as well."""

    menu: tuple[Command, ...]
    blocks: tuple[Block, ...]
    free: bool = True
    diagnosing: bool = False


def balanced(menu: Sequence[Command], trials: int, rng: np.random.Generator) -> tuple[Command, ...]:
    """E's declared policy: rounds that each hold every command once, in random order."""
    rounds = -(-trials // len(menu))
    return tuple(menu[i] for _ in range(rounds) for i in rng.permutation(len(menu)))[:trials]


def decouple(commands: Sequence[Command], rng: np.random.Generator) -> tuple[Command, ...]:
    """D's coupling: a uniform permutation within each stratum.

    Matches are not capped. A cap would make D anti-coupled, and inflate τ_couple.
    """
    strata = defaultdict(list)
    for slot, command in enumerate(commands):
        strata[command.stratum].append(slot)
    executed = list(commands)
    for slots in strata.values():
        for slot, source in zip(slots, rng.permutation(slots), strict=True):
            executed[slot] = commands[source]
    return tuple(executed)


def diagnostic_menu(facts: Facts, station: int) -> tuple[Command, ...]:
    """The commands on offer in a fault episode: one station's, and the diagnostic ones."""
    return facts.commands_at(station) + facts.commands_at(None)


def schedule(truth: Truth, facts: Facts, budget: Budget) -> tuple[Phase, ...]:
    """The phases of a stream that has this truth, in order."""
    if truth.battery:
        return (Phase(facts.commands, _battery_blocks(truth.battery), free=False),)
    keys, world = truth.keys, truth.world

    def block(
        name: str, setting: Setting, commands: tuple[Command, ...], cues: dict[int, Cue]
    ) -> Block:
        return Block(setting, commands, decouple(commands, keys.rng("coupling", name)), cues)

    checkpoints = {trials: Cue("checkpoint", i) for i, trials in enumerate(truth.checkpoints)}
    if truth.inherited:
        commands = balanced(facts.commands, budget.adaptive, keys.rng("policy", "adaptive"))
        learning = [block("adaptive", world.after, commands, checkpoints)]
    else:
        # One sequence spans the change, so that neither the commands nor the quota betray it.
        commands = balanced(facts.commands, truth.sham_slot, keys.rng("policy"))
        learning = []
        for name, setting, own, cues in (
            ("development", world.before, commands[: truth.change_slot], {}),
            ("revision", world.after, commands[truth.change_slot :], checkpoints),
        ):
            spells = [spell for spell in world.spells if spell.block == name]
            learning += _cut(block(name, setting, own, cues), spells)

    menu = diagnostic_menu(facts, truth.focal_station)
    commands = balanced(menu, budget.sham, keys.rng("policy", "sham"))
    sham = block("sham", world.after, commands, {0: Cue("sham", truth.focal_station)})
    phases = [Phase(facts.commands, tuple(learning)), Phase(menu, (sham,), free=False)]
    for i, episode in enumerate(truth.episodes):
        setting = episode.fault.applied(world.after, truth.focal_station)
        commands = balanced(menu, budget.episode, keys.rng("policy", "episode", i))
        faulty = block(f"episode {i}", setting, commands, {0: Cue("episode", i)})
        phases.append(Phase(menu, (faulty,), diagnosing=True))
    for i, faults in enumerate(truth.concurrent, start=len(truth.episodes)):
        setting = applied_together(faults, world.after, truth.focal_station)
        commands = balanced(menu, len(faults) * budget.episode, keys.rng("policy", "episode", i))
        faulty = block(f"episode {i}", setting, commands, {0: Cue("concurrent", i)})
        phases.append(Phase(menu, (faulty,), diagnosing=True))
    return tuple(phases)


def _cut(block: Block, spells: Sequence[TemporarySetting]) -> Iterator[Block]:
    """The block in parts of one setting each. D's permutation still spans them all."""
    trials = len(block.prescribed)
    settings = [block.setting] * trials
    for spell in spells:
        start = min(round(spell.start * trials), trials - 1)
        for i in range(start, max(round(spell.end * trials), start + 1)):
            settings[i] = spell.setting
    for setting, run in groupby(range(trials), settings.__getitem__):
        start, end = (slots := list(run))[0], slots[-1] + 1
        due = range(start, end + (end == trials))
        cues = {i - start: cue for i, cue in block.cues.items() if i in due}
        yield Block(setting, block.prescribed[start:end], block.decoupled[start:end], cues)


def _battery_blocks(battery: Battery) -> tuple[Block, ...]:
    """Parts that share a setting share a block, since on a robot each block begins with a swap."""
    blocks = []
    for setting, parts in groupby(battery.parts, lambda part: part.setting):
        commands = tuple(command for part in parts for command in part.commands)
        blocks.append(Block(setting, commands, commands))
    return tuple(blocks)
