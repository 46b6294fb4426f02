"""How a twin groups the stations: exact classes, approximate groups (§2.3), and their revision.

Exact classes are the generator's: stations with equal cartridges. Approximate groups are clusters
of the oracles under a distance that knows near bins from far ones, so they can join classes that
are merely similar. A grouping is an array (n, n) that says which pairs of stations are together.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product

import numpy as np

from ros2_twins.analysis.capability.marking import Reading
from ros2_twins.analysis.scoring import Row, evaluator_of
from ros2_twins.analysis.twin_rows import LINKAGES
from ros2_twins.protocol.battery.codec import code_length
from ros2_twins.protocol.evaluator import clustered, station_rows
from ros2_twins.recording.stream_log import StreamLog
from ros2_twins.trial import Facts, Floats, Look

TOLERANCES_BINS = (0.5, 1.0, 2.0, 4.0)
LINKAGE = "complete"
"""The indicator's. The others are its sensitivity analysis."""


def together(labels: object) -> np.ndarray:
    codes = np.asarray(labels)
    return np.asarray(np.equal.outer(codes, codes))


def by_looks(look: Look) -> np.ndarray:
    return np.asarray(together(look.colours) & together(look.shapes))


def adjusted_rand(first: np.ndarray, second: np.ndarray) -> float:
    """Hubert and Arabie's index: 1 for equal groupings, and 0 on average for unrelated ones."""
    pairs = np.triu_indices(len(first), 1)
    apart, only_second, only_first, both = np.bincount(2 * first[pairs] + second[pairs], None, 4)
    if not only_first + only_second:
        return 1.0
    scale = (both + only_first) * (only_first + apart) + (both + only_second) * (
        only_second + apart
    )
    return float(2 * (both * apart - only_first * only_second) / scale)


def profile_distances(answer: Floats, facts: Facts) -> Floats:
    """For each pair of stations, the largest earth mover's distance of any reading, in bins."""
    below = answer[station_rows(facts)].cumsum(axis=-1)
    return np.asarray(np.abs(below[:, None] - below[None]).sum(axis=-1).max(axis=(2, 3)))


def approximate_rows(answer: Floats, log: StreamLog) -> Iterator[Row]:
    """`transitive` is whether "within the tolerance" is a partition of the true stations at all."""
    own, true = (profile_distances(table, log.facts) for table in (answer, log.oracles.new))
    looks = by_looks(log.truth.world.after.appearance)
    for linkage, tolerance in product(LINKAGES, TOLERANCES_BINS):
        groups, near = clustered(true, tolerance, linkage), true <= tolerance
        yield {
            "linkage": linkage,
            "tolerance_bins": tolerance,
            "agreement": adjusted_rand(clustered(own, tolerance, linkage), groups),
            "by_looks": adjusted_rand(looks, groups),
            "true_groups": len(np.unique(groups, axis=0)),
            "are_classes": np.array_equal(groups, together(log.truth.world.after.classes)),
            "transitive": np.array_equal(near @ near, near),
        }


def equivalence(answer: Floats, log: StreamLog, approximate: list[Row]) -> dict[str, Reading]:
    setting = log.truth.world.after
    groupings = evaluator_of(log).grouping(answer), by_looks(setting.appearance)
    own, looks = (float(np.array_equal(g, together(setting.classes))) for g in groupings)
    rows = [(r["agreement"], r["by_looks"], 1.0) for r in approximate if r["linkage"] == LINKAGE]
    return {
        "exact_equivalence": Reading(own, looks, 1.0),
        "approximate_equivalence": Reading(*np.mean(rows, axis=0).tolist()),
    }


def revision(answers: Sequence[Floats], log: StreamLog) -> dict[str, Reading]:
    """The readings of category revision (§4.2), from a twin's `answers` at the checkpoints."""
    world, evaluator, steps = log.truth.world, evaluator_of(log), len(answers) - 1
    if not log.truth.changes:
        return {"flips": Reading(evaluator.score(answers).flips / steps, 1.0, 0.0)}
    old, new = together(world.before.classes), together(world.after.classes)
    groupings = [evaluator.grouping(answer) for answer in answers]
    right = [np.array_equal(grouping, new) for grouping in groupings]
    stale, best = log.oracles.stale, [log.oracles.stale] + [log.oracles.new] * steps
    own, never, oracle = (
        prequential_nats(told, log.oracles.new) for told in (answers, [stale] * len(best), best)
    )
    return {
        "revision": Reading(float(evaluator.passes(answers)), 0.0, 1.0),
        "grouping": Reading(adjusted_rand(groupings[-1], new), adjusted_rand(old, new), 1.0),
        "code_length": Reading(own - never, 0.0, oracle - never),
        "reversals": Reading(sum(was and not now for was, now in pairwise(right)) / steps),
    }


def prequential_nats(answers: Sequence[Floats], frequencies: Floats) -> float:
    """The mean length of a trial of the balanced policy, coded by the checkpoint before it.

    The trials are not the twin's own, so it cannot shorten them by choosing dull ones.
    """
    return float(code_length(frequencies, np.array(answers[:-1])).mean())
