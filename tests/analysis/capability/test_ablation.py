"""Each ablation removes what it names from what an agent meets, and keeps A's budgets."""

from collections import Counter
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from ros2_twins.analysis.capability.ablation import POOLED, ablation_table
from ros2_twins.analysis.scored_twins import lives
from ros2_twins.analysis.scoring import twin_equals
from ros2_twins.protocol.ablations import ABLATIONS
from ros2_twins.protocol.battery.exam import Script
from ros2_twins.protocol.conditions import BATTERY, Stream
from ros2_twins.protocol.schedule import Budget, schedule
from ros2_twins.report.ablation_section import readings
from ros2_twins.study.file import Study
from ros2_twins.trial import Move

LEARNING, DEVELOPMENT, CHANGE = 120, 47, 48


@pytest.fixture(scope="module")
def met(live_through, table_agent):
    """By twin: the log of its life, its reports, and every call that its agent got."""
    agents = []

    class Spy(table_agent):
        def __init__(self, facts, seed):
            super().__init__(facts, seed)
            self.calls = []
            agents.append(self)

        def learn(self, record):
            self.calls.append((self.told, record))
            super().learn(record)

    logs = live_through(0, {"spy": lambda _: Spy}, examined=("A",), ablations=ABLATIONS)
    born = [
        name for s in logs if s.agents and not s.condition.history for name in s.condition.twins
    ]
    calls = {name: agent.calls for name, agent in zip(born, agents, strict=True)}
    found = {
        log.condition: (log, log.twin("spy", log.condition), calls[log.condition])
        for stream, log in lives(logs).items()
        if stream.agents
    }
    return found | {"battery": logs[Stream(BATTERY, ())]}


def learnt(log):
    return log.trials_in("development", "warm_up", "revision")


def script(met, name):
    return Script(*met[name][1].exam.values())


@pytest.mark.parametrize("name", ABLATIONS)
def test_an_ablation_keeps_the_trials_the_costs_and_the_updates(met, name):
    (log, twin, calls), (intact, own, intact_calls) = met[name], met["A"]
    for commands in ([trial.command for trial in log.trials], log.executed):
        assert Counter(c.cost for c in commands) == Counter(c.cost for c in intact.executed)
    assert len(calls) == (CHANGE if name == "update_lock" else len(intact_calls))
    assert twin.ending == own.ending
    assert script(met, name).picks.shape == script(met, "A").picks.shape


def test_contingency_executes_any_command_of_the_issued_stratum_until_development_ends(met):
    log, _, calls = met["contingency"]
    issued = [trial.command for trial in log.trials]
    assert [c.stratum for c in issued] == [c.stratum for c in log.executed]
    matches = [a == b for a, b in zip(issued, log.executed, strict=True)]
    assert np.mean(matches[:DEVELOPMENT]) < 0.45
    assert all(matches[DEVELOPMENT:])
    assert [told for told, _ in calls[:LEARNING]] == [trial.command for trial in learnt(log)]


def test_the_masked_channel_reaches_neither_the_agent_nor_its_exam(met):
    log, _, calls = met["diagnostic_evidence"]
    assert {record.values[1] for _, record in calls} == {0}
    assert all(trial.record.values[1] for trial in log.trials)
    assert [r.values[::2] for _, r in calls[:LEARNING]] == [
        trial.record.values[::2] for trial in learnt(log)
    ]


def test_policy_substitution_is_es_development_and_a_balanced_test_and_inquiry(met, facts):
    own, prescribed, chosen = (
        met[name][2][:DEVELOPMENT] for name in ("policy_substitution", "E", "A")
    )
    assert own == prescribed != chosen
    log, twin, _ = met["policy_substitution"]
    assert np.array_equal(twin.progress[DEVELOPMENT], met["E"][1].progress[DEVELOPMENT])
    tested = schedule(log.truth, facts, Budget(sham=1, episode=1))
    declared = [
        command for phase in tested for block in phase.blocks for command in block.prescribed
    ]
    assert log.executed[DEVELOPMENT:] == declared != met["E"][0].executed[DEVELOPMENT:]
    assert sorted(script(met, "policy_substitution").picks[0]) == list(range(18))


def test_intervention_information_gives_as_records_with_no_tag_until_development_ends(met):
    log, _, calls = met["intervention_information"]
    assert calls[:DEVELOPMENT] == [(None, record) for _, record in met["A"][2][:DEVELOPMENT]]
    tested = [(trial.command, trial.record) for trial in learnt(log)[DEVELOPMENT:]]
    assert calls[DEVELOPMENT:LEARNING] == tested


def test_the_update_lock_leaves_every_answer_as_it_was_at_the_change(met):
    twin, exam = met["update_lock"][1], script(met, "update_lock")
    assert met["update_lock"][2] == met["A"][2][:CHANGE]
    for answer in (*twin.answers.values(), *exam.inquiry, *exam.transfer[:, 2]):
        assert np.array_equal(answer, met["A"][1].answers[0])


