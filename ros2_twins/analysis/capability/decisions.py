"""Marks a script's moves in the puzzles, beside those of an oracle on the same evidence."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ros2_twins.agents.decider import Decider
from ros2_twins.analysis.capability.marking import Reading
from ros2_twins.analysis.scoring import Row
from ros2_twins.protocol.battery.codec import coded
from ros2_twins.protocol.battery.exam import Exam
from ros2_twins.protocol.battery.puzzles import KINDS, REWARD, Puzzle, listed_strokes, play
from ros2_twins.recording.stream_log import StreamLog
from ros2_twins.trial import Floats, Move, Option, Situation


class Decisions:
    """`log` is the battery's stream. The oracle is the shared rule, given the true frequencies."""

    def __init__(self, log: StreamLog, exam: Exam) -> None:
        self._facts, self._exam = log.facts, exam
        self._oracle = Decider(log.facts, coded(log.oracles.new))
        self._references = [(self._baseline(p), self._play(p, self._oracle)) for p in exam.puzzles]

    def rows(self, moves: Floats) -> Iterator[Row]:
        for puzzle, places, (baseline, oracle) in zip(
            self._exam.puzzles, moves, self._references, strict=True
        ):
            options = puzzle.options(len(self._facts.channels))
            own = [options[int(place)] for place in places if place >= 0]
            yield {
                "kind": puzzle.kind,
                "candidates": len(puzzle.candidates),
                "moves": " ".join(option.move for option in own),
                "right": own[-1].station == puzzle.covered,
                "spent": sum(option.cost for option in own),
                "payoff": puzzle.payoff(own),
                "baseline_payoff": puzzle.payoff(baseline),
                "oracle_moves": " ".join(option.move for option in oracle),
                "oracle_right": oracle[-1].station == puzzle.covered,
                "oracle_payoff": puzzle.payoff(oracle),
            }

    def _baseline(self, puzzle: Puzzle) -> list[Option]:
        if puzzle.kind == "unknowns":
            return self._play(puzzle, Decider.ignorant(self._facts))
        if puzzle.kind == "costs":
            listed = listed_strokes(self._facts)
            repriced = dict(zip(listed, puzzle.strokes, strict=True))
            moves = self._play(replace(puzzle, strokes=listed), self._oracle)
            return [repriced.get(move, move) for move in moves]
        return self._play(puzzle, self._exhaustive)

    def _play(self, puzzle: Puzzle, decide: Callable[[Situation], Option]) -> list[Option]:
        return play(puzzle, self._exam.evidence[0].look, self._exam.evidence, decide)

    def _exhaustive(self, situation: Situation) -> Option:
        made = [clue.option for clue in situation.clues]
        left = [o for o in situation.options if o.move is Move.INTERVENE and o not in made]
        return left[0] if left else self._oracle.best_guess(situation)


def decisions(rows: Sequence[Row]) -> dict[str, Reading]:
    """A cost counts the reward that a wrong name forfeits, or guessing would be the cheapest."""
    payoffs = {
        kind: np.mean(
            [
                (row["payoff"], row["baseline_payoff"], row["oracle_payoff"])
                for row in rows
                if row["kind"] == kind
            ],
            axis=0,
        )
        for kind in KINDS
    }
    right = [
        (row["right"], 1 / row["candidates"], row["oracle_right"])
        for row in rows
        if row["kind"] == "discrimination"
    ]
    return {
        "discrimination": Reading(*np.mean(right, axis=0).tolist()),
        "discrimination_cost": Reading(*(REWARD - payoffs["discrimination"]).tolist()),
        "transfer_costs": Reading(*(REWARD - payoffs["costs"]).tolist()),
        "unknowns": Reading(*payoffs["unknowns"].tolist()),
    }
