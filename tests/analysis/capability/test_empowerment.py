import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ros2_twins.agents.decider import outcomes
from ros2_twins.analysis.capability.empowerment import TOLERANCE_NATS, capacity, empowerment


@pytest.mark.parametrize(
    ("channel", "bits"),
    [
        (np.eye(5), np.log2(5)),
        ([[0.89, 0.11], [0.11, 0.89]], 1 + 0.11 * np.log2(0.11) + 0.89 * np.log2(0.89)),
        ([[0.7, 0.3, 0], [0, 0.3, 0.7]], 0.7),
        ([[1, 0], [0.5, 0.5]], np.log2(5 / 4)),
        ((np.eye(26) + np.roll(np.eye(26), 1, axis=1)) / 2, np.log2(13)),
        ([[0.2, 0.8]] * 3, 0),
    ],
    ids=["noiseless", "symmetric", "erasure", "Z", "noisy typewriter", "useless"],
)
def test_capacity_is_that_of_the_textbook_channels(channel, bits):
    nats, _ = capacity(np.array(channel, float), 1e-9)
    assert nats == pytest.approx(bits * np.log(2), abs=1e-8)


def test_the_z_channel_is_best_used_unevenly():
    assert capacity(np.array([[1, 0], [0.5, 0.5]]), 1e-12)[1] == pytest.approx([0.6, 0.4], abs=1e-5)


def test_independent_channels_add_their_capacities():
    symmetric = np.array([[0.9, 0.1], [0.1, 0.9]])
    both = np.array([[symmetric[a], symmetric[b]] for a in range(2) for b in range(2)])
    assert capacity(outcomes(both), 1e-9)[0] == pytest.approx(2 * capacity(symmetric, 1e-9)[0])


@given(st.integers(0, 10**6), st.floats(0, 1))
def test_no_belief_realises_more_than_the_true_capacity(seed, wrongness):
    true, other = np.random.default_rng(seed).dirichlet([0.3] * 4, (2, 5, 2))
    most = capacity(outcomes(true))[0]
    found = empowerment((1 - wrongness) * true + wrongness * other, true, most)
    assert 0 <= found["empowerment"].value <= most + TOLERANCE_NATS


def test_imagined_control_is_believed_and_not_realised():
    imagined, true = np.eye(8)[:, None], np.full((8, 1, 8), 1 / 8)
    found = empowerment(imagined, true, 0.0)
    assert found["believed_empowerment"].value == pytest.approx(np.log(8), abs=0.08)
    assert found["empowerment"].value == 0
