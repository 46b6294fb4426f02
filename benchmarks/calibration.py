"""Measure interval coverage and familywise error by simulation.

    python benchmarks/calibration.py [--runs N] [--anchors N ...]

Each scenario is a large population of anchors, whose contrasts are the truth. A run draws a study
from it and analyses that as `twins estimate` does, with the default plan.
"""

import argparse

import numpy as np
from threadpoolctl import threadpool_limits

from ros2_twins.analysis.estimands import AUDIT, PAIRS
from ros2_twins.analysis.inference import Stratum, holm, infer, pooled_scores
from ros2_twins.analysis.tallies import fault_terms, revision_terms
from ros2_twins.replication.synthetic_worlds import fault_episodes, recovery, revision_posteriors
from ros2_twins.trial import Floats

POPULATION = 50_000
TESTED = [pair for name, pair in PAIRS.items() if name != AUDIT]
# Parameters are given for A, B_E, D and E. C_E repeats E, as it does in a sound study.
COLUMNS = [0, 1, 3, 2, 3]


def cell(terms: tuple[Floats, Floats]) -> Stratum:
    return Stratum(terms[0][:, None], terms[1][:, None])


def gated(rng: np.random.Generator, passes: list[float], areas: list[float]) -> Stratum:
    """Y_R with a gate. Half of the time, a condition shares its anchor's luck at the gate."""
    shape = (POPULATION, 4)
    luck = np.where(rng.random(shape) < 0.5, rng.random((POPULATION, 1)), rng.random(shape))
    area = rng.beta(8 * np.array(areas), 8 * (1 - np.array(areas)), shape)
    return cell(revision_terms(np.where(luck < passes, area, 0.0)[:, COLUMNS]))


def clustered(rng: np.random.Generator, accuracies: list[float]) -> Stratum:
    """Y_F from five episodes an anchor, one a site, which tend to go right or wrong together."""
    shape = (POPULATION, 4, 5)
    skill = rng.beta(3 * np.array(accuracies), 3 * (1 - np.array(accuracies)), shape[:2])
    true = np.broadcast_to(np.arange(5), shape)
    wrong = (true + rng.integers(1, 5, shape)) % 5
    predicted = np.where(rng.random(shape) < skill[..., None], true, wrong)
    numerator, denominator = (t.sum(axis=2)[:, COLUMNS] for t in fault_terms(true, predicted))
    return cell((numerator, denominator))


def scenarios(rng: np.random.Generator) -> dict[str, tuple[bool, list[Stratum]]]:
    """For each name, whether all six contrasts are null, and the populations of Y_R and Y_F."""
    alike = clustered(rng, [0.6] * 4)
    paper = [
        cell(revision_terms(recovery(revision_posteriors(rng, POPULATION, True), 0.5))),
        cell(fault_terms(*fault_episodes(rng, POPULATION, True))),
    ]
    return {
        "null": (True, [gated(rng, [0.7] * 4, [0.6] * 4), alike]),
        "null, skewed": (True, [gated(rng, [0.5, 0.5, 0.5, 0.9], [0.9, 0.9, 0.9, 0.5]), alike]),
        "null, gate rare": (True, [gated(rng, [0.15] * 4, [0.6] * 4), alike]),
        "null, gate at 30%": (True, [gated(rng, [0.3] * 4, [0.6] * 4), alike]),
        "effects": (
            False,
            [
                gated(rng, [0.9, 0.3, 0.3, 0.7], [0.7, 0.4, 0.4, 0.6]),
                clustered(rng, [0.85, 0.3, 0.25, 0.7]),
            ],
        ),
        "effects, gate rare": (False, [gated(rng, [0.3, 0.05, 0.05, 0.15], [0.6] * 4), alike]),
        "section 5.7": (False, paper),
    }


def measure(
    populations: list[Stratum], anchors: int, runs: int, rng: np.random.Generator
) -> tuple[Floats, float]:
    """Coverage (endpoints, contrasts), and the share of runs in which Holm rejects anything."""
    scores = [pooled_scores([population]) for population in populations]
    truth = np.array([[s[treated] - s[control] for treated, control in TESTED] for s in scores])
    covered, rejected = np.zeros(truth.shape), 0
    for _ in range(runs):
        picks = rng.integers(POPULATION, size=anchors)
        studies = [Stratum(p.numerator[picks], p.denominator[picks]) for p in populations]
        results = [infer([study], TESTED, [0.95] * 3, draws=9999, rng=rng) for study in studies]
        low, high, p = np.array([[(r.low, r.high, r.p) for r in row] for row in results]).T
        # A study that gives no interval counts as a miss.
        covered += (truth >= low.T) & (truth <= high.T)
        rejected += bool((holm(p.ravel()) <= 0.05).any())
    return covered / runs, rejected / runs


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure coverage and familywise error.")
    parser.add_argument("--runs", type=int, default=1500)
    parser.add_argument("--anchors", type=int, nargs="+", default=[40])
    options = parser.parse_args()
    rng = np.random.default_rng(0)
    print("| Scenario | Anchors | Coverage, Y_R | Coverage, Y_F | Familywise error |")
    print("|---|---|---|---|---|")
    for name, (null, populations) in scenarios(rng).items():
        for anchors in options.anchors:
            coverage, rejected = measure(populations, anchors, options.runs, rng)
            y_r, y_f = coverage.mean(axis=1)
            error = f"{rejected:.3f}" if null else ""
            print(f"| {name} | {anchors} | {y_r:.3f} | {y_f:.3f} | {error} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
