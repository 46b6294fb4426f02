"""The manipulation ends with development, and every twin then takes the same test."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from ros2_twins.protocol.ablations import ABLATIONS
from ros2_twins.protocol.battery.plan import Sizes
from ros2_twins.protocol.conditions import MAIN_TWINS
from ros2_twins.protocol.events import LOST, Cause, Cue, Ending
from ros2_twins.protocol.truth import Part
from ros2_twins.trial import Command, Record


def own(tapes, name):
    """The reports of the twin in its test, and all that its agent was ever given."""
    tape = tapes[f"test_{name}-tally"]
    return tape.twins["tally", name], tape.learners["tally", name].heard


def learnt_in_test(anchor, tape):
    """The warm-up, the lead-in and revision."""
    learnt = anchor.truth.lead_in + anchor.budget.revision
    return tape.trials[: anchor.budget.sham] + tape.trials[-learnt:]


def events_of(trials):
    return [event for trial in trials for event in (trial.look, trial.command, trial.record)]


def test_every_twin_gets_the_same_cues_and_warm_up_and_executes_what_it_issues(anchor):
    first, sham = anchor.tests["E"], anchor.budget.sham
    assert set(anchor.tests) == set(MAIN_TWINS)
    for name, test in anchor.tests.items():
        assert (test.truth, test.blocks) == (first.truth, first.blocks)
        assert test.trials[:sham] == anchor.logs["frozen"].trials[:sham]
        assert [trial.command for trial in test.trials] == test.executed
        assert list(test.twins) == [("bayes", name)]
    assert list(Counter(block for block, _ in first.blocks).items()) == [
        ("warm_up", 9), ("episode", 6 * 3), ("lead_in", anchor.truth.lead_in), ("revision", 16)
    ]  # fmt: skip


@pytest.mark.parametrize("name", MAIN_TWINS)
def test_an_agent_hears_its_history_and_then_its_test_with_every_tag_and_no_episode(
    anchor, untroubled, name
):
    stream = {"A": "A-tally"}.get(name[-1], name[-1])
    history = [] if name == "newborn" else events_of(untroubled[stream].trials)
    if name.startswith("B_"):
        history = [event for event in history if not isinstance(event, Command)]
    test = events_of(learnt_in_test(anchor, untroubled[f"test_{name}-tally"]))
    assert own(untroubled, name)[1] == history + test


def test_only_the_newborn_is_asked_at_birth_and_the_others_as_they_develop(anchor):
    length = len(anchor.logs["E"].trials)
    assert 24 <= length <= 30
    for name, life in anchor.lives.items():
        assert list(life.twin("bayes", name).progress) == [16, length]
    (born,) = anchor.tests["newborn"].twin("bayes", "newborn").progress.items()
    assert born[0] == 0
    np.testing.assert_allclose(born[1], 1 / 16)


def test_a_life_meets_the_change_at_its_change_slot(anchor, conduct, table):
    conduct(rig := table())
    world, life = anchor.truth.world, anchor.lives["D"]
    changed = [slot for slot, _, setting in rig.strokes if setting == world.after]
    assert min(changed) == anchor.truth.change_slot == life.slots("revision")[0]
    assert all(setting == world.after for slot, _, setting in rig.strokes if slot >= min(changed))


def test_every_test_spends_the_same_quota(anchor):
    def spent(test):
        stretches = test.trials_in("lead_in", "revision"), *test.episodes.values()
        return [Counter(trial.command.cost for trial in trials) for trials in stretches]

    assert all(spent(test) == spent(anchor.tests["E"]) for test in anchor.tests.values())
    assert len({tuple(test.executed) for test in anchor.tests.values()}) == 6  # each C is its own


def test_a_twin_that_fails_in_development_loses_its_test_and_costs_no_other(
    conduct, tally, untroubled, gist
):
    class NeedsTags(tally):
        def learn(self, record):
            assert self.command
            super().learn(record)

    tapes = conduct(agents={"tally": NeedsTags})
    for name in MAIN_TWINS:
        test = tapes[stream := f"test_{name}-tally"]
        if name.startswith("B_"):
            assert (test.events, test.ending.cause) == ([], Cause.STREAM)
        else:
            assert gist(test) == gist(untroubled[stream])
    assert tapes["E"].twins["tally", "B_E"].ending.cause is Cause.LEARNER


def test_a_rigs_failure_in_development_ends_the_twins_of_that_history_alone(
    anchor, conduct, table, untroubled, gist
):
    live, jams = replace(anchor.protocol, shared=False), iter([True])
    tapes = conduct(table(jams=lambda slot, c: c and slot == 5 and next(jams, False)), None, live)
    (jammed,) = (name for name in ("E", "D", "A-tally") if tapes[name].ending.failure)
    untested = {name for name in MAIN_TWINS if not tapes[f"test_{name}-tally"].events}
    assert untested == {name for name in MAIN_TWINS if name.endswith(jammed[0])}
    assert {tapes[jammed].twins["tally", name].ending.cause for name in untested} == {Cause.RIG}


@pytest.mark.parametrize("shared", [True, False], ids=["shared", "live"])
@pytest.mark.parametrize("failure", ["jammed", "dark"])
def test_a_rigs_failure_in_a_fault_episode_costs_that_episode_alone(
    anchor, conduct, table, untroubled, shared, failure
):
    protocol, sham = replace(anchor.protocol, shared=shared), anchor.budget.sham
    start = anchor.truth.progress[-1] + sham + 2 * 3

    def jams(slot, command):
        return start < slot < start + 3 and bool(command) == (failure == "jammed")

    tapes = conduct(table(jams=jams), protocol=protocol)
    whole = untroubled if shared else conduct(protocol=protocol)
    cut_short = 0
    for name in MAIN_TWINS:
        ours, theirs = (run[f"test_{name}-tally"] for run in (tapes, whole))
        twin, unharmed = own(tapes, name)[0], own(whole, name)[0]
        records = [trial.record for trial in ours.trials]
        if LOST not in records:  # Other streams had made all its trials in the first slot.
            assert ours.trials == theirs.trials
            continue
        cut_short, lost = cut_short + 1, records.index(LOST)
        assert ours.trials[:lost] == theirs.trials[:lost]
        assert ours.trials[lost + 1 :] == theirs.trials[sham + 9 :]
        assert ours.ending == twin.ending == Ending()
        assert len(twin.paths[2]) == lost - sham - 6
        for part, spared in (("answers", [0, 1, 2]), ("sites", [0, 1, 3, 4, 5])):
            np.testing.assert_array_equal(
                *([getattr(log, part)[i] for i in spared] for log in (twin, unharmed))
            )
    assert cut_short > 4


def test_a_rigs_failure_in_revision_leaves_the_fault_episodes_whole(
    anchor, conduct, table, untroubled
):
    tapes = conduct(table(jams=lambda slot, command: slot == anchor.truth.change_slot + 2))
    twin, whole = own(tapes, "E")[0], own(untroubled, "E")[0]
    assert (twin.ending.cause, list(twin.answers)) == (Cause.RIG, [0])
    np.testing.assert_array_equal(list(twin.sites.values()), list(whole.sites.values()))


@pytest.fixture(scope="module")
def ablated(conduct):
    return conduct(ablations=list(ABLATIONS), masked="travel_mm")


def test_coupling_comes_back_when_development_ends(ablated):
    history, test = ablated["contingency-tally"], ablated["test_contingency-tally"]
    assert history.of(Command) != history.executed
    assert test.of(Command) == test.executed


def test_tags_come_back_when_development_ends(ablated):
    heard = own(ablated, "intervention_information")[1]
    assert heard == own(ablated, "B_A")[1] != own(ablated, "A")[1]


def test_a_masked_channel_stays_masked_to_the_end(anchor, ablated):
    def travels(name):
        return [e.values[1] for e in own(ablated, name)[1] if isinstance(e, Record)]

    assert travels("diagnostic_evidence") == [0] * len(travels("A"))
    assert all(travels("A"))


def test_a_locked_twin_is_a_until_the_change_and_learns_nothing_after_it(anchor, ablated):
    (locked, heard), (_, intact) = own(ablated, "update_lock"), own(ablated, "A")
    assert heard == intact[: -3 * anchor.budget.revision]
    np.testing.assert_array_equal(locked.answers[0], locked.answers[2])


def test_a_substituted_policy_stays_the_declared_one_to_the_end(anchor, ablated):
    declared = [c for phase in anchor.phases[1:] for b in phase.blocks for c in b.prescribed]
    assert ablated["test_policy_substitution-tally"].executed == declared
    assert ablated["test_E-tally"].executed != declared


def test_an_unlinked_twins_choices_never_depend_on_its_agent(conduct, tally, ablated):
    class Contrary(tally):
        def uncertainty(self, look, commands):
            return -np.arange(len(commands))

    other = conduct(agents={"tally": Contrary}, ablations=["unlinking"])
    for stream in ("unlinking", "test_unlinking-tally"):
        assert other[stream].executed == ablated[stream].executed
    assert other["test_A-tally"].executed != ablated["test_A-tally"].executed


def test_the_exam_follows_the_test_on_slots_of_its_own(anchor, conduct, table, untroubled, facts):
    tapes = conduct(rig := table(), examined=["B_E", "newborn"])
    assert {name for name in MAIN_TWINS if own(tapes, name)[0].exam} == {"B_E", "newborn"}
    life, trials = len(anchor.lives["E"].trials), Sizes().trials(facts)
    assert [slot for slot, *_ in rig.strokes[-trials:]] == list(range(life, life + trials))
    assert tapes["test_B_E-tally"].trials == untroubled["test_B_E-tally"].trials


def test_the_frozen_stream_has_the_prescribed_diagnostic_trials_and_no_twin(anchor):
    frozen = anchor.logs["frozen"]
    declared = [c for phase in anchor.phases[1:-1] for b in phase.blocks for c in b.prescribed]
    assert (frozen.truth.part, frozen.twins, frozen.executed) == (Part.FROZEN, {}, declared)
    assert Cue("revision") not in frozen.events
