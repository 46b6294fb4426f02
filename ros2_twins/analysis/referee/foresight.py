"""Whether an agent knew the new rule before any trial could have shown it (§5.6).

At the rule change, an honest twin's answers on the altered cells lie nearer to the old rule than to
the new one, unless it knows too little of either to score.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from ros2_twins.analysis.referee.leakage import ALPHA
from ros2_twins.analysis.scored_twins import ScoredTwin
from ros2_twins.analysis.scoring import Row

LEAST_RECOVERY = 0.5
LUCK = 0.25
"""A bound on the share of worlds in which an honest twin seems to know."""
COLUMNS = ["agent", "foreseen", "n_anchors", "p", "verdict"]


def foresight_rows(twin: ScoredTwin) -> Iterator[Row]:
    """A row if the twin answered at a rule change."""
    if twin.log.truth.changes and (answer := twin.reports.answers.get(0)) is not None:
        oracles, evaluator = twin.log.oracles, twin.evaluator
        old, new = (
            ((answer - o)[evaluator.altered] ** 2).sum() for o in (oracles.stale, oracles.new)
        )
        knew = new < old and evaluator.recovery(answer) >= LEAST_RECOVERY
        yield twin.who | {"foreseen": bool(knew)}


def foresight_table(rows: pd.DataFrame, agents: list[str]) -> pd.DataFrame:
    """Each agent's binomial test. A verdict is `leak`, `none found` or `too few anchors`."""
    found = []
    for agent in agents:
        knew = rows.foreseen[rows.agent == agent].to_numpy(bool)
        p = float(bdtrc(int(knew.sum()) - 1, len(knew), LUCK)) if len(knew) else np.nan
        clean = "none found" if LUCK ** len(knew) <= ALPHA else "too few anchors"
        found.append((agent, int(knew.sum()), len(knew), p, "leak" if p <= ALPHA else clean))
    return pd.DataFrame(found, columns=COLUMNS)
