from collections import Counter
from dataclasses import replace
from functools import partial

import pytest
from scipy.stats import chisquare

from ros2_twins.agents.bayes import BayesAgent
from ros2_twins.errors import RigError
from ros2_twins.protocol.conditions import A, D, E
from ros2_twins.protocol.events import Cause, Ending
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

    def execute(self, slot, command):
        if slot == self.jam:
            self.jam = None
            raise RigError("jammed")
        return super().execute(slot, command)


def test_with_the_identity_permutation_d_equals_e_exactly(anchor, play, bits):
    phases = [
        replace(phase, blocks=[replace(b, decoupled=b.prescribed) for b in phase.blocks])
        for phase in anchor.phases
    ]
    (d,) = play(D, phases=phases)
    e = anchor.logs["E"]
    assert d.events == e.events != anchor.logs["D"].events
    assert bits(d.twins[BayesAgent]) == bits(e.twins["bayes", "E"])


def test_a_and_e_spend_the_same_quota_in_every_phase(anchor):
    a, e, start = anchor.logs["A"].executed, anchor.logs["E"].executed, 0
    assert a != e
    for phase in anchor.phases:
        end = start + sum(len(block.prescribed) for block in phase.blocks)
        assert Counter(c.cost for c in a[start:end]) == Counter(c.cost for c in e[start:end])
        assert set(a[start:end]) <= set(phase.menu)
        start = end
    assert start == len(a) == len(e)


def test_a_on_the_declared_policy_equals_e_exactly(anchor, play, bits):
    (a,) = play(A, policy="declared")
    assert a.events == anchor.logs["E"].events
    assert bits(a.twins[BayesAgent]) == bits(anchor.logs["E"].twins["bayes", "E"])


def test_a_may_not_choose_from_a_spent_tier(anchor, play, facts):
    dearest = facts.commands[0]
    (a,) = play(A, policy=lambda choice: dearest)
    quota = sum(c.cost == dearest.cost for b in anchor.phases[0].blocks for c in b.prescribed)
    assert a.executed == [dearest] * quota
    assert "spent" in a.twins[BayesAgent].ending.failure


def test_streams_advance_slot_by_slot_in_random_order(anchor, simulator, in_memory):
    turns = []
    streams = [
        in_memory().begin(E, on_trial=lambda slot, name=name: turns.append((slot, name)))
        for name in "abc"
    ]
    Experiment(simulator.runner(anchor.keys), streams, None, anchor.keys).run(anchor.phases)
    slots, names = zip(*turns, strict=True)
    assert list(slots) == sorted(list(range(len(anchor.logs["E"].executed))) * 3)
    orders = Counter(names[i : i + 3] for i in range(0, len(names), 3))
    assert len(orders) == 6
    assert chisquare(list(orders.values())).pvalue > 1e-3


def test_a_learners_failure_costs_only_that_learner(anchor, play, bits):
    (e,) = play(E, agents=(Brittle, BayesAgent))
    assert e.twins[Brittle].ending == Ending.failed(Cause.LEARNER, "ZeroDivisionError: out of luck")
    assert e.ending == Ending()
    assert bits(e.twins[BayesAgent]) == bits(anchor.logs["E"].twins["bayes", "E"])


def test_a_choosers_failure_ends_its_stream_and_no_other(anchor, play, watch):
    a, e = play(A, E, agents=(Brittle,))
    assert len(a.of(Record)) == len(a.of(Command)) == 10
    assert watch(a.events, ending=a.ending).ending.cause is Cause.STREAM
    assert e.events == anchor.logs["E"].events


def test_a_rigs_failure_costs_one_stream_and_spares_the_other(anchor, play, simulator):
    tapes = play(E, D, rig=JammingRig(simulator, anchor.keys, jam=12))
    (lost,) = (tape for tape in tapes if tape.ending.failure)
    assert lost.twins[BayesAgent].ending == Ending("rig: jammed", cause=Cause.RIG)
    assert len(lost.of(Record)) == 12
    for name, tape in zip("ED", tapes, strict=True):
        assert tape is lost or tape.events == anchor.logs[name].events


@pytest.mark.parametrize("jam", [0, 35, 70])
def test_a_rigs_failure_reaches_the_replays_through_the_bag(
    anchor, simulator, in_memory, tmp_path, jam
):
    host = in_memory({"bayes": BayesAgent}, partial(StreamWriter, tmp_path))
    stream = host.begin(E, truth=anchor.truth, oracles=anchor.logs["E"].oracles)
    Experiment(JammingRig(simulator, anchor.keys, jam), [stream], None, anchor.keys).run(
        anchor.phases
    )
    host.yoke.seal()
    endings = {name: twin.ending for (_, name), twin in read_stream(tmp_path / "E").twins.items()}
    assert endings == dict.fromkeys(("E", "C_E", "B_E"), Ending("rig: jammed", cause=Cause.RIG))
