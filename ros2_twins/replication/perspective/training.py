"""Training by prediction error alone (§2.2), with one Adam step for each environment step.

    loss = prediction + 0.25 smoothness + 0.25 actor − 0.001 (1 + 2 max(0, 1 − H)) H

The seeds' losses are added, and Adam acts on each number alone, so only clipping must be told that
there are several.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ros2_twins.agents.neural.latent_core import W_SMOOTH, G
from ros2_twins.agents.neural.stacked import clip_each
from ros2_twins.keys import Keys
from ros2_twins.replication.perspective.agent import Agents, Variant, sample
from ros2_twins.replication.perspective.gridworld import ACTIONS, STAY, Gridworlds
from ros2_twins.trial import Floats

EPISODE_STEPS = 240
LEARNING_RATE = 3e-4
W_ACTOR, W_ENTROPY = 0.25, 0.001
ONE_HOT = np.eye(ACTIONS)
STEPS, WARM_UP, SWITCH_AT = 500, 80, 320


class Losses(NamedTuple):
    """Each is summed over seeds, and has its weight in it."""

    world: Tensor
    actor: Tensor
    entropy: Tensor


class Advantage:
    """How far a cost lies below its moving mean, in moving standard deviations."""

    def __init__(self, seeds: int) -> None:
        self.state = np.full((3, seeds), np.nan)

    def of(self, cost: Floats) -> Floats:
        if np.isnan(self.state[0, 0]):
            self.state[:] = cost, cost, np.zeros_like(cost)
        baseline, mean, variance = self.state
        baseline += 0.02 * (cost - baseline)
        variance += 0.01 * ((cost - mean) ** 2 - variance)
        mean += 0.01 * (cost - mean)
        return np.asarray(((baseline - cost) / np.sqrt(variance + 1e-8)).clip(-5, 5))


def new_agents(seeds: Sequence[Keys], variant: Variant) -> Agents:
    return Agents([keys.rng("weights") for keys in seeds], variant)


class Trainer:
    """Randomness is addressed by seed and episode, so between episodes `arrays` is its state."""

    def __init__(self, agents: Agents, seeds: Sequence[Keys], warm_up_steps: int) -> None:
        self.agents, self.episodes = agents, 0
        self._seeds, self._warm_up_steps = seeds, warm_up_steps
        self._trained = {n: p for n, p in agents.named_parameters() if p.requires_grad}
        self._adam = torch.optim.Adam(self._trained.values(), LEARNING_RATE, fused=True)
        self._advantage = Advantage(len(seeds))

    def episode(self, steps: int = EPISODE_STEPS) -> None:
        self.begin(steps)
        for _ in range(steps):
            self.step()
        self.episodes += 1

    def begin(self, steps: int) -> None:
        seeds, episode = self._seeds, self.episodes
        self.worlds = Gridworlds([keys.rng("training world", episode) for keys in seeds], steps)
        self._uniforms = np.stack(
            [k.rng("training actions", episode).random(steps) for k in seeds], 1
        )
        self._observation = self.agents.tensor(self.worlds.observe())
        self.g = self.agents.tensor(np.zeros((len(seeds), G)))
        self.actions = np.full(len(seeds), STAY)

    def step(self) -> None:
        parameters = list(self._trained.values())
        world, actor, entropy = self.losses()
        gradients = torch.autograd.grad(world + actor + entropy, parameters)
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.grad = gradient.contiguous()
        clip_each([p.grad for p in parameters if p.grad is not None], 1.0)
        self._adam.step()

    def losses(self) -> Losses:
        """Take one step in each world."""
        agents, worlds, before = self.agents, self.worlds, self.g
        acting = self.episodes * EPISODE_STEPS + worlds.time >= self._warm_up_steps
        last_action = agents.tensor(ONE_HOT[self.actions])
        latents = agents.perspective.forward(self._observation, last_action, before)
        log_policy = agents.log_policy(latents)
        policy = log_policy.exp()
        self.actions = sample(policy, self._uniforms[worlds.time])
        worlds.step(self.actions)
        self._observation, self.g = agents.tensor(worlds.observe()), latents.g.detach()

        errors = agents.predictions(latents.g) - self._observation
        world = torch.bmm(policy.detach(), errors).square().sum() / errors.shape[-1]
        if agents.variant.slow:
            world = world + (latents.g - before).square().sum() * (W_SMOOTH / G)

        chosen = errors.detach().numpy()[np.arange(agents.seeds), self.actions]
        advantage = self._advantage.of((chosen.astype(float) ** 2).mean(axis=1))
        weights = -W_ACTOR * acting * advantage[:, None] * ONE_HOT[self.actions]
        negentropy = (policy * log_policy).sum(-1)
        entropy_weight = W_ENTROPY * (1 + 2 * (1 + negentropy.detach()).clamp(min=0))
        actor = (agents.tensor(weights) * log_policy).sum()
        return Losses(world, actor, (entropy_weight * negentropy).sum())

    def arrays(self) -> dict[str, NDArray[np.floating]]:
        arrays = {"episodes": np.array(float(self.episodes)), "advantage": self._advantage.state}
        for name, parameter in self._trained.items():
            for key, value in self._adam.state[parameter].items():
                arrays[f"adam/{name}/{key}"] = value.numpy()
        return arrays | weights_of(self.agents)

    def restore(self, arrays: dict[str, NDArray[np.floating]]) -> None:
        load_weights(self.agents, arrays)
        self.episodes, self._advantage.state = (
            int(arrays["episodes"]),
            arrays["advantage"].astype(float),
        )
        for name, parameter in self._trained.items():
            keys = "step", "exp_avg", "exp_avg_sq"
            self._adam.state[parameter] = {
                k: torch.tensor(arrays[f"adam/{name}/{k}"]) for k in keys
            }


def weights_of(agents: Agents) -> dict[str, NDArray[np.floating]]:
    return {f"weights/{name}": value.numpy() for name, value in agents.state_dict().items()}


def load_weights(agents: Agents, arrays: dict[str, NDArray[np.floating]]) -> None:
    agents.load_state_dict({n: torch.tensor(arrays[f"weights/{n}"]) for n in agents.state_dict()})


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
