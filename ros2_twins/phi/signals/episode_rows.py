"""One row of results for each episode: Φr, its groups, and the controls beside them."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ros2_twins.errors import TwinsError
from ros2_twins.phi.controls import SURROGATES, sign_flips, surrogate, surrogate_pairs
from ros2_twins.phi.estimator import phi_r
from ros2_twins.phi.partition import partition_stability
from ros2_twins.phi.series import chunks, lag_pairs
from ros2_twins.phi.signals.episodes import Episode
from ros2_twins.phi.signals.table import Signals, matching, some

MEASURES = ("phi_r", "decoupling", "downward", "part_driven")
CONTROLS = (*SURROGATES, "flipped")
COLUMNS = (
    *MEASURES,
    *(f"{control}_{summary}" for control in CONTROLS for summary in ("mean", "sd")),
    *("redundancy", "lag", "n_steps", "n_pairs", "n_segments", "first_time", "last_time"),
    *("part_a", "part_b", "constant", "ambiguous", "stability", "singular"),
    *("draws", "draws_seed", "note"),
)
_MOST_DRAWS, _LEAST_DRAWS, _DRAWN_VALUES = 20, 2, 10_000_000


@dataclass(frozen=True)
class Plan:
    redundancy: str = "pointwise"
    lag: int = 1
    part: Sequence[str] = ()
    """Patterns for the channels of part A. With none, the Fiedler vector decides."""
    draws: int | None = None
    """Of each control. None is 20, or as few as 2 where more would be slow."""
    seed: int = 0


def measure(
    signals: Signals, episodes: Sequence[Episode], plan: Plan, advance: Callable[[], None]
) -> pd.DataFrame:
    """An episode that cannot be measured has empty values, and the cause in `note`."""
    for name in signals.by:
        if name in COLUMNS:
            raise TwinsError(f"the results have their own column {name!r}; rename the input's")
    forced = _forced(signals.channels, plan.part)
    draws = plan.draws
    if draws is None:
        size = sum(len(episode.index) for episode in episodes) * len(signals.channels)
        draws = int(np.clip(_DRAWN_VALUES // size, _LEAST_DRAWS, _MOST_DRAWS))
    rows = []
    for episode in episodes:
        row = {**episode.labels, "redundancy": plan.redundancy, "lag": plan.lag, "note": ""}
        row |= {"n_steps": len(episode.index), "draws": draws, "draws_seed": plan.seed}
        try:
            row |= _row(signals, episode, plan, forced, draws)
        except TwinsError as error:
            row["note"] = str(error) if len(episode.index) else "no rows in the chosen time"
        rows.append(row)
        advance()
    if not any("phi_r" in row for row in rows):
        first = max(range(len(rows)), key=lambda k: len(episodes[k].index))
        place = ", ".join(filter(None, (signals.source, episodes[first].name)))
        raise TwinsError(f"{place}: {rows[first]['note']}")
    # As objects, or an empty row would turn counts and nanoseconds into floats.
    table = pd.DataFrame(rows, columns=[*episodes[0].labels, *COLUMNS], dtype=object)
    floats = [*COLUMNS[: len(MEASURES) + 2 * len(CONTROLS)], "stability"]
    counts = ["n_pairs", "n_segments"]
    if signals.time is not None and signals.time.dtype.kind == "i":
        counts += ["first_time", "last_time"]
    return table.astype(dict.fromkeys(floats, "float64") | dict.fromkeys(counts, "Int64"))


def _forced(channels: Sequence[str], patterns: Sequence[str]) -> NDArray[np.bool_] | None:
    mask = np.zeros(len(channels), bool)
    for pattern in patterns:
        if not (places := matching(channels, pattern)):
            raise TwinsError(
                f"--part {pattern!r} matches none of the channels {some(channels, 30)}"
            )
        mask[places] = True
    if mask.all():
        raise TwinsError("--part matches every channel; leave some for the other part")
    return mask if patterns else None


def _row(
    signals: Signals, episode: Episode, plan: Plan, forced: NDArray[np.bool_] | None, draws: int
) -> dict[str, Any]:
    x = episode.values(signals)
    pairing: dict[str, Any] = {"lag": plan.lag, "segments": episode.segments}
    options = {**pairing, "partition": forced, "redundancy": plan.redundancy}
    result = phi_r(x, **options)

    def names(mask: NDArray[np.bool_]) -> str:
        return "; ".join(signals.channels[k] for k in np.flatnonzero(mask))

    def seed(*purpose: object) -> int:
        """Addressed by the labels, so that a row does not depend on the rows beside it."""
        return zlib.crc32(repr((plan.seed, *map(str, episode.labels.values()), purpose)).encode())

    row = {name: getattr(result, name) for name in (*MEASURES, "n_pairs", "ambiguous", "singular")}
    row |= {
        "n_segments": 1 + int(np.count_nonzero(np.diff(episode.segments))),
        "part_a": names(result.partition),
        "part_b": names(~result.partition & ~result.constant),
        "constant": names(result.constant),
    }
    if signals.time is not None:
        row["first_time"], row["last_time"] = signals.time[episode.index[[0, -1]]].tolist()
    if not draws:
        return row
    if forced is None:
        row["stability"] = partition_stability(x, seed=seed("stability"), **pairing)

    def drawn(kind: str, chunk: slice) -> Any:
        copies = np.broadcast_to(x, (chunk.stop - chunk.start, *x.shape))
        own = seed(kind, chunk.start)
        if row["n_segments"] == 1:
            return phi_r(surrogate(copies, kind, own), **options).phi_r
        series = surrogate_pairs(copies, kind, own, lag_pairs(len(x), **pairing))
        as_pairs: dict[str, Any] = {"lag": 1, "segments": np.arange(series.shape[1]) // 2}
        return phi_r(series, **options | as_pairs).phi_r

    notes = []
    for control in CONTROLS:
        try:
            if control == "flipped":
                values = sign_flips(x, draws=draws, seed=seed(control), **options)
            else:
                values = np.concatenate([drawn(control, chunk) for chunk in chunks(draws, x.size)])
        except TwinsError as error:
            cause = error if control == "flipped" else "a part is constant in one of the draws"
            notes.append(f"no {control} control: {cause}")
            continue
        row[f"{control}_mean"] = values.mean()
        row[f"{control}_sd"] = values.std(ddof=1) if draws > 1 else np.nan
    return row | {"note": "; ".join(notes)}
