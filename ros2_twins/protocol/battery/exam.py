"""What a twin's host is given when its life has ended, and what it hands in."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ros2_twins.protocol.battery.puzzles import Puzzle
from ros2_twins.trial import Floats, Record, Trial

CHOOSERS = ("own", "random", "oracle")
"""Who picks the trials of the inquiry. All three teach the same learner, from the same state."""


@dataclass(frozen=True)
class Exam:
    """The agent is shown a trial only when an episode comes to it."""

    sequences: tuple[tuple[Trial, ...], ...]
    evidence: tuple[Trial, ...]
    puzzles: tuple[Puzzle, ...]
    lessons: tuple[tuple[Trial, ...], ...]
    offers: tuple[Trial, ...]
    choices: int
    seed: int

    def with_records(self, change: Callable[[Record], Record]) -> "Exam":
        """A copy of the exam in which `change` has replaced every record."""

        def changed(trials: tuple[Trial, ...]) -> tuple[Trial, ...]:
            return tuple(replace(trial, record=change(trial.record)) for trial in trials)

        return replace(
            self,
            sequences=tuple(map(changed, self.sequences)),
            evidence=changed(self.evidence),
            lessons=tuple(map(changed, self.lessons)),
            offers=changed(self.offers),
        )


@dataclass(frozen=True, eq=False)
class Script:
    """A twin's answers and actions. `DIMENSIONS` has their shapes, in the order of the fields."""

    forecasts: Floats
    """Each step's answer, given the sequence so far."""
    transfer: Floats
    """Under each shift: as it was at the rule change, as it ended, and after the lesson."""
    inquiry: Floats
    """At the start, and after each chooser's trials."""
    picks: Floats
    """Places in the commands."""
    moves: Floats
    """Places in each puzzle's options, then −1."""


DIMENSIONS = (
    "sequence step channel bin",
    "shift before,after,taught command channel bin",
    f"start,{','.join(CHOOSERS)} command channel bin",
    f"{','.join(CHOOSERS)} trial",
    "puzzle step",
)
