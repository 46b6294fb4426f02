"""What a replication is asked to do. It imports nothing heavy, so that the command line can."""

from dataclasses import dataclass
from enum import StrEnum


class FollowUp(StrEnum):
    """What §4 of the paper proposes and has not run."""

    CHECKPOINTS = "checkpoints"
    PARTITIONS = "partitions"
    NO_STOP_GRADIENT = "no-stop-gradient"
    PLAIN_GRU = "plain-gru"


@dataclass(frozen=True)
class Size:
    """Seeds in a cohort, episodes of training, and episodes of each replay."""

    seeds: int
    training_episodes: int
    replay_episodes: int

    @property
    def stages(self) -> list[int]:
        """The episodes after which weights are kept. The actor starts after a quarter."""
        shares = (1 / 40, 1 / 20, 1 / 8, 1 / 4, 3 / 8, 1 / 2, 3 / 4, 1)
        return sorted({max(1, round(share * self.training_episodes)) for share in shares})


FULL = Size(seeds=30, training_episodes=200, replay_episodes=10)
QUICK = Size(seeds=6, training_episodes=40, replay_episodes=5)
