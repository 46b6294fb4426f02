import numpy as np
import pytest

from ros2_twins.keys import Keys
from ros2_twins.robot.skills import MS, READ_NS
from ros2_twins.sim.rehearsal import Rehearsal
from ros2_twins.study.loading import load_study
from ros2_twins.trial import Command, Look
from ros2_twins.worlds.disturbances import Disturbances
from ros2_twins.worlds.setting import Cartridge, Setting

SOUND = Setting(Look((0,) * 6, (0,) * 6), (Cartridge(0.7, 1.1, 600.0),) * 6)
PRESS, MARKER = Command(2, "press", 0, 2.0), Command(None, "marker", 0, 1.0)


@pytest.fixture
def rig_with(simulator):
    def build(**sizes):
        rig = simulator.runner(Keys(1000, "disturbed"), Disturbances(**sizes))
        rig.arrange(SOUND)
        return rig

    return build


def means(rig, command, slots):
    return np.mean([rig.execute(slot, command).record.values for slot in slots], axis=0)


def test_wear_softens_a_spring_as_the_slots_pass(rig_with):
    worn, new = rig_with(wear_percent_per_100_trials=10), rig_with()
    assert worn.execute(49, PRESS).record == new.execute(49, PRESS).record
    ratio = means(worn, PRESS, range(200, 220))[0] / means(new, PRESS, range(200, 220))[0]
    assert ratio == pytest.approx((1 / 600 + 1 / 2000) / (1 / (0.81 * 600) + 1 / 2000), abs=0.02)


def test_wear_follows_the_slot_of_a_shared_trial_and_not_its_draw(rig_with):
    worn, new = rig_with(wear_percent_per_100_trials=10), rig_with()
    assert worn.execute(0, PRESS, 2**52).record == new.execute(0, PRESS, 2**52).record
    assert (
        worn.execute(200, PRESS, 0).record.values[0] < new.execute(200, PRESS, 0).record.values[0]
    )


def test_the_force_gain_drifts(rig_with):
    drifted = means(rig_with(force_drift_percent_per_100_trials=5), PRESS, range(195, 206))
    assert drifted[0] / means(rig_with(), PRESS, range(195, 206))[0] == pytest.approx(1.1, abs=0.02)


def test_the_camera_sees_the_table_drift(rig_with):
    drifted = means(rig_with(table_drift_mm_per_100_trials=1), MARKER, range(100, 200))
    assert means(rig_with(), MARKER, range(100, 200))[2] + 0.2 < drifted[2] < 1.5


def test_latency_puts_older_values_under_the_same_stamps(rig_with):
    late, prompt = (rig.execute(0, PRESS) for rig in (rig_with(latency_ms=100), rig_with()))
    assert np.array_equal(late.sensed.joints.times_ns, prompt.sensed.joints.times_ns)
    np.testing.assert_allclose(
        late.sensed.joints.values[4:], prompt.sensed.joints.values[:-4], atol=1e-3
    )


def test_a_dropped_frame_is_made_up_for_by_a_later_one(rig_with):
    rig, times_ns = rig_with(dropped_frames_percent=30), []
    for slot in range(200):
        times_ns.append(rig.execute(slot, PRESS).sensed.frames.times_ns.item())
    assert min(times_ns) == READ_NS[1]
    assert np.mean(np.greater(times_ns, READ_NS[1])) == pytest.approx(0.3, abs=0.1)


def test_a_rehearsals_readings_are_late_uneven_and_in_order(profile, simulator):
    sizes = Disturbances(latency_ms=50, jitter_ms=40, dropped_frames_percent=50)
    rehearsal = Rehearsal(profile, simulator.strokes, sizes, frame_rate_hz=40)
    readings = [reading for _ in range(600) for reading in rehearsal.step()]
    stamps_ns = [reading.stamp_ns for reading in readings if reading.sensor == "joints"]
    delays_ms = np.divide(stamps_ns, MS) - 25 * np.arange(1, len(stamps_ns) + 1)
    assert 49.9 < delays_ms.min() < 60 < 80 < delays_ms.max() < 90
    assert (np.diff(stamps_ns) > 0).all()
    frames = sum(reading.sensor == "image" for reading in readings)
    assert frames / len(stamps_ns) == pytest.approx(0.5, abs=0.12)


def test_a_hurried_rehearsal_spares_frames_and_no_samples(profile, simulator):
    rehearsal = Rehearsal(profile, simulator.strokes)
    sensors = [reading.sensor for _ in range(240) for reading in rehearsal.step(hurried=True)]
    assert [sensors.count(sensor) for sensor in ("joints", "wrench", "image")] == [80, 80, 4]


def test_the_disturbed_study_is_the_quickstart_in_all_else():
    differences = load_study("quickstart").differences(load_study("disturbed"))
    keys = {difference.split()[0] for difference in differences}
    disturbances = (f"disturbances.{name}" for name in Disturbances.model_fields)
    assert keys == {"name", *disturbances} - {"disturbances.spoiled_trials_percent"}