def test_unlinked_actions_are_the_same_whatever_the_agent_believes(met, live_through):
    agents = {"keen": {}, "dull": {"rate": 0.01, "curious": False}}
    only = "unlinking", "battery"
    logs = live_through(0, agents, examined=("A",), ablations=["unlinking"], only=only)
    own = {stream.agents[0]: log for stream, log in lives(logs).items() if stream.agents}
    assert own["keen"].trials == own["dull"].trials == met["unlinking"][0].trials
    keen, dull = (Script(*own[agent].twin(agent, "unlinking").exam.values()) for agent in agents)
    assert np.array_equal(keen.picks[0], dull.picks[0])
    assert not np.array_equal(keen.inquiry[0], dull.inquiry[0])
    puzzles = met["battery"].truth.battery.puzzles
    for puzzle, places, others in zip(puzzles, keen.moves, dull.moves, strict=True):
        moves = [puzzle.options(3)[int(place)].move for place in places if place >= 0]
        if puzzle.kind == "unknowns":
            assert np.array_equal(places, others)
            assert moves in ([Move.ABSTAIN], [Move.LOOK, Move.ACT])
        else:
            assert moves == [Move.INTERVENE, Move.ACT]


def test_ablations_and_the_exam_change_no_bit_of_the_main_line(met, live_through):
    for log in lives(live_through(0, {"spy": {}})).values():
        for (_, name), twin in log.twins.items():
            assert log.trials == met[name][0].trials
            assert twin_equals(twin, met[name][1])


def test_a_planted_dependency_is_found_and_an_absent_one_is_not(examine, table_agent):
    """This agent reads the skill off the record, so it needs its updates and not its tags.

    Each anchor is counted six times, which gives 24 worlds that change.
    """
    agents = {"decoder": lambda _: partial(table_agent, decodes=True)}
    found = examine(agents, 6, names := ("intervention_information", "update_lock"))
    tables = {
        name: pd.concat([found[name].assign(anchor=found[name].anchor + f"/{i}") for i in range(6)])
        for name in ("readings", "scores", "diagnoses", "developed")
    }
    rule = {"twins": "A", "required": "none"}
    study = Study(agents=["decoder"], capabilities=rule, ablations=names)
    tags, lock = readings(table := ablation_table(tables, study, complete=True))
    assert (tags["answer"], tags["depends"]) == ("no loss shown", False)
    assert (lock["answer"], lock["depends"]) == ("a loss on its proximal measure and Y_R", True)
    pooled = table[table.agent == POOLED].set_index(["ablation", "measure"])
    length = pooled.loc["update_lock", "code_length"]
    assert length.decrement == pytest.approx(length.ablated - length.intact)
    assert (length.worse, length.better) == (24, 0)
    assert length.p_holm == pytest.approx(6 * 2 / 2**24, rel=1e-9)

    swap = {"condition": {"A": "update_lock", "update_lock": "A"}}
    swapped = {name: own.replace(swap) for name, own in tables.items()}
    study = Study(agents=["decoder"], capabilities=rule, ablations=["update_lock"])
    (helpful,) = readings(ablation_table(swapped, study, complete=True))
    assert helpful["answer"] == "no loss shown; a gain on its proximal measure and Y_R"
    assert not helpful["depends"]


def test_an_ablation_that_ends_with_development_is_measured_before_the_test_mends_it(
    examine, knowing, knowing_class
):
    class NeedsTags(knowing_class):
        """Until its first tag its answers are uniform, and from then on they are the oracle's."""

        told = False

        def tag(self, command):
            self.told = True

        def predict(self, look, commands):
            answer = super().predict(look, commands)
            return answer if self.told else np.full_like(answer, 1 / self.facts.bins)

    found = examine({"needy": knowing(NeedsTags)}, 3, ["intervention_information"])
    exam = found["readings"].set_index(["indicator", "condition"]).value.sort_index()
    assert list(exam["discrimination", "A"]) == list(
        exam["discrimination", "intervention_information"]
    )
    row = found["ablations"].iloc[0]
    assert (row.measure, row.worse, row.better) == ("competence", 3, 0)
    assert (row.intact, row.ablated) == pytest.approx((1, 0), abs=1e-9)


def proximal_row(losses):
    """Of `unlinking`, given each anchor's loss for each agent."""
    agents = [f"agent{i}" for i in range(np.shape(losses)[1])]
    rows = pd.DataFrame(
        {"anchor": f"m{i}", "family": "material", "agent": agent, "condition": name, "value": value}
        for i, own in enumerate(losses)
        for agent, loss in zip(agents, own, strict=True)
        for name, value in (("A", 5.0), ("unlinking", 5.0 - loss))
    ).assign(indicator="unknowns", y_r=0.5, true_site="world", predicted_site="world")
    study = Study(
        agents=agents, capabilities={"twins": "A", "required": "none"}, ablations=["unlinking"]
    )
    tables = dict.fromkeys(("readings", "scores", "diagnoses"), rows)
    return ablation_table(tables, study, complete=True).iloc[0]


@pytest.mark.parametrize("seed", range(5))
def test_the_sign_test_counts_anchors_and_not_their_agents_or_ties(seed):
    losses = np.random.default_rng(seed).integers(-1, 3, (20, 2))
    worse, better = (losses.sum(axis=1) > 0).sum(), (losses.sum(axis=1) < 0).sum()
    row = proximal_row(losses)
    assert (row.worse, row.better) == (worse, better)
    assert row.p == pytest.approx(binomtest(worse, worse + better).pvalue)


@pytest.mark.parametrize(("last", "shown"), [(0.1, True), (-4.0, False)])
def test_many_small_losses_show_a_loss_unless_a_large_gain_outweighs_them(last, shown):
    row = proximal_row([[0.1]] * 19 + [[last]])
    assert row.p_holm < 0.001
    assert (row.shown, row.gain_shown) == (shown, False)
