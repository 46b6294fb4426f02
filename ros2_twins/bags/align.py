"""The numbers of several topics on one clock, each row holding the latest fresh sample."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ros2_twins.bags.clocks import AUTO, GAP, Times, check_clock, usual_step
from ros2_twins.bags.reader import Reader
from ros2_twins.bags.samples import MAX_VALUES, Samples, read_samples
from ros2_twins.bags.storage import BagError

_MAX_RESETS = 10_000
_HELD_SHARE, _COVERED_SHARE = 0.01, 0.9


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
    """With no rate, the rows are the slowest signal's own samples, so that none is repeated."""
    check_clock(clock)
    for name, value in (("rate", rate_hz), ("staleness limit", max_age_s)):
        if value is not None and not 1e-9 <= value <= 1e9:
            raise BagError(f"the {name} is {value}; it must be from 1e-9 to 1e9")
    signals, channels, clock, cautions = read_samples(reader, topics, columns, clock)
    steps = [usual_step(signal.times) for signal in signals]
    for topic in dict.fromkeys(signal.topic for signal in signals):
        if not any(step for s, step in zip(signals, steps, strict=True) if s.topic == topic):
            raise BagError(f"time never advances in {topic}, so it is no signal; leave it out")
    slowest = signals[int(np.argmax(steps))]
    period_ns = 1e9 / rate_hz if rate_hz else max(steps)
    age_ns = round(max_age_s * 1e9 if max_age_s else GAP * max(period_ns, *steps))

    grids, room = [], MAX_VALUES // len(channels)
    epochs = list(_epochs(signals))
    for epoch in epochs:
        start, end = _overlap(signals, epoch)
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
        latest = np.concatenate(
            [_latest(signal.times, e[k], grid) for e, grid in zip(epochs, grids, strict=True)]
        )
        fresh = (latest >= 0) & (time_ns - signal.times[latest] <= age_ns)
        values[np.ix_(fresh, [places[name] for name in signal.names])] = signal.values[
            latest[fresh]
        ]
        # A gap can fall between two rows that are both fresh.
        long = np.diff(signal.times, prepend=signal.times[0]) > max(age_ns, GAP * step_ns)
        gaps = np.cumsum(long)[latest]
        breaks |= (np.diff(gaps) != 0) & fresh[1:] & fresh[:-1]
        cautions += _resampling(signal, step_ns, latest, fresh, 1e9 / period_ns)
    breaks |= np.diff(np.isfinite(values).all(1))
    if len(epochs) > 1:
        cautions.append("Wherever time goes back, the topics are aligned afresh.")
    rows = f"rows at {rate_hz:g} Hz" if rate_hz else f"a row for each sample of {slowest.label}"
    rows += "" if rate_hz else f" (usually {1e9 / period_ns:.4g} Hz)"
    method = f"{rows}, each with the latest values that are at most {age_ns / 1e9:.4g} s old"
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


def _overlap(signals: Sequence[Samples], epoch: list[slice]) -> tuple[int, int]:
    """From the time when every topic has begun until the first one ends."""
    ends: dict[str, list[int]] = {signal.topic: [] for signal in signals}
    for signal, rows in zip(signals, epoch, strict=True):
        if len(times := signal.times[rows]):
            ends[signal.topic] += int(times[0]), int(times[-1])
    if not all(ends.values()):
        return 1, 0
    return max(map(min, ends.values())), min(map(max, ends.values()))


def _latest(times: Times, rows: slice, grid: Times) -> Times:
    found = np.searchsorted(times[rows], grid, "right") - 1
    return np.where(found < 0, -1, found + rows.start)


def _resampling(
    signal: Samples, step_ns: int, latest: Times, fresh: NDArray[np.bool_], rate_hz: float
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
