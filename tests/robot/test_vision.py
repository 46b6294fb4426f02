import numpy as np
import pytest

from ros2_twins.errors import RigError
from ros2_twins.robot.vision import COLOURS, SHAPES, Vision
from ros2_twins.sim.camera import Camera, Scenery
from ros2_twins.sim.noise import noisy_frame
from ros2_twins.sim.tabletop import JITTERS_M
from ros2_twins.trial import Look


@pytest.mark.parametrize("turn", range(len(COLOURS)))
def test_every_colour_and_shape_is_read_at_every_station(profile, simulator, arm, turn):
    codes = np.arange(6) + turn
    shown = Look(tuple((codes % len(COLOURS)).tolist()), tuple((codes % len(SHAPES)).tolist()))
    camera, rng = Camera(profile, arm.joint_names, Scenery(shown)), np.random.default_rng(turn)
    frames = [camera.render(simulator.strokes.parked_rad, j, None, ()) for j in JITTERS_M]
    camera.close()
    vision = Vision(profile)
    assert {vision.look(noisy_frame(frame, rng)) for frame in frames * 20} == {shown}


@pytest.mark.parametrize("moved_m", [(0, 0, 0), (0.012, 0, 0), (0, 0.009, 0), (0, 0, 0.015)])
def test_a_known_displacement_is_read_to_a_third_of_a_pixel(profile, simulator, arm, moved_m):
    camera, vision = (
        Camera(profile, arm.joint_names, Scenery(Look((0,) * 6, (0,) * 6))),
        Vision(profile),
    )
    read_mm = [
        vision.shift_mm(camera.render(simulator.strokes.parked_rad, (0, 0, 0), i, moved_m), cap)
        for i, cap in enumerate(profile.table.stations_m)
    ]
    camera.close()
    np.testing.assert_allclose(read_mm, 1000 * sum(moved_m), atol=0.67)


def test_a_blind_camera_is_a_rig_failure_and_not_a_reading(profile):
    dark = np.zeros((*profile.camera.size_px[::-1], 3), np.uint8)
    with pytest.raises(RigError, match="no badge"):
        Vision(profile).look(dark)
    with pytest.raises(RigError, match="no dot"):
        Vision(profile).shift_mm(dark, profile.table.pad_m)
