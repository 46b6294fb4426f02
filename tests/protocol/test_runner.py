"""The operator's flow and repeats, on the simulated rig with troubles put in its way."""

import re
from dataclasses import replace

import pytest

from ros2_twins.errors import NotStartedError, RigError, StoppedByHandError, TwinsError
from ros2_twins.faults.stream import Injection
from ros2_twins.keys import Keys
from ros2_twins.protocol.refits import Refits
from ros2_twins.protocol.repeats import Repeats
from ros2_twins.protocol.runner import RETRIES, TrialRunner
from ros2_twins.study.anchor import part_check
from ros2_twins.study.file import Study
from ros2_twins.trial import Command, Look
from ros2_twins.worlds.disturbances import Disturbances
from ros2_twins.worlds.parts import Part, Place, refitted
from ros2_twins.worlds.setting import Cartridge, Setting, Tool

KEYS, PRESS = Keys(1000, "runner"), Command(2, "press", 0, 2.0)
SOUND = Setting(Look((0, 1, 2, 3, 4, 5), (0, 1, 2) * 2), (Cartridge(0.7, 1.1, 600.0),) * 6)
STUDY = Study(inventory="standard")


@pytest.fixture
def bench(hand_set_table, simulator, profile):
    class Bench(hand_set_table):
        first = SOUND

        def __init__(self, check=None, **options):
            super().__init__(simulator, profile, **options)
            runner = TrialRunner(self.rig, simulator.perception, KEYS, Repeats(), self.notes.append)
            self.runner = Refits(runner, self.rig.table, KEYS, STUDY.inventory, check)
            self.runner.arrange(SOUND)

        def trial(self, slot=0):
            return self.runner.look(slot), self.runner.execute(slot, PRESS)

    return Bench


@pytest.fixture
def untroubled(simulator):
    runner = simulator.runner(KEYS)
    runner.arrange(SOUND)
    return runner.execute(0, PRESS).record


def test_the_operator_is_called_only_when_a_part_changes(bench):
    table = bench()
    faulty = replace(SOUND, injection=Injection("wrench", "gain", 0.1))
    for slot, setting in enumerate([SOUND, SOUND, faulty, replace(SOUND, tool=Tool(1000.0))]):
        table.runner.arrange(setting)
        table.trial(slot)
    assert table.prompts[1:] == ["Change only these:\n  Stylus: tip T-soft"]
    assert table.noted("visit") == table.prompts


def test_a_block_that_gets_no_trial_is_not_fitted(bench):
    table = bench()
    table.runner.arrange(replace(SOUND, cartridges=(Cartridge(0.4, 0.6, 300.0),) * 6))
    table.trial()
    assert [prompt.count("ballast B40") for prompt in table.prompts] == [6]


@pytest.mark.parametrize(("resets", "way"), [(True, "put back 1"), (False, "withdraw")])
def test_between_strokes_the_arm_returns_a_pushed_block_and_does_not_park(bench, resets, way):
    (table := bench(resets=resets)).trial()
    table.steps.clear()
    for draw, command in enumerate([Command(1, "push", 0, 2.0), PRESS, PRESS]):
        assert table.runner.execute(0, command, draw).reset.error_mm < 2
    assert table.steps[::3] == ["withdraw", way, "withdraw"]
    assert table.steps[1::3] + table.steps[2::3] == ["view"] * 3 + ["stroke"] * 3


@pytest.mark.parametrize("step", ["withdraw", "view", "stroke"])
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


def test_a_spoiled_stroke_is_logged_and_repeated_from_rest_with_new_noise(bench, untroubled):
    table = bench(stroke=[RigError("it was late")])
    record = table.trial()[1].record
    assert record != untroubled
    assert record.values == pytest.approx(untroubled.values, abs=2.5)
    assert table.steps[-4:] == ["stroke", "withdraw", "view", "stroke"]
    assert (table.noted("repeat"), len(table.prompts)) == (["press at station 2: it was late"], 1)


@pytest.mark.parametrize(("between", "calls"), [(8, 1), (9, 0)])
def test_three_spoiled_strokes_among_twenty_call_the_operator(bench, between, calls):
    table = bench(stroke=[RigError("it was late"), *[None] * between] * 3)
    for slot in range(3 * between):
        table.trial(slot)
    assert len(table.noted("repeat")) == 3
    assert sum("strokes were spoiled" in prompt for prompt in table.prompts) == calls


def test_a_trial_that_fails_each_time_on_a_sound_rig_is_lost_and_said_at_once(bench):
    table = bench(stroke=[RigError("too much force")] * 6)
    with pytest.raises(RigError, match="too much force"):
        table.trial()
    assert (len(table.noted("repeat")), table.steps.count("stroke")) == (5, 7)
    assert table.noted("lost") == ["press at station 2 cannot be made: too much force"]


def test_a_rig_that_fails_even_in_free_air_stops_the_run_and_scores_nobody(bench):
    table = bench(stroke=[RigError("it was late")] * 7)
    with pytest.raises(TwinsError, match="even in free air: it was late") as stop:
        table.trial()
    assert not isinstance(stop.value, RigError)
    assert not table.noted("lost")


