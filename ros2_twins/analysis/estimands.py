"""The estimands of §5.6, from a table of scores and a table of diagnoses."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ros2_twins.analysis import audit
from ros2_twins.analysis.checks import PAIRED, check_diagnoses, check_scores, check_together
from ros2_twins.analysis.inference import ROUNDING, holm, infer, pooled_scores, ratio
from ros2_twins.analysis.tallies import (
    KEYS,
    PREDICTIONS,
    SITES,
    fault_terms,
    gather,
    keys_of,
    revision_terms,
    site_codes,
    strata_of,
)
from ros2_twins.trial import Floats

CONTRASTS: dict[str, tuple[str, str]] = {
    "tau_tag": ("C_E", "B_E"),
    "tau_select": ("A", "E"),
    "tau_couple": ("E", "D"),
    "delta_exec_eq": ("E", "C_E"),
}
AUDIT = audit.AUDIT
EFFECTS = {name: pair for name, pair in CONTRASTS.items() if name != AUDIT}
LEVELS = {name: audit.LEVEL if name == AUDIT else 0.95 for name in CONTRASTS}
# The contrasts as `inference` takes them, for arrays whose conditions are in the order of PAIRED.
PAIRS = {name: (PAIRED.index(t), PAIRED.index(c)) for name, (t, c) in CONTRASTS.items()}

_COLUMNS = [
    *("endpoint", "contrast", "estimate", "ci_low", "ci_high", "p_holm", "n_anchors"),
    *("p", "rejected", "ci_level", "equivalent", "note"),
]
_KEPT = ["endpoint", "contrast", "estimate", "ci_low", "ci_high", "ci_level", "n_anchors", "note"]


@dataclass(frozen=True)
class Endpoint:
    """A checked table, and what each of its rows adds to the endpoint: (rows, terms)."""

    name: str
    table: pd.DataFrame
    terms: tuple[Floats, Floats]
    # One term a row is the row's own: the only one of Y_R, and the true site's of Y_F.
    own: Floats

    def missing(self, contrast: str) -> list[str]:
        return [c for c in CONTRASTS[contrast] if not (self.table["condition"] == c).any()]


def estimate(
    scores: pd.DataFrame,
    diagnoses: pd.DataFrame,
    *,
    draws: int = 9999,
    alpha: float = 0.05,
    two_sided: bool = False,
    margin: float = 0.05,
    seed: int = 0,
) -> pd.DataFrame:
    """The six contrasts with Holm's decisions, and the two equivalence audits: eight rows.

    What the data cannot give is NaN, with a note. A malformed table raises `TwinsError`.
    """
    rngs = np.random.default_rng(seed).spawn(2)
    # The last bits of a matrix product can depend on the number of threads.
    with threadpool_limits(1):
        table = pd.DataFrame(
            row
            for endpoint, rng in zip(endpoints_of(scores, diagnoses), rngs, strict=True)
            for row in _contrasts(endpoint, draws, two_sided, margin, rng)
        ).reindex(columns=_COLUMNS)
    audits = table["contrast"] == AUDIT
    table.loc[audits, "p"] = np.nan
    table.loc[~audits, "p_holm"] = holm(table.loc[~audits, "p"].to_numpy())
    table["rejected"] = (table["p_holm"] <= alpha + ROUNDING).astype("boolean").mask(audits)
    table["equivalent"] = table["equivalent"].eq(True).astype("boolean").mask(~audits)
    return table


def condition_scores(scores: pd.DataFrame, diagnoses: pd.DataFrame) -> pd.DataFrame:
    """Every condition's score on each endpoint: the unweighted mean over its cells."""
    rows = []
    for endpoint in endpoints_of(scores, diagnoses):
        index = pd.MultiIndex.from_frame(keys_of(endpoint.table))
        cell = ["condition", "family", "agent"]
        numerator, denominator = (
            pd.DataFrame(part, index=index).sort_index().groupby(cell).sum()
            for part in endpoint.terms
        )
        cells = ratio(numerator.to_numpy(), denominator.to_numpy()).mean(axis=1)
        means = pd.Series(cells, index=numerator.index).groupby("condition").mean()
        rows += [(endpoint.name, condition, score) for condition, score in means.items()]
    return pd.DataFrame(rows, columns=["endpoint", "condition", "score"]).astype({"score": float})


