"""The gridworld's z/g agents: S seeds side by side, which share nothing."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ros2_twins.agents.neural.latent_core import G, Latents, P, Perspective, Z
from ros2_twins.agents.neural.stacked import MLP, Generators, LayerNorm
from ros2_twins.replication.perspective.gridworld import ACTIONS, OBSERVED

STATE = 16


@dataclass(frozen=True)
class Variant:
    """The paper's agent has both. Without `slow`, g is a plain GRU's, with no smoothness loss."""

    stop_gradient: bool = True
    slow: bool = True


class Agents(nn.Module):
    def __init__(self, rngs: Generators, variant: Variant) -> None:
        super().__init__()
        self.seeds, self.variant = len(rngs), variant
        self.perspective = Perspective(rngs, OBSERVED, ACTIONS, slow=variant.slow)
        self.state_head = MLP(rngs, Z + P + G, STATE)
        self.state_norm = LayerNorm(len(rngs), STATE)
        self.policy = MLP(rngs, STATE, ACTIONS)
        self.decoder_norm = LayerNorm(len(rngs), G)
        self.decoder = MLP(rngs, G + ACTIONS, OBSERVED)
        # Behind the stop-gradient no loss reaches the state head.
        for head in (self.state_head, self.state_norm):
            head.requires_grad_(not variant.stop_gradient)

    def tensor(self, values: NDArray[np.float64]) -> Tensor:
        """(S × rows, features) as (S, rows, features), in the weights' precision."""
        stacked = torch.from_numpy(values).reshape(self.seeds, -1, values.shape[-1])
        return stacked.to(self.policy.last.bias.dtype)

    def log_policy(self, latents: Latents) -> Tensor:
        """log π (S, rows, actions)."""
        inputs = torch.cat(latents, -1)
        if self.variant.stop_gradient:
            inputs = inputs.detach()
        state = self.state_norm.forward(self.state_head.forward(inputs).tanh())
        return self.policy.forward(state).log_softmax(-1)

    def predictions(self, g: Tensor) -> Tensor:
        """The next observation under every action (S, actions, 8), from g (S, 1, 12)."""
        normal = self.decoder_norm.forward(g).expand(-1, ACTIONS, -1)
        actions = torch.eye(ACTIONS, dtype=g.dtype).expand(self.seeds, -1, -1)
        return self.decoder.forward(torch.cat([normal, actions], -1))


def sample(policy: Tensor, uniforms: NDArray[np.float64]) -> NDArray[np.int64]:
    """One action for each of the S × rows distributions, by inverting it at a uniform draw."""
    cumulative = policy.detach().numpy().reshape(-1, ACTIONS).cumsum(axis=1)
    return np.asarray((cumulative[:, :-1] <= uniforms[:, None]).sum(axis=1))
