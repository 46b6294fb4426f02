"""Cutting a table into episodes, and each episode into stretches of consecutive steps."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ros2_twins.analysis.phi.series import Indices, Mask
from ros2_twins.analysis.signals import artefacts
from ros2_twins.analysis.signals.table import Signals, some
from ros2_twins.analysis.signals.timing import DISORDER, Timing, clock_breaks, in_order
from ros2_twins.errors import TwinsError

MAX_EPISODES = 100_000
# Taking away the mean of n steps gives noise a lagged correlation of about −1 / n.
_LEAST_CENTRED = 20
_BRIEF_GAP = 5


@dataclass(frozen=True)
class Cut:
    """Keep the rows with after < time <= until. `max_gap` is in the units of the time column."""

    after: float | None = None
    until: float | None = None
    max_gap: float | None = None
    skip_missing: bool = False
    window: int | None = None
    step: int | None = None
    as_is: bool = False
    """Keep counters, held samples and the levels of separate stretches."""


@dataclass(frozen=True, eq=False)
class Episode:
    """The steps behind one row of results."""

    labels: dict[str, Any]
    index: Indices
    """(T,): its rows of the table."""
    segments: Indices
    """(T,): steps are paired only where these are equal."""
    levels: Indices | None = None
    """(T,): the stretches that lose their own mean, if their levels differ."""

    @property
    def name(self) -> str:
        return ", ".join(f"{column} {label!r}" for column, label in self.labels.items())

    def values(self, signals: Signals) -> NDArray[Any]:
        """(T, d), with no copy if its rows are adjacent and share a level."""
        if len(self.index) and (np.diff(self.index) == 1).all():
            x = signals.values[self.index[0] : self.index[-1] + 1]
        else:
            x = signals.values[self.index]
        return x if self.levels is None else artefacts.without_levels(x, self.levels)


def cut_episodes(signals: Signals, cut: Cut) -> tuple[Signals, list[Episode], Timing]:
    """The signals less their counters, and an episode for each group or for each of its windows."""
    if cut.window is not None and "window" in signals.by:
        raise TwinsError("--window makes its own column 'window'; rename the input's")
    timing, found = Timing(), []
    groups = [(labels, in_order(signals, index, timing)) for labels, index in _groups(signals)]
    if not cut.as_is:
        signals = _without_counters(signals, np.concatenate([i for _, i in groups]), timing)
    if len(signals.channels) < 2:
        left = f"{some(signals.channels)} is the only channel" if signals.channels else "no channel"
        counters = f", besides the counters {some(timing.counters)} (--as-is keeps them)"
        left += counters * bool(timing.counters)
        raise TwinsError(f"{signals.source}: {left}; two parts need at least two")
    finite = np.isfinite(signals.values).all(1)
    broken = np.zeros(len(finite), bool)
    broken[list(signals.breaks)] = True
    for labels, index in groups:
        episode = _episode(signals, cut, labels, index, finite, broken, timing)
        for each in [episode] if cut.window is None else _windows(episode, cut, timing):
            found.append(each)
            if len(found) > MAX_EPISODES:
                raise _too_many()
    if not found:
        raise TwinsError(
            f"no unbroken stretch holds a window of {cut.window} steps; lower --window"
        )
    if not any(len(episode.index) for episode in found):
        span = ""
        if signals.time is not None:
            span = f"; its times run from {signals.time.min()} to {signals.time.max()}"
        raise TwinsError(f"{signals.source} has no complete row in the chosen time{span}")
    return signals, found, timing


def _too_many() -> TwinsError:
    return TwinsError(
        f"there are more than {MAX_EPISODES:,} episodes or windows; check --by, or raise --step"
    )


def _without_counters(signals: Signals, order: Indices, timing: Timing) -> Signals:
    """A counter that starts anew marks another episode."""
    kept, marks = [], dict(signals.marks)
    for k, name in enumerate(signals.channels):
        restarts = artefacts.counter_restarts(signals.values[order, k].astype(float))
        if restarts is None:
            kept.append(k)
            continue
        timing.counters.append(name)
        marks[name] = np.zeros(len(signals.values), np.intp)
        marks[name][order[1:]] = np.cumsum(restarts)
    if not timing.counters:
        return signals
    channels = [signals.channels[k] for k in kept]
    return replace(signals, channels=channels, values=signals.values[:, kept], marks=marks)


def _groups(signals: Signals) -> Iterator[tuple[dict[str, Any], Indices]]:
    codes = np.zeros(len(signals.values), np.intp)
    for labels in signals.by.values():
        codes = pd.factorize(codes * len(codes) + pd.factorize(labels)[0])[0]
    if codes.max() >= MAX_EPISODES:
        raise _too_many()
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

    known = broken[chosen.index[1:]]
    timing.note(signals.break_kind, rows[1:][known])
    restarts = _label_changes(signals, chosen.index, timing, place)
    if signals.time is None:
        apart = np.diff(chosen.index) > 1
        timing.note("apart", rows[1:][apart])
        restarts |= apart | known
        breaks, clock = restarts, np.arange(len(rows), dtype=float)
    else:
        gaps, resets = clock_breaks(signals, chosen.index, cut.max_gap, timing, place)
        outside = (np.diff(np.flatnonzero(kept)) > 1) & ~(known | gaps | resets)
        timing.note("back", rows[1:][outside])
        restarts |= resets | outside
        breaks, clock = restarts | known | gaps, signals.time[chosen.index]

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
    episode = Episode(labels, chosen.index[whole], segments[whole])
    if cut.as_is or len(episode.index) < 2:
        return episode

    fresh = _fresh(signals, episode, place)
    timing.note("repeat", signals.rows[episode.index[~fresh]])
    episode = Episode(labels, episode.index[fresh], episode.segments[fresh])
    if cut.window is not None or episode.segments[0] == episode.segments[-1]:
        return episode
    restarted = np.diff(np.r_[0, np.cumsum(restarts)][whole][fresh]) > 0
    levels = _levels(signals, episode, restarted, np.diff(clock[whole][fresh]), place)
    timing.counts["levels"] += levels is not None
    return replace(episode, levels=levels)


def _label_changes(signals: Signals, index: Indices, timing: Timing, place: str) -> Mask:
    """Where a column such as `episode`, which --by does not name, takes another value."""
    found = np.zeros(max(len(index) - 1, 0), bool)
    for name, codes in signals.marks.items():
        changes = np.diff(codes[index]) != 0
        if changes.sum() <= max(1, DISORDER * len(changes)):
            found |= changes
        elif 2 * len(np.unique(codes[index])) < changes.sum():  # or else it numbers the rows
            raise TwinsError(
                f"{place}: the rows of several values of {name!r} are mixed; tell them apart with "
                f"--by {name}, or give --as-is if the rows are consecutive steps"
            )
    timing.note("label", signals.rows[index[1:]][found])
    return found


def _fresh(signals: Signals, episode: Episode, place: str) -> Mask:
    """The rows that remain when held samples are taken once."""
    x, breaks = episode.values(signals), np.diff(episode.segments) != 0
    if artefacts.held_channel(x, breaks) is None and not artefacts.held_rows(x, breaks):
        return np.ones(len(x), bool)
    fresh = artefacts.fresh_rows(x, breaks)
    held = artefacts.held_channel(x[fresh], np.diff(episode.segments[fresh]) != 0)
    if held is not None:
        raise TwinsError(
            f"{place}: channel {signals.channels[held]!r} holds each value for several rows, as a "
            "slower signal does when it is upsampled, and that makes Φr out of noise; keep one row "
            "for each of its samples, leave it out, or give --as-is if it really moves in steps"
        )
    return fresh


def _levels(
    signals: Signals, episode: Episode, restarted: Mask, steps: NDArray[Any], place: str
) -> Indices | None:
    """The fewest stretches whose levels differ: between restarts, long gaps, or any breaks."""
    breaks = np.diff(episode.segments) != 0
    if breaks.all():
        return None
    long = breaks & (steps > _BRIEF_GAP * np.median(steps[~breaks]))
    x, levels = episode.values(signals), None
    for edges in (restarted, restarted | long, breaks):
        stretches = np.r_[0, np.cumsum(edges)]
        if artefacts.levels_differ(x, stretches):
            x, levels = artefacts.without_levels(x, stretches), stretches
    if levels is not None and len(levels) < _LEAST_CENTRED * (levels[-1] + 1):
        raise TwinsError(
            f"{place}: the {levels[-1] + 1} stretches between resets or gaps lie at different "
            "levels, which would count as memory, and are too short to take the levels away; "
            f"record at least {_LEAST_CENTRED} steps a stretch, or give --as-is if the levels are "
            "the signal"
        )
    return levels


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