def cells_of(
    scores: pd.DataFrame, diagnoses: pd.DataFrame
) -> Iterator[tuple[str, str, pd.DataFrame, pd.DataFrame]]:
    """Each cell's family, agent, scores and diagnoses."""
    for (family, agent), own in diagnoses.groupby(["family", "agent"], sort=False):
        in_cell = (scores.family == family) & (scores.agent == agent)
        yield str(family), str(agent), scores[in_cell], own


def estimate_cells(scores: pd.DataFrame, diagnoses: pd.DataFrame, draws: int) -> pd.DataFrame:
    """Eight rows for each family × agent cell. They are described, and not tested.

    `treated` and `control` are the scores whose difference is `estimate`.
    """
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


def confusion(diagnoses: pd.DataFrame) -> pd.DataFrame:
    """Counts of the episodes passed: a row for each true site, a column for each prediction."""
    counts = np.zeros((len(SITES), len(PREDICTIONS)), dtype=np.int64)
    if not diagnoses.empty:
        # Any selection of rows may be counted, so only the sites are checked.
        sites = diagnoses[["true_site", "predicted_site"]]
        check_diagnoses(sites.assign(anchor="", condition=""))
        np.add.at(counts, (site_codes(sites["true_site"]), site_codes(sites["predicted_site"])), 1)
    return pd.DataFrame(
        counts,
        index=pd.Index(SITES, name="true_site"),
        columns=pd.Index(PREDICTIONS, name="predicted_site"),
    )


def sensitivity_to_failures(scores: pd.DataFrame, diagnoses: pd.DataFrame) -> pd.DataFrame:
    """Each contrast by intention to treat, on complete cases, and at its adverse bounds.

    Rows marked `failed` hold the worst score. A case is one agent on one anchor, and is complete
    if neither condition of the contrast failed. `n_complete` counts anchors with such a case. If
    a cell has none, `complete_case` is NaN, since a mean of the other cells is another estimand.
    The bounds are the least and the most that the contrast could be, had nothing failed.
    """
    rows = []
    for endpoint in endpoints_of(scores, diagnoses):
        for name, pair in CONTRASTS.items():
            if endpoint.missing(name):
                rows.append((endpoint.name, name, np.nan, np.nan, 0, np.nan, np.nan))
                continue
            strata = strata_of(endpoint.table, endpoint.terms, pair)
            failed = endpoint.table["failed"].to_numpy(dtype=bool)
            losses = gather(endpoint.table, endpoint.own * failed[:, None], pair)
            cells, n_complete = [], 0
            for stratum, lost in zip(strata, losses, strict=True):
                complete = lost.sum(axis=(2, 3)) == 0
                n_complete += int(complete.any(axis=1).sum())
                for agent, kept in enumerate(complete.T):
                    top, bottom = stratum.numerator[:, agent], stratum.denominator[:, agent]
                    cases = ratio(top[kept].sum(axis=0), bottom[kept].sum(axis=0)).mean(axis=1)
                    sums = (part.sum(axis=0) for part in (top, bottom, lost[:, agent]))
                    treated, control = (_extremes(endpoint, *s) for s in zip(*sums, strict=True))
                    difference = cases[0] - cases[1] if kept.any() else np.nan
                    cells.append((difference, treated[0] - control[1], treated[1] - control[0]))
            complete_case, low, high = np.mean(cells, axis=0)
            itt = np.subtract(*pooled_scores(strata))
            rows.append((endpoint.name, name, itt, complete_case, n_complete, low, high))
    columns = ["itt", "complete_case", "n_complete", "adverse_low", "adverse_high"]
    return pd.DataFrame(rows, columns=["endpoint", "contrast", *columns])


