"""Adam over a module whose weights lie in one vector, so that a snapshot is three copies."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.optim.adam import adam


class Weights(NamedTuple):
    vector: Tensor
    mean: Tensor
    square: Tensor
    steps: Tensor


class Descent:
    def __init__(self, module: nn.Module, rate: float) -> None:
        torch.set_num_threads(1)  # more would change the order of sums, and the last bits
        self._parameters, self._rate = list(module.parameters()), rate
        vector = nn.utils.parameters_to_vector(self._parameters).detach()
        nn.utils.vector_to_parameters(vector, self._parameters)  # they become views of it
        mean, square = torch.zeros(2, len(vector))
        self._now = Weights(vector, mean, square, torch.zeros(()))

    def step(self, loss: Tensor) -> None:
        gradient = torch.cat([g.ravel() for g in torch.autograd.grad(loss, self._parameters)])
        vector, mean, square, steps = self._now
        # Without this floor, the moments of idle weights decay into slow denormal numbers.
        gradient += 1e-15
        adam(
            [vector], [gradient], [mean], [square], [], [steps],
            fused=True, amsgrad=False, beta1=0.9, beta2=0.99, lr=self._rate, weight_decay=0.0,
            eps=1e-8, maximize=False,
        )  # fmt: skip

    def resources(self) -> dict[str, float]:
        vector, steps = self._now.vector, self._now.steps
        return {"parameters": len(vector), "updates": float(steps), "accelerator_s": 0}

    def snapshot(self) -> Weights:
        return Weights(*(part.clone() for part in self._now))

    def restore(self, weights: Weights) -> None:
        for ours, saved in zip(self._now, weights, strict=True):
            ours.copy_(saved)
