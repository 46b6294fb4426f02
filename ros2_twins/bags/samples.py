"""The chosen numeric columns of several topics, each at its own times, on one clock."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from itertools import combinations

import numpy as np
import pyarrow as pa  # type: ignore[import-untyped]
from numpy.typing import NDArray

from ros2_twins.bags.batches import Batch, Tabulator, batches
from ros2_twins.bags.clocks import AUTO, HEADER, RECEIVE, Times
from ros2_twins.bags.reader import Reader
from ros2_twins.bags.storage import BagError
from ros2_twins.robot.stamps import SKEW_NS

MAX_VALUES = 200_000_000
_BOOKKEEPING = re.compile(r"(.*\.)?(header|stamp|layout)\.")
_LABELS = re.compile(r"(.*[._])?names?\.\d+|.*\.\d+\.(name|child_frame_id)")


@dataclass(frozen=True, eq=False)
class Samples:
    """The columns that always come together, such as an arm's beside a gripper's on one topic."""

    topic: str
    label: str
    names: list[str]
    times: Times
    order: Times
    values: NDArray[np.float64]


def read_samples(
    reader: Reader, topics: Sequence[str], patterns: Sequence[str], asked: str
) -> tuple[list[Samples], list[str], str, list[str]]:
    """The samples, the channels in order as TOPIC/COLUMN, the clock, and the cautions."""
    if not topics:
        raise BagError("name at least one topic")

    @cache
    def matches(topic: str, name: str) -> frozenset[str]:
        forms = () if _BOOKKEEPING.match(name) else (name, f"{topic}/{name}")
        return frozenset(
            p for p in patterns or "*" if any(p == form or fnmatchcase(form, p) for form in forms)
        )

    kept: dict[Tabulator, list[Batch]] = {Tabulator(topic): [] for topic in dict.fromkeys(topics)}
    labels: dict[tuple[str, str], set[str]] = {}
    size = 0
    for tabulator, batch in batches(reader, list(kept)):
        for name, column in list(batch.columns.items()):
            if column.type == pa.string() and _LABELS.fullmatch(name):
                found = column.drop_null().unique()[:2].to_pylist()
                labels.setdefault((tabulator.topic, name), set()).update(found)
            if column.type == pa.string() or not matches(tabulator.topic, name):
                del batch.columns[name]
        if (size := size + len(batch.order) * (3 + len(batch.columns))) > MAX_VALUES:
            raise BagError(f"the columns hold over {MAX_VALUES:,} values; choose fewer")
        kept[tabulator].append(batch)

    numeric = {
        t: [n for n in t.names() if t.columns[n] != pa.string() and not _BOOKKEEPING.match(n)]
        for t in kept
    }
    chosen = {t: [n for n in names if matches(t.topic, n)] for t, names in numeric.items()}
    for pattern in patterns:
        if not any(pattern in matches(t.topic, n) for t, names in chosen.items() for n in names):
            known = _some([name for names in numeric.values() for name in names], 30)
            raise BagError(f"{pattern!r} matches no numeric column; there are {known or 'none'}")

    clock, cautions = _one_clock(kept, asked)
    samples, channels = [], []
    for tabulator, names in chosen.items():
        topic = tabulator.topic
        own = list(_together(topic, names, kept[tabulator], clock))
        if not own:
            fix = f"it has {_some(numeric[tabulator], 30)}" if numeric[tabulator] else "drop it"
            raise BagError(f"{topic} has no numbers in the chosen columns; {fix}")
        filled = {name for each in own for name in each.names}
        if empty := [name for name in names if f"{topic}/{name}" not in filled]:
            cautions.append(f"Columns of {topic} that have no value are left out: {_some(empty)}.")
        samples += own
        channels += [f"{topic}/{name}" for name in names if f"{topic}/{name}" in filled]
        cautions += [*tabulator.clocks.cautions(clock), *tabulator.remarks()]
    for topic, name in {t: n for (t, n), found in labels.items() if len(found) > 1}.items():
        cautions.append(f"{name} changes in {topic}, so a numbered column may mix several things.")
    return samples, channels, clock, cautions


def _some(names: Sequence[str], most: int = 6) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" * (len(names) > most))


def _together(topic: str, names: list[str], found: list[Batch], clock: str) -> Iterator[Samples]:
    times = np.concatenate([b.stamps if clock == HEADER else b.received for b in found])
    order = np.concatenate([batch.order for batch in found])
    groups: dict[bytes, tuple[NDArray[np.bool_], dict[str, NDArray[np.float64]]]] = {}
    for name in names:
        parts = [
            b.columns.pop(name).cast(pa.float64(), safe=False)
            if name in b.columns
            else pa.nulls(len(b.order), pa.float64())
            for b in found
        ]
        column = pa.chunked_array(parts)
        present, values = column.is_valid().to_numpy(), column.drop_null().to_numpy()
        if np.isfinite(values).any():
            groups.setdefault(np.packbits(present).tobytes(), (present, {}))[1][name] = values
    for present, columns in groups.values():
        label = topic if len(groups) == 1 else f"{topic}/{next(iter(columns))}"
        full = [f"{topic}/{name}" for name in columns]
        values = np.stack(list(columns.values()), 1)
        yield Samples(topic, label, full, times[present], order[present], values)


def _one_clock(kept: dict[Tabulator, list[Batch]], asked: str) -> tuple[str, list[str]]:
    """Header stamps only if every topic has them, and all come from one clock."""
    choices = {tabulator.topic: tabulator.clocks.choose(asked) for tabulator in kept}
    if RECEIVE in choices.values():
        lacking = [topic for topic, clock in choices.items() if clock == RECEIVE]
        why = f"All topics are timed by receive times, as no header stamps can time {lacking[0]}."
        return RECEIVE, [why] * (len(lacking) < len(choices))
    skews = {}
    for tabulator, found in kept.items():
        skew = np.concatenate([batch.stamps.astype(float) - batch.received for batch in found])
        skews[tabulator.topic] = np.concatenate([batch.order for batch in found]), skew
    for a, b in combinations(sorted(skews, key=lambda topic: len(skews[topic][0])), 2):
        # Compared at neighbouring messages, since simulated time drifts from the recorder's.
        (order, skew), (beside, other) = skews[a], skews[b]
        both = (beside[0] <= order) & (order <= beside[-1])
        both |= not both.any()
        if (apart := np.median(abs(skew - np.interp(order, beside, other))[both])) > SKEW_NS:
            what = f"The stamps of {a} and {b} are from clocks {apart / 1e9:.3g} s apart"
            if asked == AUTO:
                return RECEIVE, [f"{what}, so all topics are timed by receive times."]
            return HEADER, [f"{what}, so a row joins values from different moments."]
    return HEADER, []
