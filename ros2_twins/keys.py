"""Addressed randomness: a draw depends on what it is for, never on what was drawn before."""

import hashlib
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Keys:
    """The random streams of one anchor, each addressed by a purpose and, say, a slot."""

    study_seed: int
    anchor: str

    def seed(self, purpose: str, *address: int | str) -> int:
        """A 63-bit seed, from which neither the study's seed nor a sibling can be worked out."""
        text = "\0".join(map(str, (self.study_seed, self.anchor, purpose, *address)))
        return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()) >> 1

    def rng(self, purpose: str, *address: int | str) -> np.random.Generator:
        """A new generator from the `seed` of the same purpose and address."""
        return np.random.default_rng(self.seed(purpose, *address))
