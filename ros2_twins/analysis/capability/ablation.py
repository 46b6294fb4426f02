"""What each ablation costs, on its proximal measure and on both endpoints (§6.1).

A proximal measure has a sign test. Its worst possible value can be many times its usual ones, so a
test of its mean that allows for a rare failure would miss even a total loss in every anchor.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import bdtr

from ros2_twins.analysis.capability.sample import limits_of
from ros2_twins.analysis.inference import ROUNDING, holm
from ros2_twins.analysis.referee.paired import paired
from ros2_twins.analysis.scoring import TWIN_NAMES, Row
from ros2_twins.protocol.ablations import ABLATIONS, COMPETENCE, MASKED_RECALL
from ros2_twins.protocol.indicators import INDICATORS
from ros2_twins.study.file import Study
from ros2_twins.worlds.fault_plan import FAULTS

POOLED = "(all)"
"""No agent or family can have this name."""
_COLUMNS = [
    *("ablation", "agent", "family", "role", "measure", "intact", "ablated"),
    *("decrement", "ci_low", "ci_high", "p", "n_anchors", "note", "worse", "better"),
]


def ablation_table(
    tables: dict[str, pd.DataFrame], study: Study, *, complete: bool
) -> pd.DataFrame:
    """Pooled over cells, then by agent and by family. Only the pooled rows are tested."""
    parts = [(POOLED, POOLED)]
    parts += [(agent, POOLED) for agent in study.agent_names if len(study.agent_names) > 1]
    parts += [(POOLED, family) for family in study.families if len(study.families) > 1]
    rows = [
        {"ablation": name, "agent": agent, "family": family, "role": role, "measure": measure}
        | _loss(_within(table, agent, family), role, measure, name, study)
        for name in study.ablations
        for role, measure, table in _measures(tables, name, study)
        for agent, family in parts
    ]
    found = pd.DataFrame(rows, columns=_COLUMNS)
    found = found.astype({"p": float, "worse": "Int64", "better": "Int64"})
    pooled = (found.agent == POOLED) & (found.family == POOLED)
    found["p"] = found.p.where(pooled & complete)
    found.loc[pooled, "p_holm"] = holm(found.p[pooled].to_numpy())
    tested = (found.worse - found.better).astype(float).fillna(found.decrement)
    for column, sign in (("shown", 1), ("gain_shown", -1)):
        agree = (sign * tested > 0) & (sign * found.decrement > 0)
        shown = (found.p_holm <= study.analysis.alpha) & agree
        found[column] = shown.astype("boolean").where(found.p.notna())
    return found.assign(complete=complete)


def _measures(
    tables: dict[str, pd.DataFrame], ablation: str, study: Study
) -> Iterator[tuple[str, str, pd.DataFrame]]:
    proximal, diagnoses = ABLATIONS[ablation].proximal(study.evaluations[0]), tables["diagnoses"]
    if proximal == MASKED_RECALL:
        masked = study.masked_channel
        on_it = diagnoses[[FAULTS[kind].channel == masked for kind in diagnoses.fault]]
        hits = on_it.assign(value=on_it.true_site == on_it.predicted_site)
        table = hits.groupby(TWIN_NAMES).value.mean().reset_index()
    elif proximal == COMPETENCE:
        table = tables["developed"]
    else:
        table = tables["readings"][tables["readings"].indicator == proximal]
    yield "proximal", proximal, table.rename(columns={"value": proximal})
    yield "endpoint", "y_r", tables["scores"]
    yield "endpoint", "y_f", diagnoses


def _within(table: pd.DataFrame, agent: str, family: str) -> pd.DataFrame:
    return table[
        ((table.agent == agent) | (agent == POOLED))
        & ((table.family == family) | (family == POOLED))
    ]


def _loss(table: pd.DataFrame, role: str, measure: str, ablation: str, study: Study) -> Row:
    """Positive if the ablated twin is the worse, whichever way the measure runs."""
    lower_is_better = measure in INDICATORS and INDICATORS[measure].sign < 0
    order = slice(None, None, -1 if lower_is_better else 1)
    treated, control = ["A", ablation][order]
    worst, best = limits_of(study).get(measure, (0, 1))
    row = paired(table, measure, treated, control, study.analysis.draws, abs(best - worst))
    intact, ablated = [row.get(side, np.nan) for side in ("treated_score", "control_score")][order]
    row |= {"intact": intact, "ablated": ablated, "decrement": row.get("estimate", np.nan)}
    if role == "proximal" and row["n_anchors"]:
        values = table.pivot(index=["anchor", "agent"], columns="condition", values=measure)
        losses = (values[treated] - values[control]).groupby("anchor").mean()
        worse, better = (int((sign * losses > ROUNDING).sum()) for sign in (1, -1))
        p = min(2 * bdtr(min(worse, better), worse + better, 0.5), 1.0)
        row |= {"worse": worse, "better": better, "p": np.nan if pd.isna(row["p"]) else p}
    return row
