"""The shared decision rule, for an agent with no `decide` of its own.

The agent's answers are the likelihoods. The rule takes the option of the highest expected payoff,
supposing that it must act or abstain once it has the result. It looks one step further only from
a stroke to consulting the other sensors.
"""

from functools import reduce

import numpy as np

from ros2_twins.trial import Clue, Facts, Floats, Move, Option, Situation

MISREAD = 0.01
"""The likelihood of a badge that is not the candidate's."""
_TIE = 1e-9


class Decider:
    """`answers` are (commands, channels, bins), and nowhere 0."""

    def __init__(self, facts: Facts, answers: Floats) -> None:
        self._facts = facts
        self._answers = {
            (c.station, c.skill, c.level): answer
            for c, answer in zip(facts.commands, answers, strict=True)
        }

    @classmethod
    def ignorant(cls, facts: Facts) -> "Decider":
        """The rule with uniform answers. Strokes tell it nothing, but it can read a badge."""
        shape = len(facts.commands), len(facts.channels), facts.bins
        return cls(facts, np.full(shape, 1 / facts.bins))

    def __call__(self, situation: Situation) -> Option:
        """Of options that are worth the same, the first. Those that end the episode come first."""
        posterior = self.posterior(situation)
        worths = np.array([self._worth(situation, posterior, o) for o in situation.options])
        return situation.options[int(np.argmax(worths >= worths.max() - _TIE))]

    def best_guess(self, situation: Situation) -> Option:
        return Option(Move.ACT, station=situation.candidates[self.posterior(situation).argmax()])

    def posterior(self, situation: Situation) -> Floats:
        """The chance of each candidate."""
        chances = np.ones(len(situation.candidates))
        for clue in situation.clues:
            chances *= self._likelihood(situation, clue)
            chances /= chances.sum()
        return np.asarray(chances / chances.sum())

    def _likelihood(self, situation: Situation, clue: Clue) -> Floats:
        if clue.option.move is Move.LOOK:
            return np.array([1.0 if b == clue.values else MISREAD for b in _badges(situation)])
        channels = list(clue.option.channels)
        bins = list(map(self._facts.bin_of, channels, clue.values))
        return np.asarray(self._tables(situation, clue.option)[:, channels, bins].prod(axis=1))

    def _tables(self, situation: Situation, option: Option) -> Floats:
        return np.array(
            [self._answers[s, option.skill, option.level] for s in situation.candidates]
        )

    def _worth(self, situation: Situation, posterior: Floats, option: Option) -> float:
        if option.move is Move.ABSTAIN:
            return 0.0
        if option.station is not None:
            right = posterior[situation.candidates.index(option.station)]
            return float(right * situation.reward - (1 - right) * situation.penalty)
        if option.move is Move.LOOK:
            badges = _badges(situation)
            shows = np.array([[own == badge for badge in sorted(set(badges))] for own in badges])
            return float(_stopping(situation, posterior[:, None] * shows).sum()) - option.cost
        tables = self._tables(situation, option)
        joint = posterior[:, None] * outcomes(tables[:, list(option.channels)])
        worth = _stopping(situation, joint)
        others = [i for i in range(tables.shape[1]) if i not in option.channels]
        if option.move is Move.INTERVENE and others:
            whole = joint[:, :, None] * outcomes(tables[:, others])[:, None]
            consulted = _stopping(situation, whole).sum(axis=1)
            worth = np.maximum(worth, consulted - situation.consult_cost * joint.sum(axis=0))
        return float(worth.sum()) - option.cost


def outcomes(tables: Floats) -> Floats:
    """From (rows, channels, bins) to (rows, outcomes), taking the channels as independent."""
    return reduce(
        lambda joint, channel: (joint[:, :, None] * channel[:, None]).reshape(len(joint), -1),
        tables.swapaxes(0, 1),
    )


def _stopping(situation: Situation, joint: Floats) -> Floats:
    """For each outcome of (candidates, ...), its chance times the payoff of the best last move."""
    stake = situation.reward + situation.penalty
    acting = stake * joint.max(axis=0) - situation.penalty * joint.sum(axis=0)
    may_abstain = any(option.move is Move.ABSTAIN for option in situation.options)
    return np.asarray(np.maximum(acting, 0) if may_abstain else acting)


def _badges(situation: Situation) -> list[tuple[float, ...]]:
    return [(situation.look.colours[s], situation.look.shapes[s]) for s in situation.candidates]
