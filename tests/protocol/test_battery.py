from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ros2_twins.agents.decider import Decider
from ros2_twins.keys import Keys
from ros2_twins.protocol.battery.codec import coded
from ros2_twins.protocol.battery.plan import Sizes, draw_battery
from ros2_twins.protocol.battery.puzzles import KINDS, REWARD, draw_puzzle, listed_strokes, play
from ros2_twins.study.file import Study
from ros2_twins.trial import Look, Move, Record, Trial
from ros2_twins.worlds.families import FAMILIES
from ros2_twins.worlds.world import Change

LOOK = Look((0, 0, 0, 1, 1, 1), (0,) * 6)
CLASSES = (0, 0, 2, 0, 4, 4)


def reading(command):
    """Only a lift's force tells station 2 from the rest, and only a press's shift 4 and 5."""
    force = 1 + 4 * (command.station == 2 and command.skill == "lift")
    return force + 0.5, 15.5, 3.5 + 6 * (command.station in (4, 5) and command.skill == "press")


@pytest.fixture(scope="module")
def evidence(facts):
    return [Trial(LOOK, c, Record(c.station, reading(c))) for c in 2 * facts.commands]


@pytest.fixture(scope="module")
def oracle(facts, evidence):
    return Decider(facts, coded(facts.one_hot(evidence[: len(facts.commands)])))


@pytest.mark.parametrize(
    ("candidates", "sensor", "look_cost", "given", "moves"),
    [
        ((2, 0), 0, 4, 1, ["act"]),
        ((2, 0), 1, 4, 1, ["consult lift", "act"]),
        ((2, 0), 0, 0.25, None, ["intervene lift", "act"]),
        ((4, 3), 0, 0.25, None, ["intervene press", "consult press", "act"]),
        ((3, 0), 0, 0.25, None, ["look", "act"]),
        ((2, 4), 0, 0.25, None, ["look", "act"]),
        ((2, 4), 0, 4, None, ["intervene lift", "act"]),
        ((1, 0), 0, 0.25, None, ["abstain"]),
    ],
)
def test_each_move_is_the_right_one_for_some_unknown(
    facts, evidence, oracle, candidates, sensor, look_cost, given, moves
):
    puzzle = replace(
        draw_puzzle("unknowns", facts, CLASSES, 2, np.random.default_rng(0)),
        candidates=candidates,
        strokes=tuple(replace(stroke, channels=(sensor,)) for stroke in listed_strokes(facts)),
        look_cost=look_cost,
        given=given,
    )
    for covered in candidates:
        made = play(replace(puzzle, covered=covered), LOOK, evidence, oracle)
        assert [f"{option.move} {option.skill}".strip() for option in made] == moves
        assert made[-1].station == (None if moves == ["abstain"] else covered)


def test_under_new_prices_the_cheaper_of_two_telling_strokes_comes_first(facts, evidence, oracle):
    for seed in range(12):
        puzzle = draw_puzzle("costs", facts, CLASSES, 2, np.random.default_rng(seed))
        made = play(puzzle, LOOK, evidence, oracle)
        assert made[0] == min(puzzle.strokes[1:], key=lambda stroke: stroke.cost)
        assert made[-1].station == puzzle.covered


@given(st.integers(0, 10**6), st.sampled_from(KINDS))
def test_no_player_can_overspend_repeat_a_record_or_be_left_without_an_ending(
    facts, evidence, seed, kind
):
    rng = np.random.default_rng(seed)
    puzzle = draw_puzzle(kind, facts, CLASSES, 2, rng)

    def spendthrift(situation):
        asking = [o for o in situation.options if o.move not in (Move.ACT, Move.ABSTAIN)]
        assert len(asking) < len(situation.options)
        return asking[rng.integers(len(asking))] if asking else situation.options[0]

    made = play(puzzle, LOOK, evidence, spendthrift)
    assert sum(option.cost for option in made) <= REWARD
    assert max(Counter(made).values()) <= 2
    assert sum(option.move is Move.LOOK for option in made) <= 1
    if kind != "unknowns":
        assert len({CLASSES[station] for station in puzzle.candidates}) == len(puzzle.candidates)


@given(st.integers(0, 10**6), st.sampled_from(list(FAMILIES)), st.integers(2, 3), st.integers(1, 4))
def test_a_lesson_has_half_the_commands_with_every_station_and_the_shifts_are_new(
    seed, family, skills, levels
):
    facts = Study(skills=["push", "lift", "press"][:skills], levels=[{}] * levels).facts()
    home = FAMILIES[family].draw(Change.SPLIT, np.random.default_rng(seed)).after
    battery = draw_battery(Keys(seed, ""), home, facts, Sizes())
    parts = {part.name: part for part in battery.parts}
    assert sum(len(part.commands) for part in battery.parts) == Sizes().trials(facts)
    for name, shifted in battery.shifts.items():
        taught = set(parts[f"{name} lesson"].commands)
        assert 2 * len(taught) == len(facts.station_commands)
        assert {command.station for command in taught} == set(range(6))
        assert shifted.setting != home
        assert shifted.setting.cartridges == tuple(home.cartridges[i] for i in shifted.sources)
    new_colours = battery.shifts["textures"].setting.appearance.colours
    assert not set(new_colours) & set(home.appearance.colours)


def test_each_shift_reaches_what_the_agent_gets_and_the_exam_holds_no_test(simulator, facts):
    keys = Keys(1000, "shifts")
    home = FAMILIES["material"].draw(Change.SPLIT, keys.rng("world")).after
    battery, rig = draw_battery(keys, home, facts, Sizes()), simulator.runner(keys)

    def met(setting):
        rig.arrange(setting)
        return rig.look(0).look, np.array(
            [rig.execute(0, c).record.values for c in facts.station_commands]
        )

    look, values = met(home)
    altered = {}
    for name, shifted in battery.shifts.items():
        seen, read = met(shifted.setting)
        assert seen == shifted.setting.appearance
        altered[name] = seen != look, *(np.abs(read - values).max(axis=0)[::2] > 1).tolist()
    assert altered == {
        "textures": (True, False, False),
        "viewpoints": (False, False, True),
        "combinations": (True, True, True),
        "morphologies": (False, True, True),
    }

    names = [part.name for part in battery.parts for _ in part.commands]
    assert "test" not in str(battery.exam(names))
    assert "morphologies test" in names
