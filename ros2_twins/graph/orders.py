"""What the experiment, the arm, the simulator and the operator tell each other, as JSON."""

from dataclasses import dataclass
from typing import Literal

from ros2_twins.trial import Command
from ros2_twins.worlds.setting import Setting


@dataclass(frozen=True)
class Order:
    """One job for the arm, which answers it with one `Outcome` of the same `id`.

    `approach`: go from the parked pose to where `command` starts, and settle.
    `stroke`: carry out `command`, through the fault injector, with its time 0 at `start_ns`.
    `park`: go to the parked pose, and settle.
    `disable`: hold, and refuse to move until enabled again.
    """

    id: int
    kind: Literal["approach", "stroke", "park", "disable"]
    command: Command | None = None
    start_ns: int = 0


@dataclass(frozen=True)
class Outcome:
    """`failure` is empty if the order was carried out. `began` is whether the arm was sent off."""

    id: int
    failure: str = ""
    began: bool = True


@dataclass(frozen=True)
class ArmState:
    """`enables` counts the enables so far, so that a new one can be told from an old one."""

    enabled: bool
    reason: str
    enables: int


@dataclass(frozen=True)
class Prompt:
    """What the operator must do before enabling the arm. Empty text withdraws the last prompt."""

    text: str


@dataclass(frozen=True)
class Scene:
    """The hidden setting, sent when it changes and before each look.

    In lock-step, a `slot` asks the simulator for that slot's view, stamped `time_ns`, and keys the
    noise of the next stroke.
    """

    setting: Setting
    seed: int
    anchor: str
    slot: int | None = None
    time_ns: int = 0
