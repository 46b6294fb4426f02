"""The synthetic estimand-recovery study of §5.7, through the benchmark's own estimators."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ros2_twins.analysis.checks import PAIRED
from ros2_twins.analysis.estimands import PAIRS, estimate
from ros2_twins.analysis.inference import Stratum, pooled_scores, standard_errors
from ros2_twins.analysis.tallies import SITES, fault_terms, revision_terms
from ros2_twins.keys import Keys
from ros2_twins.replication.synthetic_worlds import (
    AS_PUBLISHED,
    READINGS,
    fault_episodes,
    recovery,
    revision_posteriors,
)

# Table 5, rounded. J. A. Genova, Perceptual Twins Replication Kit v1.0,
# doi:10.5281/zenodo.21908918, CC BY 4.0. It is shown beside our results and enters none of them.
_TABLE_5 = pd.DataFrame(
    [
        ("Y_R", "tau_tag", 0.327787, 0.304067, 0.350977, 0.330561),
        ("Y_R", "tau_select", 0.252609, 0.232497, 0.271655, 0.236926),
        ("Y_R", "tau_couple", 0.322250, 0.297325, 0.347709, 0.327933),
        ("Y_R", "delta_exec_eq", 0.0, 0.0, 0.0, 0.0),
        ("Y_F", "tau_tag", 0.506562, 0.457578, 0.558032, 0.520493),
        ("Y_F", "tau_select", 0.104324, 0.061640, 0.148977, 0.114969),
        ("Y_F", "tau_couple", 0.617598, 0.577130, 0.655757, 0.587990),
        ("Y_F", "delta_exec_eq", 0.0, 0.0, 0.0, 0.0),
    ],
    columns=[
        *("endpoint", "contrast", "published_estimate"),
        *("published_ci_low", "published_ci_high", "published_reference"),
    ],
)


@dataclass(frozen=True)
class Replication:
    """The finite study's tables, its estimands beside their references, and the other readings."""

    scores: pd.DataFrame
    diagnoses: pd.DataFrame
    estimands: pd.DataFrame
    sensitivity: pd.DataFrame


def replicate(seed: int, anchors: int, reference_anchors: int) -> Replication:
    """Run the finite study, and an independent larger one for the values it should recover."""
    scores, diagnoses = sample(seed, anchors)
    sensitivity = references(seed, reference_anchors)
    reference = sensitivity[sensitivity["reading"] == AS_PUBLISHED.name].drop(columns="reading")
    row = ["endpoint", "contrast"]
    table = estimate(scores, diagnoses, seed=seed).merge(reference, on=row)
    covered = table["reference"].between(table["ci_low"], table["ci_high"])
    table["covered"] = covered.astype("boolean").mask(table["ci_low"].isna())
    return Replication(scores, diagnoses, table.merge(_TABLE_5, on=row), sensitivity)


def sample(seed: int, anchors: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The scores and diagnoses of one finite study, as `twins estimate` takes them."""
    keys = Keys(seed, "finite study")
    posteriors = revision_posteriors(keys.rng("revision"), anchors, AS_PUBLISHED.capped)
    true, predicted = fault_episodes(keys.rng("faults"), anchors, AS_PUBLISHED.capped)
    rows = pd.DataFrame(
        {"anchor": np.arange(anchors).repeat(len(PAIRED)), "condition": PAIRED * anchors}
    )
    sites = np.array(SITES)
    return (
        rows.assign(y_r=recovery(posteriors, AS_PUBLISHED.gate).ravel()),
        rows.assign(true_site=sites[true.ravel()], predicted_site=sites[predicted.ravel()]),
    )


def references(seed: int, anchors: int) -> pd.DataFrame:
    """Each contrast under each reading, with its Monte Carlo standard error.

    The readings share their random draws, so they differ only by what they read differently.
    """
    keys = Keys(seed, "reference")
    worlds = {
        capped: (
            revision_posteriors(keys.rng("revision"), anchors, capped),
            fault_terms(*fault_episodes(keys.rng("faults"), anchors, capped)),
        )
        for capped in {reading.capped for reading in READINGS}
    }
    rows = []
    for reading in READINGS:
        posteriors, faults = worlds[reading.capped]
        terms = {"Y_R": revision_terms(recovery(posteriors, reading.gate)), "Y_F": faults}
        for endpoint, (numerator, denominator) in terms.items():
            strata = [Stratum(numerator[:, None], denominator[:, None])]
            scores, errors = pooled_scores(strata), standard_errors(strata, list(PAIRS.values()))
            rows += [
                (reading.name, endpoint, contrast, scores[treated] - scores[control], error)
                for (contrast, (treated, control)), error in zip(PAIRS.items(), errors, strict=True)
            ]
    columns = ["reading", "endpoint", "contrast", "reference", "reference_se"]
    return pd.DataFrame(rows, columns=columns)
