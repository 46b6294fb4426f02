"""Measure the power that is reached at the sample size that `twins plan` gives.

    python benchmarks/power.py [--pilots N] [--studies N]

Each scenario is a large population of anchors in which only τ_select on one endpoint is not null.
A pilot of 20 anchors a family is sized for 80% power at the true effect, with no floor. Studies of
that size are then drawn afresh, and tested as `twins estimate` does at Holm's first step.
"""

import argparse

import numpy as np
from calibration import POPULATION, clustered, gated, rare_loss
from threadpoolctl import threadpool_limits

from ros2_twins.analysis import power
from ros2_twins.analysis.estimands import PAIRS
from ros2_twins.analysis.inference import Stratum, infer, pooled_scores

PAIR, LEVEL, TARGET = PAIRS["tau_select"], 0.05 / 6, 0.8


def drawn(
    population: Stratum, families: int, anchors: int, rng: np.random.Generator
) -> list[Stratum]:
    picks = rng.integers(POPULATION, size=(families, anchors))
    return [Stratum(population.numerator[p], population.denominator[p]) for p in picks]


def planned(pilot: list[Stratum], effect: float, rng: np.random.Generator) -> int:
    spread, curve = power.Spread.of(pilot, PAIR), {}
    for anchors in power.sizes_to_try(10_000):
        curve[anchors] = power.power(spread, anchors, effect, LEVEL, rng, studies=600)
        if curve[anchors] >= TARGET:
            break
    return int(np.ceil(power.anchors_for(TARGET, curve)))


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the power that a plan reaches.")
    parser.add_argument("--pilots", type=int, default=60)
    parser.add_argument("--studies", type=int, default=8)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    scenarios = {
        "Y_R, more gates passed": (3, gated(rng, [0.77, 0.6, 0.6, 0.6], [0.6] * 4)),
        "Y_R, a larger area": (3, gated(rng, [0.7] * 4, [0.74, 0.6, 0.6, 0.6])),
        "Y_R, one family": (1, gated(rng, [0.85, 0.6, 0.6, 0.6], [0.6] * 4)),
        "Y_R, most anchors tie at 0": (1, gated(rng, [0.3, 0.08, 0.08, 0.08], [0.6] * 4)),
        "Y_R, A loses the gate in 5%": (1, rare_loss(rng, 0.05, gain=0.1)),
        "Y_F": (3, clustered(rng, [0.7, 0.6, 0.6, 0.6])),
    }
    print("| Scenario | Families | Effect | Anchors planned, quartiles | Power reached |")
    print("|---|---|---|---|---|")
    for name, (families, population) in scenarios.items():
        effect = float(np.subtract(*pooled_scores([population])[list(PAIR)]))
        sizes, reached = [], []
        for _ in range(options.pilots):
            sizes.append(planned(drawn(population, families, 20, rng), effect, rng))
            studies = (drawn(population, families, sizes[-1], rng) for _ in range(options.studies))
            results = (infer(study, [PAIR], [0.95], draws=9999, rng=rng)[0] for study in studies)
            reached.append(np.mean([result.p <= LEVEL for result in results]))
        quartiles = ", ".join(f"{size:.0f}" for size in np.percentile(sizes, [25, 50, 75]))
        error = np.std(reached, ddof=1) / np.sqrt(len(reached))
        print(
            f"| {name} | {families} | {effect:.2f} | {quartiles} "
            f"| {np.mean(reached):.3f} ± {error:.3f} |",
            flush=True,
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
