"""A robot profile: the arm, its limits, and where the table and the camera stand."""

from pathlib import Path
from typing import Literal, TypeAlias

from pydantic import Field, PositiveFloat, PositiveInt

from ros2_twins import shipped
from ros2_twins.errors import TwinsError
from ros2_twins.settings import Section, read_yaml, validate

STATIONS = 6
Point: TypeAlias = tuple[float, float, float]


class Limits(Section):
    joint_speed_rad_s: PositiveFloat
    workspace_min_m: Point
    workspace_max_m: Point
    force_n: PositiveFloat = 30.0
    """The largest change in force from the start of a motion."""
    silence_s: float = Field(0.5, gt=0, le=5)
    """The longest that the joints or the wrench may stay silent. The camera gets four times it."""


class Topics(Section):
    """Where the robot's own drivers are."""

    trajectory: str
    joints: str
    wrench: str
    image: str


class Table(Section):
    stations_m: tuple[Point, ...] = Field(min_length=STATIONS, max_length=STATIONS)
    pad_m: Point
    marker_m: Point
    park_m: Point
    reset_tolerance_mm: PositiveFloat = 3.0
    """How far from its resting place the camera may find a cap before a trial."""


class Camera(Section):
    eye_m: Point
    target_m: Point
    size_px: tuple[PositiveInt, PositiveInt]
    focal_px: PositiveFloat


class Profile(Section):
    format: Literal[1] = 1
    urdf: str
    tip_link: str
    sensor_link: str
    posture_rad: dict[str, float] = Field(min_length=5, max_length=7)
    topics: Topics
    limits: Limits
    table: Table
    camera: Camera

    @property
    def urdf_path(self) -> Path:
        """`urdf` is absolute, or the name of a shipped file."""
        return shipped.ROOT / "urdf" / self.urdf


def load_profile(name_or_path: str | Path) -> Profile:
    path = shipped.find_config(name_or_path, "robot", "robots")
    profile = validate(Profile, read_yaml(path), path)
    if (beside := path.parent / profile.urdf).is_file():
        return profile.model_copy(update={"urdf": str(beside.resolve())})
    if not profile.urdf_path.is_file():
        raise TwinsError(f"{path}: urdf: there is no file {profile.urdf!r} beside the profile")
    return profile
