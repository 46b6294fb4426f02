"""Each control agent against the result that it must give if the benchmark measures development."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pandas as pd
from scipy.special import bdtrc

from ros2_twins.analysis.estimands import EFFECTS, condition_scores
from ros2_twins.analysis.inference import ROUNDING
from ros2_twins.analysis.referee.paired import paired
from ros2_twins.protocol.conditions import NEWBORN
from ros2_twins.protocol.control_agents import ORIGINAL

COLUMNS = ["agent", "known_result", "found", "holds"]
SAME_Y_F = 0.05
MOST_ALARMS = 0.1
LEVEL = 0.01
"""Of each check that chance alone could fail."""
_Found = tuple[str, bool]


@dataclass(frozen=True, eq=False)
class _Tables:
    scores: pd.DataFrame
    diagnoses: pd.DataFrame
    alarms: pd.DataFrame
    foresight: pd.DataFrame
    draws: int

    def of(self, agent: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        scores, diagnoses = self.scores, self.diagnoses
        return scores[scores.agent == agent], diagnoses[diagnoses.agent == agent]

    def means(self, agent: str) -> pd.DataFrame:
        """The agent's score in each condition, with a column for each endpoint."""
        table = condition_scores(*self.of(agent))
        return table.pivot(index="condition", columns="endpoint", values="score")


def known_results(
    scores: pd.DataFrame,
    diagnoses: pd.DataFrame,
    alarms: pd.DataFrame,
    foresight: pd.DataFrame,
    draws: int,
) -> pd.DataFrame:
    """A row for each known result of the agents in these tables of the primary evaluation.

    A control agent that has a failed twin proves nothing, so its results do not hold.
    """
    tables, agents, rows = (
        _Tables(scores, diagnoses, alarms, foresight, draws),
        set(diagnoses.agent),
        [],
    )
    for agent, known, check in _CHECKS if agents & {a for a, *_ in _CHECKS} - {ORIGINAL} else ():
        if agent in agents:
            failed = any(table.failed.any() for table in tables.of(agent))
            found = ("some of its twins failed", False) if failed else check(tables, agent)
            rows.append((agent, known, *found))
    return pd.DataFrame(rows, columns=COLUMNS).astype({"holds": bool})


def _exactly_0(gaps: pd.DataFrame, what: str) -> _Found:
    largest = float(gaps.abs().to_numpy().max())
    return f"{what} is {largest:.3g}", largest <= ROUNDING


def _no_effect(tables: _Tables, agent: str) -> _Found:
    means = tables.means(agent)
    gaps = pd.DataFrame(
        [means.loc[treated] - means.loc[control] for treated, control in EFFECTS.values()]
    )
    return _exactly_0(gaps, "the largest")


def _with_newborn(check: Callable[[pd.DataFrame], _Found]) -> Callable[[_Tables, str], _Found]:
    def checked(tables: _Tables, agent: str) -> _Found:
        means = tables.means(agent)
        return check(means) if NEWBORN.name in means.index else ("there is no newborn", False)

    return checked


def _equals_newborn(means: pd.DataFrame) -> _Found:
    return _exactly_0(means - means.loc[NEWBORN.name], "the largest difference")


def _planted(means: pd.DataFrame) -> _Found:
    sides: list[str] = []
    largest = 0.0
    for endpoint, score in means.to_dict().items():
        tag, history = score["C_E"] - score["B_E"], score["E"] - score[NEWBORN.name]
        sides.insert(0, f"{tag:.3f} and {history:.3f} on {endpoint}")
        largest = max(largest, abs(tag - history))
    return "; ".join(sides), largest <= ROUNDING


def _deaf(tables: _Tables, agent: str) -> _Found:
    """C_E and B_E learn from the same records, and D from them in another order.

    So only τ_couple is left to chance. Each endpoint's is tested at half of `LEVEL`.
    """
    means, (tagged, untagged) = tables.means(agent), EFFECTS["tau_tag"]
    tag, same = _exactly_0(means.loc[[tagged]] - means.loc[untagged], "τ_tag")
    found = [
        paired(table, measure, *EFFECTS["tau_couple"], tables.draws)
        for measure, table in zip(("y_r", "y_f"), tables.of(agent), strict=True)
    ]
    if not (tested := [row for row in found if row.get("p", -1) >= 0]):
        return f"{tag}; τ_couple has too few anchors for a test", same
    largest = max(tested, key=lambda row: abs(row["estimate"]))
    couple = "τ_couple reaches {estimate:.3f} ({ci_low:.2f} to {ci_high:.2f})".format_map(largest)
    return f"{tag}; {couple}", same and all(row["p"] > LEVEL / len(found) for row in tested)


def _same_y_f(tables: _Tables, agent: str) -> _Found:
    if ORIGINAL not in set(tables.diagnoses.agent):
        return f"the study does not have {ORIGINAL}", False
    largest = float((tables.means(agent).Y_F - tables.means(ORIGINAL).Y_F).abs().max())
    return f"the largest difference is {largest:.3g}", largest <= SAME_Y_F


def _fails_the_gate(tables: _Tables, agent: str) -> _Found:
    gates = tables.of(agent)[0].gate
    return f"{gates.sum()} of {len(gates)} twins pass", len(gates) > 0 and not gates.any()


def _flagged(wanted: str) -> Callable[[_Tables, str], _Found]:
    def check(tables: _Tables, agent: str) -> _Found:
        row = tables.foresight.set_index("agent").loc[agent].to_dict()
        text = f"{row['verdict']}: it knew in {row['foreseen']} of {row['n_anchors']} worlds"
        return text, (row["verdict"] == "leak") == (wanted == "leak")

    return check


def _few_alarms(tables: _Tables, agent: str) -> _Found:
    alarms = tables.alarms.query("agent == @agent and condition == 'E'").alarm.dropna()
    too_many = bdtrc(int(alarms.sum()) - 1, len(alarms), MOST_ALARMS) <= LEVEL
    return f"{alarms.sum():.0f} in {len(alarms)} healthy episodes", len(alarms) > 0 and not too_many


def _checks() -> Iterator[tuple[str, str, Callable[[_Tables, str], _Found]]]:
    yield "control-constant", "every τ is exactly 0", _no_effect
    yield "control-amnesiac", "every τ is exactly 0", _no_effect
    yield "control-amnesiac", "every twin equals the newborn", _with_newborn(_equals_newborn)
    yield "control-deaf", "τ_tag is 0, and τ_couple is not shown to differ", _deaf
    yield "control-planted", "τ_tag equals E less the newborn", _with_newborn(_planted)
    for copy in ("control-sharpened", "control-flattened"):
        yield copy, f"Y_F is within {SAME_Y_F} of that of {ORIGINAL}", _same_y_f
    for agent in ("control-always-revises", "control-never-revises"):
        yield agent, "it fails the gate", _fails_the_gate
    yield "control-clairvoyant", "it is flagged as a leak", _flagged("leak")
    yield ORIGINAL, "it is not flagged as a leak", _flagged("none found")
    yield ORIGINAL, f"E's false alarms are not shown to be over {MOST_ALARMS:.0%}", _few_alarms


_CHECKS = tuple(_checks())
