"""From rows of scores and diagnoses to the arrays that `inference` reweights."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ros2_twins.analysis.inference import Stratum
from ros2_twins.trial import Floats, Site

SITES = tuple(site.value for site in Site)
MISS = "none"
PREDICTIONS = (*SITES, MISS)
KEYS = ["family", "agent", "anchor", "condition"]


def revision_terms(y_r: Floats) -> tuple[Floats, Floats]:
    """The numerator and denominator of a mean, each (..., 1)."""
    return y_r[..., None], np.ones((*y_r.shape, 1))


def fault_terms(true: NDArray[np.intp], predicted: NDArray[np.intp]) -> tuple[Floats, Floats]:
    """What episodes add to each site's F1, each (..., sites). Codes are places in PREDICTIONS."""
    indicator = np.eye(len(PREDICTIONS), len(SITES))
    is_true, is_predicted = indicator[true], indicator[predicted]
    return 2 * is_true * is_predicted, is_true + is_predicted


def site_codes(sites: "pd.Series[str]") -> NDArray[np.intp]:
    return pd.Index(PREDICTIONS).get_indexer(pd.Index(sites.astype(str)))


def keys_of(table: pd.DataFrame) -> pd.DataFrame:
    """The four naming columns as text. A table with no family or no agent has just one."""
    return table.reindex(columns=KEYS, fill_value="").astype(str)


def gather(table: pd.DataFrame, values: Floats, conditions: Sequence[str]) -> list[Floats]:
    """Sum `values` (rows, k) into one array (anchors, agents, conditions, k) a stratum.

    A stratum is the agents of one family that share their anchors, which is usually all of them.
    Everything is sorted by name, so the order of the rows does not matter.
    """
    keys = keys_of(table).reset_index(drop=True)
    keys = keys[keys["condition"].isin(conditions)]
    arrays = []
    for _, family in keys.groupby("family"):
        sharing: dict[frozenset[str], list[str]] = {}
        for agent, rows in family.groupby("agent"):
            sharing.setdefault(frozenset(rows["anchor"].unique()), []).append(str(agent))
        for anchors, agents in sharing.items():
            rows = family[family["agent"].isin(agents)]
            axes = {"anchor": sorted(anchors), "agent": agents, "condition": list(conditions)}
            places = tuple(pd.Index(axes[key]).get_indexer(pd.Index(rows[key])) for key in axes)
            array = np.zeros((*map(len, axes.values()), values.shape[1]))
            np.add.at(array, places, values[rows.index.to_numpy()])
            arrays.append(array)
    return arrays


def strata_of(
    table: pd.DataFrame, terms: tuple[Floats, Floats], conditions: Sequence[str]
) -> list[Stratum]:
    """The strata of a checked table, given each row's numerator and denominator."""
    arrays = gather(table, np.concatenate(terms, axis=1), conditions)
    return [Stratum(*np.split(array, 2, axis=3)) for array in arrays]
