"""Layers that hold S independent networks, and run them in one batched product.

Inputs and outputs are (S, rows, features), and every parameter's first axis is S. Each network
is initialised from its own generator, as `torch.nn` would, so it is the same whatever its company.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias, cast

import numpy as np
import torch
from torch import Tensor, nn

Generators: TypeAlias = Sequence[np.random.Generator]
HIDDEN = 64


def _uniform(rngs: Generators, bound: float, *shape: int) -> nn.Parameter:
    draws = np.array([rng.uniform(-bound, bound, shape) for rng in rngs])
    return nn.Parameter(torch.from_numpy(draws).float())


class _OneRow(torch.autograd.Function):
    """x W + b for one row. Torch's own gradient of W, an outer product, is ten times slower."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return torch.baddbmm(bias, x, weight)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        (x, weight), (gradient,) = ctx.saved_tensors, gradients
        return torch.bmm(gradient, weight.mT), x.mT * gradient, gradient.clone()


class Linear(nn.Module):
    def __init__(
        self, rngs: Generators, inputs: int, outputs: int, *, xavier: bool = False
    ) -> None:
        super().__init__()
        bound = (6 / (inputs + outputs)) ** 0.5 if xavier else inputs**-0.5
        self.weight = _uniform(rngs, bound, inputs, outputs)
        self.bias = _uniform(rngs, 0.0 if xavier else bound, 1, outputs)

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight
        if x.shape[1] == 1 and weight.shape[1:] == (HIDDEN, HIDDEN) and weight.requires_grad:
            return cast(Tensor, _OneRow.apply(x, weight, self.bias))  # type: ignore[no-untyped-call]
        return torch.baddbmm(self.bias, x, weight)


class MLP(nn.Module):
    """Two tanh hidden layers."""

    def __init__(self, rngs: Generators, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first = Linear(rngs, inputs, HIDDEN)
        self.second = Linear(rngs, HIDDEN, HIDDEN)
        self.last = Linear(rngs, HIDDEN, outputs)

    def forward(self, x: Tensor) -> Tensor:
        # `forward` is called directly, as a module's hooks cost as much as these small products.
        return self.last.forward(self.second.forward(self.first.forward(x).tanh()).tanh())


class LayerNorm(nn.Module):
    def __init__(self, networks: int, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(networks, 1, width))
        self.bias = nn.Parameter(torch.zeros(networks, 1, width))

    def forward(self, x: Tensor) -> Tensor:
        return torch.addcmul(self.bias, nn.functional.layer_norm(x, x.shape[-1:]), self.weight)


class GRUCell(nn.Module):
    """As `nn.GRUCell`, with Xavier-uniform weights and zero biases."""

    def __init__(self, rngs: Generators, inputs: int, width: int) -> None:
        super().__init__()
        self.of_input = Linear(rngs, inputs, 3 * width, xavier=True)
        self.of_state = Linear(rngs, width, 3 * width, xavier=True)
        self._parts = [2 * width, width]

    def forward(self, x: Tensor, state: Tensor) -> Tensor:
        x_gates, x_new = self.of_input.forward(x).split_with_sizes(self._parts, -1)
        h_gates, h_new = self.of_state.forward(state).split_with_sizes(self._parts, -1)
        reset, update = (x_gates + h_gates).sigmoid().chunk(2, -1)
        return torch.lerp(torch.addcmul(x_new, reset, h_new).tanh(), state, update)


def clip_each(gradients: Sequence[Tensor], limit: float) -> None:
    """Scale each network's gradients so that their joint norm is at most `limit`."""
    norms = torch.stack([torch.linalg.vector_norm(g, dim=(1, 2)) for g in gradients])
    scale = (limit / (torch.linalg.vector_norm(norms, dim=0) + 1e-6)).clamp(max=1.0)
    if scale.min() < 1:
        scale = scale[:, None, None]
        for gradient in gradients:
            gradient.mul_(scale)
