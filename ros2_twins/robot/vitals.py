"""How a sensor's stream is doing: its rate, its silence, and what was lost, refused or mended."""

import threading
from collections import deque
from typing import Literal

Level = Literal["ok", "warn", "error"]
_RECENT_S = 2.0
_MOST_SAMPLES = 4000


class Vitals:
    """One thread may tell it of messages while another asks. Times are on a steady clock."""

    def __init__(self, silence_s: float) -> None:
        self._silence_s = silence_s
        self._lock = threading.Lock()
        self._times_s: deque[float] = deque(maxlen=_MOST_SAMPLES)
        self._counts = {"forwarded": 0, "dropped": 0, "lost": 0, "restamped": 0}
        self._drop = self._warning = (-float("inf"), "")
        self._number: int | None = None

    def forwarded(self, now_s: float) -> None:
        """Count a message that was passed on."""
        with self._lock:
            self._counts["forwarded"] += 1
            self._times_s.append(now_s)

    def dropped(self, reason: str, now_s: float) -> None:
        """Count a message that was refused."""
        with self._lock:
            self._counts["dropped"] += 1
            self._drop = now_s, reason

    def restamped(self) -> None:
        """Count a message whose stamp was replaced."""
        with self._lock:
            self._counts["restamped"] += 1

    def numbered(self, number: int | None, now_s: float) -> None:
        """A gap in a publisher's sequence numbers is a loss. None starts the sequence afresh."""
        with self._lock:
            if number is not None and self._number is not None and number > self._number + 1:
                self._counts["lost"] += number - self._number - 1
                self._warning = now_s, "messages are being lost on the way from the driver"
            self._number = number

    def report(self, now_s: float) -> tuple[Level, str, dict[str, object]]:
        """The level, the message and the values for /diagnostics."""
        with self._lock:
            times_s, values = list(self._times_s), dict[str, object](self._counts)
            (drop_s, drop), (warning_s, warning) = self._drop, self._warning
        recent = [time_s for time_s in times_s if now_s - time_s <= _RECENT_S]
        span_s = recent[-1] - recent[0] if recent else 0.0
        values["rate_hz"] = round((len(recent) - 1) / span_s, 1) if span_s else 0.0
        last_s = times_s[-1] if times_s else -float("inf")
        values["age_s"] = round(max(now_s - last_s, 0.0), 3)
        silent = now_s - last_s > self._silence_s
        dropping = now_s - drop_s <= _RECENT_S
        if drop_s > last_s and silent:
            return "error", drop, values
        if silent and times_s:
            return "error", f"silent for {now_s - last_s:.1f} s", values
        if silent:
            return "warn", "no message yet", values
        if dropping:
            return "warn", drop, values
        if now_s - warning_s <= _RECENT_S:
            return "warn", warning, values
        return "ok", "running", values
