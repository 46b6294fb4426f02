"""Episodes with two faults at once, scored as multi-label and never pooled with Y_F (§5.5)."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ros2_twins.agents.diagnoser import SITE_SETS
from ros2_twins.analysis.referee.contrasts import EFFECTS
from ros2_twins.analysis.referee.paired import COLUMNS as PAIRED_COLUMNS
from ros2_twins.analysis.referee.paired import paired
from ros2_twins.analysis.scoring import Row
from ros2_twins.analysis.tallies import MISS, SITES
from ros2_twins.protocol.conditions import MAIN_TWINS, Stream
from ros2_twins.recording.stream_log import StreamLog
from ros2_twins.trial import Site

COLUMNS = [
    *("anchor", "condition", "family", "agent", "failed"),
    *("episode", "faults", "true_sites", "predicted_sites", "exact"),
]


def concurrent_rows(stream: Stream, log: StreamLog) -> Iterator[Row]:
    """The verdict is the likeliest set of sites. A failed twin names none."""
    truth = log.truth
    for agent in stream.agents:
        for condition in (name for name in stream.condition.twins if name in MAIN_TWINS):
            twin = log.twin(agent, condition)
            failed = not twin or not twin.ending or bool(twin.ending.failure)
            for i, faults in enumerate(truth.concurrent):
                named: tuple[Site, ...] = ()
                if twin and not failed:
                    chances = twin.sites[len(truth.episodes) + i]
                    tied = np.flatnonzero(chances >= chances.max() - 1e-9)
                    named = SITE_SETS[truth.keys.rng("ties", "concurrent", i).choice(tied)]
                true = tuple(fault.site for fault in faults)
                who = truth.anchor, condition, truth.family, agent, failed, i
                texts = map(" ".join, ([fault.kind for fault in faults], true, named))
                yield dict(zip(COLUMNS, (*who, *texts, named == true), strict=True))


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
