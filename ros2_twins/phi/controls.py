"""Controls for Φr: series that lack one kind of structure, and other conventions of sign."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ros2_twins.errors import TwinsError, UnknownNameError
from ros2_twins.phi import series
from ros2_twins.phi.estimator import phi_r
from ros2_twins.phi.series import Floats, Indices, LagPairs

SURROGATES = ("shuffle", "shift", "phase")


def surrogate(x: ArrayLike, kind: str, seed: int, *, segments: ArrayLike | None = None) -> Floats:
    """A random series shaped as x. Each episode and each segment is drawn on its own.

    - "shuffle" reorders the steps, all channels alike. It keeps the joint distribution and
      removes all memory.
    - "shift" rotates each channel in time by its own amount. It keeps each channel's values and
      its memory, apart from one seam, and removes their alignment.
    - "phase" draws each channel's Fourier phases anew. It keeps each channel's mean and spectrum,
      and removes all coupling.
    """
    if kind not in SURROGATES:
        raise UnknownNameError("surrogate", kind, SURROGATES)
    data = series.episodes(x, min_channels=1)
    count, steps, width = data.values.shape
    rng = np.random.default_rng(series.whole("seed", seed, 0))
    result = np.array(data.values, dtype=np.float64)
    for rows in _stretches(series.runs(segments, steps)):
        for chunk in series.chunks(count, rows.size):
            values = result[chunk]
            shape = (len(values), *rows.shape)
            if kind == "shuffle":
                order = rng.permuted(np.broadcast_to(rows, shape), axis=-1)
                values[:, rows] = values[np.arange(len(values))[:, None, None], order]
                continue
            for channel in range(width):
                change = _shift if kind == "shift" else _phase
                values[:, rows, channel] = change(values[:, rows, channel], rng)
    return result.reshape(np.shape(x))


def surrogate_pairs(x: Floats, kind: str, seed: int, pairs: LagPairs) -> Floats:
    """A surrogate of the n pairs of steps of (B, T, d), as (B, 2n, d): past, next, past, ...

    For a series in many stretches. A surrogate drawn within each keeps its level, and with it
    memory and coupling. One drawn across them loses memory at every break. Moving whole pairs
    does neither.
    """
    rng = np.random.default_rng(seed)
    if kind == "shuffle":
        x = surrogate(x, kind, seed)
    result = np.stack([x[:, pairs.past], x[:, pairs.next]], 2).astype(float, copy=False)
    for channel in range(x.shape[2] if kind != "shuffle" else 0):
        # The same draws for both steps of a pair.
        own = rng.integers(2**63)
        for side in range(2):
            change = _shift if kind == "shift" else _phase
            values = result[:, :, side, channel]
            values[:] = change(values, np.random.default_rng(own))
    return result.reshape(len(x), -1, x.shape[2])


def sign_flips(
    x: ArrayLike,
    *,
    draws: int = 20,
    seed: int = 0,
    partition: ArrayLike | None = None,
    lag: int = 1,
    segments: ArrayLike | None = None,
    redundancy: str = "pointwise",
) -> Floats:
    """Φr with each channel negated or not at random: (draws,), or (B, draws).

    The split does not depend on signs, but a part is a mean of channels, and that does.
    """
    data = series.episodes(x)
    values = data.values if data.batched else data.values[0]
    measure = partial(phi_r, lag=lag, segments=segments, redundancy=redundancy)
    own = measure(values, partition=partition)
    rng = np.random.default_rng(series.whole("seed", seed, 0))
    shape = (series.whole("draws", draws), values.shape[-1])
    signs = rng.choice([-1.0, 1.0], shape)
    parts = own.partition.reshape(len(data.values), -1)
    result = np.empty((len(data.values), draws))
    for chunk in series.chunks(len(data.values), data.values[0].size):
        for k, sign in enumerate(signs):
            try:
                result[chunk, k] = measure(data.values[chunk] * sign, partition=parts[chunk]).phi_r
            except TwinsError:  # the only new fault that a sign can bring
                raise TwinsError(
                    "a change of sign makes the channels of one part cancel, as duplicates do; "
                    "leave the duplicates out"
                ) from None
    flipped: Floats = data.unbatch(result)
    return flipped


def _stretches(run: Indices) -> Iterator[Indices]:
    """The rows of all segments of one length, (segments, length), for each length."""
    lengths = np.bincount(run)
    starts = np.cumsum(lengths) - lengths
    for length in np.unique(lengths):
        yield starts[lengths == length, None] + np.arange(length)


def _shift(values: Floats, rng: np.random.Generator) -> Floats:
    n = values.shape[-1]
    offsets = rng.integers(n, size=(*values.shape[:-1], 1))
    return np.take_along_axis(values, np.arange(n) - offsets, -1)


def _phase(values: Floats, rng: np.random.Generator) -> Floats:
    n = values.shape[-1]
    # Measured from its first value, a constant channel is exactly 0 and gains no rounding noise.
    origin = values[..., :1]
    spectrum = np.fft.rfft(values - origin)
    turns = np.exp(2j * np.pi * rng.random(spectrum.shape))
    turns[..., 0] = 1
    if n % 2 == 0:  # the highest frequency of a real series is real
        turns[..., -1] = np.where(turns[..., -1].real < 0, -1, 1)
    return np.fft.irfft(spectrum * turns, n) + origin
