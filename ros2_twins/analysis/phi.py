"""Integrated information decomposition (ΦID) of time series, in nats. Needs numpy and scipy only.

Every function takes one episode of T steps and d channels, (T, d), or a batch, (B, T, d). Input
that cannot be measured raises a `TwinsError` that names the cause.
"""

from ros2_twins.phi.controls import SURROGATES, sign_flips, surrogate
from ros2_twins.phi.estimator import LocalAtoms, PhiR, local_atoms, phi_r, sliding_phi_r
from ros2_twins.phi.lattice import ATOMS
from ros2_twins.phi.pairs import PairAtoms, pairwise_atoms
from ros2_twins.phi.partition import partition_stability
from ros2_twins.phi.redundancy import REDUNDANCIES

__all__ = [
    "ATOMS",
    "REDUNDANCIES",
    "SURROGATES",
    "LocalAtoms",
    "PairAtoms",
    "PhiR",
    "local_atoms",
    "pairwise_atoms",
    "partition_stability",
    "phi_r",
    "sign_flips",
    "sliding_phi_r",
    "surrogate",
]
