"""Most of these run on a table made of statics and normal noise, with faults planted in it."""

import json
import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from ros2_twins.errors import TwinsError
from ros2_twins.protocol.evaluator import total_variation
from ros2_twins.protocol.runner import Outcome
from ros2_twins.robot.profile import load_profile
from ros2_twins.study.anchor import draw_anchor
from ros2_twins.study.calibration.file import load_calibration
from ros2_twins.study.calibration.loads import calibration_size, fill_tables, plan_loads
from ros2_twins.study.calibration.measure import calibrate
from ros2_twins.study.calibration.verdict import judge
from ros2_twins.study.file import Study
from ros2_twins.study.loading import load_study
from ros2_twins.study.robot_parts import changed_parts, robot_parts
from ros2_twins.trial import Command, Record
from ros2_twins.worlds.loads import felt, load_n
from ros2_twins.worlds.setting import Cartridge

STUDY = Study(seed=1005, oracle_draws=36)
STROKES = 17 * 36
PROBES = {
    "weigh": (5.5, 0, 0),
    "home": (0, 0.6, 0),
    "marker": (0, 0, 0.7),
    "move": (0, 16, 0),
    "pad": (5.6, 16, 11.2),
}


class Table:
    """`fitted` may change the cartridge that a stroke meets, and `read` what the sensors give."""

    def __init__(self, fitted=None, read=None, limit=None):
        self.fitted, self.read, self.limit = fitted, read, limit
        self.loads, self.commands = 0, []

    def arrange(self, setting):
        self.setting = setting
        self.loads += 1

    def execute(self, slot, command):
        if len(self.commands) == self.limit:
            raise KeyboardInterrupt
        self.commands.append(command)
        if command.station is None:
            mean = np.array(PROBES[command.skill])
        else:
            cartridge = self.setting.cartridges[command.station]
            cartridge = self.fitted(cartridge, command, self.loads) if self.fitted else cartridge
            force_n = load_n(cartridge, command.skill, 0.014)
            mean = np.array([force_n, 16, 14 - force_n / 2])
        values = mean + (mean > 0) * np.random.default_rng(slot).normal(0, (0.25, 0.4, 0.4))
        values = self.read(values, command, slot) if self.read else values
        return Outcome(Record(command.station, tuple(values.tolist())))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "calibration.json"


@pytest.fixture
def measure(path, profile):
    def run(table, study=STUDY, progress=lambda *told: None, **options):
        return calibrate(table, study, profile, "simulation", path, progress, **options)

    return run


@pytest.fixture
def load(path, profile):
    return lambda study=STUDY, robot=profile: load_calibration(str(path), study, robot, "rehearsal")


def raised(calibration):
    return [str(finding) for finding in judge(calibration).findings if finding.level != "ok"]


def edited(profile, section, **keys):
    return profile.model_copy(update={section: getattr(profile, section).model_copy(update=keys)})


def test_stage_4_and_the_shakedown_are_short():
    assert calibration_size(load_study("stage4")) == (4, 1224)
    assert calibration_size(load_study("shakedown")) == (6, 102)


@pytest.mark.parametrize("family", ["material", "context", "relational", "containers"])
def test_all_that_a_stroke_can_feel_is_measured_equally_at_each_station(family):
    study = Study(families=[family], oracle_draws=20, levels=[{"stroke_mm": 12}, {}])
    made = Counter(
        (felt(load.setting.cartridges[command.station], command.skill), command)
        for load in plan_loads(study)
        for _, command in load.strokes
        if command.station is not None
    )
    commands = study.facts().station_commands
    assert made == {(felt(one, c.skill), c): 4 for one in study.cartridges() for c in commands}


def test_a_load_is_split_if_the_lab_is_short_of_a_part():
    cartridges = [Cartridge(0.4, 0.6, 300), Cartridge(0.7, 0.6, 600)]
    tables = fill_tables(cartridges, range(6), lambda some: some.count(cartridges[0]) <= 2)
    assert [table.count(cartridges[0]) for table in tables] == [2, 2, 2]
    assert all(set(held) == set(cartridges) for held in zip(*tables, strict=True))
    with pytest.raises(TwinsError, match=r"no parts for 0\.4 kg"):
        fill_tables(cartridges, range(6), lambda some: cartridges[0] not in some)


def test_a_resume_repeats_no_stroke_and_gives_the_same_records(measure, load, path):
    first, second, told = Table(limit=150), Table(), []
    with pytest.raises(KeyboardInterrupt):
        measure(first)
    with pytest.raises(TwinsError, match=f"lacks {STROKES - 150} records"):
        load()
    resumed = measure(second, progress=lambda done, total, text: told.append((done, total)))
    assert told == [(done, STROKES - 150) for done in range(STROKES - 149)]
    assert (len(second.commands), second.loads) == (STROKES - 150, 5)
    path.unlink()
    whole = measure(Table())
    assert {(e.subject, e.station, s) for e in resumed.entries for s in e.strokes} == {
        (e.subject, e.station, s) for e in whole.entries for s in e.strokes
    }
    path.write_text(json.dumps(json.loads(path.read_text()), sort_keys=True, indent=1))
    assert (raised(whole), load().digest()) == ([], whole.digest())


