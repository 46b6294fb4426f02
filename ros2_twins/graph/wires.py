"""The topics of each wire, with their types. A twin's wires hold nothing that it may not know."""

from dataclasses import dataclass
from typing import Literal, get_args

from ros2_twins.agents.names import slug
from ros2_twins.graph.wire import NUMBERS, TEXT
from ros2_twins.protocol.conditions import Stream, Tags
from ros2_twins.protocol.events import OutputKind
from ros2_twins.trial import Facts

_TRIALS = {"cue": TEXT, "look": NUMBERS, "tag": NUMBERS, "record": NUMBERS, "ending": TEXT}
STORED = _TRIALS | {
    "header": TEXT,
    "facts": TEXT,
    "reset": NUMBERS,
    "truth/anchor": TEXT,
    "truth/oracles": NUMBERS,
    "truth/executed": NUMBERS,
}
_TO_YOKE = STORED | {"bag": TEXT, "window": TEXT, "query": NUMBERS}

REPLY = {"yoke/reply": NUMBERS}
"""From the yoke to the experiment, once for each query."""
REPORTS = dict.fromkeys(get_args(OutputKind), NUMBERS) | {"ending": TEXT}
FROM_TWIN = REPORTS | {"reply": NUMBERS}
VALUE, PREDICT = range(2)
"""The index of a query says which of these it asks of its commands."""


@dataclass(frozen=True)
class BagOrder:
    """Tells the yoke to open a stream's bag, with whatever it already holds, or to seal it."""

    action: Literal["open", "seal"]
    folder: str


@dataclass(frozen=True)
class Window:
    """Tells the yoke to keep the sensor data of a look or a stroke."""

    kind: Literal["view", "stroke"]
    start_ns: int


@dataclass(frozen=True)
class Birth:
    """All that a twin is told when an anchor begins."""

    facts: Facts
    seed: int


def stream_prefix(stream: Stream) -> str:
    return f"stream/{stream.name.replace('-', '_')}"


def twin_prefix(agent: str, condition: str) -> str:
    return f"twin/{slug(agent)}/{condition}"


def to_yoke(streams: tuple[Stream, ...]) -> dict[str, str]:
    return {
        topic: kind for s in streams for topic, kind in under(stream_prefix(s), _TO_YOKE).items()
    }


def to_twin(tags: Tags) -> dict[str, str]:
    topics = _TRIALS | {"birth": TEXT, "query": NUMBERS}
    return under("in", {t: k for t, k in topics.items() if t != "tag" or tags is not Tags.WITHHELD})


def under(prefix: str, topics: dict[str, str]) -> dict[str, str]:
    return {f"{prefix}/{topic}": kind for topic, kind in topics.items()}
