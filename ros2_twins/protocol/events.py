"""What a twin's host is sent, and what it reports."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from ros2_twins.protocol.battery.exam import Exam
from ros2_twins.trial import Command, Floats, Look, Record, Trial

STAGES = ("untrained", "before", "after")
"""When latents are read: at birth, at the rule change, and when learning has ended."""


@dataclass(frozen=True)
class Cue:
    """An instruction to the host, between trials. The agent itself never sees one.

    `checkpoint`: query the agent. `sham`: freeze it, and calibrate the diagnoser on station
    `index`. `episode`: begin a fault episode. `concurrent`: begin one that may have two faults;
    its index counts on from theirs. `end`: the stream is whole; read the latents over `trials`,
    then sit any `exam`.
    """

    kind: Literal["checkpoint", "sham", "episode", "concurrent", "end"]
    index: int = 0
    trials: tuple[Trial, ...] = field(default=(), compare=False, repr=False)
    exam: Exam | None = field(default=None, compare=False, repr=False)


Event: TypeAlias = Cue | Look | Command | Record
OutputKind: TypeAlias = Literal["answers", "resources", "sites", "latents", "clock", "exam"]


@dataclass(frozen=True, eq=False)
class Output:
    """One report of a twin.

    Its answers or declared resources at a checkpoint, the site posterior so far in an episode, its
    latents at a stage, its stopwatch when learning has ended, or one field of its `Script`.
    """

    kind: OutputKind
    index: int
    values: Floats


@dataclass(frozen=True)
class Ending:
    """A twin's last word. `failure` is empty if it lived to the end of its stream."""

    failure: str = ""
    exam_failure: str = ""
    """It costs the exam alone."""
