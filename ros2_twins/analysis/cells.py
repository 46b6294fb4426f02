"""The contrasts within each family × agent cell. They are described, and not tested."""

from collections.abc import Iterator

import pandas as pd

from ros2_twins.analysis.estimands import CONTRASTS, condition_scores, estimate

_KEPT = ["endpoint", "contrast", "estimate", "ci_low", "ci_high", "ci_level", "n_anchors", "note"]


def cells_of(
    scores: pd.DataFrame, diagnoses: pd.DataFrame
) -> Iterator[tuple[str, str, pd.DataFrame, pd.DataFrame]]:
    """Each cell's family, agent, scores and diagnoses."""
    for (family, agent), own in diagnoses.groupby(["family", "agent"], sort=False):
        yield (
            str(family),
            str(agent),
            scores[(scores.family == family) & (scores.agent == agent)],
            own,
        )


def estimate_cells(scores: pd.DataFrame, diagnoses: pd.DataFrame, draws: int) -> pd.DataFrame:
    """Eight rows a cell. `treated` and `control` are the scores whose difference is `estimate`."""
    tables = []
    for family, agent, *own in cells_of(scores, diagnoses):
        table = estimate(*own, draws=draws)[_KEPT]
        score = condition_scores(*own).set_index(["endpoint", "condition"]).score
        for k, side in enumerate(("treated", "control")):
            keys = zip(table.endpoint, (CONTRASTS[name][k] for name in table.contrast), strict=True)
            table.insert(2 + k, side, [score.get(key, float("nan")) for key in keys])
        table.insert(0, "family", family)
        table.insert(1, "agent", agent)
        tables.append(table)
    return pd.concat(tables, ignore_index=True)
