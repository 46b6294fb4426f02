"""Forward and inverse kinematics of a serial arm, read from its URDF."""

from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import scipy  # its parts load when first used, which most nodes never do

from ros2_twins.errors import TwinsError, UnknownNameError
from ros2_twins.trial import Floats


@dataclass(frozen=True, eq=False)
class _Joint:
    name: str
    origin: Floats  # (4, 4), from the previous moving joint
    cross: Floats  # (4, 4), the cross-product matrix of the axis
    lower_rad: float
    upper_rad: float
    effort_n_m: float


class Arm:
    """The chain of revolute joints from a URDF's root to its tip link."""

    def __init__(self, urdf: Path, tip_link: str) -> None:
        self._joints: list[_Joint] = []
        self._tip = np.eye(4)
        for element in chain_to(urdf, tip_link):
            self._tip = self._tip @ _origin(element)
            if element.get("type") != "fixed":
                self._joints.append(_revolute(element, self._tip))
                self._tip = np.eye(4)
        self.joint_names = tuple(joint.name for joint in self._joints)
        self.lower_rad = np.array([joint.lower_rad for joint in self._joints])
        self.upper_rad = np.array([joint.upper_rad for joint in self._joints])
        self.effort_n_m = np.array([joint.effort_n_m for joint in self._joints])
        # Rodrigues: a joint moves the frame by origin × (I + sin θ K + (1 − cos θ) K²).
        self._origins = np.array([joint.origin for joint in self._joints])
        crosses = np.array([joint.cross for joint in self._joints])
        self._by_sin = self._origins @ crosses
        self._by_versin = self._by_sin @ crosses

    def pose(self, angles_rad: Floats) -> Floats:
        """The tip's pose (..., 4, 4) in the base frame, for angles (..., joints)."""
        angles = angles_rad[..., None, None]
        steps = self._origins + np.sin(angles) * self._by_sin
        steps += (1 - np.cos(angles)) * self._by_versin
        pose = self._tip
        for i in reversed(range(len(self._joints))):
            pose = steps[..., i, :, :] @ pose
        return pose

    def position(self, angles_rad: Floats) -> Floats:
        return self.pose(angles_rad)[..., :3, 3]

    def jacobian(self, angles_rad: Floats) -> Floats:
        """How the tip moves with each joint: (joints, 3), in metres a radian."""
        steps = 1e-6 * np.eye(len(angles_rad))
        return (self.position(angles_rad + steps) - self.position(angles_rad - steps)) / 2e-6

    def solve(self, position_m: Floats, rotation: Floats, near_rad: Floats) -> Floats:
        """The angles closest to `near_rad` that put the tip at a pose.

        The position must be met to 0.05 mm. The rotation gives way to it, as it must on an arm
        with five joints.
        """

        def error(angles: Floats, weight: float) -> Floats:
            pose = self.pose(angles)
            place, turn = pose[:3, 3] - position_m, (pose[:3, :3] - rotation).ravel()
            return np.concatenate([weight * place, 0.1 * turn, 1e-4 * (angles - near_rad)])

        start = np.clip(near_rad, self.lower_rad, self.upper_rad)
        for weight in (1.0, 100.0):  # the rotation first, or it is lost in a narrow valley
            bounds = self.lower_rad, self.upper_rad
            start = scipy.optimize.least_squares(error, start, bounds=bounds, args=(weight,)).x
        if np.linalg.norm(self.position(start) - position_m) > 5e-5:
            raise TwinsError(
                f"the arm cannot reach {np.round(position_m, 3).tolist()} m; "
                "move that part of the table in the robot profile"
            )
        return start


def chain_to(urdf: Path, tip_link: str, key: str = "tip_link") -> list[ElementTree.Element]:
    """The joints from the URDF's root to a link, which the profile names under `key`."""
    try:
        joints = ElementTree.parse(urdf).getroot().findall("joint")
    except ElementTree.ParseError as error:
        raise TwinsError(f"{urdf} is not a valid URDF: {error}") from None
    by_child = {_attribute(joint, "child", "link", ""): joint for joint in joints}
    if b"<xacro:" in urdf.read_bytes():
        raise TwinsError(f"{urdf} is a xacro file; expand it with `xacro FILE > arm.urdf` first")
    if tip_link not in by_child:
        raise UnknownNameError(key, tip_link, by_child)
    chain, link = [], tip_link
    while link in by_child:
        chain.append(by_child.pop(link))
        link = _attribute(chain[-1], "parent", "link", "")
    return chain[::-1]


def _attribute(joint: ElementTree.Element, tag: str, name: str, default: str) -> str:
    element = joint.find(tag)
    return default if element is None else element.get(name, default)


def _vector(joint: ElementTree.Element, tag: str, name: str, default: str) -> Floats:
    return np.array(_attribute(joint, tag, name, default).split(), dtype=float)


def _origin(joint: ElementTree.Element) -> Floats:
    origin = np.eye(4)
    origin[:3, :3] = scipy.spatial.transform.Rotation.from_euler(
        "xyz", _vector(joint, "origin", "rpy", "0 0 0")
    ).as_matrix()
    origin[:3, 3] = _vector(joint, "origin", "xyz", "0 0 0")
    return origin


def _revolute(joint: ElementTree.Element, origin: Floats) -> _Joint:
    if joint.get("type") not in ("revolute", "continuous"):
        raise TwinsError(f"joint {joint.get('name')} is {joint.get('type')}; it must be revolute")
    axis = _vector(joint, "axis", "xyz", "1 0 0")
    x, y, z = axis / np.linalg.norm(axis)
    cross = np.zeros((4, 4))
    cross[:3, :3] = [[0, -z, y], [z, 0, -x], [-y, x, 0]]
    lower, upper = _vector(joint, "limit", "lower", "-inf"), _vector(joint, "limit", "upper", "inf")
    # Exporters write an effort of 0 where none was given.
    effort = float(_attribute(joint, "limit", "effort", "0")) or np.inf
    return _Joint(joint.get("name", ""), origin, cross, float(lower[0]), float(upper[0]), effort)