def test_calibrated_oracles_agree_with_simulating_the_anchor(measure, profile):
    calibration, study = measure(Table()), Study(seed=1005, oracle_draws=16)
    drawn = [draw_anchor(study, profile, study.assignments()[0], c) for c in (calibration, None)]
    truth, simulated_truth = (protocol.truths["development"] for protocol in drawn)
    oracles, simulated = (protocol.oracles for protocol in drawn)
    assert truth.world == simulated_truth.world
    assert 0 < total_variation(oracles.new, simulated.new).mean() < 0.15
    assert np.array_equal(oracles.new, calibration.frequencies(study, truth.world.after))


def test_a_typical_record_is_known_for_any_cartridge_that_feels_like_a_measured_one(measure):
    calibration, lift = measure(Table()), Command(4, "lift", 0, 2.0)
    mean, sd = calibration.typical(STUDY, Cartridge(0.7, 0.123, 456.0), lift)
    assert (mean[0], sd[0]) == pytest.approx((0.7 * 9.81, 0.25), abs=0.1)
    assert calibration.typical(STUDY, Cartridge(0.55, 0.6, 300.0), lift) is None
    mean, _ = calibration.typical(STUDY, None, Command(None, "pad", 0, 1.0))
    assert mean == pytest.approx(PROBES["pad"], abs=0.2)


def test_a_station_that_differs_is_named_refused_and_measured_again_alone(measure, load, path):
    def dragging(cartridge, command, _):
        drags = (command.station, command.skill) == (3, "lift")
        return replace(cartridge, mass_kg=cartridge.mass_kg + 0.1 * drags)

    before = measure(Table(dragging))
    (finding,) = raised(before)
    size = re.match(r"FAIL stations +station 3 .*force_n is (\S+) N higher in a lift", finding)
    assert float(size[1]) == pytest.approx(0.98, abs=0.2)
    with pytest.raises(TwinsError, match=r"station 3 differs.*--station 3 --again"):
        load()
    measure(mended := Table(), station=3, again=True)
    assert Counter(command.station for command in mended.commands) == {3: 12 * 6}
    assert raised(load()) == []
    assert path.with_stem(f"calibration-{before.digest()[:8]}").read_bytes() == before.text()


def test_two_stations_that_differ_do_not_hide_each_other(measure):
    def read(values, command, slot):
        return values + np.array([0, 0, 2.5]) * {1: 1, 4: -1}.get(command.station, 0)

    assert [text[:29] for text in raised(measure(Table(read=read)))] == [
        f"FAIL stations       station {station}" for station in (1, 4)
    ]


def test_a_sure_difference_that_is_too_small_to_matter_passes(measure):
    def read(values, command, slot):
        return values + np.array([0.2, 0, 0]) * (command.station == 2)

    assert raised(measure(Table(read=read), Study(oracle_draws=120))) == []


def test_a_wrong_part_in_one_load_is_named(measure):
    def fitted(cartridge, command, load):
        wrong = (command.station, load) == (5, 2)
        return (
            replace(cartridge, stiffness_n_m=1.6 * cartridge.stiffness_n_m) if wrong else cartridge
        )

    (finding,) = raised(measure(Table(fitted)))
    assert re.match(r"FAIL refits .* press .* at station 5 in load 2 differs.*higher", finding)


@pytest.mark.parametrize(("gain", "level"), [(0.12, "warn"), (0.45, "FAIL")])
def test_a_drift_is_named_and_no_station_is_blamed(measure, gain, level):
    def read(values, command, slot):
        return values * (1 + gain * slot / STROKES * (command.skill == "lift"), 1, 1)

    (finding,) = raised(measure(Table(read=read)))
    assert re.match(f"{level} drift +force_n of a 16 mm lift of 1 kg rose", finding)


def test_a_noisy_channel_is_named(measure):
    def read(values, command, slot):
        noise = np.random.default_rng([1, slot]).normal(0, 1.3) * (command.skill == "press")
        return values + np.array([0, noise, 0])

    (finding,) = raised(measure(Table(read=read)))
    assert re.match("warn noise +travel_mm of a 16 mm press", finding)


def test_parts_that_cannot_be_told_apart_are_named(measure):
    def fitted(cartridge, *_):
        return replace(cartridge, stiffness_n_m=min(cartridge.stiffness_n_m, 600.0))

    unlike, close = raised(measure(Table(fitted)))
    assert re.match(r"warn readings +force_n of a 16 mm press of 1100 N/m is 6\.\d N", unlike)
    assert re.match(r"FAIL separation .* 600 N/m\) and .* 1100 N/m\)", close)


