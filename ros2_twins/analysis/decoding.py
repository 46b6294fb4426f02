"""How well a record gives away the skill that made it, which bounds what a tag can add."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ros2_twins.recording.stream_log import StreamLog
from ros2_twins.trial import Floats

_UNSEEN = 1e-3  # the chance given to a bin that an oracle's draws never hit


@dataclass(frozen=True)
class Decodability:
    """Shares of trials whose skill is named rightly. `unaided` is NaN with only one anchor."""

    chance: float
    unaided: float
    with_oracle: float
    trials: int


class SkillDecoder:
    """Collects the trials that E made on stations while its manipulation lasted.

    The unaided decoder names the skill that most often gave the same bins in the other anchors.
    The other one knows the oracle of the station, which no passive twin is told.
    """

    def __init__(self) -> None:
        self._anchors: list[Counter[tuple[tuple[int, ...], str]]] = []
        self._oracle_hits = 0.0
        self._skills: list[str] = []

    def add(self, log: StreamLog) -> None:
        facts, truth = log.facts, log.truth
        self._skills = sorted({command.skill for command in facts.commands_at(0)})
        seen: Counter[tuple[tuple[int, ...], str]] = Counter()
        for slot in log.slots("development", "revision"):
            command, record = log.executed[slot], log.trials[slot].record
            if command.station is None:
                continue
            bins = facts.bins_of(record)
            seen[bins, command.skill] += 1
            oracle = log.oracles.stale if slot < truth.change_slot else log.oracles.new
            likelihood = np.zeros(len(self._skills))
            for rival in facts.commands_at(command.station):
                chances = oracle[facts.commands.index(rival), range(len(bins)), bins]
                likelihood[self._skills.index(rival.skill)] += np.prod(chances + _UNSEEN)
            self._oracle_hits += self._credit(likelihood, command.skill)
        self._anchors.append(seen)

    def extend(self, later: "SkillDecoder") -> None:
        self._anchors += later._anchors
        self._oracle_hits += later._oracle_hits
        self._skills = later._skills

    def result(self) -> Decodability:
        """Both decoders' shares right, over the anchors added so far."""
        pooled: Counter[tuple[tuple[int, ...], str]] = Counter()
        for seen in self._anchors:
            pooled.update(seen)
        hits = 0.0
        for seen in self._anchors:
            for (bins, skill), count in seen.items():
                others = [pooled[bins, s] - seen[bins, s] for s in self._skills]
                hits += count * self._credit(np.array(others, float), skill)
        trials = pooled.total()
        return Decodability(
            chance=1 / len(self._skills),
            unaided=hits / trials if trials and len(self._anchors) > 1 else np.nan,
            with_oracle=self._oracle_hits / trials if trials else np.nan,
            trials=trials,
        )

    def _credit(self, support: Floats, skill: str) -> float:
        """Tied skills share the credit."""
        best = support == support.max()
        return float(best[self._skills.index(skill)] / best.sum())
