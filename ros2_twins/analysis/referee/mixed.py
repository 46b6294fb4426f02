"""The bounded mixed model of §5.6, as a second opinion on one contrast.

    logit(0.025 + 0.95 y) = cell + cell × condition + anchor + error

Cells are fixed, and the anchor is a random intercept. With several agents, anchor × agent and
anchor × condition are random too, since the agents share an anchor's trials. The estimate is the
mean of the cells' effects, in logits. A generator instance is its anchor, so it has no term.

A model knows as little as a resample of a loss that the sample has not met. So its t distribution
takes the place of the reweighted anchors in `inference`, and gets the same extra anchor.
"""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from ros2_twins.analysis.inference import extra_weight, summarise
from ros2_twins.analysis.scoring import Row

MIN_ANCHORS = 8
"""In each family. Fewer cannot support the variances."""
_SQUEEZE = 0.025  # scores of exactly 0 and 1 are common, and have no logit


def mixed_model(table: pd.DataFrame, treated: str, control: str, draws: int = 9999) -> Row:
    """`table` has one `y` from 0 to 1 for each anchor, family, agent and condition."""
    rows = table[table.condition.isin([treated, control])]
    anchors = rows.groupby("family").anchor.nunique()
    counted = {"n_anchors": int(anchors.sum())}
    if rows.empty or anchors.min() < MIN_ANCHORS:
        return counted | {"note": f"not fitted: it needs {MIN_ANCHORS} anchors a family"}
    data = pd.DataFrame(
        {
            "y": logit(_SQUEEZE + (1 - 2 * _SQUEEZE) * rows.y.to_numpy(float)),
            "treated": (rows.condition == treated).to_numpy(float),
            "cell": rows.groupby(["family", "agent"]).ngroup().to_numpy(),
            "agent": pd.factorize(rows.agent)[0],
            "anchor": pd.factorize(rows.anchor)[0],
        }
    )
    gaps = data.pivot_table("y", ["cell", "anchor"], "treated").diff(axis=1)[1.0]
    if gaps.groupby("cell").std().max() < 1e-9:
        return counted | {"note": "not fitted: no spread between anchors"}

    from statsmodels.regression.mixed_linear_model import MixedLM  # slow to import

    shared = {"agent": "0 + C(agent)", "condition": "0 + C(treated)"}
    model = MixedLM.from_formula(
        "y ~ 0 + C(cell) + C(cell):treated",
        data,
        groups="anchor",
        re_formula="1",
        vc_formula=shared if data.agent.any() else None,
    )
    if not (found := _mean_effect(model)):
        return counted | {"note": "not fitted: the model did not converge"}
    estimate, error = found
    rng = np.random.default_rng(0)
    extra = extra_weight(rng.random(draws), len(anchors) * anchors.min())
    values = estimate + error * rng.standard_t(int((anchors - 1).sum()), draws)
    result = summarise(estimate, values, extra, 2 * logit(1 - _SQUEEZE), 0.95, two_sided=True)
    return counted | {
        "estimate": estimate,
        "ci_low": result.low,
        "ci_high": result.high,
        "p": result.p,
        "note": "",
    }


def _mean_effect(model: Any) -> tuple[float, float] | None:
    """With its standard error. A variance is often 0, where the gradient methods stall."""
    weights = np.array([name.endswith("treated") for name in model.exog_names], float)
    weights /= weights.sum()
    for method in ("powell", "nm"):
        with warnings.catch_warnings(), suppress(np.linalg.LinAlgError):
            warnings.simplefilter("ignore")
            fit = model.fit(reml=True, method=method, maxiter=1000, xtol=1e-4, ftol=1e-8)
            variance = (
                weights @ np.asarray(fit.cov_params())[: len(weights), : len(weights)] @ weights
            )
            if fit.converged and variance > 0:
                return float(weights @ fit.fe_params), float(np.sqrt(variance))
    return None
