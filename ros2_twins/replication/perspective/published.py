"""The paper's figures, which are only ever shown beside ours.

The means are from "Perspective Latents as an Architectural Condition for Causal Emergence in
Active Inference Agents". The deviations between seeds, Φr(z) of the untrained agents and the
shares of steps were computed from the author's released runs, github.com/hjpae/perspective-ce.
"""

import math

SEEDS = 30

MEANS = {
    # (cohort, measure): the mean, and the standard deviation between seeds if it is known
    ("trained", "phi_r"): (1.42, 0.28),
    ("trained", "decoupling"): (0.12, 0.25),
    ("trained", "downward"): (1.22, 0.26),
    ("trained", "part_driven"): (0.08, 0.01),
    ("trained", "phi_r_z"): (0.011, math.nan),
    ("trained", "phi_r_shuffle"): (0.009, math.nan),
    ("trained", "quiet_share"): (0.998, 0.011),
    ("trained", "decoupling_change_switch"): (0.04, math.nan),
    ("trained", "downward_change_switch"): (-0.23, math.nan),
    ("trained", "part_driven_change_switch"): (0.01, math.nan),
    ("untrained", "phi_r"): (2.98, 0.68),
    ("untrained", "decoupling"): (-0.51, 0.81),
    ("untrained", "downward"): (3.41, 1.35),
    ("untrained", "part_driven"): (0.14, 0.05),
    ("untrained", "phi_r_z"): (0.040, math.nan),
    ("untrained", "quiet_share"): (0.37, 0.24),
    ("untrained", "decoupling_change_switch"): (0.51, math.nan),
    ("untrained", "downward_change_switch"): (-1.36, math.nan),
    ("untrained", "part_driven_change_switch"): (-0.05, math.nan),
}

CONTRASTS = {
    # (cohort, contrast): the difference and the paper's t over episodes, signed as ours are
    ("trained", "phi_r - phi_r_z"): (1.41, 43.6),
    ("trained", "phi_r - phi_r_shuffle"): (1.41, 43.6),
    ("trained - untrained", "phi_r"): (-1.56, -25.1),
    ("trained - untrained", "decoupling"): (0.64, 8.6),
    ("trained - untrained", "downward"): (-2.18, -21.2),
    ("trained - untrained", "part_driven"): (-0.05, -8.6),
    ("trained", "decoupling_change_switch"): (0.04, 1.2),
    ("trained", "downward_change_switch"): (-0.23, -6.6),
    ("trained", "part_driven_change_switch"): (0.01, 1.9),
    ("untrained", "decoupling_change_switch"): (0.51, 7.0),
    ("untrained", "downward_change_switch"): (-1.36, -14.2),
    ("untrained", "part_driven_change_switch"): (-0.05, -4.9),
}
