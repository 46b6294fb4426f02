"""What the skills and the camera need of the row of caps."""

import numpy as np

from ros2_twins.robot.profile import PLACES
from ros2_twins.trial import Floats

LEAST_PITCH_M = 0.066
"""Half a cap, the tip at the start of a push, and 2 mm to spare."""
_MOST_TURN_RAD = np.radians(5)


def layout_problem(caps_m: Floats) -> str:
    """Why the caps (8, 3), in the order of `PLACES`, cannot be used; empty if they can."""
    order = np.argsort(caps_m[:, 1])
    gaps_m = np.diff(caps_m[order, 1])
    if gaps_m[i := int(gaps_m.argmin())] < LEAST_PITCH_M:
        return (
            f"{PLACES[order[i]]} and {PLACES[order[i + 1]]} are {1000 * gaps_m[i]:.0f} mm apart "
            f"along y, and the tip needs {1000 * LEAST_PITCH_M:.0f} mm; space them out"
        )
    span = caps_m[order[-1]] - caps_m[order[0]]
    if abs(turn := np.arctan2(span[0], span[1])) > _MOST_TURN_RAD:
        return (
            f"the row is turned {np.degrees(abs(turn)):.0f}° from the base's y axis, along which "
            f"the arm pushes; square it to within {np.degrees(_MOST_TURN_RAD):.0f}°"
        )
    return ""
