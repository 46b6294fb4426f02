"""The shared diagnoser: the faulty site is the link whose readings left the agent's model.

In bins, a reading is the sum of

    the centre of the agent's prediction
    the agent's lasting error there       N(0, τ²)
    a fault's lasting shift               N(0, 1), where the public wiring allows one
    noise                                 N(0, σ²)

The warm-up sets σ and τ, and never a healthy value. Each hypothesis is one Kalman filter: a link
with a subset of the skills that it disturbs, or no fault. The diagnoser knows no fault's form or
size, and the sharpness of an answer plays no part.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations, product

import numpy as np
from scipy.special import entr, ndtri, softmax

from ros2_twins.trial import Command, Facts, Floats, Link, Record, Site

SITE_SETS = (*combinations(Site, 1), *combinations(Site, 2))
NO_FAULT = 0.6
"""The prior chance of no fault. It sets how often a healthy episode raises an alarm."""
COMMON = 0.6
"""The share of a shift's variance that a link's direct readings have in common."""
ASIDE = 0.1
"""The variance of a shift in a diagnostic command's reading that a link only may disturb."""
NOISE_BINS, ERROR_BINS, PRIOR_READINGS = 0.3, 0.2, 4
"""σ and τ before the warm-up, and as how many of its readings they count. τ never falls lower."""
EXACT_BINS = 0.05
"""σ of a reading that repeats exactly."""
GROSS = 3.0
"""An error of more than so many σ is not typical. It makes τ that large for its own reading."""
_SAMPLES, _NEVER = 24, 1e-300


def centres(prediction: Floats) -> Floats:
    """Where each distribution (..., bins) peaks, in bins.

    It is the top of the Gaussian through the likeliest bin and its neighbours. Raising all the
    chances to a power leaves that where it is, and a thin tail or a second peak does not pull it.
    A neighbour with no chance at all gives no width, so the Gaussian then has that of the noise.
    """
    logs = np.log(np.maximum(prediction, _NEVER))
    top = logs.argmax(axis=-1, keepdims=True)
    mirrored = np.concatenate([logs[..., 1:2], logs, logs[..., -2:-1]], axis=-1)
    below, at, above = (np.take_along_axis(mirrored, top + i, axis=-1) for i in range(3))
    offset = (above - below) / np.maximum(2 * (2 * at - above - below), 1e-12)
    towards = np.maximum(0.5 - (at - np.maximum(above, below)) * NOISE_BINS**2, 0)
    empty = np.minimum(above, below) <= np.log(_NEVER)
    offset = np.where(empty, np.sign(above - below) * towards, offset)
    return np.asarray(top + 0.5 + offset)[..., 0]


