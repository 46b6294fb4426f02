import numpy as np
import pytest
from scipy.signal import lfilter


@pytest.fixture(scope="session")
def coupled():
    """Channels with memory. The even ones share one source and the odd ones another."""

    def make(seed=0, steps=300, channels=6, batch=()):
        rng = np.random.default_rng(seed)
        sources = rng.normal(size=(*batch, steps, 2))[..., np.arange(channels) % 2]
        noise = rng.normal(size=(*batch, steps, channels))
        return lfilter([1], [1, -0.7], sources + 0.6 * noise, axis=-2)

    return make