@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (lambda v: 0 * v, "force_n is dead: it reads 0.0 N"),
        (lambda v: np.array([v[0], 16.0 * (v[1] > 0), v[2]]), "travel_mm is dead"),
        (lambda v: v * (1, 1, np.nan), "shift_mm is not a number"),
        (lambda v: v * (1 / 9.81, 1, 1), "force_n reads .* should read about"),
        (lambda v: v * (1000, 1, 1), "force_n reads .* should read about"),
    ],
)
def test_hopeless_readings_stop_it_early_and_never_serve(measure, load, path, spoil, named):
    with pytest.raises(TwinsError, match=f"stopped, because {named}"):
        measure(table := Table(read=lambda values, *_: spoil(values)))
    assert len(table.commands) == 18
    path.unlink()
    measure(Table(read=table.read), stop_early=False)
    with pytest.raises(TwinsError, match=f"cannot serve a study: {named}"):
        load()


def test_what_a_sensor_read_after_it_died_is_measured_again_and_one_glitch_is_kept(measure, load):
    def read(values, command, slot):
        return values * (slot != 20 and slot < 390, 1, 1)

    with pytest.raises(TwinsError, match="force_n"):
        measure(first := Table(read=read))
    assert 390 < len(first.commands) <= 390 + 18
    measure(second := Table())
    assert len(second.commands) < STROKES - 300
    (glitch,) = (s for e in load().entries for s in e.strokes if s.order == 20)
    assert glitch.values[0] == 0
    assert [text[:13] for text in raised(load())] == ["warn glitches"]


def test_one_station_is_judged_alone_then_against_a_second_and_counts_towards_the_table(measure):
    alone = measure(table := Table(), station=4)
    assert {command.station for command in table.commands} == {4}
    assert [text[:13] for text in raised(alone)] == ["warn coverage"]
    higher = Table(read=lambda values, c, _: values + np.array([1.2, 0, 0]) * (c.skill == "press"))
    finding = judge(measure(higher, station=0)).failures[0].text
    assert re.match(r"station (0 .* station 4.*higher|4 .* station 0.*lower) in a press", finding)
    measure(Table(), station=0, again=True)
    assert raised(measure(rest := Table())) == []
    assert len(rest.commands) == STROKES - 2 * 12 * 6


@pytest.mark.parametrize(
    ("options", "message"), [({"station": 6}, "no station 6"), ({"again": True}, "needs --station")]
)
def test_a_request_that_makes_no_sense_writes_nothing(measure, path, options, message):
    with pytest.raises(TwinsError, match=message):
        measure(Table(), **options)
    assert not path.exists()


def test_a_robot_is_never_scored_against_simulated_oracles(measure, path, profile):
    measure(Table())
    with pytest.raises(TwinsError, match="needs measured oracles"):
        load_calibration("", STUDY, profile, "hardware")
    with pytest.raises(TwinsError, match="measured in simulation"):
        load_calibration(str(path), STUDY, profile, "hardware")


def test_only_an_edit_that_changes_records_voids_it_and_that_is_named(measure, load, profile):
    measure(Table())
    harmless = edited(edited(profile, "limits", silence_s=2), "topics", wrench="/other")
    assert load(robot=harmless.model_copy(update={"recovery": "Call us."})).entries
    for robot, named in (
        (edited(profile, "table", pad_m=(0.3, 0.2, 0.1)), "`table.pad_m`"),
        (edited(profile, "topics", camera_info=None), "whether `topics.camera_info`"),
        (profile.model_copy(update={"wrench_frame": "base"}), "`wrench_frame`"),
        (profile.model_copy(update={"urdf": "ur5e_stylus.urdf"}), "the URDF"),
    ):
        with pytest.raises(TwinsError, match=f"differs in {named}"):
            load(robot=robot)
    with pytest.raises(TwinsError, match=r"lacks 432 records, such as of a 12 mm push"):
        load(Study(oracle_draws=36, levels=[{"stroke_mm": 12}]))


def test_a_limit_counts_if_it_shortens_the_tilt_that_weighs():
    profile = load_profile("so101")
    (changed,) = changed_parts(
        robot_parts(profile), edited(profile, "limits", joint_speed_rad_s=0.3)
    )
    assert "tilt" in changed


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"mine": 1}', "not a calibration"), ("", "not a calibration"), ('{"format": 3}', "upgrade")],
)
def test_another_file_is_not_overwritten(measure, path, text, message):
    path.write_text(text)
    with pytest.raises(TwinsError, match=message):
        measure(Table())
    assert path.read_text() == text


def test_the_command_measures_a_station_and_its_check_fails_a_file_of_zeros(twins, tmp_path):
    path = tmp_path / "<b>.json"
    done = twins(
        "calibrate", "oracles", "shakedown", "--simulated", "--station", "1", "--out", path
    )
    assert (done.returncode, "No check has failed so far" in done.stdout) == (0, True), done.stderr
    page = path.with_suffix(".html").read_text()
    assert ("&lt;b&gt;.json" in page, "<b>" in page, page.count("<img")) == (True, False, 9)
    data = json.loads(path.read_text())
    for entry in data["entries"]:
        entry["strokes"][0]["values"] = [0, 0, 0]
    path.write_text(json.dumps(data))
    done = twins("calibrate", "check", path)
    assert (done.returncode, "FAIL readings" in done.stdout) == (1, True), done.stderr
    assert "cannot serve a study" in path.with_suffix(".html").read_text()
