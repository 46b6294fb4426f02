"""What the clock of a table says about the order of its rows, and about breaks between them."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ros2_twins.analysis.phi.series import Indices, Mask
from ros2_twins.analysis.signals.table import NO_CLOCK, Signals
from ros2_twins.bags.clocks import cadence
from ros2_twins.errors import TwinsError

# Shuffled or interleaved rows fail to advance at half their steps, and resets at far fewer.
DISORDER = 0.25


@dataclass
class Timing:
    """What the order and the times of the rows showed, over all episodes."""

    counts: Counter[str] = field(default_factory=Counter)
    first_rows: dict[str, int] = field(default_factory=dict)
    usual_steps: list[float] = field(default_factory=list)
    counters: list[str] = field(default_factory=list)

    def note(self, kind: str, rows: NDArray[np.int64]) -> None:
        if len(rows):
            self.counts[kind] += len(rows)
            self.first_rows.setdefault(kind, int(rows[0]))


def in_order(signals: Signals, index: Indices, timing: Timing) -> Indices:
    """A group's rows without exact copies, and by time unless that weaves episodes together."""
    if signals.time is None or signals.ordered or len(index) < 2:
        return index
    same = np.flatnonzero(np.diff(signals.time[index]) == 0)
    these, those = signals.values[index[same]], signals.values[index[same + 1]]
    copies = same[((these == those) | (np.isnan(these) & np.isnan(those))).all(1)] + 1
    timing.note("repeat", signals.rows[index[copies]])
    index = np.delete(index, copies)

    steps = np.diff(signals.time[index])
    if not (back := steps < 0).any():
        return index
    order = index[np.argsort(signals.time[index], kind="stable")]
    time = signals.time[order]
    if back.mean() > DISORDER:
        sound = np.diff(time).min() > 0 and cadence(time).gaps.mean() < 0.05
    else:  # a row of another episode would halve a step, at least
        sound = np.diff(time).min() > 0.6 * np.median(steps[~back])
    if sound:
        timing.note("sorted", signals.rows[index[1:][back]])
    return order if sound else index


def clock_breaks(
    signals: Signals, index: Indices, max_gap: float | None, timing: Timing, place: str
) -> tuple[Mask, Mask]:
    """Where the clock has a gap, and where it starts anew: (T − 1,) each."""
    assert signals.time is not None
    time: NDArray[Any] = signals.time[index]
    steps, rows = np.diff(time), signals.rows[index[1:]]
    stalled = steps <= 0
    if stalled.sum() > max(1, DISORDER * len(steps)):
        raise TwinsError(
            f"{place}: the clock {signals.clock!r} stands still or goes back at {stalled.sum()} of "
            f"{len(steps)} steps, first in row {rows[stalled][0]}; tell episodes or agents apart "
            f"with --by, sort the rows by time, or give a finer clock ({NO_CLOCK})"
        )
    if stalled.all():
        return ~stalled, stalled
    usual, gaps, stops = cadence(time)
    if max_gap is not None:
        gaps = steps > max_gap
    timing.usual_steps.append(usual)
    for kind, where in {"gap": gaps, "back": steps < 0, "same": stops}.items():
        timing.note(kind, rows[where])
    timing.note("uneven", rows[~gaps & (steps > 2.5 * usual)])
    return gaps, (steps < 0) | stops
