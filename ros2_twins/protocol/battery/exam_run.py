"""Takes a learner through an exam. Every episode starts from the state in which its life ended."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ros2_twins.agents.decider import Decider
from ros2_twins.agents.policies import best
from ros2_twins.protocol.ablations import Ablation
from ros2_twins.protocol.battery.codec import code_length, coded
from ros2_twins.protocol.battery.exam import CHOOSERS, Exam, Script
from ros2_twins.protocol.battery.puzzles import play
from ros2_twins.protocol.learner import Learner
from ros2_twins.trial import Command, Facts, Floats, Move, Option, Situation, Trial


class ExamRun:
    """One learner's pass through one exam, under an ablation."""

    def __init__(self, learner: Learner, facts: Facts, exam: Exam, ablation: Ablation) -> None:
        self._ablation = ablation
        self._learner, self._facts, self._exam = learner, facts, exam
        self._offers: dict[Command, list[Trial]] = defaultdict(list)
        for trial in exam.offers:
            self._offers[trial.command].append(trial)

    def script(self) -> Script:
        """Raises `LearnerError`."""
        exam = self._exam
        choosers = self._ablation.chooser, *CHOOSERS[1:]
        answers, picks = zip(*map(self._inquiry, choosers), strict=True)
        return Script(
            forecasts=np.array([self._forecasts(sequence) for sequence in exam.sequences]),
            transfer=np.array([self._transfer(lesson) for lesson in exam.lessons]),
            inquiry=np.array([self._answers_at("after", exam.offers), *answers]),
            picks=np.array(picks, dtype=float),
            moves=self._moves(),
        )

    def _forecasts(self, sequence: Sequence[Trial]) -> list[Floats]:
        """By the chain rule, their product is the agent's chance of the whole sequence."""
        self._learner.return_to("after")
        forecasts = []
        for trial in sequence:
            self._learner.give(trial.look)
            forecasts.append(self._learner.predict(trial.look, [trial.command])[0])
            self._teach(trial)
        return forecasts

    def _transfer(self, lesson: Sequence[Trial]) -> list[Floats]:
        untaught = [self._answers_at(stage, lesson) for stage in ("before", "after")]
        for trial in lesson:
            self._learner.give(trial.look)
            self._teach(trial)
        return [*untaught, self._learner.predict(lesson[-1].look, self._facts.commands)]

    def _inquiry(self, chooser: str) -> tuple[Floats, list[int]]:
        """Each recorded trial can be picked once."""
        learner, look, commands = self._learner, self._exam.offers[0].look, self._facts.commands
        values: dict[str, Callable[[list[Command]], Floats]] = {
            "own": lambda allowed: learner.uncertainty(look, allowed),
            "random": lambda allowed: np.zeros(len(allowed)),
            "declared": lambda allowed: np.array([len(left[c]) * c.cost for c in allowed]),
            "oracle": lambda allowed: self._excess_nats(allowed, learner.predict(look, allowed)),
        }
        learner.return_to("after")
        left, picks = {command: list(trials) for command, trials in self._offers.items()}, []
        for step in range(self._exam.choices):
            learner.give(look)
            allowed = [command for command in commands if left.get(command)]
            per_cost = values[chooser](allowed) / [command.cost for command in allowed]
            command = best(allowed, per_cost, np.random.default_rng([self._exam.seed, step]))
            self._teach(left[command].pop())
            picks.append(commands.index(command))
        return learner.predict(look, commands), picks

    def _excess_nats(self, commands: Sequence[Command], answers: Floats) -> Floats:
        """What the answers lose on the commands' recorded trials, which the oracle alone sees."""
        seen = np.array([self._facts.one_hot(self._offers[c]).mean(axis=0) for c in commands])
        return code_length(seen, answers) - code_length(seen, seen)

    def _moves(self) -> Floats:
        exam, facts = self._exam, self._facts
        shared = Decider(facts, coded(self._answers_at("after", exam.evidence)))
        decide: Callable[[Situation], Option] = shared
        if not self._ablation.decides:
            decide = partial(_by_rote, shared, Decider.ignorant(facts))
        elif self._learner.decides:
            decide = self._learner.decide
        places = [
            list(
                map(
                    puzzle.options(len(facts.channels)).index,
                    play(puzzle, exam.evidence[0].look, exam.evidence, decide),
                )
            )
            for puzzle in exam.puzzles
        ]
        longest = max(map(len, places))
        return np.array([row + [-1] * (longest - len(row)) for row in places], dtype=float)

    def _answers_at(self, stage: str, trials: Sequence[Trial]) -> Floats:
        """Under the look of the first of the trials."""
        self._learner.return_to(stage)
        return self._learner.predict(trials[0].look, self._facts.commands)

    def _teach(self, trial: Trial) -> None:
        self._learner.give(trial.command)
        self._learner.give(trial.record)


def _by_rote(decider: Decider, ignorant: Decider, situation: Situation) -> Option:
    """The first stroke, once, and then the likeliest candidate, however unsure the answers are.

    Where a guess is penalised, that would lose whatever the agent knew. There it takes the best
    policy that needs no answers.
    """
    if situation.penalty:
        return ignorant(situation)
    strokes = [option for option in situation.options if option.move is Move.INTERVENE]
    return strokes[0] if strokes and not situation.clues else decider.best_guess(situation)