def _extremes(
    endpoint: Endpoint, numerator: Floats, denominator: Floats, lost: Floats
) -> tuple[float, float]:
    """A cell's worst and best score over everything its failed rows might have held."""
    if endpoint.name == "Y_R":
        return numerator[0] / denominator[0], (numerator[0] + lost[0]) / denominator[0]
    # Naming a wrong site is worse than naming none, since it spoils that site's precision. Each
    # false alarm at a site costs less than the one before, so the dearest ones are the worst case.
    total = int(lost.sum())
    costs = [
        -np.diff(top / np.maximum(bottom + np.arange(total - own + 1), 1))
        for top, bottom, own in zip(numerator, denominator, lost, strict=True)
    ]
    dearest = np.sort(np.concatenate(costs))[::-1][:total]
    worst = ratio(numerator, denominator).mean() - dearest.sum() / len(SITES)
    return float(worst), float(ratio(numerator + 2 * lost, denominator + lost).mean())


def endpoints_of(scores: pd.DataFrame, diagnoses: pd.DataFrame) -> tuple[Endpoint, Endpoint]:
    """Y_R from `scores` and Y_F from `diagnoses`. A malformed table raises `TwinsError`."""
    check_together(scores, diagnoses)
    check_scores(scores)
    check_diagnoses(diagnoses)
    if scores.empty:
        scores = pd.DataFrame(columns=[*KEYS, "y_r"])
    if diagnoses.empty:
        diagnoses = pd.DataFrame(columns=[*KEYS, "true_site", "predicted_site"])
    revision = revision_terms(scores["y_r"].to_numpy(dtype=np.float64))
    true, predicted = site_codes(diagnoses["true_site"]), site_codes(diagnoses["predicted_site"])
    return (
        Endpoint("Y_R", scores, revision, own=revision[1]),
        Endpoint("Y_F", diagnoses, fault_terms(true, predicted), own=np.eye(len(SITES))[true]),
    )


def _contrasts(
    endpoint: Endpoint, draws: int, two_sided: bool, margin: float, rng: np.random.Generator
) -> Iterator[dict[str, object]]:
    names = [name for name in CONTRASTS if not endpoint.missing(name)]
    strata = strata_of(endpoint.table, endpoint.terms, PAIRED)
    episodes = gather(endpoint.table, endpoint.own, PAIRED)
    results = {}
    if names:
        pairs, levels = [PAIRS[name] for name in names], [LEVELS[name] for name in names]
        found = infer(strata, pairs, levels, draws=draws, rng=rng, two_sided=two_sided)
        results = dict(zip(names, found, strict=True))
    for name in CONTRASTS:
        row: dict[str, object] = {"endpoint": endpoint.name, "contrast": name}
        row["ci_level"] = LEVELS[name]
        if name not in results:
            lack = f"rows for {' or '.join(endpoint.missing(name))}" if strata else "anchors"
            yield row | {"n_anchors": 0, "note": f"not estimated: no {lack}"}
            continue
        result, notes = results[name], []
        if np.isnan(result.low):
            notes.append("no interval or test: every family needs at least 2 anchors")
        elif name == AUDIT:
            row["equivalent"], reason = audit.audit(endpoint.table, margin, draws, rng)
            notes.append(reason)
        notes += _absent_sites([e[:, :, list(PAIRS[name])] for e in episodes])
        yield row | {
            "estimate": result.estimate,
            "ci_low": result.low,
            "ci_high": result.high,
            "p": result.p,
            "n_anchors": sum(map(len, strata)),
            "note": "; ".join(notes),
        }


def _absent_sites(episodes: list[Floats]) -> Iterator[str]:
    """A warning from the counts of true sites: (anchors, agents, 2, sites) a stratum."""
    absent = np.any([(e.sum(axis=0) == 0).any(axis=(0, 1)) for e in episodes], axis=0)
    if absent.any():
        sites = ", ".join(SITES[i] for i in np.flatnonzero(absent))
        yield f"sites with no fault in a cell score F1 = 0 there: {sites}"
