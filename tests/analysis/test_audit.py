from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ros2_twins.analysis.audit import audit_replays
from ros2_twins.analysis.estimands import estimate
from ros2_twins.analysis.referee.ledger import ledger_row
from ros2_twins.analysis.referee.scored_twins import scored_twins
from ros2_twins.analysis.scoring import twin_rows
from ros2_twins.analysis.tallies import SITES
from ros2_twins.protocol.conditions import Role
from ros2_twins.protocol.twin_host import NewTwin, TwinHost
from ros2_twins.study.replaying import replay
from ros2_twins.trial import Command

NOTHING = pd.DataFrame()


def scores(live, replayed, **columns):
    sides = {"E": live, "C_E": replayed}
    return pd.concat(
        pd.DataFrame({"anchor": range(len(y)), "condition": name, "y_r": y} | columns)
        for name, y in sides.items()
    )


def diagnoses(live, replayed):
    """Each side gives its five verdicts in every anchor."""
    rows = [
        (anchor, name, *sites)
        for name, side in {"E": live, "C_E": replayed}.items()
        for anchor, verdicts in enumerate(side)
        for sites in zip(SITES, verdicts, strict=True)
    ]
    return pd.DataFrame(rows, columns=["anchor", "condition", "true_site", "predicted_site"])


def on_y_r(table, **plan):
    return estimate(table, NOTHING, draws=999, **plan).loc[3]


def on_y_f(table):
    return estimate(NOTHING, table, draws=999).loc[7]


def test_identical_twins_pass_in_a_study_of_any_size():
    assert on_y_r(scores([0.2, 0.0, 0.7], [0.2, 0.0, 0.7])).equivalent
    assert on_y_f(diagnoses([SITES] * 3, [SITES] * 3)).equivalent


def test_twins_that_all_failed_fail():
    nothing = [["none"] * 5] * 200
    for row in (
        on_y_r(scores([0.0] * 200, [0.0] * 200)),
        on_y_r(scores([0.0] * 200, [0.0] * 200, failed=True)),
        on_y_f(diagnoses(nothing, nothing)),
    ):
        assert (row.estimate, row.equivalent) == (0, False)
        assert "nothing to compare" in row.note


def test_one_agents_failures_are_not_hidden_by_another_agent():
    sound, dead = (scores([y] * 9, [y] * 9, agent=str(y)) for y in (0.5, 0.0))
    assert not on_y_r(pd.concat([sound, dead])).equivalent


def test_differences_that_cancel_fail():
    y, right, wrong = np.tile([0.4, 0.6], 1000), SITES, SITES[::-1]
    swapped = diagnoses([right, wrong] * 500, [wrong, right] * 500)
    for row in (on_y_r(scores(y, y[::-1])), on_y_f(swapped)):
        assert -0.05 < row.ci_low < row.ci_high < 0.05
        assert not row.equivalent


def test_failed_pairs_do_not_dilute_a_difference():
    failed = np.arange(500) >= 50
    assert not on_y_r(scores(0.6 * ~failed, 0.4 * ~failed, failed=failed)).equivalent


def test_small_differences_pass_once_a_rare_large_one_is_ruled_out():
    """With gaps of 0.01 the upper limit is 0.01 + 0.99 (1 − 0.05^(1/n)), which is 0.05 at 73."""
    few, many = (on_y_r(scores([0.5] * n, [0.51] * n)) for n in (60, 90))
    assert (few.equivalent, many.equivalent) == (False, True)


@pytest.mark.parametrize("fault", ["none", "dropped", "late", "corrected"])
def test_a_dropped_or_late_tag_fails_a_runs_audit_whatever_the_scores(
    live_through, table_agent, facts, fault
):
    """`corrected` is a learner that makes up for a late tag, at the price of more updates."""
    ((stream, log),) = live_through(0, {"a": {}}, only=("E",)).items()
    events = list(log.events)
    if fault == "dropped":
        del events[[i for i, event in enumerate(events) if isinstance(event, Command)][60]]
    if fault == "late":
        for i in [i for i, event in enumerate(events) if isinstance(event, Command)]:
            events[i], events[i + 1] = events[i + 1], events[i]
    new, host = NewTwin("a", "C_E", Role(), facts, 0), TwinHost({"a": table_agent})
    twin = replay(replace(log, events=events), [new], host)["C_E"]
    if fault == "corrected":
        twin.resources = {i: 2 * spent for i, spent in twin.resources.items()}
    log = replace(log, twins=log.twins | {("a", "C_E"): twin})

    twins = pd.DataFrame(row for table, row in twin_rows(stream, log) if table == "twins")
    lives = (life for life in scored_twins({stream: log}) if life.evaluation == "main")
    ledger = pd.DataFrame(ledger_row(life, acts=False) for life in lives)
    table = estimate(scores([0.5] * 3, [0.5] * 3), diagnoses([SITES] * 3, [SITES] * 3), draws=99)
    audit_replays(table, twins, ledger)
    assert list(table.equivalent.dropna()) == [fault == "none"] * 2
