"""Summaries and tests. The seed is the unit; the paper's tests over episodes stand beside them.

`episodes` has one row an episode: `cohort`, `seed`, `episode`, and one column a measure.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ros2_twins.replication.perspective.measures import QUANTITIES, SURROGATES

READINGS = ("switch", "placebo", "net", "equal")
_KEYS = ["cohort", "seed", "episode"]
_UNKNOWN = (math.nan, math.nan)
# The second of each pair, and whether the two began from the same seeds.
_COMPARISONS = {
    "trained": ("untrained", False),
    "no_stop_gradient": ("trained", True),
    "plain_gru": ("plain_gru_untrained", False),
}

# The paper's figures, which are only ever shown beside ours. The means are from "Perspective
# Latents as an Architectural Condition for Causal Emergence in Active Inference Agents". The
# deviations between seeds, Φr(z) of the untrained agents and the shares of steps were computed from
# the author's released runs, github.com/hjpae/perspective-ce.
_PUBLISHED_SEEDS = 30

_PUBLISHED_MEANS = {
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

_PUBLISHED_CONTRASTS = {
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


def summarise(episodes: pd.DataFrame) -> pd.DataFrame:
    """`sd` is between seeds. `gap_se` is ours minus the paper's, in standard errors of that gap.

    Where the paper's deviation is unknown, ours stands in for it.
    """
    rows = []
    for cohort, table in episodes.groupby("cohort", sort=False):
        for measure in table.drop(columns=_KEYS).dropna(axis=1, how="all").columns:
            by_seed = table.groupby("seed")[measure].mean()
            mean, sd = by_seed.mean(), by_seed.std()
            theirs, their_sd = _PUBLISHED_MEANS.get((str(cohort), str(measure)), _UNKNOWN)
            spread = sd if math.isnan(their_sd) else their_sd
            error = math.sqrt(sd**2 / len(by_seed) + spread**2 / _PUBLISHED_SEEDS)
            rows.append(
                {
                    "cohort": cohort,
                    "measure": measure,
                    "mean": mean,
                    "sd": sd,
                    "n_seeds": len(by_seed),
                    "sd_episodes": table[measure].std(),
                    "published_mean": theirs,
                    "published_sd": their_sd,
                    "gap_se": (mean - theirs) / error if error else math.nan,
                }
            )
    return pd.DataFrame(rows)


def contrasts(episodes: pd.DataFrame, margin: float) -> pd.DataFrame:
    """Two-sided and unadjusted. A change is `equivalent` if its 90% interval is within `margin`."""
    rows = []
    for cohort, contrast, first, second in _samples(episodes):
        over_seeds = _t_test(
            *(s if s is None else s.groupby("seed").mean() for s in (first, second))
        )
        over_episodes = _t_test(first, second)
        low, high = over_seeds.confidence_interval(0.95)
        theirs, their_t = _PUBLISHED_CONTRASTS.get((cohort, contrast), _UNKNOWN)
        row = {
            "cohort": cohort,
            "contrast": contrast,
            "estimate": first.mean() - (0 if second is None else second.mean()),
            "ci_low": low,
            "ci_high": high,
            "t": over_seeds.statistic,
            "p": over_seeds.pvalue,
            "t_episodes": over_episodes.statistic,
            "p_episodes": over_episodes.pvalue,
            "published_estimate": theirs,
            "published_t_episodes": their_t,
        }
        if "_change_" in contrast:
            low, high = over_seeds.confidence_interval(0.90)
            equivalent = bool(-margin < low and high < margin)
            row |= {"ci90_low": low, "ci90_high": high, "margin": margin, "equivalent": equivalent}
        rows.append(row)
    return pd.DataFrame(rows)


def _samples(
    episodes: pd.DataFrame,
) -> Iterator[tuple[str, str, "pd.Series[float]", "pd.Series[float] | None"]]:
    """Each contrast's two independent samples, or its paired differences and None."""
    cohorts = {str(c): t.set_index(_KEYS[1:]) for c, t in episodes.groupby("cohort", sort=False)}
    for cohort, table in cohorts.items():
        if table["phi_r_z"].isna().all():  # a stage of training, which is only described
            continue
        for other in ("z", *SURROGATES):
            yield cohort, f"phi_r - phi_r_{other}", table["phi_r"] - table[f"phi_r_{other}"], None
        for name in (f"{quantity}_change_{r}" for quantity in QUANTITIES for r in READINGS):
            yield cohort, name, table[name], None
    for cohort, (other, paired) in _COMPARISONS.items():
        for name in (*QUANTITIES, "partition_stability", "partition_agreement"):
            if cohort in cohorts and name in episodes:
                first, second = cohorts[cohort][name], cohorts[other][name]
                if paired:
                    yield f"{cohort} - {other}", name, first - second, None
                else:
                    yield f"{cohort} - {other}", name, first, second


def _t_test(first: Any, second: Any) -> Any:
    if second is None:
        return stats.ttest_1samp(np.asarray(first), 0)
    return stats.ttest_ind(np.asarray(first), np.asarray(second), equal_var=False)
