"""Empowerment: the capacity of the channel from commands to readings (§4.2).

The table resets, so a reading depends on the last command alone and every horizon gives the same
capacity. An agent could believe in any amount of control. What it *realises* is the rate

    Σ_a π(a) Σ_o p(o|a) log [ q(o|a) / Σ_a' π(a') q(o|a') ]

of its own best inputs π and its own decoder q on the true channel p. That is at most the true
capacity, and equals it if q = p.
"""

import numpy as np
from scipy.special import entr

from ros2_twins.agents.decider import outcomes
from ros2_twins.analysis.capability.marking import Reading
from ros2_twins.protocol.battery.codec import coded
from ros2_twins.trial import Floats

TOLERANCE_NATS = 1e-3


def capacity(channel: Floats, tolerance_nats: float = TOLERANCE_NATS) -> tuple[float, Floats]:
    """Of (inputs, outputs), by Blahut and Arimoto, with the inputs' distribution that reaches it.

    The largest divergence bounds the capacity from above, so the error is within the tolerance.
    """
    channel = channel[:, channel.any(axis=0)]
    inputs, noise = np.full(len(channel), 1 / len(channel)), entr(channel).sum(axis=1)
    while True:
        divergences = -noise - channel @ np.log(np.maximum(inputs @ channel, 1e-300))
        if divergences.max() - (rate := float(inputs @ divergences)) <= tolerance_nats:
            return max(rate, 0.0), inputs
        inputs = inputs * np.exp(divergences)
        inputs /= inputs.sum()


def empowerment(answer: Floats, oracle: Floats, true_capacity: float) -> dict[str, Reading]:
    """A negative rate counts as 0, since a decoder that misleads can be ignored."""
    believed, inputs = capacity(model := outcomes(coded(answer)))
    realised = inputs @ (outcomes(oracle) * np.log(model / (inputs @ model))).sum(axis=1)
    return {
        "empowerment": Reading(max(float(realised), 0.0), 0.0, true_capacity),
        "believed_empowerment": Reading(believed),
    }
