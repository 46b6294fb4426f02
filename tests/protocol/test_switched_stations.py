"""A table that sets itself, with the real driver and emulated servos, on the simulated rig."""

import time
from dataclasses import replace

import pytest

from ros2_twins.errors import NotStartedError, TwinsError
from ros2_twins.keys import Keys
from ros2_twins.protocol.checked_stations import CheckedStations
from ros2_twins.protocol.refits import Refits
from ros2_twins.protocol.repeats import Repeats
from ros2_twins.protocol.rig import RealTable, Rig, Scene
from ros2_twins.protocol.runner import TrialRunner
from ros2_twins.protocol.switched_stations import RACK_PROMPT, SwitchedStations
from ros2_twins.robot.profile import load_profile
from ros2_twins.sim.bus_port import BusPort
from ros2_twins.sim.servo_bus import ServoBus
from ros2_twins.sim.simulator import SimulatedTable
from ros2_twins.sim.switched import SwitchedParts
from ros2_twins.study.anchor import part_check, simulator_for
from ros2_twins.study.loading import load_study
from ros2_twins.study.manifest import with_parts
from ros2_twins.study.startup import check_study
from ros2_twins.table.control import TableControl
from ros2_twins.table.dynamixel import DynamixelStops
from ros2_twins.trial import Command, Look
from ros2_twins.worlds.disturbances import UNDISTURBED
from ros2_twins.worlds.mechanisms import Bolts
from ros2_twins.worlds.setting import Cartridge, Setting, Tool

PROFILE, KEYS = load_profile("ur3e_switched"), Keys(1000, "switched")
STUDY = with_parts(load_study("stage4"), PROFILE, "hardware")
PRESS, FREE = Command(2, "press", 0, 2.0), Cartridge(0.4, 0.6, 300.0, bolts=Bolts(()))
OPEN = Setting(Look((0, 1, 2, 3, 4, 5), (0, 1, 2) * 2), (FREE,) * 6)


def stopped(play_m):
    held = replace(FREE, bolts=Bolts(("plunger",), play_m))
    return replace(OPEN, cartridges=(FREE, FREE, held, FREE, FREE, FREE))


class Bench(SimulatedTable):
    """It holds what the servos and the rack give it. The operator mends every trouble."""

    repeatable = False

    def __init__(self, port, path):
        super().__init__(simulator := simulator_for(STUDY, PROFILE), UNDISTURBED)
        self.port, self.prompts, self.notes, self.moves = port, [], [], []
        self.in_stroke = self.in_rack = self.slipped = None
        data = PROFILE.model_dump()
        data["table"]["switched"]["port"] = str(path)
        self.parts = SwitchedParts(PROFILE.table.switched, STUDY.inventory, port.bus)
        self.control = TableControl(
            PROFILE.model_validate(data), DynamixelStops, lambda: "", lambda s: time.sleep(s / 20)
        )
        self.fit(Scene(OPEN, 0, ""))
        vision = simulator.perception.vision
        checked = CheckedStations(self, self, self, vision, PROFILE.table, self.fit, lambda s: None)
        stations = SwitchedStations(checked, self.control, self, STUDY.inventory)
        rig = Rig(self, self, stations, self, RealTable(by_hand=False))
        self.trials = TrialRunner(rig, simulator.perception, KEYS, Repeats(), self.notes.append)
        check = part_check(STUDY, PROFILE, None)
        self.checked = Refits(self.trials, rig.table, KEYS, STUDY.inventory, check)
        rig.table.fitted = OPEN

    def fit(self, scene):
        with self.port.lock:
            setting = self.parts.in_place_of(scene.setting)
        self.set(replace(scene, setting=self.slipped or setting))

    def take_tip(self, slot):
        if self.in_rack:
            raise NotStartedError(self.in_rack)
        self.moves.append(f"take {slot}")
        self.parts.rack.held = slot

    def leave_tip(self, slot):
        self.moves.append(f"leave {slot}")
        self.parts.rack.held = None

    def stroke(self, command, trajectory):
        if self.in_stroke:
            self.in_stroke()
        return super().stroke(command, trajectory)

    def ask(self, text):
        self.prompts.append(text)
        self.in_stroke = self.in_rack = self.slipped = None
        self.port.plug(True)
        self.port.bus.power(True)
        self.port.bus.servos[9].jammed = False

    def press_n(self, setting, runner=None):
        (runner or self.trials).arrange(setting)
        return (runner or self.trials).execute(0, PRESS).record.values[0]

    def noted(self, kind):
        return [note.text for note in self.notes if note.kind == kind]


