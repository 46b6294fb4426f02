import os

import pandas as pd
import pytest


@pytest.fixture(scope="module")
def replication(twins_process, tmp_path_factory):
    out = tmp_path_factory.mktemp("synthetic")
    done = twins_process(
        "replicate", "synthetic", "--out", out, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    )
    assert done.returncode == 0, done.stderr
    return out, done


def test_the_output_says_which_intervals_covered(replication):
    out, done = replication
    table = pd.read_csv(out / "estimands.csv").query("contrast != 'delta_exec_eq'")
    covered = (table.ci_low <= table.reference) & (table.reference <= table.ci_high)
    assert table.covered.tolist() == covered.tolist()
    text = " ".join(done.stdout.split())
    sentence = text.partition(f"{covered.sum()} of 6 intervals cover their reference")[2]
    assert sentence
    named = [f"{r.endpoint} {r.contrast}" in sentence.split(".")[0] for r in table.itertuples()]
    assert named == (~covered).tolist()
    assert "ties fail" in text
    assert max(map(len, done.stdout.replace(str(out), "").splitlines())) <= 80


def test_twins_estimate_gives_the_same_figures_from_the_written_tables(
    twins, replication, tmp_path
):
    out, _ = replication
    tables = out / "scores.csv", out / "diagnoses.csv"
    assert twins("estimate", *tables, "--out", tmp_path, "--seed", 20260805).returncode == 0
    again, first = (pd.read_csv(folder / "estimands.csv") for folder in (tmp_path, out))
    assert again.iloc[:, :12].equals(first.iloc[:, :12])


def test_another_seed_does_not_replace_the_results(twins, replication):
    out, _ = replication
    before = (out / "estimands.csv").read_bytes()
    done = twins("replicate", "synthetic", "--out", out, "--seed", 1)
    assert done.returncode == 2
    assert "already holds different results" in done.stderr
    assert (out / "estimands.csv").read_bytes() == before


def test_the_replication_loads_no_slow_library(replication):
    loaded = {line.rpartition("|")[2].strip() for line in replication[1].stderr.splitlines()}
    assert "pandas" in loaded
    assert not loaded & {"scipy.stats", "matplotlib", "pybullet", "torch"}
