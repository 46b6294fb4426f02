"""The numbers of several topics on one clock, each row holding a fresh sample of each."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ros2_twins.bags.clocks import AUTO, GAP, Times, cadence, check_clock
from ros2_twins.bags.reader import Reader
from ros2_twins.bags.samples import MAX_VALUES, Samples, read_samples
from ros2_twins.bags.storage import BagError

_MAX_RESETS = 10_000
_HELD_SHARE, _COVERED_SHARE = 0.01, 0.9
_SAME_RATE, _SMOOTHED = 0.8, 25


@dataclass(frozen=True, eq=False)
class Aligned:
    """N rows of d channels. A value that is stale or absent is NaN."""

    channels: list[str]
    time_ns: Times
    values: NDArray[np.float64]
    segments: Times
    """(N,): changes at every gap and reset, and on each side of an incomplete stretch."""
    clock: str
    max_age_s: float
    method: str
    """A sentence on how the rows were made."""
    cautions: list[str]


def align(
    reader: Reader,
    topics: Sequence[str],
    columns: Sequence[str] = (),
    rate_hz: float | None = None,
    max_age_s: float | None = None,
    clock: str = AUTO,
) -> Aligned:
    """With no rate, the rows are the slowest signal's own samples, so that none is repeated.

    A row holds a faster signal's latest sample. From a signal at the rows' own rate it holds the
    nearest, since jitter would make the latest now this step's and now the one before.
    """
    check_clock(clock)
    for name, value in (("rate", rate_hz), ("staleness limit", max_age_s)):
        if value is not None and not 1e-9 <= value <= 1e9:
            raise BagError(f"the {name} is {value}; it must be from 1e-9 to 1e9")
    signals, channels, clock, cautions = read_samples(reader, topics, columns, clock)
    cadences = [cadence(signal.times) for signal in signals]
    steps = [each.period for each in cadences]
    for topic in dict.fromkeys(signal.topic for signal in signals):
        if not any(step for s, step in zip(signals, steps, strict=True) if s.topic == topic):
            raise BagError(f"time never advances in {topic}, so it is no signal; leave it out")
    slowest = signals[int(np.argmax(steps))]
    period_ns = 1e9 / rate_hz if rate_hz else max(steps)
    age_ns = round(max_age_s * 1e9 if max_age_s else GAP * max(period_ns, *steps))
    paced = [
        _SAME_RATE * period_ns <= step <= 1.02 * period_ns and not (rate_hz and max_age_s)
        for step in steps
    ]
    slack = [round(period_ns / 2) * (own and not rate_hz) for own in paced]

    grids, room = [], MAX_VALUES // len(channels)
    epochs = list(_epochs(signals))
    for epoch in epochs:
        start, end = _overlap(signals, epoch, slack)
        if rate_hz:
            count = max(math.floor((end - start + 0.5) / period_ns) + 1, 0)
            if (room := room - count) < 0:
                raise BagError(
                    f"{rate_hz:g} Hz would make over {MAX_VALUES:,} values; lower the rate, or "
                    "choose fewer columns"
                )
            grids.append(start + np.rint(np.arange(count) * period_ns).astype(np.int64))
        else:
            own = np.unique(slowest.times[epoch[signals.index(slowest)]])
            grids.append(own[(start <= own) & (own <= end)])
    time_ns = np.concatenate(grids)
    if not len(time_ns):
        raise BagError(f"{' and '.join(topics)} were never recorded at the same time; drop one")

    values = np.full((len(time_ns), len(channels)), np.nan)
    breaks = np.zeros(len(time_ns) + 1, bool)
    breaks[np.cumsum([len(grid) for grid in grids])] = True
    breaks = breaks[1:-1]
    places = {name: k for k, name in enumerate(channels)}
    for k, (signal, step_ns) in enumerate(zip(signals, steps, strict=True)):
        parts = list(zip((epoch[k] for epoch in epochs), grids, strict=True))
        if paced[k] and (rate_hz or signal is not slowest):
            latest = np.concatenate([_nearest(signal.times, *part, step_ns) for part in parts])
        else:
            latest = np.concatenate([_latest(signal.times, *part) for part in parts])
        fresh = (latest >= 0) & (abs(time_ns - signal.times[latest]) <= age_ns)
        values[np.ix_(fresh, [places[name] for name in signal.names])] = signal.values[
            latest[fresh]
        ]
        # A gap can fall between two rows that are both fresh.
        least = 0 if paced[k] and not max_age_s else age_ns
        gaps = np.r_[0, np.cumsum(cadences[k].gaps & (np.diff(signal.times) > least))][latest]
        breaks |= (np.diff(gaps) != 0) & fresh[1:] & fresh[:-1]
        cautions += _resampling(signal, step_ns, latest, fresh, 1e9 / period_ns)
    breaks |= np.diff(np.isfinite(values).all(1))
    if len(epochs) > 1:
        cautions.append("Wherever time goes back, the topics are aligned afresh.")
    rows = f"rows at {rate_hz:g} Hz" if rate_hz else f"a row for each sample of {slowest.label}"
    rows += "" if rate_hz else f" (usually {1e9 / period_ns:.4g} Hz)"
    method = f"{rows}, each with values that are at most {age_ns / 1e9:.4g} s from its time"
    segments = np.concatenate([[0], np.cumsum(breaks)])
    return Aligned(channels, time_ns, values, segments, clock, age_ns / 1e9, method, cautions)


def _epochs(signals: Sequence[Samples]) -> Iterator[list[slice]]:
    """Each signal's samples between two resets. Sorting would weave two episodes together."""
    backs = [
        (int(signal.order[k + 1]), int(signal.order[k]))
        for signal in signals
        for k in np.flatnonzero(np.diff(signal.times) < 0)
    ]
    starts = [0]
    for after, before in sorted(backs):
        if starts[-1] <= before:  # or else another signal has shown this reset already
            starts.append(after)
    if len(starts) > _MAX_RESETS:
        raise BagError(f"time goes back at {len(backs)} messages; use the clock 'receive'")
    for first, last in pairwise([*starts, 2**62]):
        yield [slice(*np.searchsorted(signal.order, (first, last))) for signal in signals]


