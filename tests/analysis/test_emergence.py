import numpy as np
import pandas as pd
import pytest
from scipy import stats

from ros2_twins.analysis.emergence import COLUMNS, CONTROLS, QUANTITIES, latent_contrasts
from ros2_twins.protocol.events import STAGES


@pytest.fixture
def planted():
    """Anchors differ widely, and A alone gains 0.3 of downward causation after the change."""
    rng, rows = np.random.default_rng(0), []
    for i, level in enumerate(rng.normal(0, 5, 30)):
        for condition in ("A", "E", "D", "B_E", "C_E", "B_A", "C_A"):
            for stage in STAGES:
                values = dict(zip(QUANTITIES + CONTROLS, rng.normal(level, 0.05, 7), strict=True))
                values["downward"] += 0.3 * ((condition, stage) == ("A", "after"))
                who = {"anchor": f"a{i}", "condition": condition, "agent": "x", "stage": stage}
                rows.append(who | values | {"change": "split" if i < 24 else "stable"})
    return pd.DataFrame(rows, columns=COLUMNS).sample(frac=1, random_state=0)


def test_a_planted_gain_is_found_where_it_is_and_nowhere_else(planted):
    found = latent_contrasts(planted).set_index(["contrast", "measure"])
    gain = found.loc["tau_select after", "downward"]
    assert gain.ci_low < 0.3 < gain.ci_high
    assert gain.n_anchors == 24  # a stable world has no "after"
    assert found.drop(gain.name).estimate.abs().max() < 0.05


def test_the_intervals_are_those_of_a_paired_t_test_over_whole_pairs(planted):
    planted = planted[(planted.anchor != "a3") | (planted.condition != "D")]
    wide = planted[planted.stage == "before"].pivot(index="anchor", columns="condition").phi_r
    test = stats.ttest_rel(wide.E, wide.D, nan_policy="omit")
    row = latent_contrasts(planted).query("contrast == 'tau_couple before'").iloc[0]
    assert (row.measure, row.n_anchors) == ("phi_r", 29)
    assert (row.ci_low, row.ci_high) == pytest.approx(tuple(test.confidence_interval()))
