"""Φr of the twins' latents over the probe stream, and its exploratory paired contrasts."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ros2_twins.analysis.estimands import EFFECTS
from ros2_twins.analysis.phi import SURROGATES, phi_r, surrogate
from ros2_twins.analysis.scored_twins import ScoredTwin
from ros2_twins.analysis.scoring import TWIN_NAMES, Row
from ros2_twins.errors import TwinsError
from ros2_twins.keys import Keys
from ros2_twins.protocol.events import STAGES
from ros2_twins.protocol.probe_stream import WARM_UP
from ros2_twins.trial import Floats
from ros2_twins.worlds.world import Change

QUANTITIES = ("phi_r", "decoupling", "downward", "part_driven")
CONTROLS = tuple(f"phi_r_{kind}" for kind in SURROGATES)
COLUMNS = [*TWIN_NAMES, "change", "stage", *QUANTITIES, *CONTROLS, "ambiguous", "singular", "note"]
_CONTRAST_COLUMNS = ["agent", "contrast", "measure", "estimate", "ci_low", "ci_high", "n_anchors"]
CHANGE, PLACEBO = "rule change in E", "placebo: no change"
_DRAWS = 5
_UNTRAINED, _BEFORE, _AFTER, _DEVELOPED, _SCRAMBLED = STAGES


def latent_rows(twin: ScoredTwin) -> Iterator[Row]:
    """A row for each stage at which the twin showed latents, or one that says why it could not."""
    truth, ending = twin.log.truth, twin.reports.ending
    who = twin.who | {"change": str(truth.world.change)}
    for stage, latents in twin.reports.latents.items() if not twin.failed else ():
        yield who | {"stage": STAGES[stage]} | _measure(latents[WARM_UP:], truth.keys)
    if ending and ending.latents_failure:
        yield who | {"stage": _UNTRAINED, "note": ending.latents_failure}


def _measure(latents: Floats, keys: Keys) -> Row:
    """All twins share the surrogates' draws, so equal latents give equal rows."""
    try:
        result = phi_r(latents)
        copies = np.broadcast_to(latents, (_DRAWS, *latents.shape))
        controls = [
            phi_r(surrogate(copies, kind, keys.seed("surrogates", kind))).phi_r.mean()
            for kind in SURROGATES
        ]
    except TwinsError as error:
        return {"note": str(error)}
    found = {name: getattr(result, name) for name in (*QUANTITIES, "ambiguous", "singular")}
    return found | dict(zip(CONTROLS, controls, strict=True))


def latent_contrasts(
    table: pd.DataFrame, *, develops: bool, controlled: bool = True
) -> pd.DataFrame:
    """Mean differences, with 95% t intervals that are adjusted for nothing.

    The conditions are compared when development ends, which is at the change unless the study
    `develops`. An anchor counts where both sides were measured, and after the change only if it had
    one. Unless the run is too old to be `controlled`, learning is set against scrambled training,
    within anchors, and the rule change against stable worlds, which are other anchors.
    """
    learnt = _DEVELOPED if develops else _BEFORE
    pairs = {
        f"{name} {stage}": [(condition, stage) for condition in sides]
        for stage in (learnt, _AFTER)
        for name, sides in EFFECTS.items()
    }
    pairs["learning in E"] = [("E", learnt), ("E", _UNTRAINED)]
    if controlled:
        pairs["scrambled training"] = [("E", _SCRAMBLED), ("E", _UNTRAINED)]
        pairs["learning − scrambled"] = [("E", learnt), ("E", _SCRAMBLED)]
    pairs[CHANGE] = [("E", _AFTER), ("E", _BEFORE)]
    rows = []
    for agent, every in table.groupby("agent", sort=False):
        stable = every[every.change == Change.STABLE]
        own = every[(every.stage != _AFTER) | (every.change != Change.STABLE)]
        for contrast, sides in pairs.items():
            gaps = _gaps(own, sides)
            rows += [(agent, contrast, q, *_interval(gaps[q])) for q in QUANTITIES]
        changed, placebo = _gaps(own, pairs[CHANGE]), _gaps(stable, pairs[CHANGE])
        for q in QUANTITIES if controlled else ():
            rows.append((agent, PLACEBO, q, *_interval(placebo[q])))
            rows.append((agent, "change − placebo", q, *_welch(changed[q], placebo[q])))
        for stage in dict.fromkeys((_UNTRAINED, learnt, _AFTER)):
            side = _side(own, "E", stage)
            rows += [
                (agent, f"over {kind} in E {stage}", "phi_r", *_interval(side.phi_r - side[column]))
                for kind, column in zip(SURROGATES, CONTROLS, strict=True)
            ]
    return pd.DataFrame(rows, columns=_CONTRAST_COLUMNS)


def _gaps(table: pd.DataFrame, sides: list[tuple[str, str]]) -> pd.DataFrame:
    return _side(table, *sides[0]) - _side(table, *sides[1])


def _side(table: pd.DataFrame, condition: str, stage: str) -> pd.DataFrame:
    chosen = table[(table.condition == condition) & (table.stage == stage)]
    return chosen.set_index("anchor")[[*QUANTITIES, *CONTROLS]].astype(float)


def _interval(differences: "pd.Series[float]") -> tuple[float, float, float, int]:
    differences = differences.dropna()
    mean, count = differences.mean(), len(differences)
    half = stdtrit(count - 1, 0.975) * differences.std() / count**0.5 if count > 1 else np.nan
    return mean, mean - half, mean + half, count


def _welch(
    first: "pd.Series[float]", second: "pd.Series[float]"
) -> tuple[float, float, float, int]:
    groups = first.dropna(), second.dropna()
    counts, gap, half = (
        np.array([len(g) for g in groups]),
        groups[0].mean() - groups[1].mean(),
        np.nan,
    )
    if counts.min() > 1 and (errors := np.array([g.var() for g in groups]) / counts).any():
        half = (
            stdtrit(errors.sum() ** 2 / (errors**2 / (counts - 1)).sum(), 0.975)
            * errors.sum() ** 0.5
        )
    return gap, gap - half, gap + half, int(counts.sum() * counts.all())
