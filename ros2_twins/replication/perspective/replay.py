"""Replays with frozen weights (§2.3). Every episode of every seed runs in one batch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from ros2_twins.agents.neural.perspective import G
from ros2_twins.keys import Keys
from ros2_twins.replication.perspective.agent import Agents, sample
from ros2_twins.replication.perspective.gridworld import STAY, Gridworlds
from ros2_twins.replication.perspective.training import ONE_HOT
from ros2_twins.trial import Floats

STEPS, WARM_UP, SWITCH_AT = 500, 80, 320


@dataclass(frozen=True, eq=False)
class Replay:
    """(seeds × episodes, steps, ...), by seed. Row i is the paper's step t = i + 1."""

    z: Floats
    g: Floats
    zone: NDArray[np.int64]


@torch.no_grad()
def replay(agents: Agents, seeds: Sequence[Keys], episodes: int, *, switch: bool) -> Replay:
    """A switch replay shares its control's draws, so the two are equal until the switch."""
    addresses = [(keys, episode) for keys in seeds for episode in range(episodes)]
    rngs = [keys.rng("replay world", episode) for keys, episode in addresses]
    worlds = Gridworlds(rngs, STEPS, SWITCH_AT if switch else None)
    uniforms = np.stack([keys.rng("replay actions", e).random(STEPS) for keys, e in addresses], 1)
    actions, g = np.full(len(rngs), STAY), agents.tensor(np.zeros((len(rngs), G)))
    zs, gs, zones = [], [], []
    for draws in uniforms:
        observation, last_action = agents.tensor(worlds.observe()), agents.tensor(ONE_HOT[actions])
        z, _, g = latents = agents.perspective.forward(observation, last_action, g)
        worlds.step(actions := sample(agents.log_policy(latents).exp(), draws))
        zs.append(z.flatten(0, 1).numpy())
        gs.append(g.flatten(0, 1).numpy())
        zones.append(worlds.zone)
    return Replay(np.stack(zs, 1, dtype=float), np.stack(gs, 1, dtype=float), np.stack(zones, 1))
