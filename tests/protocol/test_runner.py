"""The operator's flow, retries and resuming, on the simulated rig with troubles put in its way."""

from dataclasses import replace
from functools import partial

import pytest

from ros2_twins.errors import NotStartedError, RigError, TwinsError
from ros2_twins.faults.stream import Injection
from ros2_twins.keys import Keys
from ros2_twins.protocol.events import Cause
from ros2_twins.protocol.manual_stations import ManualStations
from ros2_twins.protocol.rig import Reset, Rig
from ros2_twins.protocol.runner import RETRIES, TrialRunner
from ros2_twins.protocol.schedule import Budget
from ros2_twins.protocol.twin_host import TwinHost
from ros2_twins.protocol.yoke import Yoke
from ros2_twins.recording.raw import read_raw
from ros2_twins.recording.stream_log import read_stream
from ros2_twins.recording.stream_writer import StreamWriter
from ros2_twins.sim.simulator import SimulatedTable
from ros2_twins.study.anchor import draw_anchor, record_anchor
from ros2_twins.study.cost import swaps
from ros2_twins.study.file import Study
from ros2_twins.trial import Command, Look
from ros2_twins.worlds.disturbances import UNDISTURBED
from ros2_twins.worlds.setting import Cartridge, Setting

KEYS, PRESS = Keys(1000, "runner"), Command(2, "press", 0, 2.0)
SOUND = Setting(Look((0, 1, 2, 3, 4, 5), (0, 1, 2) * 2), (Cartridge(0.7, 1.1, 600.0),) * 6)


class Bench(SimulatedTable):
    """A table that is set by hand. `troubles` has what the next calls of a method raise.

    `mistake` is what the operator gets wrong, until `mends` prompts have been answered.
    """

    repeatable = False

    def __init__(self, simulator, profile, *, resets=True, mistake=None, mends=0, **troubles):
        super().__init__(simulator, UNDISTURBED)
        self.troubles, self.mistake, self.mends = troubles, mistake or {}, mends
        self.steps, self.prompts, self.waits, self.pause = [], [], [], False
        vision, wait = simulator.perception.vision, self.waits.append
        stations = ManualStations(self, self, self, vision, profile.table, self.fit, wait, resets)
        self.rig = Rig(self, self, stations, self)
        self.runner = TrialRunner(self.rig, simulator.perception, KEYS)
        self.runner.arrange(SOUND)

    def fit(self, scene):
        self.wanted = scene
        mistake = self.mistake if len(self.prompts) < self.mends else {}
        self.set(replace(scene, setting=replace(scene.setting, **mistake)))

    def step(self, name):
        self.steps.append(name)
        if self.troubles.get(name) and (trouble := self.troubles[name].pop(0)):
            raise trouble

    def park(self):
        self.step("park")

    def stroke(self, command, trajectory):
        self.step("stroke")
        return super().stroke(command, trajectory)

    def view(self):
        self.step("view")
        return super().view()

    def ask(self, text):
        self.step("ask")
        self.prompts.append(text)
        if hasattr(self, "wanted"):
            self.fit(self.wanted)

    def wants_pause(self):
        asked, self.pause = self.pause, False
        return asked

    def trial(self, slot=0):
        return self.runner.look(slot), self.runner.execute(slot, PRESS)


@pytest.fixture
def bench(simulator, profile):
    return partial(Bench, simulator, profile)


@pytest.fixture
def untroubled(simulator):
    runner = simulator.runner(KEYS)
    runner.arrange(SOUND)
    return runner.execute(0, PRESS).record


def test_each_block_gets_one_refit_even_if_nothing_changes(bench):
    table = bench()
    for slot in range(4):
        if slot == 2:
            table.runner.arrange(SOUND)
        table.trial(slot)
    assert ["refit every cartridge" in prompt for prompt in table.prompts] == [True, True]
    assert ["badges" in prompt for prompt in table.prompts] == [True, False]


def test_a_block_that_gets_no_trial_is_not_fitted(bench):
    table = bench()
    table.runner.arrange(replace(SOUND, cartridges=(Cartridge(0.4, 0.6, 300.0),) * 6))
    table.trial()
    assert ["mass_kg 0.4" in prompt for prompt in table.prompts] == [True]


@pytest.mark.parametrize("step", ["park", "view", "stroke"])
def test_trouble_before_a_stroke_is_mended_and_changes_no_record(bench, untroubled, step):
    table = bench(**{step: [NotStartedError("Mend it.")] * RETRIES})
    assert table.trial()[1].record == untroubled
    assert table.prompts.count("Mend it.") == RETRIES
    after_prompts = {b for a, b in zip(table.steps, table.steps[1:], strict=False) if a == "ask"}
    assert after_prompts == {"park"}


def test_trouble_that_goes_on_stops_the_run_and_scores_nobody(bench):
    table = bench(stroke=[NotStartedError("The arm has stopped.")] * (RETRIES + 1))
    with pytest.raises(TwinsError, match="6 times in a row: The arm has stopped") as stop:
        table.trial()
    assert not isinstance(stop.value, RigError)


