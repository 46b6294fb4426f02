"""What a robot's driver makes of the true wrench at the wrist."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from ros2_twins.robot.kinematics import Kinematics
from ros2_twins.robot.profile import Profile
from ros2_twins.trial import Floats
from ros2_twins.worlds.loads import GRAVITY_M_S2


class ForceSensor:
    """The profile's sensor, with the stylus declared as its payload.

    `payload` has each part's mass, and the place of its centre from the point that torques are
    taken about, in the sensor's frame. Whatever else the tool holds has not been declared.
    """

    def __init__(self, profile: Profile, payload: Sequence[tuple[float, Floats]]) -> None:
        self._profile, self._chain = profile, Kinematics(profile.urdf_path, profile.sensor_link)
        self._mass_kg = sum(mass_kg for mass_kg, _ in payload)
        self._moment_kg_m = np.sum([mass_kg * centre_m for mass_kg, centre_m in payload], axis=0)

    def reports(self, angles_rad: Floats, wrenches: Floats) -> Floats:
        """The driver's wrenches (T, 6), from the true ones in the sensor's frame at these poses."""
        turns = self._chain.pose(angles_rad[:, : len(self._chain.joint_names)])[:, :3, :3]
        if not self._profile.wrench_includes_tool:
            gravity = -GRAVITY_M_S2 * turns[:, 2]
            weight = np.hstack([self._mass_kg * gravity, np.cross(self._moment_kg_m, gravity)])
            wrenches = wrenches - weight
        if self._profile.wrench_frame == "base":
            # Franka's sign: the force of the arm on its surroundings.
            wrenches = -np.einsum("tij,tkj->tki", turns, wrenches.reshape(-1, 2, 3)).reshape(-1, 6)
        return wrenches


def mass_beyond_kg(urdf: Path, link: str) -> float:
    """The mass of a URDF's link, and of all that hangs on it."""
    robot, links = ElementTree.parse(urdf).getroot(), [link]
    for name in links:
        hung = robot.findall(f"joint/parent[@link='{name}']/../child")
        links += [child.get("link", "") for child in hung]
    masses = [
        mass for name in links for mass in robot.findall(f"link[@name='{name}']/inertial/mass")
    ]
    return sum(float(mass.get("value", 0)) for mass in masses)
