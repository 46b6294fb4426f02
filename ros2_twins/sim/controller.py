"""A stand-in for a joint trajectory controller."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from ros2_twins.errors import RigError
from ros2_twins.robot.safety import resample
from ros2_twins.robot.signals import Signal
from ros2_twins.trial import Floats


class Controller:
    """Turns trajectories into targets for `joint_names`, which start at `angles_rad`."""

    def __init__(self, joint_names: Sequence[str], angles_rad: Floats) -> None:
        self._names = list(joint_names)
        self._active = Signal(np.zeros(1, np.int64), angles_rad[None])
        self._waiting: deque[tuple[int, Signal]] = deque()

    def accept(self, names: Sequence[str], trajectory: Signal, start_ns: int) -> None:
        """Replace the old trajectory from `start_ns` on. An empty one stops the arm.

        `names` are its columns. Raises `RigError` for what a real controller would reject.
        """
        if len(trajectory.times_ns):
            if sorted(names) != sorted(self._names):
                raise RigError(f"a trajectory must name exactly {', '.join(self._names)}")
            if (
                not np.isfinite(trajectory.values).all()
                or (np.diff(trajectory.times_ns) <= 0).any()
            ):
                raise RigError("a trajectory needs finite positions and increasing times")
            order = [list(names).index(name) for name in self._names]
            trajectory = trajectory.with_values(trajectory.values[:, order])
        while self._waiting and self._waiting[-1][0] >= start_ns:
            self._waiting.pop()
        self._waiting.append((start_ns, trajectory))

    def target_rad(self, time_ns: int) -> Floats:
        """The angles to aim at by `time_ns`, which must not go back from call to call."""
        while self._waiting and self._waiting[0][0] <= time_ns:
            start_ns, trajectory = self._waiting.popleft()
            later = trajectory.times_ns > 0
            self._active = Signal(
                np.append(start_ns, start_ns + trajectory.times_ns[later]),
                np.vstack([self._at(start_ns), *trajectory.values[later]]),
            )
        return self._at(time_ns)

    def _at(self, time_ns: int) -> Floats:
        if time_ns >= self._active.times_ns[-1]:
            return np.asarray(self._active.values[-1])
        return np.asarray(resample(self._active, np.array([time_ns]))[0])
