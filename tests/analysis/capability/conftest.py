"""Agents whose value on each measure is known, taken through the real protocol and analysis."""

from functools import partial

import numpy as np
import pytest

from ros2_twins.analysis.capability.profiler import Profiler
from ros2_twins.analysis.scored_twins import lives, scored_twins
from ros2_twins.protocol.ablations import ABLATIONS
from ros2_twins.protocol.conditions import BATTERY, Stream
from ros2_twins.study.file import Study
from ros2_twins.trial import Record
from ros2_twins.worlds.world import Change

SLIP = 0.25
DEVELOPMENT = 48


class Knowing:
    """It is told the oracles, and knows when the rule changes. The options spoil it."""

    def __init__(self, oracles, facts, seed, *, certain=False, restless=False, revises=True):
        vars(self).update(locals())
        self.trials = 0

    def see(self, look):
        pass

    def tag(self, command):
        pass

    def learn(self, record):
        self.trials += 1

    def predict(self, look, commands):
        changed = self.revises and self.trials > DEVELOPMENT
        table = self.oracles.new if changed else self.oracles.stale
        if self.certain:
            table = np.eye(self.facts.bins)[table.argmax(axis=-1)]
        rows = np.array([self.facts.commands.index(command) for command in commands])
        if self.restless and self.trials // 6 % 2:  # at every other checkpoint, all are one class
            rows = np.where([command.station is None for command in commands], rows, rows % 3)
        return table[rows]

    def snapshot(self):
        return self.trials

    def restore(self, state):
        self.trials = state


@pytest.fixture(scope="session")
def knowing():
    return lambda kind=Knowing, **options: lambda oracles: partial(kind, oracles, **options)


@pytest.fixture(scope="session")
def knowing_class():
    return Knowing


@pytest.fixture(scope="session")
def noisy(lookup):
    class Noisy(lookup):
        """On a push, the shift slips into the next bin with a known chance."""

        def execute(self, slot, command):
            record = super().execute(slot, command)
            slips = command.skill == "push" and np.random.default_rng(slot).random() < SLIP
            return Record(record.station, (*record.values[:2], 2.0 if slips else 0.5))

        def oracle(self, setting):
            table = super().oracle(setting)
            pushes = [command.skill == "push" for command in self.facts.commands]
            table[pushes, 2] = np.eye(self.facts.bins)[:2].T @ (1 - SLIP, SLIP)
            return table

    return Noisy


@pytest.fixture(scope="session")
def examine(live_through):
    """The profile's tables, of A on so many anchors."""

    def run(agents, anchors=3, ablations=(), planned=None, rule=(), **options):
        study = Study(
            agents=tuple(agents),
            anchors=planned or anchors,
            changes=tuple(Change),
            capabilities={"twins": "A", **dict(rule)},
            ablations=ablations,
        )
        only = ("battery", "A", *ablations, *(ABLATIONS[name].watches for name in ablations))
        profiler = Profiler(study)
        for i in range(anchors):
            given = {"change": list(Change)[i % 3], "examined": ("A",), "ablations": ablations}
            logs = live_through(i, agents, only=only, **given, **options)
            profiler.add(list(scored_twins(lives(logs))), logs[Stream(BATTERY, ())])
        return profiler.tables()

    return run
