import numpy as np

from ros2_twins.robot.skills import READ_NS, TARE_NS


def test_a_stroke_is_a_straight_line_of_the_studys_length(arm, simulator, facts, study):
    for command in (c for c in facts.commands if c.station is not None):
        strokes = simulator.strokes
        moved_m = arm.position(strokes.trajectory(command).values) - strokes.start_m(command)
        direction = np.array(strokes.skill(command).direction)
        np.testing.assert_allclose(moved_m, np.outer(moved_m @ direction, direction), atol=1e-4)
        assert abs(1000 * moved_m[-1] @ direction - study.levels[0].stroke_mm) < 0.1


def test_every_stroke_keeps_one_timetable_and_rests_while_sensors_are_read(simulator, facts):
    strokes = [simulator.strokes.trajectory(command) for command in facts.commands]
    assert len({stroke.times_ns.tobytes() for stroke in strokes}) == 1
    for stroke in strokes:
        assert not np.ptp(stroke.values[stroke.times_ns <= TARE_NS[1]], axis=0).any()
        assert not np.ptp(stroke.values[stroke.times_ns >= READ_NS[0]], axis=0).any()
