"""Φr, its three groups and the local atoms of two parts of a system."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ros2_twins.errors import TwinsError
from ros2_twins.phi import series
from ros2_twins.phi.entropies import FLAT
from ros2_twins.phi.lattice import DECOUPLING, DOWNWARD, PART_DRIVEN, PHI_R_ATOMS
from ros2_twins.phi.partition import fiedler
from ros2_twins.phi.redundancy import check_redundancy, decompose
from ros2_twins.phi.series import Episodes, Floats, Indices, LagPairs, Mask

_Fields = dict[str, NDArray[Any]]


@dataclass(frozen=True, eq=False, kw_only=True)
class _Parts:
    redundancy: str
    partition: Mask
    """(..., d): true for the channels of part A, false for part B and for constant channels."""
    constant: Mask
    """(..., d): the channels that were dropped because they never change."""
    ambiguous: Any
    """The Fiedler vector was arbitrary, so a fixed rule made the split."""
    singular: Any
    """The parts and their next steps are linearly dependent, so the ridge shapes the values."""


@dataclass(frozen=True, eq=False, kw_only=True)
class PhiR(_Parts):
    """Values in nats and flags: Python scalars for one episode, arrays (B,) for a batch."""

    phi_r: Any
    decoupling: Any
    downward: Any
    part_driven: Any
    n_pairs: int


@dataclass(frozen=True, eq=False, kw_only=True)
class LocalAtoms(_Parts):
    atoms: Floats
    """(..., n, 16), in the order of `ATOMS`, in nats."""
    steps: Indices
    """(n,): the row of the past step of each pair."""


@dataclass(frozen=True, eq=False)
class _Settings:
    """What all the episodes of a call share. `where` names one by its number, for a message."""

    pairs: LagPairs
    forced: Mask | None
    redundancy: str
    where: Callable[[int], str]


def phi_r(
    x: ArrayLike,
    *,
    partition: ArrayLike | None = None,
    lag: int = 1,
    segments: ArrayLike | None = None,
    redundancy: str = "pointwise",
) -> PhiR:
    """Φr of an episode (T, d), or of each of a batch (B, T, d).

    The channels are standardised and split in two, by the boolean mask `partition`, (d,) or
    (B, d), or else by the Fiedler vector. The parts are the means of the two sides. Step t is
    paired with t + `lag`, unless the label in `segments`, (T,), changes on the way.

    With the pointwise redundancy, Φr is the median over time of the sum of nine local atoms and a
    group is the sum of its atoms' medians, so the groups need not add up to Φr. With MMI and CCS
    they are means, as is usual for those, and do add up.
    """
    data, settings = _prepare(x, partition, lag, segments, redundancy)
    count, steps, width = data.values.shape
    chunks = series.chunks(count, steps * max(width, 16))
    fields = _gather([_measure(data.values[c], c, settings) for c in chunks], data.unbatch)
    return PhiR(**fields, redundancy=redundancy, n_pairs=settings.pairs.count)


def local_atoms(
    x: ArrayLike,
    *,
    partition: ArrayLike | None = None,
    lag: int = 1,
    segments: ArrayLike | None = None,
    redundancy: str = "pointwise",
) -> LocalAtoms:
    """The 16 atoms at each pair of steps. They sum to h(past) + h(next) − h(past, next).

    The arguments are those of `phi_r`. In the atoms' names, x is part A and y is part B.
    """
    data, settings = _prepare(x, partition, lag, segments, redundancy)
    count, steps, width = data.values.shape
    atoms, splits = np.empty((count, settings.pairs.count, 16)), []
    for c in series.chunks(count, steps * max(width, 16)):
        local, split = _decompose(data.values[c], c, settings)
        atoms[c] = local.transpose(1, 2, 0)
        splits.append(split)
    return LocalAtoms(
        **_gather(splits, data.unbatch),
        redundancy=redundancy,
        atoms=data.unbatch(atoms),
        steps=np.arange(steps)[settings.pairs.past],
    )


def sliding_phi_r(
    x: ArrayLike,
    window: int,
    *,
    step: int = 1,
    partition: ArrayLike | None = None,
    lag: int = 1,
    segments: ArrayLike | None = None,
    redundancy: str = "pointwise",
) -> tuple[Indices, PhiR]:
    """The first rows of W windows, and `phi_r` of each, with values (W,) or (B, W).

    Windows of `window` steps start every `step` steps from the start of each segment, and lie
    wholly inside it. Each is standardised, split and fitted on its own.
    """
    data, settings = _prepare(x, partition, lag, segments, redundancy)
    count, steps, width = data.values.shape
    window, step = series.whole("window", window), series.whole("step", step)
    run = series.runs(segments, steps)
    longest = np.bincount(run).max()
    if window > longest:
        raise TwinsError(
            f"no window of {window} steps fits: the longest unbroken stretch has {longest}"
        )
    pairs = series.lag_pairs(window, lag, None)
    starts = np.flatnonzero(run[: steps - window + 1] == run[window - 1 :])
    starts = starts[(starts - np.searchsorted(run, run[starts])) % min(step, steps) == 0]
    forced = None if settings.forced is None else np.repeat(settings.forced, len(starts), axis=0)

    def where(number: int) -> str:
        episode, k = divmod(number, len(starts))
        return f"{data.where(episode)}the window from step {starts[k]}: "

    found, settings = [], _Settings(pairs, forced, redundancy, where)
    for chunk in series.chunks(count * len(starts), window * max(width, 16)):
        episode, k = np.divmod(np.arange(chunk.start, chunk.stop), len(starts))
        values = data.values[episode[:, None], starts[k, None] + np.arange(window)]
        found.append(_measure(values, chunk, settings))
    fields = _gather(found, lambda a: data.unbatch(a.reshape(count, len(starts), *a.shape[1:])))
    return starts, PhiR(**fields, redundancy=redundancy, n_pairs=pairs.count)


def _prepare(
    x: ArrayLike, partition: ArrayLike | None, lag: int, segments: ArrayLike | None, redundancy: str
) -> tuple[Episodes, _Settings]:
    check_redundancy(redundancy)
    data = series.episodes(x)
    count, steps, width = data.values.shape
    pairs = series.lag_pairs(steps, lag, segments)
    if partition is None:
        return data, _Settings(pairs, None, redundancy, data.where)
    mask = np.asarray(partition)
    # Whole numbers are refused, since [0, 1] could be a mask or two channels.
    if mask.dtype != bool or mask.shape not in ((width,), (count, width)):
        raise TwinsError(
            f"partition is {mask.dtype} of shape {mask.shape}; it must be a boolean mask of the "
            f"{width} channels, true for part A"
        )
    return data, _Settings(pairs, np.broadcast_to(mask, (count, width)), redundancy, data.where)


def _decompose(values: NDArray[Any], chunk: slice, settings: _Settings) -> tuple[Floats, _Fields]:
    """Local atoms (16, B, n) and the split of `values`, which are a `chunk` of a larger batch."""
    pairs, where, numbers = settings.pairs, settings.where, np.arange(chunk.start, chunk.stop)
    z, constant = series.standardise(values)
    series.require_two_channels(constant, where, chunk.start)
    if settings.forced is None:
        part, ambiguous = fiedler(z, constant, pairs)
    else:
        part, ambiguous = settings.forced[chunk] & ~constant, np.zeros(len(z), bool)
    sides = np.stack([part, ~part & ~constant], 1)
    for number in numbers[sides.sum(2).min(1) == 0]:
        raise TwinsError(
            f"{where(number)}one side of the partition is empty or constant; each side needs a "
            "channel that varies"
        )
    parts = (sides / sides.sum(2, keepdims=True)) @ z
    del z  # a long episode has no room for this beside its atoms
    v = np.concatenate([parts[..., pairs.past], parts[..., pairs.next]], 1)
    v -= v.mean(-1, keepdims=True)
    for episode, variable in np.argwhere(np.einsum("bvn,bvn->bv", v, v) <= FLAT * pairs.count):
        channels = ", ".join(map(str, np.flatnonzero(sides[episode, variable % 2])))
        raise TwinsError(
            f"{where(numbers[episode])}the part made of channels {channels} (counting the given "
            "channels from 0) is constant: they cancel each other, or move only in a first or "
            "last step; leave one out"
        )
    atoms, singular = decompose(v, settings.redundancy)
    split = {"partition": part, "constant": constant, "ambiguous": ambiguous, "singular": singular}
    return atoms, split


def _measure(values: NDArray[Any], chunk: slice, settings: _Settings) -> _Fields:
    atoms, split = _decompose(values, chunk, settings)
    summary = _median if settings.redundancy == "pointwise" else partial(np.mean, axis=-1)
    total = summary(sum((atoms[k] for k in PHI_R_ATOMS), np.zeros(1)))
    each = np.stack([summary(atoms[k]) for k in PHI_R_ATOMS])
    return {
        "phi_r": total,
        "decoupling": each[DECOUPLING].sum(0),
        "downward": each[DOWNWARD].sum(0),
        "part_driven": each[PART_DRIVEN].sum(0),
        **split,
    }


def _gather(found: list[_Fields], shape: Callable[[NDArray[Any]], Any]) -> dict[str, Any]:
    return {name: shape(np.concatenate([chunk[name] for chunk in found])) for name in found[0]}


def _median(values: Floats) -> Floats:
    """Of each row, reordering it. One selection is several times quicker than `np.median`."""
    n = values.shape[1]
    values.partition(n // 2)
    below: Floats = values[:, : (n + 1) // 2].max(1)
    return (below + values[:, n // 2]) / 2
