"""A real lens, read from a `sensor_msgs` `CameraInfo`, and its frames as an ideal pinhole's.

The ideal camera has square pixels, no distortion, and its axis through the middle of the frame. It
stands where the real one does, and is turned to look at what the middle of the real frame shows.
Moving the principal point instead would push an off-centre crop out of the picture.
"""

from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from ros2_twins.errors import TwinsError
from ros2_twins.robot.vision import Image
from ros2_twins.trial import Floats

_COEFFICIENTS = {"plumb_bob": (4, 5), "rational_polynomial": (8, 12, 14), "equidistant": (4,)}
_CALIBRATE = (
    "calibrate the camera with ROS's camera_calibration, or take topics.camera_info out of the "
    "profile"
)


class LensError(TwinsError):
    """A `CameraInfo` describes no usable lens, or not that of the frames."""


class Redrawing:
    """Redraws frames so that each pixel shows the point (column, row) that `sources` gives it."""

    def __init__(self, sources: NDArray[Any], border: int) -> None:
        # In fixed point, to 1/32 of a pixel, the maps take less memory and less time.
        columns, rows = np.moveaxis(sources.astype(np.float32), -1, 0)
        self._whole, self._fraction = cv2.convertMaps(columns, rows, cv2.CV_16SC2)
        self._border = border

    def __call__(self, frame: Image) -> Image:
        """The frame (height, width, 3), redrawn."""
        redrawn = cv2.remap(
            frame, self._whole, self._fraction, cv2.INTER_LINEAR, borderMode=self._border
        )
        return np.asarray(redrawn, np.uint8)


@dataclass(frozen=True)
class Lens:
    """`matrix` is K row by row, for frames of `size_px`: after any cropping and binning."""

    size_px: tuple[int, int]
    matrix: tuple[float, ...]
    model: str
    distortion: tuple[float, ...]

    @classmethod
    def of(cls, info: Any) -> Self:
        """Read a `CameraInfo`. Raises `LensError`."""
        matrix = np.array(info.k, float).reshape(3, 3)
        if not matrix.any():
            raise LensError(f"the camera is not calibrated (its K is all zeros); {_CALIBRATE}")
        if not np.isfinite([*info.k, *info.d]).all() or min(matrix[0, 0], matrix[1, 1]) <= 0:
            raise LensError(f"its K or D holds numbers that no lens has; {_CALIBRATE}")
        # K is for the whole sensor. The region is in its pixels, and is binned afterwards.
        roi, bins = info.roi, np.maximum([info.binning_x, info.binning_y], 1)
        whole = (roi.width, roi.height) if roi.width and roi.height else (info.width, info.height)
        matrix[:2, 2] -= np.add((roi.x_offset, roi.y_offset), (bins - 1) / 2)
        matrix[:2] /= bins[:, None]
        width, height = (whole // bins).tolist()
        if not width or not height:
            raise LensError(f"it gives no size of image; {_CALIBRATE}")
        return cls((width, height), tuple(matrix.ravel().tolist()), *_distortion(info))

    @property
    def focal_px(self) -> float:
        """The ideal camera's: the lesser of the two, so that squaring the pixels crops nothing."""
        return min(self.matrix[0], self.matrix[4])

    def check_size(self, width: int, height: int) -> None:
        """Raise `LensError` unless the lens is that of such frames.

        K cannot be scaled to fit, since a camera's other modes may crop as well as shrink.
        """
        if (width, height) != self.size_px:
            raise LensError(
                f"camera_info is for {self.size_px[0]}×{self.size_px[1]} images, and they are "
                f"{width}×{height}; use the size at which the camera was calibrated, or calibrate "
                "it at this one"
            )

    def rectifier(self, focal_px: float) -> Redrawing:
        """From the real frames to the ideal camera's. What the lens does not see is black."""
        build = (
            cv2.fisheye.initUndistortRectifyMap if self._is_fisheye else cv2.initUndistortRectifyMap
        )
        distortion, ideal = np.array(self.distortion), self._ideal(focal_px)
        # K is applied here, because OpenCV would ignore its skew.
        bent = build(np.eye(3), distortion, self._turn(), ideal, self.size_px, cv2.CV_32FC1)
        return Redrawing(cv2.transform(np.dstack(bent), self._k[:2]), cv2.BORDER_CONSTANT)

    def distorter(self, focal_px: float) -> Redrawing:
        """From the ideal camera's frames to the real ones, for a simulated camera."""
        pixels = np.indices(self.size_px).T
        seen = self._rays(pixels.reshape(-1, 2)) @ (self._ideal(focal_px) @ self._turn()).T
        return Redrawing((seen[:, :2] / seen[:, 2:]).reshape(pixels.shape), cv2.BORDER_REPLICATE)

    @property
    def _k(self) -> Floats:
        return np.reshape(self.matrix, (3, 3))

    @property
    def _is_fisheye(self) -> bool:
        return self.model == "equidistant"

    def _ideal(self, focal_px: float) -> Floats:
        column, row = np.subtract(self.size_px, 1) / 2
        return np.array([[focal_px, 0, column], [0, focal_px, row], [0, 0, 1]])

    def _turn(self) -> Floats:
        """The rotation from the real camera's axes to the ideal one's."""
        (forward,) = self._rays(np.subtract([self.size_px], 1) / 2)
        right = np.cross((0, 1, 0), forward)
        axes = np.array([right, np.cross(forward, right), forward])
        return np.asarray(axes / np.linalg.norm(axes, axis=1, keepdims=True))

    def _rays(self, pixels: NDArray[Any]) -> Floats:
        """The directions (N, 3) in which real pixels (N, 2) look."""
        ones, distortion = np.ones(len(pixels)), np.array(self.distortion)
        bent = (np.c_[pixels, ones] @ np.linalg.inv(self._k)[:2].T)[:, None]
        undo = cv2.fisheye.undistortPoints if self._is_fisheye else cv2.undistortPoints
        return np.asarray(np.c_[undo(bent, np.eye(3), distortion)[:, 0], ones])


def _distortion(info: Any) -> tuple[str, tuple[float, ...]]:
    """Drivers pad D with zeros, or leave it empty, so only what is not zero must fit the model."""
    model, given = info.distortion_model, np.trim_zeros(np.array(info.d, float), "b").tolist()
    if not model and not given:
        model = "plumb_bob"
    if model not in _COEFFICIENTS:
        raise LensError(
            f"unknown distortion model {model!r}; calibrate the camera with one of "
            + ", ".join(_COEFFICIENTS)
        )
    for count in _COEFFICIENTS[model]:
        if len(given) <= count:
            return model, (*given, *[0.0] * (count - len(given)))
    raise LensError(f"D has {len(given)} numbers, which is too many for {model}; {_CALIBRATE}")
