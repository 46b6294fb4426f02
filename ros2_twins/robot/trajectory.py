"""A joint trajectory with velocities, which a controller joins by cubic splines."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ros2_twins.arrays import Array
from ros2_twins.robot.signals import Signal
from ros2_twins.trial import Floats

CHORD_RAD = 0.02  # over such a turn, a tip 1 m from the axis strays 0.05 mm from a straight line
_MOST_BRAKING_STEPS = 40


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Angles and their velocities (points, joints), at times from its start."""

    times_ns: Array
    angles_rad: Floats
    velocities_rad_s: Floats

    @classmethod
    def along(cls, points: Signal, braking_rad_s2: float) -> Self:
        """The cubic B-spline of evenly timed points, from rest to rest.

        Its acceleration has no steps and is at most the points' own, which a curve through every
        point would exceed. If the points end in motion, it runs on and brakes.
        """
        angles, step_ns = list(points.values), int(points.times_ns[1] - points.times_ns[0])
        step_s = step_ns * 1e-9
        with np.errstate(all="ignore"):  # `check_trajectory` refuses what is not finite
            last = angles[-1] - angles[-2]
            steps = np.ceil(np.abs(last).max() / (braking_rad_s2 * step_s**2))
            for share in np.linspace(1, 0, 1 + int(min(_MOST_BRAKING_STEPS, steps)))[1:]:
                angles.append(angles[-1] + share * last)
            smooth, velocities = np.array(angles), np.zeros((len(angles), len(last)))
            velocities[1:-1] = (smooth[2:] - smooth[:-2]) / (2 * step_s)
            smooth[1:-1] += np.diff(smooth, 2, axis=0) / 6
        added_ns = step_ns * np.arange(1, len(angles) - len(points.times_ns) + 1)
        return cls(np.append(points.times_ns, points.times_ns[-1] + added_ns), smooth, velocities)

    @classmethod
    def to(cls, angles_rad: Floats, time_ns: int) -> Self:
        """One point, at which the arm is to be at rest."""
        return cls(np.array([time_ns]), angles_rad[None], np.zeros((1, len(angles_rad))))

    @property
    def duration_ns(self) -> int:
        """When its last point is due."""
        return int(self.times_ns[-1])

    def since(self, time_ns: int) -> "Trajectory":
        """Its points from that time on, and at least the last."""
        kept = self.times_ns >= min(time_ns, self.duration_ns)
        return Trajectory(self.times_ns[kept], self.angles_rad[kept], self.velocities_rad_s[kept])

    def at(self, times_ns: Array) -> Floats:
        """The angles (times, joints). They are held beyond the ends."""
        place = np.interp(times_ns, self.times_ns, np.arange(len(self.times_ns)))
        segment = np.minimum(place.astype(int), len(self.times_ns) - 2)
        share = (place - segment)[:, None]
        linear, square, cube = (part[segment] for part in self._coefficients())
        return np.asarray(
            self.angles_rad[segment] + share * (linear + share * (square + share * cube))
        )

    def swept(self) -> Floats:
        """The points, and enough poses between them that straight lines may join those."""
        turn_rad = np.abs(np.diff(self.angles_rad, axis=0)).max()
        parts, last = max(1, int(np.ceil(turn_rad / CHORD_RAD))), len(self.times_ns) - 1
        places = np.linspace(0, last, last * parts + 1)
        return self.at(np.interp(places, np.arange(last + 1), self.times_ns))

    def peaks(self) -> tuple[Floats, Floats]:
        """Each joint's greatest speed and acceleration, between the points as well as at them."""
        linear, square, cube = self._coefficients()
        steps_s = np.diff(self.times_ns)[:, None] * 1e-9
        turning = np.divide(-square, 3 * cube, out=np.zeros(cube.shape), where=cube != 0).clip(0, 1)
        between = (linear + turning * (2 * square + 3 * cube * turning)) / steps_s
        speeds = np.abs(np.vstack([between, self.velocities_rad_s]))
        accelerations = np.maximum(np.abs(2 * square), np.abs(2 * square + 6 * cube)) / steps_s**2
        return speeds.max(axis=0), accelerations.max(axis=0)

    def _coefficients(self) -> tuple[Floats, Floats, Floats]:
        """Of s, s² and s³ in each segment (segments, joints), with s from 0 to 1."""
        steps_s, turns = np.diff(self.times_ns)[:, None] * 1e-9, np.diff(self.angles_rad, axis=0)
        first, last = self.velocities_rad_s[:-1] * steps_s, self.velocities_rad_s[1:] * steps_s
        return first, 3 * turns - 2 * first - last, first + last - 2 * turns
