"""What a viewer needs to draw the robot, its table and its camera. None of it is hidden.

Every frame's name begins with `twins/`, so that none is taken for one of a driver's.
"""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement, parse, tostring

import cv2
import numpy as np
import scipy  # its parts load when first used

from ros2_twins.robot.kinematics import chain_to
from ros2_twins.robot.profile import Point, Profile
from ros2_twins.robot.vision import projection
from ros2_twins.trial import Floats

BASE_FRAME = "twins/base"
CAMERA_FRAME = "twins/camera"
_ARM = "twins/arm/"
_ROD_RADIUS_M = 0.02
_GREY = "0.6 0.62 0.65 1"


@dataclass(frozen=True)
class Description:
    """A robot profile for the eye. `urdf` has the arm and the camera, and needs no other file."""

    urdf: str
    caps_m: tuple[Point, ...]
    """In the order of `PLACES`."""
    workspace_m: tuple[Point, Point]
    size_px: tuple[int, int]
    pinhole_px: tuple[float, float, float, float]
    """fx, fy, cx and cy."""
    wrench_frame: str
    parked_rad: tuple[float, ...] = ()


def describe(profile: Profile, parked_rad: Iterable[float] = ()) -> Description:
    """The description of a profile whose arm parks at these angles."""
    intrinsic, turn, *_ = cv2.decomposeProjectionMatrix(projection(profile.camera))
    fx, fy, cx, cy = (intrinsic / intrinsic[2, 2])[[0, 1, 0, 1], [0, 1, 2, 2]].round(6).tolist()
    robot = _arm(profile)
    camera = SubElement(robot, "link", name=CAMERA_FRAME)
    camera.append(_visual(Element("box", size="0.06 0.03 0.03"), _origin((0, 0, -0.02), np.eye(3))))
    robot.append(
        _fixed(BASE_FRAME, CAMERA_FRAME, _origin(profile.camera.eye_m, turn.T.astype(float)))
    )
    return Description(
        tostring(robot, encoding="unicode"),
        profile.table.caps_m,
        (profile.limits.workspace_min_m, profile.limits.workspace_max_m),
        profile.camera.size_px,
        (fx, fy, cx, cy),
        BASE_FRAME if profile.wrench_frame == "base" else _ARM + profile.sensor_link,
        tuple(map(float, parked_rad)),
    )


def _arm(profile: Profile) -> Element:
    """Only joints and shapes are copied, so no controller manager can load hardware from it."""
    source, chain = (
        parse(profile.urdf_path).getroot(),
        chain_to(profile.urdf_path, profile.tip_link),
    )
    names = [joint.findall("parent")[0].attrib["link"] for joint in chain] + [profile.tip_link]
    robot = Element("robot", name="twins")
    SubElement(robot, "link", name=BASE_FRAME)
    robot.append(_fixed(BASE_FRAME, _ARM + names[0], Element("origin")))
    for name, onward in zip(names, [*chain, None], strict=True):
        link = SubElement(robot, "link", name=_ARM + name)
        link.extend(list(_shapes(source, name)) or _rod(onward))
    for joint, parent, child in zip(chain, names, names[1:], strict=False):
        # A viewer shows the angle that is reported, even one past a limit.
        kind = "fixed" if joint.get("type") == "fixed" else "continuous"
        copy = SubElement(robot, "joint", name=joint.get("name", ""), type=kind)
        SubElement(copy, "parent", link=_ARM + parent)
        SubElement(copy, "child", link=_ARM + child)
        copy.extend([*joint.findall("origin"), *joint.findall("axis")])
    return robot


def _shapes(source: Element, name: str) -> Iterator[Element]:
    """A link's own, apart from meshes, whose files a bag could not bring along."""
    colours = {
        material.get("name"): colour.get("rgba", _GREY)
        for material in source.iter("material")
        for colour in material.findall("color")
    }
    links = (link for link in source.findall("link") if link.get("name") == name)
    for visual in (visual for link in links for visual in link.findall("visual")):
        rgba = next((colours.get(m.get("name"), _GREY) for m in visual.findall("material")), _GREY)
        for shape in visual.findall("geometry/*"):
            if shape.tag in ("box", "cylinder", "sphere"):
                yield _visual(shape, next(visual.iter("origin"), Element("origin")), rgba)


def _rod(onward: Element | None) -> list[Element]:
    """What stands for a link with no shape: a cylinder from its origin to the next joint."""
    origin = None if onward is None else onward.find("origin")
    end_m = np.array(("0 0 0" if origin is None else origin.get("xyz", "0 0 0")).split(), float)
    if (length_m := float(np.linalg.norm(end_m))) < 1e-3:
        return []
    pitch, yaw = np.arccos(end_m[2] / length_m), np.arctan2(end_m[1], end_m[0])
    rod = Element("cylinder", radius=str(_ROD_RADIUS_M), length=_text([length_m]))
    return [_visual(rod, Element("origin", xyz=_text(end_m / 2), rpy=_text([0, pitch, yaw])))]


def _visual(shape: Element, origin: Element, rgba: str = _GREY) -> Element:
    visual = Element("visual")
    visual.append(origin)
    SubElement(visual, "geometry").append(shape)
    SubElement(SubElement(visual, "material", name=rgba), "color", rgba=rgba)
    return visual


def _fixed(parent: str, child: str, origin: Element) -> Element:
    joint = Element("joint", name=f"{child}_mount", type="fixed")
    joint.extend([Element("parent", link=parent), Element("child", link=child), origin])
    return joint


def _origin(position_m: Iterable[float], rotation: Floats) -> Element:
    with warnings.catch_warnings(action="ignore"):  # in gimbal lock, any of the answers will do
        rpy_rad = scipy.spatial.transform.Rotation.from_matrix(rotation).as_euler("xyz")
    return Element("origin", xyz=_text(position_m), rpy=_text(rpy_rad))


def _text(numbers: Iterable[float]) -> str:
    return " ".join(f"{number:.9f}" for number in numbers)
