"""What a twin's host is sent, and what it reports."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from ros2_twins.trial import Command, Floats, Look, Record


@dataclass(frozen=True)
class Cue:
    """An instruction to the host, between trials. The agent itself never sees one.

    `checkpoint`: query the agent. `sham`: freeze it, and calibrate the diagnoser on station
    `index`. `episode`: begin a fault episode. `end`: the stream is whole.
    """

    kind: Literal["checkpoint", "sham", "episode", "end"]
    index: int = 0


Event: TypeAlias = Cue | Look | Command | Record
OutputKind: TypeAlias = Literal["answers", "sites", "latents"]


@dataclass(frozen=True, eq=False)
class Output:
    """Answers at checkpoint `index`, the site posterior so far in episode `index`, or latents."""

    kind: OutputKind
    index: int
    values: Floats


@dataclass(frozen=True)
class Ending:
    """A twin's last word. `failure` is empty if it lived to the end of its stream."""

    failure: str = ""
