"""Are the measures distinct, and does the gate predict anything (§9.2, Stage 2)?

A *system* is one agent as one twin, intact or ablated. Systems that share an agent are not
independent, so every figure here describes the study's own systems and no wider class.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from ros2_twins.analysis.capability.gate import Gate, Verdict, decision
from ros2_twins.analysis.capability.sample import Sample
from ros2_twins.analysis.inference import ROUNDING, by_value, extra_weight
from ros2_twins.analysis.scoring import Row
from ros2_twins.protocol.indicators import GATED, INDICATORS, PARTS, comparable
from ros2_twins.trial import Floats
from ros2_twins.worlds.shifts import SHIFTS

LEAST_SYSTEMS = 5
_DRAWS = 2000
_TRANSFER = [f"transfer_{shift}" for shift in SHIFTS]
# The worst and the best that a system can score on one anchor. Transfer is a negated Brier score.
_RANGES = {"transfer": (-INDICATORS[_TRANSFER[0]].worst, 0.0), "revision": (0.0, 1.0)}
_SIGNS = pd.Series({name: row.sign for name, row in INDICATORS.items()})
_PART = {name: part for part, names in PARTS.items() for name in names}


def correlations(profile: pd.DataFrame, readings: pd.DataFrame) -> pd.DataFrame:
    """Spearman's, with larger always better: of systems' estimates, and of anchors within one.

    Within a system a value is taken from midway between its baseline and oracle, since a noisy
    world would otherwise lower all its scores together.
    """
    systems = profile.pivot(index=["agent", "condition"], columns="indicator", values="estimate")
    between = (systems * _SIGNS)[list(GATED)].round(9).corr("spearman")
    lead = readings.assign(lead=readings.value - (readings.baseline + readings.oracle) / 2)
    cells = ["agent", "condition", "family"]
    wide = lead.pivot(index=[*cells, "anchor"], columns="indicator", values="lead") * _SIGNS
    ranks = wide[list(GATED)].round(9).groupby(cells).rank(pct=True)
    within = (ranks - ranks.groupby(cells).transform("mean")).round(9).corr()
    return pd.DataFrame(
        {
            "first": first,
            "second": second,
            "same_part": _PART[first] == _PART[second],
            "between_systems": between.loc[first, second],
            "within_systems": within.loc[first, second],
            "n_systems": len(systems),
        }
        for first, second in combinations(GATED, 2)
    )


def predictors(
    samples: Mapping[tuple[str, str], Sample], scores: pd.DataFrame, gate: Gate
) -> pd.DataFrame:
    """How well each rule, applied to some anchors, orders the systems on the others.

    No rule sees an indicator of transfer. An interval covers the held-out anchors' noise alone,
    with one extra anchor on which the systems run against the rule's order, or with it.
    """
    required = tuple(name for name in gate.rule.gated if not name.startswith("transfer"))
    gate = replace(gate, rule=gate.rule.model_copy(update={"required": required}))
    anchors, rng = next(iter(samples.values())).anchors, np.random.default_rng(0)
    y_r = scores.pivot(index="anchor", columns=["agent", "condition"], values="y_r")
    targets = {
        "transfer": pd.DataFrame(
            {k: -np.mean([s.column(n, "value") for n in _TRANSFER], 0) for k, s in samples.items()},
            index=anchors.index,
        ),
        "revision": y_r[list(samples)],
    }
    found: dict[tuple[str, str], list[Floats]] = {}
    for held_out in _folds(anchors):
        rules = rule_scores([gate.profile(s.without(held_out)) for s in samples.values()])
        for target, table in targets.items():
            if n := len(values := table[table.index.isin(held_out)].to_numpy(float)):
                extra = extra_weight(rng.random((_DRAWS, 1)), n)
                kept = (1 - extra) * (rng.dirichlet(np.ones(n), _DRAWS) @ by_value(values))
                for rule, score in rules.items():
                    places = (pd.Series(score).rank().to_numpy() - 1) / (len(score) - 1)
                    worst, best = _RANGES[target]
                    drawn = (
                        concordance(score, kept + extra * (worst + share * (best - worst)))
                        for share in (1 - places, places)
                    )
                    observed = (_orders(score) == 0).mean(), concordance(score, values.mean(0))
                    found.setdefault((target, rule), []).append(np.hstack([*observed, *drawn]))
    rows = []
    for (target, rule), folds in found.items():
        tied, estimate, *drawn_means = np.mean(folds, axis=0)
        low = min(estimate, np.quantile(drawn_means[:_DRAWS], 0.025))
        high = max(estimate, np.quantile(drawn_means[_DRAWS:], 0.975))
        rows.append((target, rule, estimate, low, high, tied, len(folds), len(samples)))
    columns = "target rule concordance ci_low ci_high tied_pairs folds n_systems"
    return pd.DataFrame(rows, columns=columns.split())


def rule_scores(profiles: Sequence[list[Row]]) -> dict[str, Floats]:
    """Each rule's score of each system, where larger is better."""
    tables = [pd.DataFrame(profile).set_index("indicator") for profile in profiles]
    signs, required = _SIGNS[tables[0].index], tables[0].required.to_numpy(bool)
    every = np.nan_to_num([table.estimate * signs for table in tables])
    values = every[:, tables[0].index.isin(comparable(tables[0].index[required]))]
    relative = np.array([table.relative[required] for table in tables])
    no_worse = (values[:, None] >= values[None] - ROUNDING).all(axis=-1)
    return {
        "gate": np.array([decision(profile)["gate"] == Verdict.PASSED for profile in profiles])
        * 1.0,
        "weakest": np.nan_to_num(relative).min(axis=1),
        "scalar": ((values - values.mean(0)) / np.maximum(values.std(0), 1e-9)).mean(axis=1),
        "pareto": no_worse.sum(axis=1) - no_worse.sum(axis=0) * 1.0,
        "prediction": every[:, tables[0].index.get_loc("sequences")],
    }


def concordance(scores: Floats, outcomes: Floats) -> Floats:
    """Of the pairs that differ in outcome, the share in the scores' order. A tied score is half.

    `scores` is (systems,), and `outcomes` (..., systems).
    """
    predicted, true = _orders(scores), _orders(outcomes)
    pairs = np.maximum(np.abs(true).sum(axis=-1), 1)
    return np.asarray(0.5 + true @ predicted / pairs / 2)


def _orders(values: Floats) -> Floats:
    first, second = np.triu_indices(values.shape[-1], 1)
    return np.asarray(np.sign((values[..., first] - values[..., second]).round(9)))


def _folds(anchors: pd.DataFrame) -> Iterator[pd.Index]:
    """Each family in turn or, if there is only one, each half of it."""
    halves = anchors.groupby("stable").cumcount() // 2 % 2
    by = anchors.family if anchors.family.nunique() > 1 else halves
    return (fold.index for _, fold in anchors.groupby(by) if len(fold) < len(anchors))
