"""Measure interval coverage and familywise error by simulation.

    python benchmarks/calibration.py [--runs N] [--anchors N ...]

Each scenario is a large population of anchors, whose contrasts are the truth. A run draws a study
from it and analyses that as `twins estimate` does, with the default plan. The endpoints are drawn
apart, so scenarios with the same population of one endpoint share its studies.
"""

import argparse
from collections.abc import Sequence

import numpy as np
from scipy.stats import ttest_1samp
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


def rare_loss(rng: np.random.Generator, rate: float, gain: float = 0.0) -> Stratum:
    """Y_R where A leads E a little, and E leads B_E and D, but each leader may lose the gate.

    With no `gain` for A, the losses cancel the leads exactly.
    """
    y = 0.7 + rng.normal(0, 0.02, (POPULATION, 4))
    y[:, [0, 3]] *= rng.random((POPULATION, 2)) >= rate
    y *= np.array([0.7 + gain, 0.7, 0.7, 0.7]) / y.mean(axis=0)
    return cell(revision_terms(y[:, COLUMNS]))


def rare_gain(rng: np.random.Generator, rate: float) -> Stratum:
    """The same with the losses on the other side, which tries the upper limits."""
    lossy = rare_loss(rng, rate)
    return Stratum(1 - lossy.numerator, lossy.denominator)


def rare_failure(rng: np.random.Generator, rate: float) -> Stratum:
    """Y_F where A and E name every site or fail outright, and the others miss as many singly."""
    true = np.broadcast_to(np.arange(5), (POPULATION, 4, 5))
    places = np.broadcast_to(np.arange(POPULATION)[:, None, None], true.shape)
    missed = rng.permuted(places < rate * POPULATION, axis=0)
    missed[:, [0, 3]] = missed[:, [0, 3], :1]
    terms = fault_terms(true, np.where(missed, 5, true))
    numerator, denominator = (t.sum(axis=2)[:, COLUMNS] for t in terms)
    return cell((numerator, denominator))


def scenarios(rng: np.random.Generator) -> dict[str, tuple[bool, int, list[Stratum]]]:
    """For each name: whether all six contrasts are null, the families, and Y_R's and Y_F's."""
    alike = clustered(rng, [0.6] * 4)
    paper = [
        cell(revision_terms(recovery(revision_posteriors(rng, POPULATION, True), 0.5))),
        cell(fault_terms(*fault_episodes(rng, POPULATION, True))),
    ]
    null, lossy = gated(rng, [0.7] * 4, [0.6] * 4), rare_loss(rng, 0.05)
    return {
        "null": (True, 1, [null, alike]),
        "null, skewed": (True, 1, [gated(rng, [0.5] * 3 + [0.9], [0.9] * 3 + [0.5]), alike]),
        "null, gate rare": (True, 1, [gated(rng, [0.15] * 4, [0.6] * 4), alike]),
        "null, gate at 30%": (True, 1, [gated(rng, [0.3] * 4, [0.6] * 4), alike]),
        "null, rare loss": (True, 1, [lossy, rare_failure(rng, 0.05)]),
        "null, loss in 20%": (True, 1, [rare_loss(rng, 0.2), alike]),
        "null, rare gain": (True, 1, [rare_gain(rng, 0.05), alike]),
        "null, 4 families": (True, 4, [null, alike]),
        "null, rare loss, 4 families": (True, 4, [lossy, alike]),
        "effects": (
            False,
            1,
            [
                gated(rng, [0.9, 0.3, 0.3, 0.7], [0.7, 0.4, 0.4, 0.6]),
                clustered(rng, [0.85, 0.3, 0.25, 0.7]),
            ],
        ),
        "effects, gate rare": (False, 1, [gated(rng, [0.3, 0.05, 0.05, 0.15], [0.6] * 4), alike]),
        "section 5.7": (False, 1, paper),
    }


def measure(
    population: Stratum, families: int, anchors: int, runs: int, rng: np.random.Generator
) -> tuple[float, Floats]:
    """The least coverage of the three contrasts, and their p values (runs, 3).

    The `anchors` are shared evenly among the families.
    """
    scores = pooled_scores([population])
    truth = np.array([scores[treated] - scores[control] for treated, control in TESTED])
    found = []
    for picks in rng.integers(POPULATION, size=(runs, families, anchors // families)):
        study = [Stratum(population.numerator[p], population.denominator[p]) for p in picks]
        results = infer(study, TESTED, [0.95] * 3, draws=9999, rng=rng)
        found.append([(r.low, r.high, r.p) for r in results])
    low, high, p = np.moveaxis(np.array(found), 2, 0)
    return float(((low <= truth) & (truth <= high)).mean(axis=0).min()), p


def price(runs: int, rng: np.random.Generator) -> None:
    """Print the power at 0.05 / 6 beside Student's, for normal differences with an SD of 0.28."""
    print("\n| Effect | Anchors | Power | Student's t |\n|---|---|---|---|")
    for effect, anchors in ((0.3, 20), (0.2, 20), (0.2, 40), (0.1, 120)):
        gaps = rng.normal(effect, 0.28, (runs, anchors)).clip(-1, 1)
        studies = (cell(revision_terms(y)) for y in np.stack([gaps, -gaps], 2).clip(0))
        ours = [infer([study], [(0, 1)], [0.95], draws=9999, rng=rng)[0].p for study in studies]
        student = ttest_1samp(gaps, 0, axis=1, alternative="greater").pvalue
        powers = " | ".join(f"{np.mean(np.less_equal(p, 0.05 / 6)):.2f}" for p in (ours, student))
        print(f"| {effect} | {anchors} | {powers} |", flush=True)


def calibrate(sizes: Sequence[int], runs: int, rng: np.random.Generator) -> None:
    print("| Scenario | Anchors | Coverage, Y_R | Coverage, Y_F | Familywise error |")
    print("|---|---|---|---|---|")
    measured: dict[tuple[int, int, int], tuple[float, Floats]] = {}
    for name, (null, families, populations) in scenarios(rng).items():
        for anchors in sizes:
            keys = [(id(population), families, anchors) for population in populations]
            for key, population in zip(keys, populations, strict=True):
                if key not in measured:
                    measured[key] = measure(population, families, anchors, runs, rng)
            (y_r, p_r), (y_f, p_f) = (measured[key] for key in keys)
            rejected = np.mean([(holm(p) <= 0.05).any() for p in np.hstack([p_r, p_f])])
            error = f"{rejected:.3f}" if null else ""
            print(f"| {name} | {anchors} | {y_r:.3f} | {y_f:.3f} | {error} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure coverage, familywise error and power.")
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--anchors", type=int, nargs="+", default=[20, 40])
    options, rng = parser.parse_args(), np.random.default_rng(0)
    calibrate(options.anchors, options.runs, rng)
    price(options.runs, rng)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
