"""Each planted flaw is caught by its own check."""

import numpy as np
import pytest

from ros2_twins.study.agent_checks import check_agent, sample_trials


class Sound:
    def __init__(self, facts, seed):
        self.facts, self.command, self.rng = facts, None, np.random.default_rng(seed)
        self.counts = self.rng.random((len(facts.commands), 3, facts.bins)) / 100

    def see(self, look):
        self.command = None

    def tag(self, command):
        self.command = command

    def learn(self, record):
        row = self.facts.commands.index(self.command or self.facts.commands_at(record.station)[0])
        self.counts[row, range(3), self.facts.bins_of(record)] += 1 + self.rng.random()

    def predict(self, look, commands):
        counts = self.counts[[self.facts.commands.index(c) for c in commands]]
        return counts / counts.sum(axis=-1, keepdims=True)

    def snapshot(self):
        return self.counts.copy(), self.command, self.rng.bit_generator.state

    def restore(self, state):
        self.counts, self.command, self.rng.bit_generator.state = state[0].copy(), *state[1:]


class Unseeded(Sound):
    def __init__(self, facts, seed):
        super().__init__(facts, None)


class NeedsATag(Sound):
    def learn(self, record):
        self.facts.commands.index(self.command)


class Unnormalised(Sound):
    def predict(self, look, commands):
        return 2 * super().predict(look, commands)


class DrawsWhenAsked(Sound):
    def uncertainty(self, look, commands):
        return self.rng.random(len(commands)) * 0


class IgnoresTheOrder(Sound):
    def predict(self, look, commands):
        return super().predict(look, self.facts.commands[: len(commands)])


class SharesItsSnapshot(Sound):
    def snapshot(self):
        return self.counts, *super().snapshot()[1:]


class WritesIntoTheSnapshot(Sound):
    def restore(self, state):
        super().restore(state)
        self.counts = state[0]


class ForgetsItsGenerator(Sound):
    def restore(self, state):
        self.counts, self.command = state[0].copy(), state[1]


class ForgetsTheTag(Sound):
    def restore(self, state):
        super().restore((state[0], self.command, state[2]))


class CountsOtherThings(Sound):
    def resources(self):
        return {"steps": 1}


class DecidesInWords(Sound):
    def decide(self, situation):
        return "abstain"


class DecidesByChance(Sound):
    def decide(self, situation):
        return situation.options[self.rng.integers(2)]


class LatentsNeedTags(Sound):
    def latents(self, trials):
        rows = [self.facts.commands.index(trial.command) for trial in trials]
        return self.counts[rows, 0]


class NeverLearns(Sound):
    def learn(self, record):
        pass


@pytest.fixture(scope="module")
def trials(simulator, facts):
    return sample_trials(simulator, facts, "material")


def test_a_sound_agent_passes(facts, trials):
    assert {finding.level for finding in check_agent(Sound, facts, trials)} == {"ok"}


@pytest.mark.parametrize(
    ("agent", "level", "check", "phrase"),
    [
        (NeedsATag, "FAIL", "answers", "ValueError"),
        (Unnormalised, "FAIL", "answers", "sum to 1"),
        (CountsOtherThings, "FAIL", "answers", "parameters, updates"),
        (Unseeded, "FAIL", "seeding", "from the seed"),
        (DrawsWhenAsked, "FAIL", "queries", "calling uncertainty"),
        (DecidesInWords, "FAIL", "answers", "situation.options"),
        (DecidesByChance, "FAIL", "queries", "calling decide"),
        (IgnoresTheOrder, "FAIL", "queries", "their order"),
        (SharesItsSnapshot, "FAIL", "snapshots", "snapshot must copy"),
        (WritesIntoTheSnapshot, "FAIL", "snapshots", "restore must copy"),
        (ForgetsItsGenerator, "FAIL", "snapshots", "random generator"),
        (ForgetsTheTag, "FAIL", "snapshots", "the tag"),
        (NeverLearns, "warn", "learning", "a guess"),
    ],
)
def test_a_flaw_is_named(agent, level, check, phrase, facts, trials):
    *passed, last = check_agent(agent, facts, trials)
    assert {finding.level for finding in passed} <= {"ok"}
    assert (last.level, last.check) == (level, check)
    assert phrase in last.text


def test_latents_that_need_a_tag_are_a_warning(facts, trials):
    (found,) = (each for each in check_agent(LatentsNeedTags, facts, trials) if each.level != "ok")
    assert (found.level, found.check) == ("warn", "latents")
    assert "B twins have no Φr" in found.text
