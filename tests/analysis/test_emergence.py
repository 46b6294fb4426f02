import numpy as np
import pandas as pd
import pytest
from scipy import stats

from ros2_twins.analysis.emergence import COLUMNS, CONTROLS, PLACEBO, QUANTITIES, latent_contrasts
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
    found = latent_contrasts(planted, develops=True).set_index(["contrast", "measure"])
    gain = found.loc["tau_select after", "downward"]
    assert gain.ci_low < 0.3 < gain.ci_high
    assert gain.n_anchors == 24  # a stable world has no "after"
    others = found.drop(gain.name).estimate.abs().groupby("contrast").max()
    assert others.drop(few := [PLACEBO, "change − placebo"]).max() < 0.05
    assert others[few].max() < 0.13  # four standard errors, with only six stable worlds


@pytest.mark.parametrize(("develops", "stage"), [(True, "developed"), (False, "before")])
def test_the_intervals_are_those_of_a_paired_t_test_over_whole_pairs(planted, develops, stage):
    planted = planted[(planted.anchor != "a3") | (planted.condition != "D")]
    wide = planted[planted.stage == stage].pivot(index="anchor", columns="condition").phi_r
    test = stats.ttest_rel(wide.E, wide.D, nan_policy="omit")
    row = (
        latent_contrasts(planted, develops=develops)
        .query(f"contrast == 'tau_couple {stage}'")
        .iloc[0]
    )
    assert (row.measure, row.n_anchors) == ("phi_r", 29)
    assert (row.ci_low, row.ci_high) == pytest.approx(tuple(test.confidence_interval()))


def in_e(planted):
    """E's Φr by anchor and stage, and whether each anchor is stable."""
    own = planted[planted.condition == "E"]
    wide = own.pivot(index="anchor", columns="stage").phi_r
    return wide, own.groupby("anchor").change.first() == "stable"


def on_phi_r(planted):
    return (
        latent_contrasts(planted, develops=True).query("measure == 'phi_r'").set_index("contrast")
    )


def test_a_fall_that_scrambled_training_also_gives_is_not_put_down_to_learning(planted):
    planted.loc[planted.stage != "untrained", "phi_r"] -= 1.5
    found, (wide, _) = on_phi_r(planted), in_e(planted)
    for contrast, sides, size in (
        ("learning in E", ("developed", "untrained"), -1.5),
        ("scrambled training", ("scrambled", "untrained"), -1.5),
        ("learning − scrambled", ("developed", "scrambled"), 0),
    ):
        row, test = found.loc[contrast], stats.ttest_rel(*(wide[side] for side in sides))
        assert (row.ci_low, row.ci_high) == pytest.approx(tuple(test.confidence_interval()))
        assert (row.estimate, row.n_anchors) == (pytest.approx(size, abs=0.05), 30)


def test_the_change_is_set_against_stable_worlds_by_welchs_interval(planted):
    """Time alone adds 1, and the change 0.5 with a wider spread."""
    after = planted.stage == "after"
    planted.loc[after, "phi_r"] += 1
    changed = after & (planted.change != "stable")
    planted.loc[changed, "phi_r"] += np.random.default_rng(1).normal(0.5, 0.3, changed.sum())
    found, (wide, stable) = on_phi_r(planted), in_e(planted)
    rise, net = wide.after - wide.before, found.loc["change − placebo"]
    test = stats.ttest_ind(rise[~stable], rise[stable], equal_var=False)
    assert (net.ci_low, net.ci_high) == pytest.approx(tuple(test.confidence_interval()))
    assert (net.estimate, net.n_anchors) == (pytest.approx(0.5, abs=0.2), 30)
    placebo = found.loc[PLACEBO]
    assert (placebo.estimate, placebo.n_anchors) == (pytest.approx(1, abs=0.1), 6)


def test_with_no_stable_world_there_is_no_placebo(planted):
    found = on_phi_r(planted[planted.change != "stable"]).loc[[PLACEBO, "change − placebo"]]
    assert found[["estimate", "ci_low", "ci_high"]].isna().all(axis=None)
    assert list(found.n_anchors) == [0, 0]
