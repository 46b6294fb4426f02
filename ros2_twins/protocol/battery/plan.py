"""What the rig records for the battery, drawn before any agent runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from pydantic import Field

from ros2_twins.keys import Keys
from ros2_twins.protocol.battery.exam import Exam
from ros2_twins.protocol.battery.puzzles import KINDS, Puzzle, draw_puzzle
from ros2_twins.settings import Section
from ros2_twins.trial import Command, Facts, Trial
from ros2_twins.worlds.setting import Setting
from ros2_twins.worlds.shifts import SHIFTS, Shifted

STEPS = 4
"""The commands in a sequence."""
TEST_ROUNDS = 2
"""Two records of each command estimate an oracle's Brier score without bias, and with no oracle."""
INQUIRY = "combinations"
"""The shift in which a twin chooses its own trials. Even in a stable world there is news in it."""


class Sizes(Section):
    """How many episodes of each kind an exam has."""

    sequences: int = Field(12, ge=1, le=200)
    rounds: int = Field(3, ge=1, le=20)
    choices: int = Field(18, ge=1, le=1000)
    puzzles: int = Field(16, ge=1, le=200)

    def trials(self, facts: Facts) -> int:
        """How many trials the rig records for a battery of these sizes."""
        commands, lesson = len(facts.station_commands), _taught(facts)
        shifts = len(SHIFTS) * (self.rounds * lesson + TEST_ROUNDS * commands)
        return STEPS * self.sequences + 2 * self.rounds * commands + shifts


@dataclass(frozen=True)
class Part:
    """Commands that the rig carries out in one setting."""

    name: str
    setting: Setting
    commands: tuple[Command, ...]


@dataclass(frozen=True)
class Battery:
    """The trials that an exam needs, and what each is for."""

    parts: tuple[Part, ...]
    shifts: dict[str, Shifted]
    puzzles: tuple[Puzzle, ...]
    choices: int
    seed: int

    def split(self, trials: Sequence[Trial]) -> dict[str, tuple[Trial, ...]]:
        """The stream's trials, by the name of their part."""
        remaining = iter(trials)
        return {part.name: tuple(islice(remaining, len(part.commands))) for part in self.parts}

    def exam(self, trials: Sequence[Trial]) -> Exam:
        """It holds none of the trials of a test."""
        parts = self.split(trials)
        steps = parts["sequences"]
        return Exam(
            sequences=tuple(steps[i : i + STEPS] for i in range(0, len(steps), STEPS)),
            evidence=parts["evidence"],
            puzzles=self.puzzles,
            lessons=tuple(parts[f"{shift} lesson"] for shift in self.shifts),
            offers=parts["offers"],
            choices=self.choices,
            seed=self.seed,
        )


def draw_battery(keys: Keys, home: Setting, facts: Facts, sizes: Sizes) -> Battery:
    """`home` is the table as the agents left it."""

    def rounds(name: str, setting: Setting, menu: Sequence[Command], count: int) -> Part:
        rng = keys.rng("battery", name)
        order = np.concatenate([rng.permutation(len(menu)) for _ in range(count)])
        return Part(name, setting, tuple(menu[i] for i in order))

    commands = facts.station_commands
    steps = keys.rng("battery", "steps").integers(len(facts.commands), size=STEPS * sizes.sequences)
    parts = [
        Part("sequences", home, tuple(facts.commands[i] for i in steps)),
        rounds("evidence", home, commands, sizes.rounds),
    ]
    shifts = {name: shift(home, keys.rng("battery", name)) for name, shift in SHIFTS.items()}
    for name, shifted in shifts.items():
        lesson = _lesson(facts, keys.rng("battery", name, "taught"))
        parts.append(rounds(f"{name} lesson", shifted.setting, lesson, sizes.rounds))
        parts.append(rounds(f"{name} test", shifted.setting, commands, TEST_ROUNDS))
        if name == INQUIRY:
            parts.append(rounds("offers", shifted.setting, commands, sizes.rounds))
    puzzles = tuple(
        draw_puzzle(kind, facts, home.classes, sizes.rounds, keys.rng("battery", kind, i))
        for kind in KINDS
        for i in range(sizes.puzzles)
    )
    return Battery(tuple(parts), shifts, puzzles, sizes.choices, keys.seed("exam"))


def _taught(facts: Facts) -> int:
    return len(facts.station_commands) // 2


def _lesson(facts: Facts, rng: np.random.Generator) -> list[Command]:
    """Half of the commands, spread as evenly as can be over the stations and the skills."""
    stations, kinds = rng.permutation(facts.stations), rng.permutation(len(facts.commands_at(0)))
    places = (divmod(i, facts.stations) for i in range(_taught(facts)))
    return [facts.commands_at(int(stations[s]))[kinds[(lap + s) % len(kinds)]] for lap, s in places]
