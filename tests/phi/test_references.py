import numpy as np
import pandas as pd
import pytest

from ros2_twins.analysis.phi import ATOMS, local_atoms, pairwise_atoms, phi_r

MEASURES = ["phi_r", "decoupling", "downward", "part_driven"]


def test_every_published_episode_window_is_matched(shared_data):
    folder = shared_data / "perspective"
    expected = pd.read_csv(folder / "expected.csv")
    matched = forced = 0
    for (name, after, until), rows in expected.groupby(["file", "after", "until"]):
        table = pd.read_parquet(folder / name).query(f"{after} < t <= {until}")
        z, g = (
            np.stack([table[table.episode == e].filter(regex=pattern) for e in rows.episode])
            for pattern in (r"^z_\d", r"^g_\d")
        )
        result = phi_r(g)
        found = np.stack([getattr(result, measure) for measure in MEASURES], 1)
        np.testing.assert_allclose(found, rows[MEASURES], rtol=0, atol=1e-8)
        matched += len(rows)
        if rows.phi_r_forced_z_g.notna().any():
            joint = np.concatenate([z, g], -1)
            split = phi_r(joint, partition=np.arange(joint.shape[-1]) < z.shape[-1])
            np.testing.assert_allclose(split.phi_r, rows.phi_r_forced_z_g, rtol=0, atol=1e-8)
            forced += len(rows)
    assert matched == 60
    assert forced == expected.phi_r_forced_z_g.count() > 0


@pytest.mark.parametrize("lag", [1, 3])
@pytest.mark.parametrize("redundancy", ["mmi", "ccs"])
@pytest.mark.parametrize(("model", "suffix"), [("gaussian", ""), ("discrete", "-binary")])
def test_mean_atoms_equal_those_of_phyid(shared_data, model, suffix, redundancy, lag):
    x = pd.read_csv(shared_data / "phyid" / "pair.csv")
    expected = pd.read_csv(shared_data / "phyid" / "expected.csv", index_col=[0, 1, 2])
    row = expected.loc[(model, redundancy, lag), list(ATOMS)]
    options = {"lag": lag, "redundancy": redundancy + suffix}
    np.testing.assert_allclose(local_atoms(x, **options).atoms.mean(0), row, rtol=0, atol=1e-8)
    np.testing.assert_allclose(pairwise_atoms(x, **options).atoms[0], row, rtol=0, atol=1e-8)
