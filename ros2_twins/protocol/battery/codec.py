"""The one code by which every architecture's answers become lengths in nats (§4.2)."""

import numpy as np

from ros2_twins.trial import Floats

DOUBT = 0.01
"""This share of every answer is spread evenly, so that no length is infinite."""


def coded(answers: Floats) -> Floats:
    """The answers (..., bins), with a share of `DOUBT` spread over the bins."""
    return np.asarray((1 - DOUBT) * answers + DOUBT / answers.shape[-1])


def code_length(frequencies: Floats, answers: Floats) -> Floats:
    """The mean nats of one record. Both arrays are (..., channels, bins)."""
    return np.asarray(-(frequencies * np.log(coded(answers))).sum(axis=(-2, -1)))
