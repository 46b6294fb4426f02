"""Episodes with two faults at once, scored as multi-label and never pooled with Y_F (§5.5)."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ros2_twins.agents.diagnoser import SITE_SETS
from ros2_twins.analysis.estimands import EFFECTS
from ros2_twins.analysis.referee.paired import COLUMNS as PAIRED_COLUMNS
from ros2_twins.analysis.referee.paired import paired
from ros2_twins.analysis.scored_twins import ScoredTwin
from ros2_twins.analysis.scoring import TWIN_NAMES, Row
from ros2_twins.analysis.tallies import MISS, SITES
from ros2_twins.trial import Site

COLUMNS = [*TWIN_NAMES, "failed", "episode", "faults", "true_sites", "predicted_sites", "exact"]


def concurrent_rows(twin: ScoredTwin) -> Iterator[Row]:
    """A row an episode, with the likeliest set of sites. A twin that failed in it names none."""
    truth = twin.log.truth
    for i, faults in enumerate(truth.concurrent):
        named: tuple[Site, ...] = ()
        if (chances := twin.score.posteriors.get(len(truth.episodes) + i)) is not None:
            tied = np.flatnonzero(chances >= chances.max() - 1e-9)
            named = (*SITE_SETS, ())[truth.keys.rng("ties", "concurrent", i).choice(tied)]
        true = tuple(fault.site for fault in faults)
        texts = map(" ".join, ([fault.kind for fault in faults], true, named))
        cells = chances is None, i, *texts, named == true
        yield twin.who | dict(zip(COLUMNS[len(TWIN_NAMES) :], cells, strict=True))


def concurrent_contrasts(table: pd.DataFrame, draws: int) -> pd.DataFrame:
    """The three contrasts on the macro-F1 over sites, and on the share of sets named exactly."""
    # A label's F1 counts what a site's does, so each episode becomes one row for each site.
    by_site = [
        table.assign(
            true_site=np.where(table.true_sites.str.contains(site), site, MISS),
            predicted_site=np.where(table.predicted_sites.str.contains(site), site, MISS),
        )
        for site in SITES
    ]
    measures = {"macro_f1": (pd.concat(by_site), "y_f"), "exact": (table, "exact")}
    rows = [
        {"measure": name, "contrast": contrast} | paired(*measure, *pair, draws)
        for name, measure in measures.items()
        for contrast, pair in EFFECTS.items()
        if len(table)
    ]
    return pd.DataFrame(rows, columns=["measure", "contrast", *PAIRED_COLUMNS])
