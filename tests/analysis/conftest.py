"""The real protocol and analysis on a table with no noise, whose learners hide what was planted."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

from ros2_twins.agents.policies import uncertainty
from ros2_twins.analysis.referee import collect, contrasts
from ros2_twins.analysis.referee.collect import Referee
from ros2_twins.keys import Keys
from ros2_twins.protocol.anchor_protocol import AnchorProtocol
from ros2_twins.protocol.battery.plan import Sizes
from ros2_twins.protocol.conditions import streams_of
from ros2_twins.protocol.evaluations import Evaluation
from ros2_twins.protocol.runner import Outcome, Sight
from ros2_twins.protocol.schedule import Budget
from ros2_twins.protocol.truth import Episode, Oracles, Truth
from ros2_twins.recording.stream_log import StreamLog
from ros2_twins.report.referee.evidence import Evidence
from ros2_twins.trial import Record, Site
from ros2_twins.worlds.families import FAMILIES
from ros2_twins.worlds.fault_plan import draw_fault
from ros2_twins.worlds.world import Change

BUDGET = Budget(revision=72, adaptive=72, checkpoint_every=6, sham=1, episode=1)
DEVELOPMENT = 48
SIZES = Sizes(sequences=4, rounds=2, puzzles=6)


class Lookup:
    """Force tells the cartridge and the skill, and travel the skill alone. No fault shows."""

    def __init__(self, facts, world):
        self.facts = facts
        self.kinds = list(dict.fromkeys(world.before.cartridges + world.after.cartridges))

    def arrange(self, setting):
        self.setting = setting

    def look(self, slot):
        return self.setting.appearance

    def execute(self, slot, command):
        skill, force = self.facts.commands_at(command.station).index(command), 0
        if command.station is not None:
            cartridge = self.setting.cartridges[command.station]
            kind = self.kinds.index(cartridge) if cartridge in self.kinds else 0
            force = 3 * kind + skill
        return Record(command.station, (force + 0.5, 1.5 * skill + 0.5, 0.5))

    def oracle(self, setting):
        self.arrange(setting)
        bins = [self.facts.bins_of(self.execute(0, command)) for command in self.facts.commands]
        return np.eye(self.facts.bins)[bins]


class Plain:
    """A `Runner` of a table that gives bare looks and records."""

    def __init__(self, table):
        self.table, self.arrange = table, table.arrange

    def look(self, slot):
        return Sight(self.table.look(slot))

    def execute(self, slot, command):
        return Outcome(self.table.execute(slot, command))


class Table:
    """Each update moves a command's answer a share `rate` of the way to its outcome.

    So what it knows of a command depends on how often it has tried it, and on nothing else. It
    chooses the command that it has left alone the longest. The options plant something.
    """

    def __init__(
        self, facts, seed, *, rate=0.5, until=np.inf, forgets=False, aims=False, curious=True,
        crams=False, decodes=False, tagged_updates=1, tagged_size=1, untagged_quirk=0.0,
        extra_from=0, dies=np.inf,
    ):  # fmt: skip
        vars(self).update(locals())
        commands = len(facts.commands)
        self.rows = {command: row for row, command in enumerate(facts.commands)}
        self.answers = np.full((commands, len(facts.channels), facts.bins), 1 / facts.bins)
        self.last, self.error = np.full(commands, -1), np.zeros(commands)
        self.trials, self.updates, self.command, self.repeated = 0, 0, None, False

    def see(self, look):
        if self.trials > self.dies:
            raise RuntimeError("worn out")
        self.told = None

    def tag(self, command):
        self.told = command

    def learn(self, record):
        facts, bins = self.facts, self.facts.bins_of(record)
        possible = facts.commands_at(record.station)
        causes = [possible[bins[1]]] if self.decodes else [self.told] if self.told else possible
        updates, seen = (
            self.tagged_updates if self.told and self.trials >= self.extra_from else 1,
            np.eye(facts.bins)[list(bins)],
        )
        self.repeated = self.told is not None and self.told == self.command and not self.repeated
        rate = (
            1 - (1 - (1.0 if self.crams and self.repeated else self.rate) / len(causes)) ** updates
        )
        self.answers, self.last, self.error = map(np.copy, (self.answers, self.last, self.error))
        for row in map(self.rows.get, causes):
            if self.trials < self.until:
                self.answers[row] += (rate if self.last[row] >= 0 else 1) * (
                    seen - self.answers[row]
                )
            self.error[row], self.last[row] = np.abs(seen - self.answers[row]).max(), self.trials
        if self.forgets and self.trials >= self.until:
            self.answers += 0.2 * (1 / facts.bins - self.answers)
        self.trials, self.updates, self.command = self.trials + 1, self.updates + updates, self.told

    def predict(self, look, commands):
        answers = self.answers[[self.rows[command] for command in commands]]
        if self.untagged_quirk and not self.command:  # on a channel that no rule change alters
            for answer, command in zip(answers, commands, strict=True):
                answer[2] *= 1 - self.untagged_quirk
                answer[2, 1 + (command.station or 0)] += self.untagged_quirk
        return answers

    def uncertainty(self, look, commands):
        wrong = {c.station for c, e in zip(self.facts.commands, self.error, strict=True) if e > 0.1}
        aimed = np.array([self.aims and c.station in wrong for c in self.facts.commands])
        values = (self.trials - self.last) * self.curious + 1000.0 * aimed
        if self.crams and self.command and not self.repeated:
            values[self.rows[self.command]] += 1000
        return values[[self.rows[command] for command in commands]]

    def resources(self):
        return {
            "updates": self.updates,
            "parameters": 100 * (self.tagged_size if self.command else 1),
        }

    def snapshot(self):
        return dict(vars(self))

    def restore(self, state):
        vars(self).update(state)


def truth_of(family, index, change=None):
    keys = Keys(1000, f"{family}-{index}")
    change = change or (Change.SPLIT, Change.MERGE)[index % 2]
    sites = [list(Site)[i] for i in keys.rng("sites").permutation(len(Site))]
    faults = [draw_fault(site, FAMILIES[family].faults, keys.rng("fault"), 1.0) for site in sites]
    return Truth(
        seed=keys.study_seed,
        anchor=keys.anchor,
        family=family,
        world=FAMILIES[family].draw(change, keys.rng("world")),
        change_slot=DEVELOPMENT,
        checkpoints=tuple(range(0, BUDGET.revision + 1, BUDGET.checkpoint_every)),
        focal_station=0,
        episodes=tuple(Episode(fault, tuple(Site)) for fault in faults),
        worlds_redrawn=0,
        faults_redrawn=0,
    )


@pytest.fixture(scope="session")
def live_through(facts, in_memory):
    """One anchor's logs by stream. `agents` gives each name the options of its `Table`.

    In place of options, a function of the oracles can give the agent's class.
    """

    def run(
        index, agents, controls=(), *, family="material", change=None, only=None, rig=Lookup,
        examined=(), ablations=(), sizes=SIZES,
    ):  # fmt: skip
        truth = truth_of(family, index, change)
        table = rig(facts, truth.world)
        oracles = Oracles(table.oracle(truth.world.before), table.oracle(truth.world.after))
        protocol = AnchorProtocol(facts, truth, oracles, BUDGET, uncertainty, sizes)
        streams = streams_of(tuple(agents), controls, examined, ablations, "travel_mm")
        streams = [s for s in streams if not only or s.name in only]
        host = in_memory(
            (name, made(oracles) if callable(made) else partial(Table, **made))
            for name, made in agents.items()
        )
        protocol.run(Plain(table), streams, lambda s: host.begin(s.condition, s.agents, s.name))
        return {
            s: StreamLog(
                s.condition.name, facts, protocol.truth_for(s), oracles, t.events, t.executed,
                t.ending, dict(t.twins), {},
            )
            for s, t in ((s, host.tapes[s.name]) for s in streams)
        }  # fmt: skip

    return run


@pytest.fixture(scope="session")
def judge(live_through):
    """The evidence from nine anchors, with a function that narrows it to one agent.

    The contrasts count each anchor `copies` times, as if the study were that much larger. The slow
    mixed model is fitted only on request.
    """

    def run(agents, controls=(), *, copies=16, mixed=False):
        def enlarged(tables, primary, draws):
            larger = {
                name: pd.concat([t.assign(anchor=t.anchor + f"/{i}") for i in range(copies)])
                for name, t in tables.items()
            }
            return contrasts.contrast_table(larger, primary, draws)

        referee = Referee(Evaluation.MAIN)
        for index in range(9):
            referee.add(live_through(index, agents, controls))
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(collect, "contrast_table", enlarged)
            if not mixed:
                patch.setattr(contrasts, "mixed_model", lambda *_: {})
            evidence = Evidence(referee.tables(999))
        return (lambda agent: replace(evidence, agent=agent)) if len(agents) > 1 else evidence

    return run


@pytest.fixture(scope="session")
def lookup():
    return Lookup


@pytest.fixture(scope="session")
def table_agent():
    return Table