def _overlap(signals: Sequence[Samples], epoch: list[slice], slack: list[int]) -> tuple[int, int]:
    """From the time when every topic has begun until the first one ends."""
    ends: dict[str, list[int]] = {signal.topic: [] for signal in signals}
    for signal, rows, more in zip(signals, epoch, slack, strict=True):
        if len(times := signal.times[rows]):
            ends[signal.topic] += int(times[0]) - more, int(times[-1]) + more
    if not all(ends.values()):
        return 1, 0
    return max(map(min, ends.values())), min(map(max, ends.values()))


def _latest(times: Times, rows: slice, grid: Times) -> Times:
    found = np.searchsorted(times[rows], grid, "right") - 1
    return np.where(found < 0, -1, found + rows.start)


def _nearest(times: Times, rows: slice, grid: Times, period_ns: float) -> Times:
    """For each row its own sample, or −1 if that is missing. No sample serves two rows."""
    times = times[rows]
    if not len(times) or not len(grid):
        return np.full(len(grid), -1)
    own, wanted = _steady(times - grid[0]), _steady(grid - grid[0])

    def nearest(to: NDArray[np.float64]) -> Times:
        return np.searchsorted((own[1:] + own[:-1]) / 2, to)

    # At a steady offset of half a step, the nearest would be now the earlier and now the later.
    turn = np.exp(2j * np.pi * (own[nearest(wanted)] - wanted) / period_ns).mean()
    if abs(turn) > 0.5:
        wanted += np.angle(turn) / (2 * np.pi) * period_ns
    found = nearest(wanted)
    usable = abs(own[found] - wanted) < 0.75 * period_ns
    usable[1:] &= (found[1:] != found[:-1]) | ~usable[:-1]
    return np.where(usable, found + rows.start, -1)


def _steady(times: Times) -> NDArray[np.float64]:
    """Times without their jitter: a moving mean of their lateness between gaps."""
    period, gaps, _ = cadence(times)
    k, stretch = np.arange(len(times)), np.r_[0, np.cumsum(gaps)]
    low = np.maximum(k - _SMOOTHED, np.searchsorted(stretch, stretch))
    high = np.minimum(k + _SMOOTHED + 1, np.searchsorted(stretch, stretch, "right"))
    sums = np.r_[0, np.cumsum(times - k * period)]
    return np.maximum.accumulate(k * period + (sums[high] - sums[low]) / (high - low))


def _resampling(
    signal: Samples, step_ns: float, latest: Times, fresh: NDArray[np.bool_], rate_hz: float
) -> Iterator[str]:
    used, spanned = latest[fresh], latest[latest >= 0]
    if len(used) > 1 and (held := (np.diff(used) == 0).mean()) > _HELD_SHARE:
        own = f"comes at about {1e9 / step_ns:.4g} Hz" if step_ns else "has one sample"
        yield (
            f"{signal.label} {own}, so {held:.0%} of the rows at {rate_hz:.4g} Hz repeat its last "
            "sample. Upsampling manufactures autocorrelation, and with it Φr; use a lower rate."
        )
    if (same := (np.diff(signal.times) == 0).mean() if len(signal.times) > 1 else 0) > _HELD_SHARE:
        yield f"{same:.0%} of the samples of {signal.label} repeat a time; the last one counts."
    if (share := (np.ptp(spanned) + 1 if len(spanned) else 0) / len(signal.times)) < _COVERED_SHARE:
        yield f"The rows span only {share:.0%} of the samples of {signal.label}."
