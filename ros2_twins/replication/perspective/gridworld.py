"""The three-zone gridworld (§2.1): a batched core, and a Gymnasium environment over it."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

__all__ = ["GridworldEnv"]

WIDTH, HEIGHT, OBSERVED = 15, 9, 8
MOVES = np.array([(0, -1), (0, 1), (-1, 0), (1, 0), (0, 0)])  # up, down, left, right, stay
ACTIONS, STAY = len(MOVES), 4
SIGMAS = np.array([0.6, 0.3, 0.05])
"""The noise in each third of the width, from the left. A regime switch reverses it."""
QUIET_ZONE = 2

_PROTOTYPE_LENGTH = 0.5
_FAR_CORNER = np.array([WIDTH - 1, HEIGHT - 1])


class Gridworlds:
    """One episode in each of N worlds. Each world draws all its randomness from its own generator.

    An observation is the zone's prototype plus noise. Those after step `switch_at` are switched.
    """

    def __init__(
        self, rngs: Sequence[np.random.Generator], steps: int, switch_at: int | None = None
    ) -> None:
        directions = np.array([rng.standard_normal((len(SIGMAS), OBSERVED)) for rng in rngs])
        lengths = np.linalg.norm(directions, axis=-1, keepdims=True)
        self.prototypes = _PROTOTYPE_LENGTH * directions / lengths
        self._noise = np.stack([rng.standard_normal((steps + 1, OBSERVED)) for rng in rngs], axis=1)
        self._switch_at = steps if switch_at is None else switch_at
        self._worlds = np.arange(len(rngs))
        self.position = np.tile([WIDTH // 2, HEIGHT // 2], (len(rngs), 1))
        self.time = 0

    @property
    def zone(self) -> NDArray[np.int64]:
        return np.asarray(self.position[:, 0] * len(SIGMAS) // WIDTH)

    def observe(self) -> NDArray[np.float64]:
        """(N, 8). It is the same until the next step."""
        zone, sigmas = self.zone, SIGMAS[::-1] if self.time > self._switch_at else SIGMAS
        noise = sigmas[zone, None] * self._noise[self.time]
        return np.asarray(self.prototypes[self._worlds, zone] + noise)

    def step(self, actions: NDArray[np.int64]) -> None:
        self.position = np.minimum(np.maximum(self.position + MOVES[actions], 0), _FAR_CORNER)
        self.time += 1


class GridworldEnv(gymnasium.Env[NDArray[np.float32], np.int64]):
    """One world. There is no reward, and an episode is truncated after `steps`."""

    def __init__(self, steps: int = 240, switch_at: int | None = None) -> None:
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (OBSERVED,), np.float32)
        self.action_space = gymnasium.spaces.Discrete(ACTIONS)
        self._steps, self._switch_at = steps, switch_at
        self._world: Gridworlds | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.float32], dict[str, Any]]:
        super().reset(seed=seed)
        self._world = Gridworlds([self.np_random], self._steps, self._switch_at)
        return _seen(self._world)

    def step(
        self, action: np.int64
    ) -> tuple[NDArray[np.float32], float, bool, bool, dict[str, Any]]:
        if self._world is None or self._world.time == self._steps:
            raise gymnasium.error.ResetNeeded("call reset() to begin an episode")
        if not self.action_space.contains(action):
            raise gymnasium.error.InvalidAction(f"an action is 0 to {ACTIONS - 1}, not {action!r}")
        self._world.step(np.array([action]))
        observation, info = _seen(self._world)
        return observation, 0.0, False, self._world.time == self._steps, info


def _seen(world: Gridworlds) -> tuple[NDArray[np.float32], dict[str, Any]]:
    (x, y), zone = world.position[0].tolist(), int(world.zone[0])
    return world.observe()[0].astype(np.float32), {"x": x, "y": y, "zone": zone}
