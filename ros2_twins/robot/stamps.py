"""Whether a stream's stamps can be trusted, and which time its messages should carry.

A record is cut from the streams by their stamps, so wrong ones give a plausible wrong number. The
doctor, the sensor nodes and the experiment all judge them with `stamp_problem`.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ros2_twins.errors import TwinsError

SKEW_NS = 100_000_000
"""Beyond this, the tare or the reading slides into the motion."""
JUDGED_NS = 2_000_000_000
"""A running stream is judged over so long, of which a brief stall makes less than half."""

_OTHER_CLOCK_NS = 1_000_000_000
_SYNCHRONISE = "synchronise the clocks with chrony or PTP, and turn use_sim_time off"
_ARRIVAL = (
    ". If the driver's stamps are wrong and its frames prompt, as usb_cam's are, set "
    "`camera_stamps: arrival` in the profile"
)


class FrozenError(TwinsError):
    """A driver is repeating its last sample."""


@dataclass(frozen=True)
class Restamped:
    """A sensor node's notice that it replaced a stamp on `topic` at `time_ns`, and why."""

    topic: str
    time_ns: int
    problem: str


def nanoseconds(time: Any) -> int:
    """Of a `builtin_interfaces` `Time` or `Duration`."""
    return int(time.sec) * 1_000_000_000 + int(time.nanosec)


def skew_text(skew_ns: float) -> str:
    """A stamp less its time of arrival, in words."""
    size = f"{abs(skew_ns) / 1e6:.0f} ms" if abs(skew_ns) < 1e10 else f"{abs(skew_ns) / 1e9:.0f} s"
    return f"{size} {'ahead of' if skew_ns > 0 else 'behind'} this computer's clock"


def stamp_problem(times_ns: Sequence[tuple[int, int]], *, camera: bool = False) -> str:
    """Why messages with these (stamp, arrival) cannot be placed in time, and the fix; or nothing.

    A stall makes some messages late and leaves their stamps right, so lateness counts only if most
    have it. It cannot be told from a slow clock. No stall explains a stamp from the future or a
    step back, so one of those is enough.
    """
    if not times_ns:
        return ""
    stamps_ns, arrivals_ns = np.array(times_ns, np.int64).T
    skews_ns, steps_ns = stamps_ns - arrivals_ns, np.diff(stamps_ns)
    if not stamps_ns.all():
        problem = "stamps are zero; have the driver stamp each sample when it is taken"
    elif (steps_ns <= 0).sum() > 0.1 * len(stamps_ns) or (steps_ns < -SKEW_NS).any():
        return "stamps repeat or go backwards; restart the driver, and run only one"
    elif skews_ns.max() > SKEW_NS:
        problem = f"stamps are {skew_text(skews_ns.max())}; {_SYNCHRONISE}"
    elif (skew_ns := float(np.median(skews_ns))) < -SKEW_NS:
        problem = f"stamps are {skew_text(skew_ns)}; find what delays them, or {_SYNCHRONISE}"
    else:
        return ""
    return problem + _ARRIVAL * camera


class Stamps:
    """Follows one driver's stamps. `by_arrival` is for a camera whose own are known to be wrong."""

    def __init__(self, *, camera: bool = False, by_arrival: bool = False) -> None:
        self._camera, self._by_arrival = camera, by_arrival
        self._recent: deque[tuple[int, int]] = deque()
        self._last_ns = 0
        self._other_clock = False

    def time_ns(self, stamp_ns: int, arrival_ns: int) -> int:
        """The time that a message should carry.

        A stamp from another clock gives way to the arrival, so that the arm's guard and a viewer
        can still place the message. That may hide a delay, so `problem` goes on objecting.

        A repeated stamp raises `FrozenError`: with a fresh one, a dead sensor would look alive.
        """
        if stamp_ns and stamp_ns == self._last_ns:
            raise FrozenError("the driver repeats one stamp")
        advances, self._last_ns = 0 < self._last_ns < stamp_ns, stamp_ns
        if self._by_arrival:
            return arrival_ns
        self._recent.append((stamp_ns, arrival_ns))
        while abs(arrival_ns - self._recent[0][1]) > JUDGED_NS:
            self._recent.popleft()
        skew_ns = stamp_ns - arrival_ns
        # However long a stall lasts, the samples behind it follow on from those before it.
        stalled = advances and skew_ns < 0 and not self._other_clock
        # A skew near the limit must not make the stream jump between two clocks.
        limit_ns = _OTHER_CLOCK_NS // 2 if self._other_clock else _OTHER_CLOCK_NS
        self._other_clock = not stamp_ns or (abs(skew_ns) > limit_ns and not stalled)
        return arrival_ns if self._other_clock else stamp_ns

    def problem(self) -> str:
        """`stamp_problem` of the latest messages. Another thread may ask."""
        return stamp_problem(self._recent.copy(), camera=self._camera)