class Diagnoser:
    """Predictions are (commands, channels, bins), in the order of `menu`.

    A `masked` channel is missing, and so is evidence neither for a link nor against it.
    """

    def __init__(self, facts: Facts, menu: Sequence[Command], masked: str = "") -> None:
        self.menu, self._facts = tuple(menu), facts
        self._read = [i for i, channel in enumerate(facts.channels) if channel.name != masked]
        self._healthy: dict[int, list[Record]] = defaultdict(list)
        self._latest: dict[Command | int, Floats] = {}

    def calibrate(self, prediction: Floats, tag: Command | None, record: Record) -> None:
        """Take in a healthy trial, with the prediction that was made before it was learnt."""
        rows, residual = self._residual(prediction, tag, record)
        self._latest[tag or len(self._latest)] = residual
        if tag:
            self._healthy[rows[0]].append(record)

    def begin_episode(self, prediction: Floats, most: int = 1) -> None:
        """Forget the last episode. This one has faults at up to `most` sites."""
        shifts, self._answers, chances = _hypotheses(self._facts, self.menu, most)
        self._noise, error = self._variances(prediction)
        self._covariance = shifts[:, self._read] + error.T[:, :, None] * np.eye(len(self.menu))
        self._mean = np.zeros(self._covariance.shape[:-1])
        self._log_chance = np.log(chances)

    def observe(self, prediction: Floats, tag: Command | None, record: Record) -> None:
        """Take in a trial of the episode. With no tag, any command at its station made it."""
        rows, residual = self._residual(prediction, tag, record)
        surprise, variance = residual[:, None] - self._mean[..., rows], self._predictive(rows)
        log_density = -(surprise**2 / variance + np.log(variance)).sum(axis=1) / 2
        self._log_chance += np.logaddexp.reduce(log_density, axis=1)
        if tag:
            column = self._covariance[..., rows[0]]
            gain = column / variance
            self._mean += gain * surprise
            self._covariance = self._covariance - gain[..., None] * column[..., None, :]

    def posterior(self) -> Floats:
        """The chance of each `Site` or, if there may be two, of each of `SITE_SETS`; then none."""
        return np.asarray(self._answers @ softmax(self._log_chance))

    def information(self, prediction: Floats) -> Floats:
        """Each command's mutual information with the answer, in nats, over a fixed sample."""
        chances = softmax(self._log_chance)
        variance = self._predictive(list(range(len(self.menu))))
        drawn = np.searchsorted(chances.cumsum(), (np.arange(_SAMPLES) + 0.5) / _SAMPLES)
        outcomes = self._mean[drawn] + np.sqrt(variance[drawn]) * _normals(len(self._read))
        outcomes, mean, variance = outcomes.transpose(2, 0, 1), self._mean.T, variance.T
        logs = outcomes @ (mean / variance) - outcomes**2 @ (0.5 / variance)
        logs -= (mean**2 / variance + np.log(variance)).sum(axis=1, keepdims=True) / 2
        after = softmax(logs + self._log_chance, axis=-1) @ self._answers.T
        return np.asarray(entr(self.posterior()).sum() - entr(after).sum(axis=-1).mean(axis=-1))

    def _predictive(self, rows: list[int]) -> Floats:
        """The variance (filters, channels, rows) of the next reading."""
        return np.asarray(self._covariance[..., rows, rows] + self._noise.T[:, rows])

    def _residual(
        self, prediction: Floats, tag: Command | None, record: Record
    ) -> tuple[list[int], Floats]:
        """The commands that may have made a record, and how far it lies from their prediction.

        With no tag that prediction is a mixture, and its peak nearest to the record counts.
        """
        values = self._facts.in_bins(record.values)[self._read]
        if tag:
            row = self.menu.index(tag)
            return [row], values - centres(prediction[row, self._read])
        rows = [i for i, command in enumerate(self.menu) if command.station == record.station]
        mixture, bins = prediction[rows].mean(axis=0)[self._read], np.arange(self._facts.bins)
        peak = (mixture * np.exp(-((bins + 0.5 - values[:, None]) ** 2) / 2)).argmax(axis=1)
        return rows, values - centres(mixture * (np.abs(bins - peak[:, None]) <= 1))

    def _variances(self, prediction: Floats) -> tuple[Floats, Floats]:
        """σ² and τ², each (commands, channels).

        σ comes from a command's repeats, and τ from the latest residual of each. An agent can
        still be far off on a reading that it has met, and is then not trusted there.
        """
        shape = len(self.menu), len(self._read)
        squares, freedom, error = np.zeros((3, *shape))
        exact = np.zeros(shape, bool)
        for row, records in self._healthy.items():
            values = np.array([record.values for record in records])
            bins = self._facts.in_bins(values)[:, self._read]
            exact[row] = (np.ptp(values, axis=0)[self._read] == 0) & (len(records) > 1)
            squares[row] = len(bins) * bins.var(axis=0)
            freedom[row] = (len(bins) - 1) * (np.ptp(bins, axis=0) > 0)
            error[row] = (bins.mean(axis=0) - centres(prediction[row, self._read])) ** 2
        noise = (squares.sum(axis=0) + PRIOR_READINGS * NOISE_BINS**2) / (
            freedom.sum(axis=0) + PRIOR_READINGS
        )
        own = exact | (error > GROSS**2 * noise)
        excess: list[float] = []
        for tag, residual in self._latest.items():
            beyond_noise = np.minimum(residual**2, GROSS**2 * noise) - noise
            counted = ~own[self.menu.index(tag)] if isinstance(tag, Command) else slice(None)
            excess += beyond_noise[counted].tolist()
        typical = (sum(excess) + PRIOR_READINGS * ERROR_BINS**2) / (len(excess) + PRIOR_READINGS)
        return (
            np.where(exact, EXACT_BINS**2, noise),
            np.where(own, error, max(typical, ERROR_BINS**2)),
        )


@lru_cache
def _normals(channels: int) -> Floats:
    """A Latin hypercube of standard normal values (samples, channels, 1)."""
    quantiles = np.tile(ndtri((np.arange(_SAMPLES) + 0.5) / _SAMPLES), (channels, 1))
    return np.asarray(np.random.default_rng(0).permuted(quantiles, axis=1).T[..., None])


@lru_cache(12)
def _hypotheses(
    facts: Facts, menu: tuple[Command, ...], most: int
) -> tuple[Floats, Floats, Floats]:
    """Their shifts' covariances (hypotheses, channels, commands, commands), answers and priors.

    The answers are (sets of sites and then none, hypotheses), with 1 for each one's own.
    """
    singles: dict[Site, dict[bytes, Floats]] = {site: {} for site in Site}
    for link in facts.wiring:
        singles[link.site] |= {shift.tobytes(): shift for shift in _shifts(facts, menu, link)}
    groups = [
        [np.sum(shifts, axis=0) for shifts in product(*(singles[site].values() for site in sites))]
        for sites in SITE_SETS
        if len(sites) <= most
    ]
    priors = [(1 - NO_FAULT) / len(groups)] * len(groups) + [NO_FAULT]
    groups.append([np.zeros((len(facts.channels), len(menu), len(menu)))])
    sizes = [len(group) for group in groups]
    answers = np.repeat(np.eye(len(groups)), sizes, axis=1)
    return np.concatenate(groups), answers, np.repeat(np.divide(priors, sizes), sizes)


def _shifts(facts: Facts, menu: Sequence[Command], link: Link) -> Iterator[Floats]:
    """One covariance for each subset of the skills that the link may disturb, if it shifts any."""
    readings = [[(command.skill, channel.name) for command in menu] for channel in facts.channels]
    direct, indirect = (
        np.array([[reading in table for reading in row] for row in readings])
        for table in (link.direct, link.indirect)
    )
    skills = sorted({c.skill for c in menu if c.station is not None} & dict(link.indirect).keys())
    common = COMMON * direct[:, :, None] * direct[:, None]
    for subset in (s for size in range(len(skills) + 1) for s in combinations(skills, size)):
        disturbed = [ASIDE if c.station is None else c.skill in subset for c in menu]
        own = (1 - COMMON) * direct + indirect * np.array(disturbed, float)
        if own.any():
            yield common + own[:, :, None] * np.eye(len(menu))
