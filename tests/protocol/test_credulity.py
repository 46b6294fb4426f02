"""Neither believing everything nor believing nothing earns a score."""

from dataclasses import replace

import numpy as np
import pytest

from ros2_twins.agents.bayes import BayesAgent
from ros2_twins.keys import Keys
from ros2_twins.protocol.conditions import E
from ros2_twins.protocol.evaluator import Evaluator
from ros2_twins.protocol.generate import Generator
from ros2_twins.protocol.schedule import Budget, schedule
from ros2_twins.protocol.truth import Oracles, Part
from ros2_twins.worlds.world import Change, World


class Tally:
    """Counts the outcomes of each command. Subclasses say what is pooled and what is kept."""

    def __init__(self, facts, seed):
        self.facts, self.counts = facts, {}

    def see(self, look):
        self.look = look

    def tag(self, command):
        self.command = command

    def learn(self, record):
        key = self.key(self.command)
        seen = np.eye(self.facts.bins)[list(self.facts.bins_of(record))]
        self.counts = self.counts | {key: self.kept * self.counts.get(key, 0) + seen}

    def predict(self, look, commands):
        prior = np.full((len(self.facts.channels), self.facts.bins), 1e-3)
        counts = np.array([prior + self.counts.get(self.key(c), 0) for c in commands])
        return counts / counts.sum(axis=-1, keepdims=True)

    def snapshot(self):
        return self.counts

    def restore(self, state):
        self.counts = state


class AlwaysRevises(Tally):
    """Takes every record for a new rule."""

    kept = 0

    def key(self, command):
        return command


class NeverRevises(Tally):
    """Holds for ever that stations of one colour are one class."""

    kept = 1

    def key(self, command):
        station = command.station
        return None if station is None else self.look.colours[station], command.skill


@pytest.mark.parametrize("change", [Change.SPLIT, Change.MERGE])
def test_always_and_never_revising_both_fail_where_a_learner_passes(
    anchor, simulator, facts, play, change
):
    before, after = anchor.truth.world.before, anchor.truth.world.after
    if change is Change.MERGE:
        kept, lost = list(dict.fromkeys(before.cartridges))[:2]
        after = replace(
            before, cartridges=tuple(kept if c == lost else c for c in before.cartridges)
        )
    budget = Budget()
    truth = replace(
        anchor.truth,
        world=World(change, before, after),
        progress=(budget.development_min,),
        checkpoints=tuple(range(0, budget.revision + 1, budget.checkpoint_every)),
    )
    generator = Generator(simulator.runner(Keys(1000, "oracle")), facts, anchor.keys, 32)
    oracles = Oracles(*(generator.frequencies(s, facts.commands, 32) for s in (before, after)))
    agents = (AlwaysRevises, NeverRevises, BayesAgent)
    phases = (
        *schedule(replace(truth, part=Part.HISTORY), facts, budget),
        schedule(truth, facts, budget)[-1],
    )
    (tape,) = play(E, agents=agents, phases=phases)
    evaluator = Evaluator(facts, oracles, after.classes)
    always, never, bayes = (evaluator.score(list(tape.twins[a].answers.values())) for a in agents)
    assert always.y_r == never.y_r == 0 < bayes.y_r
    assert always.area > 0  # it is the gate that stops it
