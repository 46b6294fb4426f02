"""Recording a whole anchor on a table that is set by hand, and resuming it after a stop."""

import math
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import count

import pytest

from ros2_twins.agents.entry import AgentEntry
from ros2_twins.errors import RigError
from ros2_twins.protocol.events import Cause
from ros2_twins.protocol.repeats import NO_REPEATS
from ros2_twins.protocol.rig import Reset, Rig
from ros2_twins.protocol.run_watcher import RunWatcher
from ros2_twins.protocol.runner import Outcome
from ros2_twins.protocol.schedule import Budget
from ros2_twins.protocol.status import Board
from ros2_twins.protocol.twin_host import TwinHost
from ros2_twins.protocol.yoke import Yoke
from ros2_twins.recording.early_trials import EarlyTrials
from ros2_twins.recording.raw import read_raw
from ros2_twins.recording.resume import read_past
from ros2_twins.recording.stream_log import read_stream
from ros2_twins.recording.stream_writer import StreamWriter
from ros2_twins.sim.simulator import SimulatedTable
from ros2_twins.study.anchor import draw_anchor, record_anchor
from ros2_twins.study.file import Study
from ros2_twins.trial import Record
from ros2_twins.worlds.disturbances import UNDISTURBED

BUDGET = Budget(
    development_min=5, development_max=5, revision=2, checkpoint_every=1, sham=1, episode=2,
    healthy_episodes=0, lead_in=1,
)  # fmt: skip
STUDY = Study(
    seed=1000, anchors=1, trials=BUDGET, oracle_draws=16, keep_raw="none", inventory="standard",
    repeats=NO_REPEATS,
)  # fmt: skip
STOP = KeyboardInterrupt()


@pytest.fixture
def bench(hand_set_table, simulator, profile):
    return partial(hand_set_table, simulator, profile)


@pytest.fixture(scope="module")
def record(profile, tally):
    """Record or resume the anchor. Gives its streams by name, or None if the run was stopped."""
    assignment = STUDY.assignments()[0]
    drawn = draw_anchor(STUDY, profile, assignment)

    def run(table, folder, agent=tally, *, shared=True, episode=2, watcher=None):
        yoke = Yoke(TwinHost({"bayes": agent}), partial(StreamWriter, folder))
        budget = BUDGET.model_copy(update={"episode": episode})
        protocol = replace(drawn, shared=shared, budget=budget)
        try:
            record_anchor(STUDY, profile, assignment, protocol, table.rig, yoke, folder, watcher)
        except KeyboardInterrupt:
            yoke.close()
            return None
        return {bag.name.partition("_")[2]: read_stream(bag) for bag in folder.glob("*_*")}

    return run


@pytest.fixture
def same(gist):
    def whole(logs):
        return {n: (gist(log), log.resets, log.shared, log.lost) for n, log in logs.items()}

    return lambda ours, theirs: whole(ours) == whole(theirs)


def strokes(table):
    return table.steps.count("stroke")


def notes(logs, kind):
    return [note for log in logs.values() for _, note in log.notes if note.kind == kind]


def test_four_visits_give_every_twin_the_trials_that_six_would(bench, record, simulator, tmp_path):
    by_hand = record(table := bench(), tmp_path / "by hand", episode=7)
    in_order = record(Hurried(simulator), tmp_path / "in order", episode=7)
    assert len(table.prompts) == len(notes(by_hand, "visit")) == 4
    assert notes(by_hand, "early")
    assert not notes(in_order, "early")
    for name, log in in_order.items():
        assert (by_hand[name].trials, by_hand[name].shared) == (log.trials, log.shared)


def test_the_board_moves_on_foretells_each_visit_and_names_a_failed_twin_at_once(
    bench, record, tally, tmp_path
):
    class NeedsTags(tally):
        def learn(self, record):
            assert self.command
            super().learn(record)

    shown, alarms = [], []
    watcher = RunWatcher(Board(shown.append, count().__next__), 0, 1, print, alarms.append)
    record(table := bench(), tmp_path, NeedsTags, watcher=watcher)
    done = [status.done / status.total for status in shown if status.total]
    assert (done == sorted(done), done[0], done[-1] > 0.9) == (True, 0, True)
    assert set(table.prompts[1:]) <= {status.visit for status in shown}
    failed = next(status for status in shown if status.totals.get("failed"))
    assert failed.text.endswith("development")
    assert [alarm.partition(" has failed")[0] for alarm in alarms] == [
        "bayes in B_E",
        "bayes in B_A",
    ]
    assert watcher.summary() == "Recorded anchor 1 of 1, with 2 failed twins"


def test_an_early_trial_beside_a_hidden_station_can_be_read_back(tmp_path):
    store = EarlyTrials(tmp_path)
    store[7] = Outcome(Record(1, (1.0, 2.0, 3.0)), reset=Reset(math.inf, 3.0))
    assert (7 in store, 8 in store, store[7].reset.error_mm) == (True, False, math.inf)


