"""The fast latent z and the slow latent g of the perspective agent.

z = tanh(MLP(observation))        p = tanh(MLP(one-hot last action))
g ← 0.9 g + 0.1 LayerNorm(GRUCell([z, p], g))
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ros2_twins.agents.neural.stacked import MLP, Generators, GRUCell, LayerNorm

Z, P, G = 16, 8, 12
DAMPING = 0.1
W_SMOOTH = 0.25
"""The weight, beside the prediction loss, of the mean of (g − previous g)²."""


class Latents(NamedTuple):
    z: Tensor
    p: Tensor
    g: Tensor


class Perspective(nn.Module):
    """With `slow` off, g is a plain GRU's state: neither normalised nor damped."""

    def __init__(self, rngs: Generators, observed: int, actions: int, *, slow: bool = True) -> None:
        super().__init__()
        self.perception = MLP(rngs, observed, Z)
        self.proprioception = MLP(rngs, actions, P)
        self.cell = GRUCell(rngs, Z + P, G)
        self.norm = LayerNorm(len(rngs), G) if slow else None

    def forward(self, observation: Tensor, last_action: Tensor, g: Tensor) -> Latents:
        z, p = self.encode(observation, last_action)
        return Latents(z, p, self.advance(z, p, g))

    def encode(self, observation: Tensor, last_action: Tensor) -> tuple[Tensor, Tensor]:
        z = self.perception.forward(observation).tanh()
        return z, self.proprioception.forward(last_action).tanh()

    def advance(self, z: Tensor, p: Tensor, g: Tensor) -> Tensor:
        new = self.cell.forward(torch.cat([z, p], -1), g)
        return torch.lerp(g, self.norm.forward(new), DAMPING) if self.norm else new
