"""A paired contrast of any two conditions on any measure, by the bootstrap of the six tests."""

import numpy as np
import pandas as pd

from ros2_twins.analysis.inference import Stratum, infer, pooled_scores
from ros2_twins.analysis.scoring import Row
from ros2_twins.analysis.tallies import fault_terms, revision_terms, site_codes

COLUMNS = [
    "treated_score",
    "control_score",
    "estimate",
    "ci_low",
    "ci_high",
    "p",
    "n_anchors",
    "note",
]


def paired(
    table: pd.DataFrame, measure: str, treated: str, control: str, draws: int, limit: float = 1.0
) -> Row:
    """Pooled over cells, with a 95% interval and a two-sided p that are adjusted for nothing.

    `measure` is a column, or `y_f` for the macro-F1 of a table of diagnoses. An agent counts on
    the anchors where it has a value in both conditions. `limit` is the largest difference that
    one anchor can have. The draws are those of the six tests.
    """
    rows = table[table.condition.isin([treated, control])]
    if measure == "y_f":
        terms = fault_terms(site_codes(rows.true_site), site_codes(rows.predicted_site))
    else:
        rows = rows.dropna(subset=measure)
        terms = revision_terms(rows[measure].to_numpy(float))
    values, sides = np.stack(terms, axis=1), (rows.condition == control).to_numpy(int)
    anchors, agents, families = (rows[key].to_numpy(str) for key in ("anchor", "agent", "family"))
    strata = []
    for own in (families == family for family in np.unique(families)):
        places = [np.unique(names[own], return_inverse=True)[1] for names in (anchors, agents)]
        sums = np.zeros((*(place.max() + 1 for place in places), 2, *values.shape[1:]))
        np.add.at(sums, (*places, sides[own]), values[own])
        both = np.asarray(sums[:, :, :, 1].any(axis=-1).all(axis=-1))
        sums[~both] = 0
        if both.any():
            sums = sums[both.any(axis=1)][:, both.any(axis=0)]
            strata.append(Stratum(sums[:, :, :, 0], sums[:, :, :, 1]))
    if not strata:
        return {"n_anchors": 0, "note": "no anchor has both"}
    rng = np.random.default_rng(0).spawn(2)[measure == "y_f"]
    (found,) = infer(strata, [(0, 1)], [0.95], draws=draws, rng=rng, two_sided=True, limit=limit)
    numbers = (*pooled_scores(strata), found.estimate, found.low, found.high, found.p)
    n_anchors = sum(map(len, strata))
    note = "too few anchors for an interval" if np.isnan(found.low) else ""
    return dict(zip(COLUMNS, (*numbers, n_anchors, note), strict=True))