def test_a_resume_repeats_only_the_stroke_in_flight_and_asks_for_no_finished_block(
    bench, record, same, tmp_path
):
    whole = record(once := bench(), tmp_path / "whole")
    numbers = {number for log in whole.values() for number in log.shared.values()}
    assert strokes(once) == len(numbers | {note.trial for note in notes(whole, "early")})
    stops = 0, 4, strokes(once) - 5
    tables = [bench(stroke=[None] * done + [STOP]) for done in stops]
    assert [record(table, tmp_path / "cut") for table in tables] == [None] * 3
    assert same(resumed := record(last := bench(), tmp_path / "cut"), whole)
    assert (strokes(last), len(last.prompts), len(notes(resumed, "resumed"))) == (1, 1, 3)
    assert len(list(read_raw(next((tmp_path / "cut").glob("*_D"))))) == 5


class Hurried(SimulatedTable):
    """Its first stroke in each slot of `jams` fails, and it is stopped after `stop` strokes."""

    def __init__(self, simulator, jams=()):
        super().__init__(simulator, UNDISTURBED)
        self.jams, self.stop, self.made, self.rig = jams, None, [], Rig(self, self, self, self)

    def set(self, scene):
        super().set(scene)
        return Reset((scene.draw or 0) % 100 / 100, 2.0)

    def stroke(self, command, trajectory):
        if len(self.made) == self.stop:
            raise STOP
        self.made.append((slot := self._scene.slot, self._scene.draw))
        if slot in self.jams and [s for s, _ in self.made].count(slot) == 1:
            raise RigError("jammed")
        return super().stroke(command, trajectory)


def test_a_resume_at_any_stroke_repeats_no_shared_trial_be_it_finished_failed_or_lost(
    simulator, record, same, tmp_path
):
    jams = 8, 17  # in the second episode, and in revision
    whole = record(once := Hurried(simulator, jams), tmp_path / "whole")
    assert sum(bool(log.lost) for log in whole.values()) > 1
    assert Cause.RIG in {log.ending.cause for log in whole.values()}
    table = Hurried(simulator, jams)
    for table.stop in range(len(once.made) + 1):
        resumed = record(table, tmp_path / "cut")
    assert table.made == once.made
    assert same(resumed, whole)


def test_a_trial_with_no_signals_of_its_own_is_not_given_those_of_the_last(bench, record, tmp_path):
    logs = record(bench(stroke=[None] * 14 + [RigError("jammed")]), tmp_path)
    name = next(name for name, log in logs.items() if log.lost)
    raws = read_raw(next(tmp_path.glob(f"*0_{name}")))
    assert [i for i, raw in enumerate(raws) if not len(raw.wrench.values)] == [*logs[name].lost]


def test_a_resume_repeats_no_live_stroke_be_it_finished_or_failed(bench, record, same, tmp_path):
    jam, live = [None] * 7 + [RigError("jammed")], partial(record, shared=False)
    whole = live(once := bench(stroke=[*jam]), tmp_path / "whole")
    assert Cause.RIG in {log.ending.cause for log in whole.values()}
    assert not live(bench(stroke=[*jam, None, STOP]), tmp_path / "cut")
    assert same(live(last := bench(), tmp_path / "cut"), whole)
    assert strokes(once) == sum(len(log.executed) for log in whole.values()) == strokes(last) + 9


def test_a_chooser_that_failed_by_chance_does_not_choose_again_after_a_resume(
    bench, record, tally, tmp_path
):
    class Unlucky(tally):
        def uncertainty(self, look, commands):
            raise RuntimeError("once")

    assert not record(bench(stroke=[None] * 3 + [STOP]), tmp_path, Unlucky, shared=False)
    logs = record(bench(), tmp_path, shared=False)
    assert (logs["A-bayes"].ending.cause, logs["A-bayes"].trials) == (Cause.STREAM, [])
    assert logs["A-bayes"].twin("bayes", "A").ending.cause is Cause.LEARNER
    assert not logs["E"].ending.cause


def test_a_twin_that_failed_by_chance_in_development_is_not_tested_after_a_resume(
    simulator, record, tally, tmp_path
):
    class Unlucky(tally):
        def learn(self, record):
            assert self.command
            super().learn(record)

    (table := Hurried(simulator)).stop = 15
    assert not record(table, tmp_path, Unlucky)
    logs = record(Hurried(simulator), tmp_path)
    life = logs["test_B_E-bayes"].after(logs["E"])
    assert (len(life.trials), life.twin("bayes", "B_E").ending.cause) == (5, Cause.LEARNER)
    assert not logs["test_E-bayes"].ending.cause


def test_a_chooser_that_cannot_repeat_itself_is_held_to_its_past_commands_in_a_resume(
    bench, profile, tally, tmp_path
):
    class Fickle(tally):
        draws = count()

        def choose(self, look, allowed):
            return allowed[next(self.draws) % len(allowed)]

    study = STUDY.model_copy(update={"agents": (AgentEntry(use="bayes", deterministic=False),)})
    drawn = draw_anchor(study, profile, assignment := study.assignments()[0])

    def run(table):
        with closing(Yoke(TwinHost({"bayes": Fickle}), partial(StreamWriter, tmp_path))) as yoke:
            record_anchor(study, profile, assignment, drawn, table.rig, yoke, tmp_path)

    with pytest.raises(KeyboardInterrupt):
        run(bench(stroke=[None] * 30 + [STOP]))
    earlier = read_past(bag := next(tmp_path.glob("*0_A-bayes")), study.facts(), commands=True)
    run(bench())
    assert len(earlier.commands) > 2
    assert read_stream(bag).executed[: len(earlier.commands)] == earlier.commands
