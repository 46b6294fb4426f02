from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from ros2_twins.agents.bayes import BayesAgent
from ros2_twins.agents.diagnoser import Diagnoser
from ros2_twins.protocol.conditions import LETTERS, E
from ros2_twins.protocol.events import STAGES, Cue
from ros2_twins.protocol.twin import Twin
from ros2_twins.trial import Look, Record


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
    events, pestered = anchor.lives["E"].events, []
    for event in events:
        pestered.append(event)
        if isinstance(event, Look) and len(pestered) < 60:
            pestered.append(
                Cue("progress", anchor.truth.progress[-1])
            )  # the real one overwrites it
    assert bits(watch(pestered, agent=agent)) == bits(watch(events, agent=agent))


def test_every_episode_starts_from_the_same_state(anchor, watch, bits):
    log = anchor.lives["E"]
    cuts = [
        i
        for i, e in enumerate(log.events)
        if isinstance(e, Cue) and e.kind in ("episode", "revision")
    ]
    backwards = [e for start, end in list(pairwise(cuts))[::-1] for e in log.events[start:end]]
    events = log.events[: cuts[0]] + backwards + log.events[cuts[-1] :]
    assert bits(watch(events)) == bits(log.twins["bayes", "E"])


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

    log = watch(anchor.lives["E"].events, agent=Spoilt)
    assert cause in log.ending.failure
    assert not log.answers


@pytest.fixture
def shown(anchor, watch, tally):
    """By stage, how many records the agent has learnt and how many tags its latents were given."""

    class Showing(tally):
        trials = ()

        def learn(self, record):
            super().learn(record)
            self.trials += ((self.command, record),)

        def latents(self, trials):
            states.append(self.trials)
            return [[len(self.trials), trial.command is not None] for trial in trials]

        def snapshot(self):
            return self.counts, self.trials

        def restore(self, state):
            self.counts, self.trials = state

    def run(role, events=anchor.lives["E"].events):
        probe = tuple(anchor.logs["E"].trials[:2])
        log = watch([*events[:-1], replace(events[-1], trials=probe)], agent=Showing, role=role)
        return {STAGES[i]: tuple(values[0]) for i, values in log.latents.items()}

    states = run.states = []
    return run


def test_latents_get_tags_only_in_states_that_have_had_some(anchor, shown):
    developed = anchor.truth.progress[-1]
    before = developed + anchor.budget.sham + anchor.truth.lead_in
    learnt = {"untrained": 0, "before": before, "after": before + 16, "developed": developed}
    assert shown(LETTERS["C"]) == {stage: (n, True) for stage, n in learnt.items()}
    assert shown(LETTERS["B"]) == {stage: (n, n > developed) for stage, n in learnt.items()}


def test_a_b_twin_that_is_never_tested_shows_no_latents_with_tags(anchor, shown):
    events = [*anchor.logs["E"].events[:-1], Cue("checkpoint"), Cue("sham"), Cue("end")]
    assert [tagged for _, tagged in shown(LETTERS["B"], events).values()] == [False] * 3


def test_scrambled_training_starts_at_birth_with_developments_commands_and_readings(anchor, shown):
    trials = anchor.logs["E"].trials
    assert shown(E.twins["E"])["scrambled"] == (len(trials), True)
    commands, records = zip(*shown.states[-1], strict=True)
    assert list(commands) == [trial.command for trial in trials]
    assert [record.station for record in records] == [command.station for command in commands]
    assert Counter(r.values for r in records) == Counter(t.record.values for t in trials)
    assert sum(r == t.record for r, t in zip(records, trials, strict=True)) < len(trials) / 4


def test_the_warm_up_judges_a_prediction_before_its_trial_is_learnt(anchor, facts, tally):
    class Keeps(Diagnoser):
        def calibrate(self, prediction, tag, record):
            predictions.append(prediction[self.menu.index(tag)])

    predictions, twin = [], Twin(tally, facts, 0, lambda _: None, diagnoser=Keeps)
    look, record = anchor.truth.world.before.appearance, Record(0, (0.0, 0.0, 0.0))
    for event in (Cue("warm_up", 0), *(look, facts.commands[0], record) * 2):
        twin.handle(event)
    np.testing.assert_allclose(np.array(predictions)[:, 0, 0], [1 / 16, 1.02 / 1.32])
