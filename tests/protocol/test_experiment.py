from collections import Counter
from dataclasses import replace
from functools import partial

import pytest
from scipy.stats import chisquare

from ros2_twins.agents.bayes import BayesAgent
from ros2_twins.errors import RigError
from ros2_twins.protocol.conditions import A, D, E
from ros2_twins.protocol.events import Cause, Ending
from ros2_twins.protocol.execution import LiveExecution
from ros2_twins.protocol.experiment import Experiment
from ros2_twins.protocol.runner import TrialRunner
from ros2_twins.recording.stream_log import read_stream
from ros2_twins.recording.stream_writer import StreamWriter
from ros2_twins.trial import Command, Record


class Brittle(BayesAgent):
    records = 0

    def learn(self, record):
        self.records += 1
        if self.records == 10:
            raise ZeroDivisionError("out of luck")
        super().learn(record)


class JammingRig(TrialRunner):
    """The real rig. It jams once, at slot `jam`."""

    def __init__(self, simulator, keys, jam):
        super().__init__(simulator.rig(), simulator.perception, keys)
        self.jam = jam

    def execute(self, slot, command, draw=None):
        if slot == self.jam:
            self.jam = None
            raise RigError("jammed")
        return super().execute(slot, command, draw)


def test_with_the_identity_permutation_d_equals_e_exactly(anchor, play, prescribed, bits):
    phases = [
        replace(phase, blocks=[replace(b, decoupled=b.prescribed) for b in phase.blocks])
        for phase in anchor.phases
    ]
    (d,) = play(D, phases=phases)
    assert d.events == prescribed.events
    assert anchor.logs["E"].trials != anchor.logs["D"].trials
    assert bits(d.twins[BayesAgent]) == bits(prescribed.twins[BayesAgent])


def test_a_and_e_spend_the_same_quota_in_every_phase(anchor):
    a, e, start = anchor.lives["A"].executed, anchor.lives["E"].executed, 0
    assert anchor.logs["A"].executed != anchor.logs["E"].executed
    for phase in anchor.phases:
        end = start + sum(len(block.prescribed) for block in phase.blocks)
        assert Counter(c.cost for c in a[start:end]) == Counter(c.cost for c in e[start:end])
        assert set(a[start:end]) <= set(phase.menu)
        start = end
    assert start == len(a) == len(e)


def test_a_on_the_declared_policy_equals_e_exactly(play, prescribed, bits):
    (a,) = play(A, policy="declared")
    assert a.events == prescribed.events
    assert bits(a.twins[BayesAgent]) == bits(prescribed.twins[BayesAgent])


def test_a_may_not_choose_from_a_spent_tier(anchor, play, facts):
    dearest = facts.commands[0]
    (a,) = play(A, policy=lambda choice: dearest)
    quota = sum(c.cost == dearest.cost for b in anchor.phases[0].blocks for c in b.prescribed)
    assert a.executed == [dearest] * quota
    assert "spent" in a.twins[BayesAgent].ending.failure


def test_streams_advance_slot_by_slot_in_random_order(anchor, table, in_memory):
    turns = []
    streams = [
        in_memory().begin(E, on_trial=lambda slot, name=name: turns.append((slot, name)))
        for name in "abc"
    ]
    Experiment(LiveExecution(table()), streams, None, anchor.keys).run(anchor.phases)
    slots, names = zip(*turns, strict=True)
    assert list(slots) == sorted(list(range(len(anchor.lives["E"].executed))) * 3)
    orders = Counter(names[i : i + 3] for i in range(0, len(names), 3))
    assert len(orders) == 6
    assert chisquare(list(orders.values())).pvalue > 1e-3


def test_a_learners_failure_costs_only_that_learner(play, prescribed, bits):
    (e,) = play(E, agents=(Brittle, BayesAgent))
    assert e.twins[Brittle].ending == Ending.failed(Cause.LEARNER, "ZeroDivisionError: out of luck")
    assert e.ending == Ending()
    assert bits(e.twins[BayesAgent]) == bits(prescribed.twins[BayesAgent])


def test_a_choosers_failure_ends_its_stream_and_no_other(play, prescribed, watch):
    a, e = play(A, E, agents=(Brittle,))
    assert len(a.of(Record)) == len(a.of(Command)) == 10
    assert watch(a.events, ending=a.ending).ending.cause is Cause.STREAM
    assert e.events == prescribed.events


def test_a_rigs_failure_in_a_live_trial_costs_one_stream_and_spares_the_other(
    anchor, simulator, in_memory
):
    def lived(rig):
        host = in_memory({"bayes": BayesAgent})
        streams = [host.begin(replace(condition, yoked="")) for condition in (E, D)]
        Experiment(LiveExecution(rig), streams, None, anchor.keys).run(anchor.phases[:1])
        return host.tapes

    tapes, whole = (lived(JammingRig(simulator, anchor.keys, jam)) for jam in (12, None))
    (lost,) = (name for name in tapes if tapes[name].ending.failure)
    assert tapes[lost].twins["bayes", lost].ending == Ending("rig: jammed", cause=Cause.RIG)
    assert len(tapes[lost].of(Record)) == 12
    assert all(name == lost or tapes[name].events == whole[name].events for name in "ED")


@pytest.mark.parametrize("jam", [0, 20])
def test_a_rigs_failure_reaches_the_replays_through_the_bag(
    anchor, simulator, in_memory, tmp_path, jam
):
    host, log = in_memory({"bayes": BayesAgent}, partial(StreamWriter, tmp_path)), anchor.logs["E"]
    stream = host.begin(E, truth=log.truth, oracles=log.oracles)
    execution = LiveExecution(JammingRig(simulator, anchor.keys, jam))
    Experiment(execution, [stream], None, anchor.keys).run(anchor.phases[:1])
    host.yoke.seal()
    endings = {name: twin.ending for (_, name), twin in read_stream(tmp_path / "E").twins.items()}
    assert endings == dict.fromkeys(("E", "C_E", "B_E"), Ending("rig: jammed", cause=Cause.RIG))
