"""The graph's topics and services, relative to its namespace. docs/ros.md describes them."""

from dataclasses import dataclass

DIAGNOSTICS = "/diagnostics"


@dataclass(frozen=True)
class Signals:
    """The five kinds of message that pass through the fault injector."""

    trajectory: str
    joints: str
    wrench: str
    image: str
    record: str

    @classmethod
    def under(cls, prefix: str) -> "Signals":
        names = "trajectory", "joint_states", "wrench", "image", "record"
        return cls(*(f"{prefix}/{name}" for name in names))


CLEAN = Signals.under("clean")
FAULTED = Signals.under("faulted")
LOCKSTEP = Signals.under("sim")
"""Where the simulator stands in lock-step, in place of a profile's topics."""

ARM_ORDER = "arm/order"
ARM_OUTCOME = "arm/outcome"
ARM_STATE = "arm/state"
ARM_ENABLE = "arm/enable"
ARM_STOP = "arm/stop"

MANIFEST = "truth/manifest"
PROMPT = "operator/prompt"
PAUSE = "operator/pause"
SCENE = "truth/scene"