@pytest.fixture
def bench(tmp_path):
    port = BusPort(ServoBus(range(1, 19), lambda: 20 * time.monotonic()), tmp_path / "bus")
    yield (bench := Bench(port, tmp_path / "bus"))
    bench.control.close()
    port.plug(False)


def test_stops_and_tips_change_with_no_prompt_but_the_first_and_give_the_simulators_records(bench):
    plain = simulator_for(STUDY, PROFILE).runner(KEYS)
    soft = replace(stopped(0.008), tool=Tool(1000.0))
    for setting in (OPEN, stopped(0.008), stopped(0.0091), soft, OPEN):
        assert bench.press_n(setting, bench.checked) == pytest.approx(bench.press_n(setting, plain))
    assert [prompt.splitlines()[0] for prompt in bench.prompts] == [RACK_PROMPT]
    assert bench.moves == ["take 0", "leave 0", "take 2", "leave 2", "take 0"]
    assert bench.noted("check")
    assert not bench.noted("visit")


def test_a_stuck_shutter_pauses_the_run_before_any_stroke(bench):
    bench.press_n(OPEN)
    bench.port.bus.servos[9].jammed = True
    assert bench.press_n(stopped(0.008)) == pytest.approx(12, abs=1)
    assert "the plunger stop of station 2" in bench.prompts[1]
    assert (len(bench.prompts), bench.noted("repeat")) == (2, [])


@pytest.mark.parametrize(
    ("trouble", "said"),
    [
        (lambda port: port.plug(False), "is lost"),
        (lambda port: port.bus.power(False), "does not answer"),
        (lambda port: [port.bus.power(on) for on in (False, True)], "has been without power"),
    ],
    ids=["lost link", "power cut", "short power cut"],
)
def test_trouble_in_a_stroke_pauses_the_run_and_the_stroke_is_repeated(bench, trouble, said):
    bench.press_n(stopped(0.008))
    bench.in_stroke = lambda: trouble(bench.port)
    assert bench.press_n(stopped(0.008)) == pytest.approx(12, abs=1)
    assert (len(bench.prompts), len(bench.noted("repeat"))) == (2, 1)
    assert said in bench.prompts[1]


def test_after_a_stop_in_the_rack_no_tip_is_taken_on_trust(bench):
    bench.press_n(OPEN)
    bench.in_rack = "The arm has stopped."
    bench.press_n(replace(OPEN, tool=Tool(1000.0)))
    assert bench.prompts[-1] == bench.prompts[0]
    assert bench.moves == ["take 0", "leave 0", "take 2"]


def test_a_shutter_that_has_slipped_on_its_servo_is_found_by_the_strokes(bench):
    bench.press_n(OPEN, bench.checked)
    bench.slipped = OPEN
    assert bench.press_n(stopped(0.008), bench.checked) == pytest.approx(12, abs=1)
    (found,) = bench.noted("wrong part")
    assert found.startswith("Station 2")
    assert found.endswith("as with no plunger stop.")


def test_a_study_has_only_the_parts_that_the_table_has(tmp_path):
    study = check_study("stage4", tmp_path, robot="ur3e_switched").study
    assert {stock.label for stock in study.inventory.stock.values()} == {
        *("B40", "F60", "K300", "P8", "P9", "T0", "T-short", "T-soft")
    }
    assert with_parts(study, PROFILE, "hardware") == study


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"inventory": "standard"}, "cannot build .* `table.switched`"),
        ({"inventory": {"tips": [{"label": "T0", "stiffness_n_m": 2000}]}}, "'B40'"),
        ({"families": ["relational+occlusion"]}, "no hand for .* a hardship"),
    ],
)
def test_a_study_that_the_table_cannot_set_is_refused(tmp_path, keys, said):
    with pytest.raises(TwinsError, match=said):
        check_study(keys, tmp_path, robot="ur3e_switched", rig="rehearsal")
