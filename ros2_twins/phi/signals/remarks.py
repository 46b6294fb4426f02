"""What the reader of a table of Φr must be told before quoting it."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ros2_twins.phi.series import standardise
from ros2_twins.phi.signals.episodes import Cut, Episode
from ros2_twins.phi.signals.table import Signals, some
from ros2_twins.phi.signals.timing import Timing

_FEW_PAIRS = 100
_UNSTABLE = 0.8
_SPIKE = 8
_HELD = 0.25
_BREAKS = {
    "gap": "Time has a gap",
    "back": "Time goes back (a reset)",
    "same": "Time stands still",
    "blank": "A blank row or a second header interrupts the rows",
    "apart": "Rows of another group interrupt an episode",
    "label": "A column that names or counts episodes changes",
    "missing": "A value is missing",
}


def cautions(
    signals: Signals, cut: Cut, episodes: Sequence[Episode], timing: Timing, table: pd.DataFrame
) -> list[str]:
    measured = table.phi_r.notna()
    return [
        *_failures(episodes, table),
        *_order(signals, timing),
        *_channels(signals, [e for e, done in zip(episodes, measured, strict=True) if done]),
        *_fit(table[measured]),
        *_controls(table[measured]),
        *_comparisons(cut, table[measured]),
    ]


def _share(flags: "pd.Series[bool]") -> str:
    return f" in {flags.sum()} of {len(flags)} results" if len(flags) > 1 else ""


def _failures(episodes: Sequence[Episode], table: pd.DataFrame) -> Iterator[str]:
    for rows, what in (
        (np.flatnonzero(table.phi_r.isna()), "Φr is empty"),
        (np.flatnonzero(table.phi_r.notna() & (table.note != "")), "A control is empty"),
    ):
        if len(rows):
            more = f" and {len(rows) - 1} more (see the column note)" if len(rows) > 1 else ""
            name = episodes[rows[0]].name or "the input"
            yield f"{what} for {name}{more}: {table.note.iloc[rows[0]]}."


def _order(signals: Signals, timing: Timing) -> Iterator[str]:
    def places(kind: str) -> str:
        count, row = timing.counts[kind], timing.first_rows[kind]
        return f"at row {row}" if count == 1 else f"in {count} places, first at row {row}"

    for kind, what in _BREAKS.items():
        if timing.counts[kind]:
            yield f"{what} {places(kind)}. No steps are paired across that."
    if timing.counts["sorted"]:
        yield f"Rows are out of order {places('sorted')}, and were sorted by {signals.clock!r}."
    if timing.counts["repeat"]:
        yield f"A row only repeats the row before {places('repeat')}. Such rows are left out."
    if timing.counters:
        yield f"Channels that only count are left out: {some(timing.counters)}. --as-is keeps them."
    if count := timing.counts["levels"]:
        yield (
            f"Stretches lie at different levels in {count} of the results, so each lost its own "
            "mean. --by measures them apart."
        )
    if timing.counts["uneven"]:
        yield f"Steps are far from the usual length {places('uneven')}. Resample to one rate."
    if timing.usual_steps and max(timing.usual_steps) > 1.1 * min(timing.usual_steps):
        yield (
            f"The usual time step runs from {min(timing.usual_steps):g} to "
            f"{max(timing.usual_steps):g} between episodes, so their lags are not comparable."
        )
    if timing.counts["windowless"]:
        yield f"Episodes too short for one window are left out: {timing.counts['windowless']}."
    if signals.time is None:
        yield (
            "Rows are taken as consecutive steps. Give --time to find gaps and resets, and --by "
            "to keep episodes apart."
        )


def _channels(signals: Signals, episodes: Sequence[Episode]) -> Iterator[str]:
    """Each kind of oddity is reported where it is first seen."""
    found: dict[str, str] = {}
    constants: set[int] = set()
    names = signals.channels
    for episode in episodes:
        x = episode.values(signals)
        scores, constant = standardise(x[None])
        z, where = scores[0], f" in {episode.name}" if episode.name else ""
        constants.update(np.flatnonzero(constant[0]).tolist())
        for i, j in np.argwhere(np.triu(np.abs(z @ z.T) > (1 - 1e-9) * len(x), 1))[:1]:
            found.setdefault(
                "copy",
                f"Channels {names[i]!r} and {names[j]!r} are copies up to scale{where}, so one "
                "signal counts twice.",
            )
        for name, channel in zip(names, z, strict=True):
            peak = np.abs(channel).argmax()
            if abs(channel[peak]) > _SPIKE:
                found.setdefault(
                    "spike",
                    f"Channel {name!r} is {abs(channel[peak]):.0f} standard deviations out at row "
                    f"{signals.rows[episode.index[peak]]}{where}. One spike can decide the fit.",
                )
            if (channel[1:] > channel[:-1]).all():
                found.setdefault(
                    "rising",
                    f"Channel {name!r} only rises{where}. A trend counts as memory.",
                )
        if (held := (x[1:] == x[:-1]).all(1).mean()) > _HELD:
            found.setdefault(
                "held",
                f"{held:.0%} of the rows repeat the row before{where}. A signal at rest, or "
                "one that moves by less than its resolution, counts as memory.",
            )
    if constants:
        listed = some([names[k] for k in sorted(constants)])
        yield f"Channels are dropped where they are constant: {listed} (see the column constant)."
    yield from found.values()


def _fit(table: pd.DataFrame) -> Iterator[str]:
    ambiguous, singular = table.ambiguous.astype(bool), table.singular.astype(bool)
    if ambiguous.any():
        yield (
            f"The data do not decide the split{_share(ambiguous)}: the Fiedler vector is "
            "arbitrary, so a fixed rule was used and the order of the columns matters. Choose the "
            "split with --part."
        )
    if (unstable := (table.stability < _UNSTABLE) & ~ambiguous).any():
        yield (
            f"The split changes under resampling{_share(unstable)} (stability below {_UNSTABLE}). "
            "--part holds it fixed."
        )
    if singular.any():
        yield (
            f"The parts and their next steps are all but linearly dependent{_share(singular)}, so "
            "the values reflect the estimator's ridge. Remove copies, or raise --lag for a "
            "smooth signal."
        )
    if (short := table.n_pairs < _FEW_PAIRS).any():
        yield f"There are fewer than {_FEW_PAIRS} pairs of steps{_share(short)}; expect bias."


def _controls(table: pd.DataFrame) -> Iterator[str]:
    both = table.dropna(subset="phase_mean")
    average = " on average" if len(table) > 1 else ""
    if both.empty:
        yield (
            "Independent channels with long memories have a large Φr too. Without surrogates "
            "(--draws) these values are no evidence of integration."
        )
    else:
        own, phase = both.phi_r.mean(), both.phase_mean.mean()
        yield (
            f"Independent channels with the same spectra give {phase:.3f}{average}, beside your "
            f"{own:.3f}. Each channel's own memory yields that much, and a shuffle cannot "
            "show it."
        )
    spread = table.flipped_sd.mean()
    if np.isnan(spread):
        yield "Parts are means of channels, so Φr can depend on each channel's sign convention."
    elif spread >= 0.0005:
        yield (
            f"Negating channels at random moves Φr with a standard deviation of {spread:.3f}"
            f"{average}. That matters if their signs are only a convention."
        )


def _comparisons(cut: Cut, table: pd.DataFrame) -> Iterator[str]:
    if table.n_pairs.nunique() > 1:
        yield (
            f"The results rest on unequal lengths, from {table.n_pairs.min()} to "
            f"{table.n_pairs.max()} pairs of steps, and length alone moves Φr and its groups. "
            "--window makes them equal."
        )
    if cut.after is not None or cut.until is not None:
        yield (
            "Compare this span of time only with one of equal length, and make the same "
            "comparison in a control where nothing changes."
        )
    if len(table) > 1:
        yield (
            "Episodes or windows of one agent are not independent. Average them within each "
            "agent or seed before any test."
        )
