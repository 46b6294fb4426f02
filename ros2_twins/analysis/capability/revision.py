"""The subprofile of causal-category revision (§4.2), from a twin's answers at the checkpoints."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ros2_twins.analysis.capability.equivalence import adjusted_rand, together
from ros2_twins.analysis.capability.marking import Reading
from ros2_twins.analysis.scoring import evaluator_of
from ros2_twins.protocol.battery.codec import code_length
from ros2_twins.recording.stream_log import StreamLog
from ros2_twins.trial import Floats


def revision(answers: Sequence[Floats], log: StreamLog) -> dict[str, Reading]:
    world, evaluator, steps = log.truth.world, evaluator_of(log), len(answers) - 1
    if world.before == world.after:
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
