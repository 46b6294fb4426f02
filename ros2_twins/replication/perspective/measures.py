"""What is measured in each episode. Every function gives one array (episodes,) a measure."""

import numpy as np

from ros2_twins.agents.neural.latent_core import G, Z
from ros2_twins.analysis.phi import partition_stability, phi_r, surrogate
from ros2_twins.keys import Keys
from ros2_twins.replication.perspective.gridworld import QUIET_ZONE
from ros2_twins.replication.perspective.training import STEPS, SWITCH_AT, WARM_UP, Replay
from ros2_twins.trial import Floats

Measures = dict[str, Floats]

GROUPS = ("decoupling", "downward", "part_driven")
QUANTITIES = ("phi_r", *GROUPS)
SURROGATES = ("shuffle", "shift", "phase")
_REPEATS = 3  # of each surrogate, as the paper averages three shuffles

_KEPT, _PRE, _POST = np.s_[:, WARM_UP:], np.s_[:, WARM_UP:SWITCH_AT], np.s_[:, SWITCH_AT:]
_PRE_EQUAL = np.s_[:, 2 * SWITCH_AT - STEPS : SWITCH_AT]


def composition(control: Replay) -> Measures:
    """Φr(g) and its groups after the warm-up, and where the agent stayed."""
    quiet = (control.zone[_KEPT] == QUIET_ZONE).mean(axis=1)
    return _quantities(control.g[_KEPT]) | {"quiet_share": quiet}


def localisation(control: Replay, keys: Keys) -> Measures:
    z, g = control.z[_KEPT], control.g[_KEPT]
    of_z = phi_r(z)
    forced = phi_r(np.concatenate([z, g], axis=2), partition=np.arange(Z + G) < Z)
    measures = {
        "phi_r_z": np.asarray(of_z.phi_r),
        "phi_r_forced_z_g": np.asarray(forced.phi_r),
        "ambiguous_z": np.asarray(of_z.ambiguous, dtype=float),
        "ambiguous_g": np.asarray(phi_r(g).ambiguous, dtype=float),
    }
    for kind in SURROGATES:
        copies = (surrogate(g, kind, keys.seed(kind, i)) for i in range(_REPEATS))
        measures[f"phi_r_{kind}"] = np.mean([phi_r(copy).phi_r for copy in copies], axis=0)
    return measures


def regime_change(control: Replay, switched: Replay) -> Measures:
    """Each quantity before and after the switch, and four readings of its change.

    The paper's is `switch`. It compares 240 early steps with 180 late ones, so `placebo` does the
    same where nothing was switched, `net` is their difference, and `equal` uses the last 180 steps
    before the switch.
    """
    pre, post = _quantities(switched.g[_PRE]), _quantities(switched.g[_POST])
    unswitched, pre_equal = _quantities(control.g[_POST]), _quantities(switched.g[_PRE_EQUAL])
    measures: Measures = {}
    for name in QUANTITIES:
        measures |= {
            f"{name}_pre": pre[name],
            f"{name}_post": post[name],
            f"{name}_change_switch": post[name] - pre[name],
            f"{name}_change_placebo": unswitched[name] - pre[name],
            f"{name}_change_net": post[name] - unswitched[name],
            f"{name}_change_equal": post[name] - pre_equal[name],
        }
    return measures


def partitions(control: Replay, episodes: int) -> Measures:
    """How firm g's Fiedler split is within an episode, and how far a seed's episodes agree on it.

    Agreement is the share of channel pairs that two splits treat alike. Unrelated ones give 0.5.
    """
    g = control.g[_KEPT]
    sides = np.asarray(phi_r(g).partition).reshape(-1, episodes, G)
    first, second = np.triu_indices(G, 1)
    together = sides[..., first] == sides[..., second]
    alike = (together[:, :, None] == together[:, None]).mean(axis=-1)
    return {
        "partition_stability": np.asarray(partition_stability(g)),
        "partition_agreement": ((alike.sum(axis=-1) - 1) / (episodes - 1)).ravel(),
    }


def _quantities(g: Floats) -> Measures:
    result = phi_r(g)
    return {name: np.asarray(getattr(result, name)) for name in QUANTITIES}
