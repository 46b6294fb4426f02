"""Measure by simulation how often all of a profile's simultaneous bounds hold.

    python benchmarks/joint_coverage.py [--runs N] [--anchors N ...] [--run DIR]

A scenario is a population of anchors in three families, of which a third are stable. Its own
margins over the thresholds are the truth. A run draws a study from it, and bounds the 24 margins as
the gate does. With `--run`, each profile of a finished study is in turn the population.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from threadpoolctl import threadpool_limits

from ros2_twins.analysis.capability.bounds import estimate, lower_bounds
from ros2_twins.analysis.capability.sample import Sample
from ros2_twins.analysis.tallies import SITES
from ros2_twins.protocol.indicators import GATED, INDICATORS

POPULATION = 9000
LIMITS = {name: (row.worst, row.best) for name, row in INDICATORS.items()}
# From a uniform draw to a share of the way from an indicator's worst value to its best.
SHAPES = {
    "bell": lambda u: stats.beta.ppf(u, 14, 6),
    "skewed": lambda u: stats.beta.ppf(u, 5, 0.5),
    "binary": lambda u: 1.0 * (u > 0.15),
    "ceiling": lambda u: np.minimum(0.5 + 2 * u, 1),
    "gated": lambda u: np.where(u > 0.3, stats.beta.ppf(u, 8, 3), 0),
}
SCENARIOS = {
    "bell-shaped": (["bell"], 0.0),
    "five shapes": (list(SHAPES), 0.0),
    "five shapes, 2% of twins fail": (list(SHAPES), 0.02),
    "bell-shaped, 5% of twins fail": (["bell"], 0.05),
}


def population(rng: np.random.Generator, shapes: list[str], failing: float) -> Sample:
    """The indicators of an anchor share some of their luck."""
    places = np.arange(POPULATION)
    who = pd.DataFrame({"anchor": places, "family": places % 3, "stable": places // 3 % 3 == 0})
    common, failed = rng.normal(size=POPULATION), rng.random(POPULATION) < failing

    def luck() -> np.ndarray:
        return stats.norm.cdf(0.5 * common + np.sqrt(0.75) * rng.normal(size=POPULATION))

    readings = []
    for i, name in enumerate(GATED):
        worst, best = LIMITS[name]
        shares = SHAPES[shapes[i % len(shapes)]](luck()) * ~failed, 0.3 + 0.1 * luck(), 1
        values = (worst + share * (best - worst) for share in shares)
        table = who.assign(
            indicator=name, **dict(zip(("value", "baseline", "oracle"), values, strict=True))
        )
        readings.append(table[[INDICATORS[name].applies(stable=stable) for stable in who.stable]])
    diagnoses = []
    for site in SITES:
        named = np.where(luck() > 0.35, site, rng.choice(SITES, POPULATION))
        diagnoses.append(who.assign(true_site=site, predicted_site=np.where(failed, "none", named)))
    return Sample(pd.concat(readings), pd.concat(diagnoses), LIMITS)


def profiles(run: Path) -> list[Sample]:
    readings, diagnoses = (
        pd.read_csv(run / "results" / "capabilities" / f"{name}.csv").groupby(
            ["agent", "condition"]
        )
        for name in ("readings", "diagnoses")
    )
    return [Sample(own, diagnoses.get_group(who), LIMITS) for who, own in readings]


def drawn(whole: Sample, anchors: int, rng: np.random.Generator) -> Sample:
    strata = whole.anchors.groupby(["family", "stable"]).groups.values()
    picks = [rng.choice(own, round(anchors * len(own) / len(whole.anchors))) for own in strata]
    names = pd.DataFrame({"anchor": np.concatenate(picks)}).reset_index()
    readings, diagnoses = (
        names.merge(table).assign(anchor=lambda t: t["index"])
        for table in (whole.readings, whole.diagnoses)
    )
    return Sample(readings, diagnoses, LIMITS)


def covered(wholes: list[Sample], anchors: int, runs: int, rng: np.random.Generator) -> float:
    truths = [[estimate(w.margin(name, 0.5), w.families) for name in GATED] for w in wholes]
    held = 0
    for run in range(runs):
        sample = drawn(wholes[run % len(wholes)], anchors, rng)
        margins = [sample.margin(name, 0.5) for name in GATED]
        bounds = lower_bounds(margins, sample.families, 0.05, 9999, rng)
        held += bool((bounds <= np.add(truths[run % len(wholes)], 1e-9)).all())
    return held / runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--anchors", type=int, nargs="+", default=[27, 72])
    parser.add_argument("--run", type=Path)
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    threadpool_limits(1)
    scenarios = {name: [population(rng, *parts)] for name, parts in SCENARIOS.items()}
    if arguments.run:
        scenarios = {f"the profiles of {arguments.run.name}": profiles(arguments.run)}
    print(f"Joint coverage of nominal 95% bounds, in {arguments.runs} studies each")
    for name, wholes in scenarios.items():
        found = (f"{covered(wholes, n, arguments.runs, rng):.3f} at {n}" for n in arguments.anchors)
        print(f"{name:<32}{', '.join(found)} anchors", flush=True)


if __name__ == "__main__":
    main()
