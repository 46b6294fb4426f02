"""Φr of the twins' latents over the probe stream, and its exploratory paired contrasts."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ros2_twins.analysis.estimands import EFFECTS
from ros2_twins.analysis.phi import SURROGATES, phi_r, surrogate
from ros2_twins.analysis.scoring import TWIN_NAMES, Row, main_twins
from ros2_twins.errors import TwinsError
from ros2_twins.keys import Keys
from ros2_twins.protocol.conditions import Stream
from ros2_twins.protocol.events import STAGES
from ros2_twins.protocol.probe_stream import WARM_UP
from ros2_twins.recording.stream_log import StreamLog
from ros2_twins.trial import Floats
from ros2_twins.worlds.world import Change

QUANTITIES = ("phi_r", "decoupling", "downward", "part_driven")
CONTROLS = tuple(f"phi_r_{kind}" for kind in SURROGATES)
COLUMNS = [*TWIN_NAMES, "change", "stage", *QUANTITIES, *CONTROLS, "ambiguous", "singular", "note"]
_CONTRAST_COLUMNS = ["agent", "contrast", "measure", "estimate", "ci_low", "ci_high", "n_anchors"]
_DRAWS = 5
_UNTRAINED, _BEFORE, _AFTER = STAGES


def latent_rows(stream: Stream, log: StreamLog) -> Iterator[Row]:
    """A row for each stage of each main-line twin that has latents and did not fail."""
    for who, twin in main_twins(stream, log):
        for stage, latents in twin.latents.items() if twin else ():
            when = {"change": str(log.truth.world.change), "stage": STAGES[stage]}
            yield who | when | _measure(latents[WARM_UP:], log.truth.keys)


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


def latent_contrasts(table: pd.DataFrame) -> pd.DataFrame:
    """Mean differences within anchors, with 95% t intervals that are adjusted for nothing.

    An anchor counts where both sides were measured, and after the change only if it had one.
    """
    pairs = {
        f"{name} {stage}": [(condition, stage) for condition in sides]
        for stage in (_BEFORE, _AFTER)
        for name, sides in EFFECTS.items()
    }
    pairs["learning in E"] = [("E", _BEFORE), ("E", _UNTRAINED)]
    pairs["rule change in E"] = [("E", _AFTER), ("E", _BEFORE)]
    table = table[(table.stage != _AFTER) | (table.change != Change.STABLE)]
    rows = []
    for agent, own in table.groupby("agent", sort=False):
        for contrast, sides in pairs.items():
            first, second = (_side(own, *side) for side in sides)
            rows += [(agent, contrast, q, *_interval(first[q] - second[q])) for q in QUANTITIES]
        for stage in STAGES:
            side = _side(own, "E", stage)
            rows += [
                (agent, f"over {kind} in E {stage}", "phi_r", *_interval(side.phi_r - side[column]))
                for kind, column in zip(SURROGATES, CONTROLS, strict=True)
            ]
    return pd.DataFrame(rows, columns=_CONTRAST_COLUMNS)


def _side(table: pd.DataFrame, condition: str, stage: str) -> pd.DataFrame:
    chosen = table[(table.condition == condition) & (table.stage == stage)]
    return chosen.set_index("anchor")[[*QUANTITIES, *CONTROLS]].astype(float)


def _interval(differences: "pd.Series[float]") -> tuple[float, float, float, int]:
    differences = differences.dropna()
    mean, count = differences.mean(), len(differences)
    half = stdtrit(count - 1, 0.975) * differences.std() / count**0.5 if count > 1 else np.nan
    return mean, mean - half, mean + half, count
