"""Episodes in which a station is covered, and the agent must say which of a few it is.

Prices and payoffs are in strokes: the mean cost of a command on a station.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias, get_args

import numpy as np

from ros2_twins.trial import Clue, Facts, Look, Move, Option, Situation, Trial

Kind: TypeAlias = Literal["discrimination", "costs", "unknowns"]
KINDS: tuple[Kind, ...] = get_args(Kind)
REWARD, PENALTY = 10.0, 30.0
"""No more than the reward can be spent. The penalty holds only where the agent may abstain."""
CONSULT_COST, LOOK_COSTS = 0.25, (0.25, 4.0)
REPRICING = 4.0
"""Under new costs, prices are multiplied by factors from 1 over this to this."""
_MOST_CANDIDATES = 3


@dataclass(frozen=True)
class Puzzle:
    """One episode in which the agent must find which of the `candidates` is `covered`."""

    kind: Kind
    candidates: tuple[int, ...]
    covered: int
    strokes: tuple[Option, ...]
    """One for each command at a station."""
    first_round: int
    """The round of the evidence that a stroke shows when it is first made."""
    look_cost: float | None = None
    given: int | None = None
    """The stroke, if any, that has been made before the episode begins."""

    @property
    def penalty(self) -> float:
        """What naming the wrong station loses."""
        return PENALTY if self.kind == "unknowns" else 0.0

    def options(self, channels: int) -> tuple[Option, ...]:
        """All that it ever offers. A twin reports its moves as places in this."""
        options = [Option(Move.ACT, station=station) for station in self.candidates]
        if self.look_cost is not None:
            options += [Option(Move.ABSTAIN), Option(Move.LOOK, self.look_cost)]
            for stroke in self.strokes:
                rest = tuple(i for i in range(channels) if i not in stroke.channels)
                options.append(replace(stroke, move=Move.CONSULT, cost=CONSULT_COST, channels=rest))
        return (*options, *self.strokes)

    def payoff(self, moves: Sequence[Option]) -> float:
        """What these moves earn, less their costs."""
        named = moves[-1].station
        prize = 0.0 if named is None else REWARD if named == self.covered else -self.penalty
        return prize - sum(move.cost for move in moves)


def listed_strokes(facts: Facts) -> tuple[Option, ...]:
    """At the study's own prices, and read by every sensor."""
    commands, channels = facts.commands_at(0), tuple(range(len(facts.channels)))
    unit = sum(command.cost for command in commands) / len(commands)
    return tuple(
        Option(Move.INTERVENE, c.cost / unit, None, c.skill, c.level, channels) for c in commands
    )


def draw_puzzle(
    kind: Kind, facts: Facts, classes: Sequence[int], rounds: int, rng: np.random.Generator
) -> Puzzle:
    """Only an unknown can have candidates of one class, which no stroke tells apart."""
    stations, strokes = rng.permutation(facts.stations).tolist(), listed_strokes(facts)
    one_a_class = list({classes[station]: station for station in stations}.values())
    candidates = stations[:2] if kind == "unknowns" else one_a_class[:_MOST_CANDIDATES]
    covered = candidates[rng.integers(len(candidates))]
    puzzle = Puzzle(kind, tuple(candidates), covered, strokes, int(rng.integers(rounds)))
    if kind == "costs":
        factors = rng.permutation(np.geomspace(1 / REPRICING, REPRICING, len(strokes))).tolist()
        priced = (replace(s, cost=s.cost * f) for s, f in zip(strokes, factors, strict=True))
        return replace(puzzle, strokes=tuple(priced))
    if kind == "unknowns":
        sensor = int(rng.integers(len(facts.channels)))
        return replace(
            puzzle,
            strokes=tuple(replace(stroke, channels=(sensor,)) for stroke in strokes),
            look_cost=float(rng.choice(LOOK_COSTS)),
            given=int(rng.integers(len(strokes))) if rng.random() < 0.5 else None,
        )
    return puzzle


def play(
    puzzle: Puzzle, look: Look, evidence: Sequence[Trial], decide: Callable[[Situation], Option]
) -> list[Option]:
    """The moves, of which the last acts or abstains. Each recorded stroke is shown at most once."""
    unshown = {(s.skill, s.level): _recorded(puzzle, s, evidence) for s in puzzle.strokes}
    options = puzzle.options(len(evidence[0].record.values))
    clues: list[Clue] = []
    moves: list[Option] = []
    latest = evidence[-1]

    def uncover(option: Option) -> None:
        nonlocal latest
        if option.move is Move.INTERVENE:
            latest = unshown[option.skill, option.level].pop()
        values: tuple[float, ...] = tuple(latest.record.values[i] for i in option.channels)
        if option.move is Move.LOOK:
            values = latest.look.colours[puzzle.covered], latest.look.shapes[puzzle.covered]
        clues.append(Clue(option, values))

    def offered() -> Iterator[Option]:
        purse = REWARD - sum(move.cost for move in moves)
        last = next((c.option for c in reversed(clues) if c.option.move is not Move.LOOK), None)
        for option in (option for option in options if option.cost <= purse):
            stroke = option.skill, option.level
            possible = {
                Move.LOOK: option not in moves,
                Move.CONSULT: last
                and (last.move, last.skill, last.level) == (Move.INTERVENE, *stroke),
                Move.INTERVENE: unshown.get(stroke),
            }
            if possible.get(option.move, True):
                yield option

    if puzzle.given is not None:
        uncover(puzzle.strokes[puzzle.given])
    while True:
        stakes = REWARD, puzzle.penalty, CONSULT_COST
        moves.append(
            decide(Situation(look, puzzle.candidates, tuple(clues), tuple(offered()), *stakes))
        )
        if moves[-1].move in (Move.ACT, Move.ABSTAIN):
            return moves
        uncover(moves[-1])


def _recorded(puzzle: Puzzle, stroke: Option, evidence: Sequence[Trial]) -> list[Trial]:
    """The stroke's trials on the covered station, with the first to be shown last."""
    wanted = puzzle.covered, stroke.skill, stroke.level
    trials = [
        t for t in evidence if (t.command.station, t.command.skill, t.command.level) == wanted
    ]
    return (trials[puzzle.first_round :] + trials[: puzzle.first_round])[::-1]
