"""Marks a script: its answers against held-out trials, and its moves beside an oracle's."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from ros2_twins.agents.decider import Decider
from ros2_twins.analysis.scoring import Row
from ros2_twins.protocol.battery.codec import code_length, coded
from ros2_twins.protocol.battery.exam import Exam, Script
from ros2_twins.protocol.battery.plan import INQUIRY, STEPS, Battery
from ros2_twins.protocol.battery.puzzles import KINDS, REWARD, Puzzle, listed_strokes, play
from ros2_twins.protocol.evaluator import station_rows
from ros2_twins.recording.stream_log import StreamLog
from ros2_twins.trial import Command, Floats, Move, Option, Situation, Trial


class Reading(NamedTuple):
    """One indicator on one anchor: the twin's value, and those between which its threshold lies."""

    value: float
    baseline: float = math.nan
    oracle: float = math.nan


@dataclass(frozen=True)
class Marking:
    """`log` is the battery's stream."""

    log: StreamLog
    battery: Battery

    def readings(self, script: Script, lived: Sequence[Command]) -> dict[str, Reading]:
        """`lived` are the commands of the twin's own stream."""
        windows = set(zip(*(lived[i:] for i in range(STEPS)), strict=False))
        sequences = {"sequences": self._sequences(script.forecasts, windows)}
        return sequences | dict(self._transfer(script.transfer)) | self._inquiry(script)

    @cached_property
    def _parts(self) -> dict[str, tuple[Trial, ...]]:
        return self.battery.split(self.log.trials)

    @cached_property
    def _rows(self) -> np.ndarray:
        return station_rows(self.log.facts)

    def _sequences(self, forecasts: Floats, lived: Collection[tuple[Command, ...]]) -> Reading:
        """A sequence that the twin happens to have lived through does not count."""
        facts, oracle, trials = self.log.facts, self.log.oracles.new, self._parts["sequences"]
        commands = [trial.command for trial in trials]
        blind = [
            oracle[[facts.commands.index(c) for c in facts.commands_at(command.station)]].mean(0)
            for command in commands
        ]
        true = oracle[list(map(facts.commands.index, commands))]
        answers = np.array([forecasts.reshape(true.shape), blind, true])
        nats = code_length(facts.one_hot(trials), answers).reshape(3, -1, STEPS)
        new = [tuple(commands[i : i + STEPS]) not in lived for i in range(0, len(commands), STEPS)]
        return Reading(*nats[:, new].mean(axis=(1, 2)).tolist()) if any(new) else Reading(np.nan)

    def _test(self, shift: str) -> Floats:
        """The held-out records: (rounds, stations, commands at one, channels, bins)."""
        facts, trials = self.log.facts, self._parts[f"{shift} test"]
        order = np.argsort([facts.commands.index(trial.command) for trial in trials], kind="stable")
        records = facts.one_hot(trials)[order]
        return np.moveaxis(records.reshape(*self._rows.shape, -1, *records.shape[1:]), 2, 0)

    def _transfer(self, answers: Floats) -> Iterator[tuple[str, Reading]]:
        commands, oracles, rows = self.log.facts.commands, self.log.oracles, self._rows
        gains = []
        for (name, shifted), own in zip(
            self.battery.shifts.items(), answers[:, :, rows], strict=True
        ):
            test, lesson = self._test(name), self._parts[f"{name} lesson"]
            taught = np.isin(rows, [commands.index(trial.command) for trial in lesson])
            before, after, learnt = (brier(answer, test) for answer in own)
            moved = rows[list(shifted.sources)]
            stale, new = brier(oracles.stale[moved], test), brier(oracles.new[moved], test)
            plain, oracle = (
                true_brier(test, test.mean(axis=1, keepdims=True)),
                true_brier(test, test),
            )
            yield f"transfer_{name}", _mean_over(~taught, learnt, plain, oracle)
            if name == "morphologies":
                yield "adaptation", _mean_over(taught, learnt, new, oracle)
            gains.append(((before - after).mean(), 0.0, (stale - new).mean()))
        yield "transfer_gain", Reading(*np.mean(gains, axis=0).tolist())

    def _inquiry(self, script: Script) -> dict[str, Reading]:
        """The entropy is the held-out one, which confidence alone cannot lower."""
        answers = script.inquiry[:, self._rows]
        costs = np.array([c.cost for c in self.log.facts.commands])[script.picks.astype(int)].sum(1)
        nats = code_length(self._test(INQUIRY).mean(axis=0), answers).mean(axis=(1, 2))
        own, random, oracle = ((nats[0] - nats[1:]) / costs).tolist()
        stated = entr(answers).sum(axis=(-2, -1)).mean(axis=(1, 2))
        return {
            "entropy_reduction": Reading(own, 0.0, oracle),
            "regret": Reading(oracle - own, oracle - random, 0.0),
            "stated_entropy_reduction": Reading(float((stated[0] - stated[1]) / costs[0])),
        }


def brier(answer: Floats, records: Floats) -> Floats:
    """The mean score of one reading, for each command. `records` has rounds on its first axis."""
    return np.asarray(((answer - records) ** 2).sum(axis=-1).mean(axis=(0, -1)))


def true_brier(records: Floats, samples: Floats) -> Floats:
    """The same for a distribution q that is known only by two unbiased `samples`, one a round.

    The score is 1 − 2 p·q + q·q. The rounds are independent, so a product across them is unbiased.
    """
    products = samples[0] * samples[1] - records[0] * samples[1] - records[1] * samples[0]
    return np.asarray(1 + products.sum(axis=-1).mean(axis=-1))


def _mean_over(commands: np.ndarray, *scores: Floats) -> Reading:
    return Reading(*(float(score[commands].mean()) for score in scores))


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