def test_no_number_of_stops_by_hand_costs_a_trial(bench):
    table = bench(stroke=[StoppedByHandError("stopped")] * 30)
    assert table.trial()[1].record.station == 2
    assert (len(table.noted("repeat")), len(table.prompts)) == (30, 1)


def test_a_simulation_spoils_the_share_that_it_is_told_to_and_repeats_them(simulator):
    notes, rig = [], simulator.rig(Disturbances(spoiled_trials_percent=20))
    runner = TrialRunner(rig, simulator.perception, KEYS, Repeats(), notes.append)
    runner.arrange(SOUND)
    forces_n = [runner.execute(slot, PRESS).record.values[0] for slot in range(400)]
    assert len(notes) / (400 + len(notes)) == pytest.approx(0.2, abs=0.06)
    assert max(forces_n) - min(forces_n) < 3


@pytest.fixture(scope="module")
def check(profile):
    return part_check(STUDY, profile, None)


@pytest.mark.parametrize(
    ("place", "values", "named"),
    [
        (
            Place(3, "spring"),
            (420.0,),
            "Station 3 has a wrong part: a press .* as with spring K420",
        ),
        (Place(0, "ballast"), (0.55,), "Station 0 has a wrong part: .* as with ballast B55"),
        (Place(5, "sole"), (0.9,), "Station 5 has a wrong part: a push .* as with sole F90"),
        (Place(1, "spring"), (3000.0,), r"Station 1 has a wrong part: a press .*\d\.\n"),
        (Place(None, "tip"), (1000.0, 0.0), "The stylus has a wrong part: .* as with .*tip T-soft"),
    ],
)
def test_a_wrong_part_is_named_and_mended_before_any_trial(
    bench, check, untroubled, place, values, named
):
    wrong = refitted(SOUND, place, Part(place.kind, values))
    mistake = {"cartridges": wrong.cartridges, "tool": wrong.tool}
    table = bench(mistake=mistake, mends=2, check=check)
    assert table.trial()[1].record == untroubled
    assert len(table.prompts) == 2
    assert re.match(named, table.prompts[1]), table.prompts[1]
    assert len(table.noted("check")) == table.steps.count("stroke") - 1


def test_a_station_that_was_only_opened_is_checked_too(bench, check):
    wrong = refitted(SOUND, Place(2, "spring"), Part("spring", (300.0,)))
    table = bench(mistake={"cartridges": wrong.cartridges}, mends=2, check=check)
    table.rig.table.fitted = SOUND
    table.runner.handle((2,))
    table.trial()
    assert table.prompts[0] == "Open and close station 2, changing nothing."
    assert table.prompts[1].startswith("Station 2 has a wrong part")


def test_a_part_that_the_operator_confirms_three_times_stands_on_record(bench, check):
    table = bench(mistake={"tool": Tool(1000.0)}, mends=99, check=check)
    table.runner.arrange(SOUND)
    table.rig.table.fitted = replace(SOUND, tool=Tool(2000.0, 0.0025))
    table.trial()
    assert "The stylus was confirmed without passing its check." in table.noted("wrong part")
    assert ["the report says so" in p for p in table.prompts[:4]] == [False, False, False, True]


def test_a_pause_comes_between_two_trials_with_the_arm_parked(bench):
    table = bench()
    table.runner.look(0)
    table.pause = True
    table.runner.execute(0, PRESS)
    assert "The run is paused." not in table.prompts
    table.steps.clear()
    table.trial(1)
    assert (table.steps[:3], table.prompts[-1]) == (["park", "ask", "park"], "The run is paused.")


def test_wrong_badges_are_seen_and_asked_for_again(bench):
    table = bench(mistake={"appearance": Look((0,) * 6, (0,) * 6)}, mends=3)
    assert table.trial()[0].look == SOUND.appearance
    mend = "Station 1 shows a red square. Fit a yellow disc."
    assert [mend in prompt for prompt in table.prompts] == [False, True, True]


@pytest.mark.parametrize(("mends", "error_mm"), [(2, 0), (99, 10)], ids=["put back", "left"])
def test_a_station_that_is_out_gets_a_second_then_the_arm_then_one_prompt(bench, mends, error_mm):
    table = bench(mistake={"caught": (4,)}, mends=mends)
    assert table.trial()[0].reset.error_mm == pytest.approx(error_mm, abs=2)
    assert (table.waits, len(table.prompts)) == ([1.0], 2)
    assert table.prompts[1].startswith("Station 4 is not at rest")
    assert table.steps.count("put back 4") == 1


def test_each_station_that_is_out_is_put_back_and_named(bench):
    table = bench(mistake={"caught": (1, 4)}, mends=99)
    table.runner.look(0)
    assert [step for step in table.steps if "put back" in step] == ["put back 1", "put back 4"]
    assert re.findall(r"Station (\d) is not at rest", table.prompts[1]) == ["1", "4"]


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
def test_one_stroke_serves_several_streams_only_if_it_would_repeat(bench, repeatable, strokes):
    bench.repeatable = repeatable
    table = bench()
    assert len({table.trial()[1].record for _ in range(3)}) == 1
    assert table.steps.count("stroke") == strokes
