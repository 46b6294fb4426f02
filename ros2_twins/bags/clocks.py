"""Which clock times a topic: its header stamps if they can, or else the recorder's."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ros2_twins.bags.storage import BagError
from ros2_twins.errors import UnknownNameError
from ros2_twins.robot.stamps import SKEW_NS

Times = NDArray[np.int64]
AUTO, HEADER, RECEIVE = CLOCKS = ("auto", "header", "receive")
NAMES = {HEADER: "header stamps", RECEIVE: "the recorder's receive times"}
UNSTAMPED = -(2**63)
GAP = 1.5
"""A step of up to so many usual steps is never a gap."""
_NEIGHBOURS, _RECURRING, _ENOUGH_STEPS = 12, 3, 400
# A simulated clock starts at 1970, so it lies decades from a wall clock.
_OTHER_CLOCK_NS = 365 * 86_400 * 10**9


def check_clock(clock: str) -> None:
    if clock not in CLOCKS:
        raise UnknownNameError("clock", clock, CLOCKS)


def stamp_of(message: Any) -> int:
    try:
        stamp = message.header.stamp
        time_ns: int = stamp.sec * 1_000_000_000 + stamp.nanosec
    except AttributeError:
        return UNSTAMPED
    return time_ns if abs(time_ns) < 2**62 else UNSTAMPED


def usual_step(times: Times) -> int:
    """The median step forward, or 0 if time never advances."""
    steps = np.diff(times)
    steps = steps[steps > 0]
    return int(np.quantile(steps, 0.5, method="lower")) if len(steps) else 0


class Cadence(NamedTuple):
    period: float
    """The mean step between breaks, or 0 if time never advances."""
    gaps: NDArray[np.bool_]
    """(N − 1,): the steps at which samples are missing."""
    stops: NDArray[np.bool_]
    """(N − 1,): the steps at which the clock stands still."""


def cadence(times: NDArray[Any]) -> Cadence:
    """The period and the breaks of N times, which may be jittered or rounded.

    After a gap every sample is late for the old schedule. A long step that comes from jitter,
    rounding or late delivery is made up by its neighbours.
    """
    steps = np.diff(times).astype(float)
    if not (steps > 0).any():
        return Cadence(0, steps > 0, steps == 0)
    median = float(np.quantile(steps[steps > 0], 0.5, method="lower"))
    forward = steps[steps >= 0]
    strict = _settled(steps, median, forward[forward <= GAP * median].mean())
    # Rounding can lengthen so many steps that the period is not their median.
    mean = max(forward[forward <= 2.5 * median].mean(), median * (forward > 0).mean())
    lenient = _settled(steps, median, mean)
    if (strict.gaps & ~lenient.gaps).sum() < _RECURRING:
        return strict
    # Frequent losses look like that too, but their lateness adds up with the number of steps.
    late = np.r_[0, np.cumsum(steps - lenient.period)]
    stretch = np.r_[0, np.cumsum(lenient.gaps | lenient.stops | (steps < 0))]

    if len(steps) < _ENOUGH_STEPS:  # too few to see that, but rounding stays within one tick
        starts = np.flatnonzero(np.diff(stretch, prepend=-1))
        spread = np.maximum.reduceat(late, starts) - np.minimum.reduceat(late, starts)
        return strict if spread.max() > 1.2 * median else lenient

    def drift(span: int) -> float:
        change = (late[span:] - late[:-span])[stretch[span:] == stretch[:-span]]
        return float(np.mean(change**2)) if len(change) else np.inf

    return strict if drift(24) >= max(2 * drift(6), 0.3 * median**2) else lenient


def _settled(steps: NDArray[np.float64], median: float, period: float) -> Cadence:
    """From a first period. Each break that is found sharpens it, which may show more."""
    for _ in range(10):
        late = np.r_[0, np.cumsum(np.where(steps < 0, 0, steps / period - 1))]
        gaps = _lasting(late, steps > GAP * min(median, period))
        stops = _lasting(-late, steps == 0)
        before, period = period, float(steps[(steps >= 0) & ~gaps & ~stops].mean())
        if period == before:
            break
    return Cadence(period, gaps, stops)


def _lasting(late: NDArray[np.float64], steps: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Those of the steps after which every nearby sample is later than any before."""
    at, last = np.flatnonzero(steps), len(late) - 1
    before, after = late[at], late[at + 1]
    for k in range(1, _NEIGHBOURS):
        before = np.maximum(before, late[np.maximum(at - k, 0)])
        after = np.minimum(after, late[np.minimum(at + 1 + k, last)])
    steps[at] = after - before > 0.1
    return steps


