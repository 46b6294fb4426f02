"""What makes Φr out of noise: counters, held samples, and a new level after a break."""

import numpy as np
from numpy.typing import NDArray

from ros2_twins.analysis.phi.series import Floats, Indices, Mask, standardise

_BLOCK = 10
_FEW_REPEATS = 10


def counter_restarts(channel: Floats) -> Mask | None:
    """For a clock, a counter or a running label, where it starts anew, (T − 1,). Else None."""
    steps = np.diff(channel)
    steps[~np.isfinite(steps)] = 0
    if (steps < 0).sum() > (steps > 0).sum():
        steps = -steps
    forward, back = steps[steps > 0], steps < 0
    if len(steps) < 3 * _BLOCK or not len(forward) or back.mean() > 0.25:
        return None
    if not back.any() and (forward % 1 == 0).all() and len(forward) < len(steps) / 4:
        return steps > 0
    # A signal that never falls still has a speed, which carries over from one step to the next.
    if not back.any() and np.var(np.diff(steps)) > 1.5 * np.var(steps):
        return back
    usual = np.median(forward)
    if (steps[back] > -2.5 * usual).any():  # a signal turns round, and a counter jumps back
        return None
    # Jitter and rounding cancel over a few steps, and a signal's speed does not stay the same.
    steps[back | (steps > 3 * usual)] = usual
    sums = steps[: len(steps) // _BLOCK * _BLOCK].reshape(-1, _BLOCK).sum(1)
    steady = np.abs(sums - np.median(sums)) < 0.25 * np.median(sums)
    return back if steady.mean() >= 0.8 else None


def held_channel(x: Floats, breaks: Mask) -> int | None:
    """The first channel of (T, d) whose samples are held over several rows, if there is one.

    A signal also repeats a value at rest, at a limit, or when it moves by less than its
    resolution. Those repeats are long, or of few values, or no commoner than its smallest moves.
    """
    same = x[1:] == x[:-1]
    for k in np.flatnonzero(same.sum(0) >= _FEW_REPEATS):
        starts, lengths = _runs(same[:, k], breaks)
        if _stride(lengths) > 1:
            return int(k)
        if len(lengths) < _FEW_REPEATS:
            continue
        brief = starts[(lengths > 1) & (lengths <= 2 * np.median(lengths) + 1)]
        moves = np.abs(np.diff(x[:, k].astype(float)))[~same[:, k]]
        commonest = np.unique(np.round(np.log(moves), 3), return_counts=True)[1].max()
        regular = 1 < lengths.min() >= np.quantile(lengths, 0.9) - 1
        if regular and 2 * commonest < len(moves):
            return int(k)
        if len(np.unique(x[brief, k])) > max(_FEW_REPEATS, 0.05 * len(lengths), 3 * commonest):
            return int(k)
    return None


def held_rows(x: Floats, breaks: Mask) -> bool:
    """Whether whole rows of (T, d) are held, which coarse values hide from `held_channel`.

    A signal that pauses repeats few rows, or leaves them by its smallest move.
    """
    same = x[1:] == x[:-1]
    still = same.all(1)
    starts, lengths = _runs(still, breaks)
    brief = (lengths > 1) & (lengths <= 2 * np.median(lengths if len(lengths) else 0) + 1)
    if len(np.unique(x[starts[brief]], axis=0)) <= max(_FEW_REPEATS, brief.sum() / 2):
        return False
    changes = np.abs(np.diff(x, axis=0))
    least = max(0.8 * changes[~still].sum(1).mean(), 3 * changes[~same].min())
    leaving = changes[(starts + lengths - 1)[brief]].sum(1).mean()
    return bool(leaving > least and still.mean() > 10 * same[~still].mean(0).prod())


def fresh_rows(x: Floats, breaks: Mask) -> Mask:
    """The rows of (T, d) that are no mere repeat of the row before."""
    same = (x[1:] == x[:-1]).all(1)
    first: Mask = np.r_[True, ~same | breaks]
    stride = _stride(_runs(same, breaks)[1])
    if stride == 1:
        return first
    # With every row written so many times, a longer run is a signal at rest.
    rows = np.arange(len(x))
    fresh: Mask = (rows - np.maximum.accumulate(rows * first)) % stride == 0
    return fresh


def _runs(same: Mask, breaks: Mask) -> tuple[Indices, Indices]:
    """The starts and lengths of the runs of one value that no break cuts short."""
    ends = np.flatnonzero(~same | breaks)
    whole = ~breaks[ends[:-1]] & ~breaks[ends[1:]]
    return ends[:-1][whole] + 1, np.diff(ends)[whole]


def _stride(lengths: Indices) -> int:
    return int(np.gcd.reduce(lengths)) if len(lengths) >= 2 * _FEW_REPEATS else 1


def levels_differ(x: Floats, stretches: Indices) -> bool:
    """Whether the means of the stretches of (T, d) differ by more than the signal's own drift.

    `stretches`, (T,), counts up from 0.
    """
    lengths = np.bincount(stretches)
    long = lengths > 2
    if long.sum() < 2:
        return False
    z = standardise(x[None])[0][0]
    far = max(2, int(np.median(lengths[stretches])) // 2)

    def change(lag: int) -> Floats:
        """One less each channel's correlation at the lag."""
        paired = stretches[lag:] == stretches[:-lag]
        return np.array([np.mean((c[lag:] - c[:-lag])[paired] ** 2) / 2 for c in z]).clip(0, 1)

    # Memory fades with the lag, and a level does not: it keeps the change as small as at lag 1.
    near, distant = change(1), change(far)
    faded = 1 - (1 - near) ** far
    chance = 6 * (1 - faded) / np.sqrt((lengths - far).clip(0).sum() + 1)
    bound = np.minimum((near / np.maximum(faded, 1e-300)) ** 0.15, 1 - chance)
    lasting = (distant < 0.9) & (distant < faded * bound)
    if not lasting.any():
        return False
    z, seams = z[lasting], np.flatnonzero(np.diff(stretches))
    # A slow signal that goes on where it stopped has kept its level.
    jump = np.mean((z[:, seams + 1] - z[:, seams]) ** 2)
    if near[lasting].mean() < 0.1 and jump < min(1, 6 * distant[lasting].mean()):
        return False
    starts = np.cumsum(lengths) - lengths
    edges = np.stack([starts, starts + lengths // 2, starts + lengths])[:, long]
    totals = np.pad(z.cumsum(1), ((0, 0), (1, 0)))
    early, late = (np.diff(totals[:, edges], axis=1) / np.diff(edges, axis=0)).swapaxes(0, 1)
    # Drift moves the mean as much between the halves of a stretch as across a break.
    within, across = np.mean((late - early) ** 2), np.mean((early[:, 1:] - late[:, :-1]) ** 2)
    return bool(across > within * (1.3 + 6 / np.sqrt(long.sum() - 1)))


def without_levels(x: NDArray[np.generic], stretches: Indices) -> Floats:
    """(T, d) less the mean of each stretch."""
    lengths = np.bincount(stretches)
    starts = np.cumsum(lengths) - lengths
    # From its first value, a channel that is constant in a stretch is exactly 0.
    values = x.astype(float)
    values -= values[starts][stretches]
    values -= (np.add.reduceat(values, starts) / lengths[:, None])[stretches]
    return values
