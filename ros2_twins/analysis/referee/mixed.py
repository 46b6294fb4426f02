"""The bounded mixed model of §5.6, as a second opinion on one contrast.

    logit(0.025 + 0.95 y) = cell + cell × condition + anchor + error

Cells are fixed, and the anchor is a random intercept. With several agents, anchor × agent and
anchor × condition are random too, since the agents share an anchor's trials. The estimate is the
mean of the cells' effects, in logits. A generator instance is its anchor, so it has no term.
"""

import warnings

import numpy as np
import pandas as pd
from scipy.special import logit, stdtr, stdtrit

from ros2_twins.analysis.scoring import Row

MIN_ANCHORS = 8
"""In each family. Fewer cannot support the variances."""
_SQUEEZE = 0.025  # scores of exactly 0 and 1 are common, and have no logit


def mixed_model(table: pd.DataFrame, treated: str, control: str) -> Row:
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
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a variance of 0 is no fault, and is warned about
        # The gradient methods stall at that boundary.
        fit = model.fit(reml=True, method="powell", xtol=1e-4, ftol=1e-8)
    if not fit.converged:
        return counted | {"note": "not fitted: the model did not converge"}
    weights = np.array([name.endswith("treated") for name in model.exog_names], float)
    weights /= weights.sum()
    estimate = float(weights @ fit.fe_params)
    error = float(
        np.sqrt(weights @ np.asarray(fit.cov_params())[: len(weights), : len(weights)] @ weights)
    )
    freedom = int((anchors - 1).sum())
    half = stdtrit(freedom, 0.975) * error
    return counted | {
        "estimate": estimate,
        "ci_low": estimate - half,
        "ci_high": estimate + half,
        "p": 2 * stdtr(freedom, -abs(estimate) / error),
        "note": "",
    }
