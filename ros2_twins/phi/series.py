"""A caller's array as checked episodes, and the pairs of steps that may be compared."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ros2_twins.errors import TwinsError

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]

# Four pairs or fewer cannot span the four variables, and a few more leave the fit to chance.
MIN_PAIRS = 10
_CHUNK_VALUES = 2**17
_ROUNDING = 8 * np.finfo(float).eps


@dataclass(frozen=True)
class Episodes:
    """Finite real values (B, T, d), in the caller's own memory and precision."""

    values: NDArray[Any]
    batched: bool

    def where(self, episode: int) -> str:
        return f"episode {episode}: " if self.batched else ""

    def unbatch(self, result: NDArray[Any]) -> Any:
        """The result without its first axis if the input had none."""
        if self.batched:
            return result
        return result[0] if result.ndim > 1 else result[0].item()


@dataclass(frozen=True)
class LagPairs:
    """Indices along time of the past and the next step of each of `count` pairs."""

    past: slice | Indices
    next: slice | Indices
    count: int


def episodes(x: ArrayLike, min_channels: int = 2) -> Episodes:
    try:
        values = np.asarray(x)
        if values.dtype.kind not in "biufcmM":
            values = values.astype(float)
    except (TypeError, ValueError):
        raise TwinsError("x must be an array of numbers whose episodes have one length") from None
    if values.dtype.kind not in "biuf":
        raise TwinsError(f"x holds {values.dtype} values; it must hold real numbers")
    if isinstance(x, np.ma.MaskedArray):
        values = np.where(np.ma.getmaskarray(x), np.nan, values)
    if values.ndim == 1:
        values = values[:, None]
    if values.ndim not in (2, 3) or not values.size:
        raise TwinsError(
            f"x has shape {np.shape(x)}; it must be (steps, channels) or (episodes, steps, "
            "channels), and not empty"
        )
    if values.shape[-1] < min_channels:
        raise TwinsError("there is one channel; two parts need at least two channels")
    found = Episodes(values if values.ndim == 3 else values[None], values.ndim == 3)
    for chunk in chunks(len(found.values), found.values[0].size):
        finite = np.isfinite(found.values[chunk])
        if not finite.all():
            episode, row, channel = map(int, np.unravel_index(finite.argmin(), finite.shape))
            raise TwinsError(
                f"{found.where(chunk.start + episode)}channel {channel} is missing or infinite in "
                f"row {row} (counting from 0); remove the row and mark the gap with `segments`"
            )
    return found


def chunks(count: int, values_each: int) -> Iterator[slice]:
    """Slices of a batch that are small enough to bound memory and to stay in the cache."""
    size = max(1, _CHUNK_VALUES // values_each)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def whole(name: str, value: object, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise TwinsError(f"{name} is {value!r}; it must be a whole number, at least {least}")
    return int(value)


def runs(segments: ArrayLike | None, steps: int) -> Indices:
    """Number each step's segment, (T,). A segment ends wherever the label changes."""
    if segments is None:
        return np.zeros(steps, np.intp)
    labels = np.asarray(segments)
    if labels.shape != (steps,):
        raise TwinsError(f"segments has shape {labels.shape}; give one label a step, ({steps},)")
    return np.concatenate([[0], np.cumsum(labels[1:] != labels[:-1])])


def lag_pairs(steps: int, lag: int, segments: ArrayLike | None) -> LagPairs:
    lag, run = whole("lag", lag), runs(segments, steps)
    past = np.flatnonzero(run[:-lag] == run[lag:])
    if len(past) < MIN_PAIRS:
        broken = f" in {run[-1] + 1} segments" if run[-1] else ""
        raise TwinsError(
            f"too few steps: {steps} steps{broken} give {len(past)} pairs at lag {lag}, and at "
            f"least {MIN_PAIRS} are needed"
        )
    if run[-1]:
        return LagPairs(past, past + lag, len(past))
    return LagPairs(slice(None, -lag), slice(lag, None), len(past))


def standardise(values: NDArray[Any]) -> tuple[Floats, Mask]:
    """(B, T, d) as z-scores (B, d, T), and which channels are constant, (B, d). Those become 0."""
    z = np.array(values.swapaxes(1, 2), dtype=np.float64, order="C")
    low, high = z.min(-1), z.max(-1)
    size = np.maximum(high, -low)
    # A power of two loses no digit, and keeps squares from overflowing or vanishing.
    scale = np.ldexp(1.0, -np.frexp(size)[1].clip(-1000, None))
    constant: Mask = high * scale - low * scale <= _ROUNDING * size * scale
    z *= scale[..., None]
    z -= z.mean(-1, keepdims=True)
    deviation = np.sqrt(np.einsum("bdt,bdt->bd", z, z) / z.shape[-1])
    z /= np.where(constant, np.inf, deviation)[..., None]
    return z, constant


def require_two_channels(constant: Mask, where: Callable[[int], str], first: int) -> None:
    """`constant` is (B, d), for the episodes from number `first` on."""
    for episode in np.flatnonzero((~constant).sum(-1) < 2):
        raise TwinsError(
            f"{where(first + int(episode))}{constant[episode].sum()} of the {constant.shape[1]} "
            "channels are constant; two parts need at least two channels that vary"
        )
