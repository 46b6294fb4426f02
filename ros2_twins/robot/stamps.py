"""Which time a driver's message should carry."""

from typing import Any

from ros2_twins.errors import TwinsError

SKEW_NS = 1_000_000_000
"""Further from its arrival than this, a stamp is from another clock and not merely late."""


class FrozenError(TwinsError):
    """A driver is repeating its last sample."""


def nanoseconds(time: Any) -> int:
    """Of a `builtin_interfaces` `Time` or `Duration`."""
    return int(time.sec) * 1_000_000_000 + int(time.nanosec)


class Stamps:
    """Judges one stream's stamps."""

    def __init__(self) -> None:
        self._last_ns = 0
        self._skewed = False

    def objection(self, stamp_ns: int, arrival_ns: int) -> str:
        """Why the arrival time should replace this stamp, or nothing if it should not.

        A repeated stamp raises `FrozenError`: with a fresh one, a dead sensor would look alive.
        """
        if stamp_ns == 0:
            return "stamps are zero"
        if stamp_ns == self._last_ns:
            raise FrozenError("the driver repeats one stamp")
        self._last_ns = stamp_ns
        # A skew near the limit must not make the stream jump between two clocks.
        skew_ns = stamp_ns - arrival_ns
        self._skewed = abs(skew_ns) > (SKEW_NS // 2 if self._skewed else SKEW_NS)
        if not self._skewed:
            return ""
        side = "ahead of" if skew_ns > 0 else "behind"
        return f"stamps are {abs(skew_ns) / 1e9:.1f} s {side} this computer's clock"
