"""The Perceptual Twins Benchmark on a tabletop robot.

Only the names in a module's `__all__` are public. docs/architecture.md lists those modules.
"""

from typing import TYPE_CHECKING, Any

from ros2_twins.exports import exported as _exported

if TYPE_CHECKING:
    from ros2_twins.analysis.estimands import estimate
    from ros2_twins.analysis.tables import read_diagnoses, read_scores
    from ros2_twins.errors import TwinsError
    from ros2_twins.trial import (
        Agent,
        Channel,
        Clue,
        Command,
        Facts,
        Link,
        Look,
        Move,
        Option,
        Record,
        Site,
        Situation,
        Trial,
    )

__version__ = "0.2.0"
__all__ = [
    "Agent",
    "Channel",
    "Clue",
    "Command",
    "Facts",
    "Link",
    "Look",
    "Move",
    "Option",
    "Record",
    "Site",
    "Situation",
    "Trial",
    "TwinsError",
    "estimate",
    "read_diagnoses",
    "read_scores",
]
_HOMES = dict.fromkeys(__all__, "trial") | {
    "TwinsError": "errors",
    "estimate": "analysis.estimands",
    "read_diagnoses": "analysis.tables",
    "read_scores": "analysis.tables",
}


def __getattr__(name: str) -> Any:
    return _exported(__name__, name, _HOMES)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
