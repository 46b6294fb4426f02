"""Cutting a table into episodes, and each episode into stretches of consecutive steps."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ros2_twins.analysis.phi.series import Indices
from ros2_twins.analysis.signals.table import Signals
from ros2_twins.errors import TwinsError

MAX_EPISODES = 100_000
GAP = 1.5
# Shuffled or interleaved rows fail to advance at half their steps, and resets at far fewer.
_DISORDER = 0.25


@dataclass(frozen=True)
class Cut:
    """Keep the rows with after < time <= until. `max_gap` is in the units of the time column."""

    after: float | None = None
    until: float | None = None
    max_gap: float | None = None
    skip_missing: bool = False
    window: int | None = None
    step: int | None = None


@dataclass(frozen=True, eq=False)
class Episode:
    """The steps behind one row of results."""

    labels: dict[str, Any]
    index: Indices
    """(T,): its rows of the table."""
    segments: Indices
    """(T,): steps are paired only where these are equal."""

    @property
    def name(self) -> str:
        return ", ".join(f"{column} {label!r}" for column, label in self.labels.items())

    def of(self, column: NDArray[Any]) -> NDArray[Any]:
        """Its rows of a column, or of the values, with no copy if they are adjacent."""
        if len(self.index) and self.index[-1] - self.index[0] == len(self.index) - 1:
            return column[self.index[0] : self.index[-1] + 1]
        return column[self.index]


@dataclass
class Timing:
    """What the order and the times of the rows showed, over all episodes."""

    counts: Counter[str] = field(default_factory=Counter)
    first_rows: dict[str, int] = field(default_factory=dict)
    usual_steps: list[float] = field(default_factory=list)

    def note(self, kind: str, rows: NDArray[np.int64]) -> None:
        if len(rows):
            self.counts[kind] += len(rows)
            self.first_rows.setdefault(kind, int(rows[0]))


def cut_episodes(signals: Signals, cut: Cut) -> tuple[list[Episode], Timing]:
    """One episode for each group in order of appearance, or for each of its windows."""
    if cut.window is not None and "window" in signals.by:
        raise TwinsError("--window makes its own column 'window'; rename the input's")
    timing, found = Timing(), []
    finite = np.isfinite(signals.values).all(1)
    broken = np.zeros(len(finite), bool)
    broken[list(signals.breaks)] = True
    for labels, index in _groups(signals):
        episode = _episode(signals, cut, labels, index, finite, broken, timing)
        for each in [episode] if cut.window is None else _windows(episode, cut, timing):
            found.append(each)
            if len(found) > MAX_EPISODES:
                raise TwinsError(
                    f"there are more than {MAX_EPISODES:,} episodes or windows; check --by, or "
                    "raise --step"
                )
    if not found:
        raise TwinsError(
            f"no unbroken stretch holds a window of {cut.window} steps; lower --window"
        )
    if not any(len(episode.index) for episode in found):
        span = ""
        if signals.time is not None:
            span = f"; its times run from {signals.time.min()} to {signals.time.max()}"
        raise TwinsError(f"{signals.source} has no complete row in the chosen time{span}")
    return found, timing


def _groups(signals: Signals) -> Iterator[tuple[dict[str, Any], Indices]]:
    codes = np.zeros(len(signals.values), np.intp)
    for labels in signals.by.values():
        codes = pd.factorize(codes * len(codes) + pd.factorize(labels)[0])[0]
    order = np.argsort(codes, kind="stable")
    start = 0
    for end in np.cumsum(np.bincount(codes)):
        index, start = order[start:end], end
        yield {name: labels[index[:1]].tolist()[0] for name, labels in signals.by.items()}, index


def _episode(
    signals: Signals,
    cut: Cut,
    labels: dict[str, Any],
    index: Indices,
    finite: NDArray[np.bool_],
    broken: NDArray[np.bool_],
    timing: Timing,
) -> Episode:
    kept = np.ones(len(index), bool)
    if signals.time is not None:
        if cut.after is not None:
            kept &= signals.time[index] > cut.after
        if cut.until is not None:
            kept &= signals.time[index] <= cut.until
    chosen = Episode(labels, index[kept], np.zeros(kept.sum(), np.intp))
    rows = signals.rows[chosen.index]
    place = f"{signals.source}{', ' if labels else ''}{chosen.name}"

    breaks = broken[chosen.index[1:]]
    timing.note(signals.break_kind, rows[1:][breaks])
    if signals.time is None:
        apart = np.diff(chosen.index) > 1
        timing.note("apart", rows[1:][apart])
        breaks |= apart
    else:
        breaks |= _clock_breaks(chosen.of(signals.time), rows, cut, timing, place)
        outside = (np.diff(np.flatnonzero(kept)) > 1) & ~breaks
        timing.note("back", rows[1:][outside])
        breaks |= outside

    whole = finite[chosen.index]
    if not whole.all() and not cut.skip_missing:
        row = chosen.index[whole.argmin()]
        channel = signals.channels[np.isfinite(signals.values[row]).argmin()]
        raise TwinsError(
            f"{place}, row {signals.rows[row]}: channel {channel!r} is missing or infinite; mend "
            "it, or give --skip-missing to treat such rows as gaps"
        )
    timing.note("missing", rows[~whole])
    segments = np.zeros(len(whole), np.intp)
    segments[1:] = np.cumsum(breaks | ~whole[:-1])
    return Episode(labels, chosen.index[whole], segments[whole])


def _clock_breaks(
    time: NDArray[Any], rows: NDArray[np.int64], cut: Cut, timing: Timing, place: str
) -> NDArray[np.bool_]:
    """Where the clock skips, stands or goes back. Sorting would weave two episodes together."""
    steps = np.diff(time)
    stalled: NDArray[np.bool_] = steps <= 0
    if stalled.sum() > max(1, _DISORDER * len(steps)):
        raise TwinsError(
            f"{place}: time stands still or goes back at {stalled.sum()} of {len(steps)} steps, "
            f"first in row {rows[1:][stalled][0]}; sort the rows by time, and tell episodes or "
            "agents apart with --by"
        )
    if stalled.all():
        return stalled
    usual = float(np.quantile(steps[~stalled], 0.5, method="lower"))
    gap: NDArray[np.bool_] = steps > (GAP * usual if cut.max_gap is None else cut.max_gap)
    uneven = ~stalled & ~gap & ((steps < usual / 2) | (steps > GAP * usual))
    timing.usual_steps.append(usual)
    for kind, where in {
        "gap": gap,
        "back": steps < 0,
        "same": steps == 0,
        "uneven": uneven,
    }.items():
        timing.note(kind, rows[1:][where])
    return gap | stalled


def _windows(episode: Episode, cut: Cut, timing: Timing) -> Iterator[Episode]:
    assert cut.window is not None
    edges = [0, *(np.flatnonzero(np.diff(episode.segments)) + 1), len(episode.index)]
    number = 0
    for k in range(len(edges) - 1):
        for start in range(edges[k], edges[k + 1] - cut.window + 1, cut.step or cut.window):
            rows = slice(start, start + cut.window)
            labels = {**episode.labels, "window": number}
            yield Episode(labels, episode.index[rows], episode.segments[rows])
            number += 1
    if not number:
        timing.counts["windowless"] += 1
