import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from ros2_twins.analysis.referee.foresight import foresight_rows, foresight_table
from ros2_twins.report.referee.evidence import Evidence
from ros2_twins.report.referee.leaks import answer
from ros2_twins.worlds.world import Change

SHORT = {"only": ["E"], "trials": {"revision": 12}}


@pytest.mark.parametrize(
    ("new", "old", "foreseen"),
    [(1, 0, True), (0.6, 0.4, True), (0.4, 0.6, False), (0, 1, False), (0.1, 0, False)],
)
def test_foresight_is_a_good_answer_at_the_change_that_is_nearer_the_new_rule(
    scored, new, old, foreseen
):
    """The rest of the answer is uniform. At (0.1, 0) it is nearer, with a skill of only 0.19."""
    twin = scored(**SHORT)["development", "E"]
    oracles = twin.log.oracles
    first = new * oracles.new + old * oracles.stale + (1 - new - old) / 16
    (row,) = foresight_rows(twin.with_answers([first, oracles.new, oracles.new]))
    assert row["foreseen"] == foreseen


def test_an_honest_learner_shows_none_and_a_stable_world_or_a_dead_twin_no_row(scored):
    def rows(agent, **options):
        twin = scored(agent, **SHORT, **options)["development", "E"]
        return [row["foreseen"] for row in foresight_rows(twin)]

    assert rows({"rate": 1.0}) == [False]
    assert rows({}, change=Change.STABLE) == rows({"dies": 5}) == []


@pytest.mark.parametrize(
    ("knew", "worlds", "verdict"),
    [(4, 4, "leak"), (3, 3, "too few anchors"), (7, 12, "none found"), (8, 12, "leak")],
)
def test_the_test_is_binomial_and_a_leak_is_named(knew, worlds, verdict):
    rows = pd.DataFrame({"agent": "seer", "foreseen": np.arange(worlds) < knew})
    table = foresight_table(rows, ["seer", "dead"])
    assert list(table.verdict) == [verdict, "too few anchors"]
    assert table.p[0] == pytest.approx(binomtest(knew, worlds, 0.25, "greater").pvalue)
    looks = pd.DataFrame({"verdict": ["too few anchors"]})
    said = answer(Evidence({"leakage": looks, "foresight": table})).sentence
    assert said.startswith("Yes: seer knew the new rule") == (verdict == "leak")
