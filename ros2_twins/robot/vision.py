"""Reading the table from camera frames with OpenCV.

The dots on the caps, and the badges under them, face the camera in one vertical plane, and every
skill moves a cap within that plane. One homography therefore turns pixels into millimetres, the
same for every station and skill.
"""

from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from ros2_twins.errors import RigError
from ros2_twins.robot.profile import Camera, Point, Profile
from ros2_twins.trial import Floats, Look

Image: TypeAlias = NDArray[np.uint8]

COLOURS = ("red", "yellow", "green", "cyan", "blue", "magenta")  # 60° of hue apart
SHAPES = ("square", "disc", "diamond")
DOT_OFFSET_M = (0.0265, 0.0, 0.0)  # from the centre of a cap
BADGE_OFFSET_M = (0.0205, 0.0, -0.041)

_FILLS = np.array([1.0, np.pi / 4, 0.5])  # the share of its bounding box that each shape covers
_DOT_REACH_M = 0.036
_BADGE_REACH_M = 0.026
_DOT_THRESHOLD = 200


def projection(camera: Camera) -> Floats:
    """The pinhole matrix (3, 4) from the base frame to pixels (column, row, 1)."""
    eye = np.array(camera.eye_m)
    forward = np.array(camera.target_m) - eye
    right = np.cross(forward, (0, 0, 1))
    axes = np.array([right, np.cross(forward, right), forward])
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    (width, height), focal = camera.size_px, camera.focal_px
    intrinsic = np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])
    return np.asarray(intrinsic @ np.c_[axes, -axes @ eye])


class Vision:
    """Finds the badges and the dots."""

    def __init__(self, profile: Profile) -> None:
        self._projection = projection(profile.camera)
        self._badges = [
            self._region(np.add(cap, BADGE_OFFSET_M), _BADGE_REACH_M)
            for cap in profile.table.stations_m
        ]
        self._dots: dict[Point, tuple[tuple[slice, slice], Floats]] = {}

    def look(self, frame: Image) -> Look:
        colours, shapes = [], []
        for station, region in enumerate(self._badges):
            hsv = cv2.cvtColor(frame[region], cv2.COLOR_RGB2HSV)
            chroma = (hsv[..., 2] - _whiteness(frame[region])).astype(float)
            cover = np.clip((chroma / max(chroma.max(), 1) - 0.1) / 0.8, 0, 1)
            if chroma.max() < 60 or cover.sum() < 20:
                raise RigError(f"the camera sees no badge at station {station}")
            colours.append(round(int(hsv[..., 0].flat[chroma.argmax()]) / 30) % len(COLOURS))
            shapes.append(_shape(cover))
        return Look(tuple(colours), tuple(shapes))

    def shift_mm(self, frame: Image, cap_m: Point) -> float:
        """How far the dot of the cap that rests at `cap_m` is from its resting place."""
        if cap_m not in self._dots:
            rest = np.add(cap_m, DOT_OFFSET_M)
            to_pixels = np.c_[self._projection[:, 1:3], self._projection @ np.r_[rest, 1]]
            self._dots[cap_m] = self._region(rest, _DOT_REACH_M), np.linalg.inv(to_pixels)
        (rows, columns), to_plane = self._dots[cap_m]
        white = _whiteness(frame[rows, columns])
        core = (white > _DOT_THRESHOLD).astype(np.uint8)
        if core.sum() < 4:
            raise RigError(f"the camera sees no dot near {list(cap_m)} m")
        # Weighting the dot's blurred edge by its brightness places it to a fraction of a pixel.
        weights = cv2.dilate(core, np.ones((3, 3), np.uint8)) * np.maximum(white - 40.0, 0)
        moments = cv2.moments(weights)
        column, row = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
        sideways, up, scale = to_plane @ (columns.start + column, rows.start + row, 1)
        return float(1000 * np.hypot(sideways, up) / abs(scale))

    def _region(self, centre_m: Floats, reach_m: float) -> tuple[slice, slice]:
        corners = centre_m + reach_m * np.array([[0, -1, 1], [0, 1, -1]])
        pixels = np.c_[corners, np.ones(2)] @ self._projection.T
        (left, top), (right, bottom) = np.sort(pixels[:, :2] / pixels[:, 2:], axis=0).clip(0)
        return slice(int(top), int(bottom) + 2), slice(int(left), int(right) + 2)


def _whiteness(pixels: Image) -> Image:
    """Each pixel's least channel. `min(axis=2)` is many times slower."""
    return np.asarray(np.minimum(np.minimum(pixels[..., 0], pixels[..., 1]), pixels[..., 2]))


def _shape(cover: Floats) -> int:
    """The shape whose fill is nearest, from each pixel's share that the badge covers."""
    fill = cover.sum() / (cover.max(axis=0).sum() * cover.max(axis=1).sum())
    return int(np.abs(_FILLS - fill).argmin())
