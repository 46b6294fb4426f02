"""Signals from the topics of a bag, aligned on one clock."""

from collections.abc import Sequence

import numpy as np

from ros2_twins.analysis.signals.table import MAX_CHANNELS, MAX_VALUES, Selection, Signals, some
from ros2_twins.bags.align import Aligned
from ros2_twins.errors import TwinsError

_TIMES = ("time_ns", "elapsed_s")


def check_selection(selection: Selection) -> None:
    if selection.time not in (None, *_TIMES):
        raise TwinsError(f"--time is {selection.time!r}; in a bag it is {' or '.join(_TIMES)}")
    if set(selection.by) - {"segment"}:
        raise TwinsError("in a bag, --by can only be 'segment': each unbroken stretch on its own")


def bag_signals(
    source: str, aligned: Aligned, topics: Sequence[str], selection: Selection
) -> tuple[Signals, list[str]]:
    """The complete rows, and a caution if there were others."""
    channels, time = aligned.channels, aligned.time_ns
    if len(set(topics)) == 1:  # named as in an export
        channels = [name.removeprefix(f"{topics[0]}/") for name in channels]
    if len(channels) > MAX_CHANNELS or aligned.values.size > MAX_VALUES:
        raise TwinsError(
            f"{source}: {len(time)} rows of {len(channels)} channels exceed the limit of "
            f"{MAX_CHANNELS} channels or {MAX_VALUES:,} values; choose fewer with --columns, or "
            "lower --rate"
        )
    finite = np.isfinite(aligned.values)
    rows = np.flatnonzero(finite.all(1))
    worst = some([channels[finite.sum(0).argmin()]])
    if not len(rows):
        raise TwinsError(
            f"{source}: no row has a fresh value in every channel, and {worst} has the fewest; "
            "leave it out of --columns, or raise --max-age"
        )
    cautions = []
    if len(rows) < len(time):
        cautions.append(
            f"{len(time) - len(rows)} of {len(time)} rows are left out for a stale or missing "
            f"value, most often of {worst}."
        )
    segments = aligned.segments[rows]
    # A reset is reported as one by the clock itself.
    gaps = (np.diff(segments) != 0) & (np.diff(time[rows]) > 0)
    signals = Signals(
        source=source,
        channels=channels,
        values=aligned.values[rows],
        rows=rows,
        by={"segment": segments} if selection.by else {},
        time=(time[rows] - time[0]) / 1e9 if selection.time == "elapsed_s" else time[rows],
        breaks=(np.flatnonzero(gaps) + 1).tolist(),
        break_kind="gap",
        clock=selection.time or _TIMES[0],
        ordered=True,
    )
    return signals, cautions
