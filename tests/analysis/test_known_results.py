"""Each check on tables that are right by construction, and on the same with one thing wrong."""

import pandas as pd
import pytest

from ros2_twins.analysis.known_results import known_results
from ros2_twins.analysis.tallies import SITES
from ros2_twins.protocol.control_agents import CONTROL_AGENTS

ANCHORS = 24
CONDITIONS = ["A", "E", "C_E", "B_E", "D", "newborn"]
LEARNER = dict(zip(CONDITIONS, (4, 3, 3, 2, 1, 2), strict=True))
"""Each condition's Y_R in fifths, which is also how many faults it names rightly."""


def tables(
    agent, fifths=LEARNER, *, y_r=(), y_f=(), gate=False, alarms=2, leak=False, failed=False
):
    who = pd.DataFrame({"anchor": range(ANCHORS), "family": "f", "agent": agent, "failed": failed})
    twins = who.merge(pd.DataFrame({"condition": list(fifths)}), how="cross")
    scores = twins.assign(y_r=twins.condition.map(fifths | dict(y_r)) / 5, gate=False)
    scores.loc[0, "gate"] = gate
    diagnoses = twins.merge(pd.DataFrame({"true_site": SITES, "episode": range(5)}), how="cross")
    right = diagnoses.episode < diagnoses.condition.map(fifths | dict(y_f))
    diagnoses["predicted_site"] = diagnoses.true_site.where(right, "none")
    seen = {"agent": agent, "foreseen": ANCHORS * leak, "n_anchors": ANCHORS}
    return (
        scores,
        diagnoses,
        twins.assign(alarm=(twins.anchor < alarms).astype(float)),
        pd.DataFrame([seen | {"verdict": "leak" if leak else "none found"}]),
    )


def checked(*agents):
    return known_results(*(pd.concat(t, ignore_index=True) for t in zip(*agents, strict=True)), 999)


ALIKE = dict.fromkeys(CONDITIONS, 2)
RIGHT = {
    "control-constant": {"fifths": ALIKE | {"newborn": 1}},
    "control-amnesiac": {"fifths": ALIKE},
    "control-deaf": {"fifths": ALIKE | {"A": 5}},
    "control-clairvoyant": {"leak": True},
}


@pytest.fixture(scope="module")
def original():
    return tables("bayes")


def test_every_control_agent_has_a_known_result_that_a_right_table_gives(original):
    found = checked(original, *(tables(name, **RIGHT.get(name, {})) for name in CONTROL_AGENTS))
    assert set(found.agent) == {"bayes", *CONTROL_AGENTS}
    assert found.holds.all()


@pytest.mark.parametrize(
    ("agent", "wrong", "departs"),
    [
        ("control-constant", {"y_r": {"A": 2.001}}, "every τ"),
        ("control-constant", {"y_f": {"D": 3}}, "every τ"),
        ("control-constant", {"y_f": {"B_E": 1}}, "every τ"),
        ("control-constant", {"failed": True}, "every τ"),
        ("control-amnesiac", {"y_r": {"newborn": 1}}, "every twin equals"),
        ("control-amnesiac", {"fifths": dict.fromkeys(CONDITIONS[:-1], 2)}, "every twin equals"),
        ("control-deaf", {"y_r": {"B_E": 1.99}}, "τ_tag is 0"),
        ("control-deaf", {"y_f": {"B_E": 1}}, "τ_tag is 0"),
        ("control-deaf", {"y_r": {"D": 0}}, "τ_tag is 0"),
        ("control-deaf", {"y_f": {"D": 0}}, "τ_tag is 0"),
        ("control-planted", {"y_r": {"B_E": 1}}, "τ_tag equals"),
        ("control-planted", {"y_f": {"newborn": 3}}, "τ_tag equals"),
        ("control-sharpened", {"y_f": {"B_E": 3}}, "Y_F is within"),
        ("control-flattened", {"y_f": {"A": 3}}, "Y_F is within"),
        ("control-always-revises", {"gate": True}, "it fails the gate"),
        ("control-never-revises", {"gate": True}, "it fails the gate"),
        ("control-clairvoyant", {"leak": False}, "it is flagged"),
    ],
)
def test_one_wrong_thing_makes_its_result_depart(original, agent, wrong, departs):
    found = checked(original, tables(agent, **RIGHT.get(agent, {}) | wrong))
    (row,) = found[~found.holds].itertuples()
    assert (row.agent, row.known_result[: len(departs)]) == (agent, departs)


@pytest.mark.parametrize(
    ("options", "holds"),
    [
        ({"leak": True}, [False, True]),
        ({"alarms": 6}, [True, True]),
        ({"alarms": 7}, [True, False]),
    ],
)
def test_the_original_must_neither_leak_nor_raise_too_many_alarms(options, holds):
    """At a rate of 0.1, 6 or more alarms in 24 have a chance of 0.028, and 7 or more of 0.007."""
    found = checked(tables("bayes", **options), tables("control-planted"))
    assert list(found.holds[found.agent == "bayes"]) == holds


def test_a_copy_with_no_original_does_not_hold():
    assert not checked(tables("control-sharpened")).holds.any()


def test_one_anchor_checks_a_deaf_agents_tags_and_claims_no_test_of_its_coupling():
    *by_anchor, foresight = tables("control-deaf", ALIKE)
    (row,) = checked((*(t[t.anchor == 0] for t in by_anchor), foresight)).itertuples()
    assert (row.found, row.holds) == ("τ_tag is 0; τ_couple has too few anchors for a test", True)


def test_a_study_with_no_control_agent_has_no_known_result(original):
    assert checked(original).empty
