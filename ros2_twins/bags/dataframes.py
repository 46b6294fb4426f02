"""Any bag as DataFrames.

Damage raises `BagError`. Given a list of `losses`, it is added there instead, and the result holds
whatever is whole. `msg` names .msg files, or folders of them, for types that the bag lacks.
"""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa  # type: ignore[import-untyped]

from ros2_twins.bags.align import align
from ros2_twins.bags.batches import TIME, Tabulator, batches, nothing_read
from ros2_twins.bags.clocks import AUTO, check_clock
from ros2_twins.bags.reader import Reader
from ros2_twins.bags.storage import BagWarning, Loss
from ros2_twins.bags.summary import TopicSummary, summarise

Place = str | PathLike[str]


def read_info(bag: Place, *, msg: Place | Sequence[Place] = ()) -> pd.DataFrame:
    """A row for each topic, as `twins bag info --json` has. Damage is in `attrs`, and warns."""
    summary = summarise(_reader(bag, [], msg))
    table = pd.DataFrame(
        [asdict(topic) for topic in summary.topics.values()],
        pd.Index(list(summary.topics), name="topic"),
        list(TopicSummary.__annotations__),
        dtype=object,  # or a missing value would turn nanoseconds into floats
    )
    whole = dict.fromkeys(
        ("count", "undecodable", "first_ns", "last_ns", "gaps", "missing"), "Int64"
    )
    rest = {"rate_hz": "float64", "longest_step_s": "float64", "best_effort": "bool"}
    table = table.astype(whole | rest)
    return _told(table, summary.damage, damage=summary.damage, cautions=summary.cautions)


def read_topic(
    bag: Place,
    topic: str,
    *,
    clock: str = AUTO,
    losses: list[Loss] | None = None,
    msg: Place | Sequence[Place] = (),
) -> pd.DataFrame:
    """A row for each message, with the columns of `twins bag export`."""
    check_clock(clock)
    reader, tabulator = _reader(bag, losses, msg), Tabulator(topic)
    found = [batch for _, batch in batches(reader, [tabulator])]
    clock = tabulator.clocks.choose(clock)
    whole = pa.concat_tables(tabulator.table(batch, clock) for batch in found)
    table = whole.to_pandas()
    for name, column in zip(whole.column_names, whole.columns, strict=True):
        if column.null_count and pa.types.is_integer(column.type):  # floats would round them
            table[name] = column.to_pandas(types_mapper=pd.ArrowDtype)
    cautions = [*reader.repairs(), *tabulator.clocks.cautions(clock), *tabulator.remarks()]
    return _told(table, cautions, clock=clock, cautions=cautions)


def read_aligned(
    bag: Place,
    topics: str | Sequence[str],
    *,
    columns: str | Sequence[str] = (),
    rate_hz: float | None = None,
    max_age_s: float | None = None,
    clock: str = AUTO,
    losses: list[Loss] | None = None,
    msg: Place | Sequence[Place] = (),
) -> pd.DataFrame:
    """`time_ns`, `segment`, and the topics' numeric columns as TOPIC/COLUMN.

    A row holds each column's latest sample, or NaN if that is older than `max_age_s`. Rows follow
    on from each other only within a segment. `columns` are shell patterns.
    """
    topics, columns = ([each] if isinstance(each, str) else each for each in (topics, columns))
    reader = _reader(bag, losses, msg)
    found = align(reader, topics, columns, rate_hz, max_age_s, clock)
    table = pd.DataFrame(found.values, columns=found.channels)
    table.insert(0, TIME, found.time_ns)
    table.insert(1, "segment", found.segments)
    cautions = [*reader.repairs(), *found.cautions]
    return _told(table, cautions, clock=found.clock, max_age_s=found.max_age_s, cautions=cautions)


def read_messages(
    bag: Place,
    topics: str | Sequence[str] | None = None,
    *,
    losses: list[Loss] | None = None,
    msg: Place | Sequence[Place] = (),
) -> Iterator[tuple[str, int, Any]]:
    """Yield the topic, the receive time in ns and the message, for what makes no table."""
    reader, seen = _reader(bag, losses, msg), set()
    names = [topics] if isinstance(topics, str) else topics
    for time_ns, decoder, message in reader.messages(lambda t: names is None or t in names):
        seen.add(decoder.topic.name)
        yield decoder.topic.name, time_ns, message
    if absent := [name for name in names or () if name not in seen]:
        raise nothing_read(reader, absent[0])


def _reader(bag: Place, losses: list[Loss] | None, msg: Place | Sequence[Place]) -> Reader:
    places = [msg] if isinstance(msg, str | PathLike) else msg
    return Reader(Path(bag), losses, [Path(place) for place in places])


def _told(table: pd.DataFrame, sentences: list[str], **facts: Any) -> pd.DataFrame:
    for sentence in sentences:
        warnings.warn(sentence, BagWarning, stacklevel=3)
    table.attrs.update(facts.items())
    return table
