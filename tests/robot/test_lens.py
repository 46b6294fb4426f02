"""Frames are drawn with OpenCV's `projectPoints`, and read in millimetres on the table."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from ros2_twins.robot.camera_fit import fit_camera, marks_m
from ros2_twins.robot.lens import Lens, LensError
from ros2_twins.robot.vision import Vision
from ros2_twins.sim.camera import Camera, Scenery
from ros2_twins.trial import Look

K = np.array([[610, 0, 430.0], [0, 590, 222.0], [0, 0, 1]])
SIZE = 800, 480
EYE_M = np.array([0.9, 0.06, 0.2])
AXES = cv2.Rodrigues(np.array([0.2, 0.05, 0.04]))[0] @ [[0, 1, 0], [0, 0, -1], [-1, 0, 0]]
MODELS = {
    "plumb_bob": [-0.32, 0.11, 0.002, -0.003, -0.01],
    "rational_polynomial": [0.5, -0.3, 0.001, 0.002, 0.05, 0.85, -0.2, 0.03],
    "equidistant": [-0.03, 0.02, -0.01, 0.002],
}
FINE = 4  # frames are drawn so many times too large


def camera_info(model="plumb_bob", roi=(0, 0, 0, 0), binning=(0, 0), **changes):
    fields = {
        "width": SIZE[0],
        "height": SIZE[1],
        "k": K.ravel(),
        "d": MODELS.get(model, []),
        "distortion_model": model,
        "binning_x": binning[0],
        "binning_y": binning[1],
        "roi": SimpleNamespace(x_offset=roi[0], y_offset=roi[1], width=roi[2], height=roi[3]),
    }
    return SimpleNamespace(**fields | changes)


def photograph(info, caps_m):
    """The dots and badges, on the whole sensor and then cropped and binned."""
    frame = np.full((FINE * SIZE[1], FINE * SIZE[0], 3), 30, np.uint8)
    square = np.array([[0, -1, -1], [0, -1, 1], [0, 1, 1], [0, 1, -1]])
    project = cv2.fisheye.projectPoints if "equi" in info.distortion_model else cv2.projectPoints
    for i, mark_m in enumerate(marks_m(caps_m)):
        half_m, colour = (0.006, (255, 255, 255)) if i < 8 else (0.0135, (230, 30, 30))
        seen = ((mark_m + half_m * square - EYE_M) @ AXES.T)[:, None]
        pixels = project(seen, np.zeros(3), np.zeros(3), K, np.array(info.d))[0][:, 0]
        corners = np.round(256 * (FINE * (pixels + 0.5) - 0.5)).astype(np.int32)
        cv2.fillConvexPoly(frame, corners, colour, cv2.LINE_AA, shift=8)
    roi, frame = info.roi, cv2.resize(frame, SIZE, interpolation=cv2.INTER_AREA)
    if roi.width:
        frame = frame[roi.y_offset :, roi.x_offset :][: roi.height, : roi.width]
    scales = 1 / np.maximum([info.binning_x, info.binning_y], 1)
    return cv2.resize(frame, None, fx=scales[0], fy=scales[1], interpolation=cv2.INTER_AREA)


def errors_mm(profile, info, rectify, focal_px):
    """The worst of a mark at rest and of a 12 mm shift, and how far off the camera is placed."""
    caps_m = np.array(profile.table.caps_m)
    fit = fit_camera(rectify(photograph(info, caps_m)), caps_m, profile.camera, focal_px)
    vision = Vision(profile.model_copy(update={"camera": fit.camera}))
    moved = rectify(photograph(info, np.add(caps_m, (0, 0.012, 0))))
    shifts_mm = np.array([vision.shift_mm(moved, cap_m) for cap_m in profile.table.caps_m])
    return (
        1000 * np.linalg.norm(fit.offsets_m, axis=1).max(),
        np.abs(shifts_mm - 12).max(),
        1000 * np.linalg.norm(fit.camera.eye_m - EYE_M),
    )


@pytest.mark.parametrize(
    "info",
    [
        *map(camera_info, MODELS),
        camera_info(roi=(20, 200, 760, 240)),
        camera_info(roi=(20, 200, 760, 240), binning=(2, 1)),
    ],
)
def test_a_rectified_frame_is_read_to_a_fraction_of_a_millimetre(profile, info):
    lens = Lens.of(info)
    rest_mm, shift_mm, eye_mm = errors_mm(
        profile, info, lens.rectifier(lens.focal_px), lens.focal_px
    )
    assert max(rest_mm, shift_mm) < 0.3
    assert eye_mm < 10


def test_even_a_milder_lens_is_misread_if_it_is_not_undone(profile):
    info = camera_info(d=[-0.15, 0, 0, 0, 0])
    rest_mm, shift_mm, _ = errors_mm(profile, info, lambda frame: frame, None)
    assert rest_mm > 2
    assert shift_mm > 1


def test_a_binned_pixel_lies_in_the_middle_of_those_that_it_joins():
    lens = Lens.of(camera_info(roi=(100, 20, 600, 400), binning=(2, 4)))
    # Binned pixel (0, 0) joins columns 100 and 101, and rows 20 to 23.
    ray = np.linalg.solve(K, [100.5, 21.5, 1])
    np.testing.assert_allclose(np.reshape(lens.matrix, (3, 3)) @ ray, [0, 0, 1], atol=1e-9)
    assert lens.size_px == (300, 100)


@pytest.mark.parametrize("model", MODELS)
def test_a_simulated_lens_is_undone_into_the_profiles_camera(profile, simulator, model):
    look, (width, height) = Look((0, 1, 2, 3, 4, 5), (0, 1, 2) * 2), profile.camera.size_px
    camera = Camera(profile, simulator.strokes.arm.joint_names, Scenery(look))
    ideal = camera.render(simulator.strokes.parked_rad, (0, 0, 0), 0, (0.012, 0, 0))
    camera.close()
    k = [470, 0, 170, 0, 455, 50, 0, 0, 1]
    lens, focal_px = Lens.of(camera_info(model, width=width, height=height, k=k)), 462
    bent = lens.distorter(focal_px)(ideal)
    vision, cap_m = Vision(profile), profile.table.stations_m[0]
    frame, true_mm = lens.rectifier(focal_px)(bent), vision.shift_mm(ideal, cap_m)
    assert vision.look(frame) == look
    assert vision.shift_mm(frame, cap_m) == pytest.approx(true_mm, abs=0.3)
    assert abs(vision.shift_mm(bent, cap_m) - true_mm) > 1


def test_padded_or_missing_coefficients_are_zeros():
    fisheye = MODELS["equidistant"]
    assert Lens.of(camera_info("equidistant", d=[*fisheye, 0])).distortion == tuple(fisheye)
    assert Lens.of(camera_info("")) == Lens.of(camera_info(d=[0] * 8))


@pytest.mark.parametrize(
    ("info", "said"),
    [
        (camera_info(k=np.zeros(9)), "not calibrated.*take topics.camera_info out"),
        (camera_info(k=-K.ravel()), "no lens has"),
        (camera_info(d=[np.nan] * 5), "no lens has"),
        (camera_info(d=[0.1] * 8), "too many for plumb_bob"),
        (camera_info("omni", d=[0.1]), "'omni'.*plumb_bob, rational_polynomial, equidistant"),
        (camera_info(width=0), "no size"),
        (camera_info(width=1280, height=720), "for 1280×720 images, and they are 800×480"),
    ],
)
def test_a_lens_that_cannot_be_right_is_refused(info, said):
    with pytest.raises(LensError, match=said):
        Lens.of(info).check_size(*SIZE)
