from itertools import pairwise

import numpy as np
import pytest

from ros2_twins.agents.bayes import BayesAgent
from ros2_twins.protocol.events import Cue
from ros2_twins.trial import Look


class Restless(BayesAgent):
    """Breaks the contract: every query blurs its later answers."""

    queries = 0

    def predict(self, look, commands):
        self.queries += 1
        blurred = super().predict(look, commands) + 0.01 * self.queries
        return blurred / blurred.sum(axis=-1, keepdims=True)

    def snapshot(self):
        return super().snapshot(), self.queries

    def restore(self, state):
        super().restore(state[0])
        self.queries = state[1]


@pytest.mark.parametrize("agent", [BayesAgent, Restless])
def test_extra_queries_change_no_later_answer(anchor, watch, bits, agent):
    events, pestered = anchor.logs["E"].events, []
    for event in events:
        pestered.append(event)
        if isinstance(event, Look) and len(pestered) < 60:
            pestered.append(Cue("checkpoint", 0))  # the real first checkpoint overwrites these
    assert bits(watch(pestered, agent=agent)) == bits(watch(events, agent=agent))


def test_every_episode_starts_from_the_same_state(anchor, watch, bits):
    log = anchor.logs["E"]
    cuts = [
        i for i, e in enumerate(log.events) if isinstance(e, Cue) and e.kind in ("episode", "end")
    ]
    backwards = [e for start, end in list(pairwise(cuts))[::-1] for e in log.events[start:end]]
    assert bits(watch(log.events[: cuts[0]] + backwards)) == bits(log.twins["bayes", "E"])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda p: p[1:], "shape"),
        (lambda p: 2 * p, "sum to 1"),
        (lambda p: 2 * p - np.roll(p, 1, axis=-1), "negative"),
        (lambda p: p * np.nan, "finite"),
        (lambda p: "many", "ValueError"),
    ],
)
def test_an_answer_that_is_no_distribution_is_a_failure_and_never_a_score(
    anchor, watch, spoil, cause
):
    class Spoilt(BayesAgent):
        def predict(self, look, commands):
            return spoil(super().predict(look, commands))

    log = watch(anchor.logs["E"].events, agent=Spoilt)
    assert cause in log.ending.failure
    assert not log.answers