@dataclass
class _Range:
    low: float = np.inf
    high: float = -np.inf

    @property
    def span(self) -> float:
        return float(self.high) - float(self.low)

    def add(self, values: NDArray[Any]) -> None:
        self.low, self.high = min(self.low, values.min()), max(self.high, values.max())


class Clocks:
    """What one topic's times have shown, gathered a batch at a time."""

    def __init__(self, topic: str) -> None:
        self.topic = topic
        self.count = self._unstamped = self._zeros = 0
        self._stamps, self._received, self._skews = _Range(), _Range(), _Range()
        self._last: dict[str, int] = {}
        self._back = dict.fromkeys(NAMES, 0)
        self._starts_at_zero = False

    def add(self, received: Times, stamps: Times) -> None:
        if not self.count:
            # The first step of a simulation is rightly stamped 0.
            early = len(stamps) > 1 and 0 < stamps[1] <= 10 * SKEW_NS
            self._starts_at_zero = bool(early and stamps[0] == 0)
        self.count += len(stamps)
        self._unstamped += int((stamps == UNSTAMPED).sum())
        self._zeros += int((stamps == 0).sum())
        self._stamps.add(stamps)
        self._received.add(received)
        self._skews.add(stamps.astype(float) - received)
        for clock, times in ((HEADER, stamps), (RECEIVE, received)):
            back = (times[1:] < times[:-1]).sum() + (times[0] < self._last.get(clock, times[0]))
            self._back[clock] += int(back)
            self._last[clock] = times[-1]

    @property
    def objection(self) -> str:
        """Why the header stamps cannot time the topic, or nothing if they can."""
        if self._unstamped:
            return "has no header stamps"
        if self._zeros > self._starts_at_zero:
            return f"has a header stamp of zero in {self._zeros} of {self.count} messages"
        if min(self._stamps.span, self._skews.span) > _OTHER_CLOCK_NS:
            return "mixes stamps of two clocks, such as wall and simulated time"
        if self.count > 1 and self._stamps.low == self._stamps.high:
            return "repeats one header stamp"
        return ""

    def choose(self, asked: str) -> str:
        """One clock for the whole topic, since a column that mixed two would look like one."""
        if asked == HEADER and self._unstamped:
            raise BagError(f"{self.topic} has no header stamps; use the clock '{RECEIVE}'")
        return asked if asked != AUTO else RECEIVE if self.objection else HEADER

    def cautions(self, clock: str) -> list[str]:
        found = []
        nearest = max(self._skews.low, -self._skews.high)
        if self.objection and not self._unstamped:
            found.append(f"{self.topic} {self.objection}, and is timed by {NAMES[clock]}.")
        elif clock == HEADER and nearest > SKEW_NS:
            far = "years" if nearest > _OTHER_CLOCK_NS else f"{nearest / 1e9:.1f} s or more"
            found.append(
                f"The stamps of {self.topic} are {far} from the recorder's clock, as simulated "
                "time or another computer's would be."
            )
        if clock == RECEIVE and self._received.span > _OTHER_CLOCK_NS:
            found.append(f"The recorder's clock jumps by over a year within {self.topic}.")
        if back := self._back[clock]:
            found.append(
                f"Time goes back at {back} of the messages of {self.topic} (a reset, or several "
                "publishers). They stay in the order of recording."
            )
        return found
