"""The force limit and the watchdogs of an arm that moves in real time."""

import math
import time
from collections.abc import Callable

import numpy as np

from ros2_twins.robot.profile import Limits
from ros2_twins.trial import Floats

JOINTS, WRENCH, CAMERA, ORDERS = "joints", "wrench", "camera", "orders"
HEARTBEAT_SILENCE_S = 3.0
RETREAT_SHARE = 0.25
"""An arm that is enabled under load may add this share of the force limit to it."""


class Watchdog:
    """Its clock is steady, so that setting the computer's time neither trips nor blinds it."""

    def __init__(
        self, limits: Limits, *, sensors: bool, clock_s: Callable[[], float] = time.monotonic
    ) -> None:
        self._clock_s = clock_s
        silence_s = limits.silence_s
        self._allowed_s = {JOINTS: silence_s, WRENCH: silence_s, CAMERA: 4 * silence_s}
        if not sensors:
            self._allowed_s.clear()
        self._allowed_s[ORDERS] = HEARTBEAT_SILENCE_S
        self._heard_s: dict[str, float] = {}
        self._suspects: set[str] = set()

    def heard(self, source: str) -> None:
        """Note that a source has just been heard from."""
        self._heard_s[source] = self._clock_s()
        self._suspects.discard(source)

    def silence(self) -> str:
        """What is silent now, or nothing."""
        return next(map(self._describe, self._silent()), "")

    def alarm(self) -> str:
        """What was silent at the last call too.

        After a stall of our own, everything seems silent until the waiting messages are read.
        """
        silent = self._silent()
        confirmed = [source for source in silent if source in self._suspects]
        self._suspects = set(silent)
        return next(map(self._describe, confirmed), "")

    def _silent(self) -> list[str]:
        now_s = self._clock_s()
        return [
            source
            for source, allowed_s in self._allowed_s.items()
            if now_s - self._heard_s.get(source, -math.inf) > allowed_s
        ]

    def _describe(self, source: str) -> str:
        if source == ORDERS:
            return f"no heartbeat from the node that gives orders for {HEARTBEAT_SILENCE_S:g} s"
        if source not in self._heard_s:
            return f"nothing has come from the {source}"
        return f"the {source} went silent for over {self._allowed_s[source]:g} s"


class ForceLimit:
    """Measures from the last reading in free air.

    Measured from each new start, an arm stopped at the limit could push as hard again, and backing
    away would count as an excess.
    """

    def __init__(self, limits: Limits) -> None:
        self._limit_n = self._allowed_n = limits.force_n
        self._latest_n: Floats | None = None
        self._free_n: Floats | None = None

    def exceeded_by(self, force_n: Floats) -> bool:
        """Take in a force (3,), and return whether the arm must stop."""
        self._latest_n = force_n
        self._allowed_n = min(self._allowed_n, self._room_n())
        return self.load_n() > self._allowed_n

    def tare(self) -> None:
        """Call this only while the tool touches nothing."""
        self._free_n, self._allowed_n = self._latest_n, self._limit_n

    def resume(self) -> None:
        """Accept the present load. The allowance shrinks back to the limit as the load falls."""
        if self._free_n is None:
            self.tare()
        self._allowed_n = self._room_n()

    def _room_n(self) -> float:
        return max(self._limit_n, self.load_n() + RETREAT_SHARE * self._limit_n)

    def load_n(self) -> float:
        """How far the force is from that in free air."""
        if self._latest_n is None or self._free_n is None:
            return 0.0
        return float(np.linalg.norm(self._latest_n - self._free_n))