def test_a_stroke_that_began_is_never_tried_again(bench):
    table = bench(stroke=[RigError("too much force")])
    with pytest.raises(RigError, match="too much force"):
        table.trial()
    assert table.steps.count("stroke") == 1


def test_a_pause_comes_between_two_trials_with_the_arm_parked(bench):
    table = bench()
    table.runner.look(0)
    table.pause = True
    table.runner.execute(0, PRESS)
    assert "The run is paused." not in table.prompts
    table.steps.clear()
    table.trial(1)
    assert (table.steps[:3], table.prompts[-1]) == (["park", "ask", "park"], "The run is paused.")


def test_a_shared_trial_with_no_look_of_its_own_has_the_table_brought_to_rest(bench):
    table = bench()
    table.runner.look(0)
    for draw in (7, 8):
        table.steps.clear()
        assert table.runner.execute(0, PRESS, draw).reset.error_mm < 2
        assert table.steps == ["park", "view", "stroke"]


def test_wrong_badges_are_seen_and_asked_for_again(bench):
    table = bench(mistake={"appearance": Look((0,) * 6, (0,) * 6)}, mends=3)
    assert table.trial()[0].look == SOUND.appearance
    assert ["not see the right badges" in p for p in table.prompts] == [False, True, True]


@pytest.mark.parametrize(("mends", "error_mm"), [(2, 0), (99, 10)], ids=["put back", "left"])
def test_a_station_gets_a_second_and_then_one_prompt(bench, mends, error_mm):
    table = bench(mistake={"caught": (4,)}, mends=mends)
    assert table.trial()[0].reset.error_mm == pytest.approx(error_mm, abs=2)
    assert (table.waits, len(table.prompts)) == ([1.0], 2)
    assert table.prompts[1].startswith("Station 4 is not at rest")


def test_a_table_that_cannot_reset_is_only_measured(bench):
    table = bench(mistake={"caught": (4,)}, mends=99, resets=False)
    assert table.trial()[0].reset.error_mm == pytest.approx(10, abs=2)
    assert (table.waits, len(table.prompts)) == ([], 1)


def test_an_injected_camera_fault_misleads_the_agent_and_not_the_checks(bench):
    table = bench()
    table.runner.arrange(replace(SOUND, injection=Injection("image", "shift", 3.0)))
    (sight, faulty), (sound_sight, sound) = table.trial(), bench().trial()
    assert (sight.reset, len(table.prompts)) == (sound_sight.reset, 1)
    assert faulty.record != sound.record


@pytest.mark.parametrize(("repeatable", "strokes"), [(True, 1), (False, 3)])
def test_one_stroke_serves_several_streams_only_if_it_would_repeat(
    bench, monkeypatch, repeatable, strokes
):
    monkeypatch.setattr(Bench, "repeatable", repeatable)
    table = bench()
    assert len({table.trial()[1].record for _ in range(3)}) == 1
    assert table.steps.count("stroke") == strokes


BUDGET = Budget(
    development_min=5, development_max=5, revision=2, checkpoint_every=1, sham=1, episode=2,
    healthy_episodes=0, lead_in=1,
)  # fmt: skip
STUDY = Study(seed=1000, anchors=1, trials=BUDGET, oracle_draws=16, keep_raw="none")
STOP = KeyboardInterrupt()


@pytest.fixture(scope="module")
def record(profile, tally):
    """Record or resume the anchor. Gives its streams by name, or None if the run was stopped."""
    assignment = STUDY.assignments()[0]
    drawn = draw_anchor(STUDY, profile, assignment)

    def run(table, folder, agent=tally, *, shared=True):
        yoke = Yoke(TwinHost({"bayes": agent}), partial(StreamWriter, folder))
        protocol = replace(drawn, shared=shared)
        try:
            record_anchor(STUDY, profile, assignment, protocol, table.rig, yoke, folder)
        except KeyboardInterrupt:
            yoke.close()
            return None
        return {bag.name.partition("_")[2]: read_stream(bag) for bag in folder.iterdir()}

    return run


@pytest.fixture
def same(gist):
    def whole(logs):
        return {n: (gist(log), log.resets, log.shared, log.lost) for n, log in logs.items()}

    return lambda ours, theirs: whole(ours) == whole(theirs)


def strokes(table):
    return table.steps.count("stroke")


def test_a_resume_repeats_only_the_stroke_in_flight_and_asks_for_no_finished_block(
    bench, record, same, tmp_path
):
    whole = record(once := bench(), tmp_path / "whole")
    numbers = {number for log in whole.values() for number in log.shared.values()}
    assert strokes(once) == len(numbers)
    assert len(once.prompts) == swaps(STUDY)
    stops = 0, 4, strokes(once) - 5
    tables = [bench(stroke=[None] * done + [STOP]) for done in stops]
    assert [record(table, tmp_path / "cut") for table in tables] == [None] * 3
    assert same(record(last := bench(), tmp_path / "cut"), whole)
    assert (strokes(last), len(last.prompts)) == (1, 1)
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

    assert not record(bench(stroke=[None] * 3 + [STOP]), tmp_path, Unlucky)
    logs = record(bench(), tmp_path)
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
