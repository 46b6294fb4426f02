"""Do repeats of spoiled strokes bias a contrast?

    python benchmarks/repeats.py [--anchors 40] [--jobs 2]

The same anchors of `stage4`, under another seed, are run with no stroke spoiled, with some spoiled
and repeated, and with some spoiled and none repeated. Each anchor's contrasts are set against its
own without spoiling. On Y_F, an anchor's score is the share of its faults that a twin placed.
"""

import argparse
import tempfile

import pandas as pd
from scipy import stats

from ros2_twins import run_study
from ros2_twins.settings import read_yaml
from ros2_twins.study.loading import study_path

CONTRASTS = {"tau_tag": ("C_E", "B_E"), "tau_select": ("A", "E"), "tau_couple": ("E", "D")}
ARMS = {
    "none": (0, 5),
    "2%, repeated": (2, 5),
    "20%, repeated": (20, 5),
    "2%, not repeated": (2, 0),
}


def contrasts(run):
    """Each anchor's six contrasts, and the share of twins that failed."""
    scores, faults = (t[t.evaluation == "development"] for t in (run.scores, run.diagnoses))
    faults = faults[faults.true_site != "none"]
    faults = faults.assign(y=faults.true_site == faults.predicted_site)
    tables = {
        "Y_R": scores.pivot_table("y_r", "anchor", "condition"),
        "Y_F": faults.pivot_table("y", "anchor", "condition"),
    }
    columns = {
        f"{endpoint} {name}": table[one] - table[other]
        for endpoint, table in tables.items()
        for name, (one, other) in CONTRASTS.items()
    }
    return pd.DataFrame(columns), scores.failed.mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--anchors", type=int, default=40)
    parser.add_argument("--jobs", type=int, default=2)
    given, clean = parser.parse_args(), None
    for arm, (percent, most) in ARMS.items():
        study = read_yaml(study_path("stage4")) | {"keep_raw": "none", "repeats": {"most": most}}
        study["disturbances"] = {"spoiled_trials_percent": percent}
        with tempfile.TemporaryDirectory() as out:
            run = run_study(study, out, anchors=given.anchors, seed=2000, jobs=given.jobs)
            found, failed = contrasts(run)
        clean = found if clean is None else clean
        print(f"\nSpoiled: {arm}. {failed:.0%} of the twins failed.")
        for name, shifts in (found - clean).items():
            half = stats.t.ppf(0.975, len(shifts) - 1) * shifts.sem()
            shift = f"shifted by {shifts.mean():+.3f} ± {half:.3f}" * (found is not clean)
            print(f"  {name:<15}{found[name].mean():+.3f}  {shift}", flush=True)


if __name__ == "__main__":
    main()
