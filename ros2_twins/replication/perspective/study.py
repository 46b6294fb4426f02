"""The whole replication: train, replay, measure."""

from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager

import numpy as np
import pandas as pd
import torch
from threadpoolctl import threadpool_limits

from ros2_twins.keys import Keys
from ros2_twins.replication.perspective import measures
from ros2_twins.replication.perspective.agent import Variant
from ros2_twins.replication.perspective.sizes import FollowUp, Size
from ros2_twins.replication.perspective.store import Store
from ros2_twins.replication.perspective.training import EPISODE_STEPS, new_agents, replay

Progress = Callable[[str, int, int], AbstractContextManager[Callable[[], None]]]
"""Given a label, a total and how much is done, it yields a function that counts one more."""

# A cohort's variant, whether it is trained, and the follow-up that asks for it. All trained
# cohorts start from one set of seeds, and all untrained ones from another.
_COHORTS = {
    "trained": (Variant(), True, None),
    "untrained": (Variant(), False, None),
    "no_stop_gradient": (Variant(stop_gradient=False), True, FollowUp.NO_STOP_GRADIENT),
    "plain_gru": (Variant(slow=False), True, FollowUp.PLAIN_GRU),
    "plain_gru_untrained": (Variant(slow=False), False, FollowUp.PLAIN_GRU),
}
STAGE = "step_"


def seeds_of(seed: int, size: Size, *, trained: bool) -> list[Keys]:
    return [Keys(seed, f"{'trained' if trained else 'untrained'}-{i}") for i in range(size.seeds)]


def run(
    store: Store, seed: int, size: Size, follow_ups: Collection[FollowUp], progress: Progress
) -> pd.DataFrame:
    """One row an episode: `cohort`, `seed`, `episode`, and one column a measure."""
    tables, episodes = [], size.replay_episodes
    with one_fast_thread():
        for cohort, (variant, trained, follow_up) in _COHORTS.items():
            if follow_up and follow_up not in follow_ups:
                continue
            seeds = seeds_of(seed, size, trained=trained)
            if trained:
                label, done = f"Training episodes ({cohort})", store.episodes_done(cohort)
                with progress(label, size.training_episodes, done) as advance:
                    agents = store.train(cohort, seeds, variant, advance)
            else:
                agents = new_agents(seeds, variant)
            control, switched = (replay(agents, seeds, episodes, switch=s) for s in (False, True))
            found = measures.composition(control)
            found |= measures.localisation(control, Keys(seed, cohort))
            found |= measures.regime_change(control, switched)
            if FollowUp.PARTITIONS in follow_ups:
                found |= measures.partitions(control, episodes)
            tables.append(_table(cohort, size, found))

        seeds = seeds_of(seed, size, trained=True)
        for stage in [0, *size.stages] if FollowUp.CHECKPOINTS in follow_ups else []:
            control = replay(store.at_stage("trained", seeds, stage), seeds, episodes, switch=False)
            tables.append(
                _table(f"{STAGE}{stage * EPISODE_STEPS}", size, measures.composition(control))
            )
    return pd.concat(tables, ignore_index=True)


@contextmanager
def one_fast_thread() -> Iterator[None]:
    """One thread keeps sums in one order. Adam's idle moments decay into slow denormal numbers."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    try:
        with threadpool_limits(1):
            yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)


def _table(cohort: str, size: Size, found: measures.Measures) -> pd.DataFrame:
    seed, episode = np.divmod(np.arange(size.seeds * size.replay_episodes), size.replay_episodes)
    return pd.DataFrame({"cohort": cohort, "seed": seed, "episode": episode, **found})
