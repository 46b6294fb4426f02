from itertools import combinations, product

import numpy as np
import pytest
from scipy.stats import entropy, multivariate_normal, norm

from ros2_twins.agents import diagnoser as module
from ros2_twins.agents.diagnoser import SITE_SETS, Diagnoser, centres
from ros2_twins.protocol.schedule import diagnostic_menu
from ros2_twins.trial import Record, Site

FORCE, TRAVEL, SHIFT = range(3)
CONTACTS = ("push", "lift", "press", "pad")
USUAL, NOISE, ERROR = 8.2, 0.3, 0.2  # in bins; the last two are its beliefs before a warm-up


@pytest.fixture(scope="module")
def menu(facts):
    return diagnostic_menu(facts, 0)


def peaked(centre, sd=0.5):
    density = norm.pdf(np.arange(16) + 0.5, np.asarray(centre)[..., None], sd)
    return density / density.sum(axis=-1, keepdims=True)


PREDICTION = peaked(np.full((9, 3), USUAL))


@pytest.fixture(scope="module")
def record(facts):
    """A command's record, so many bins from the usual one."""
    widths = np.array([channel.bin_width for channel in facts.channels])
    return lambda command, off: Record(command.station, tuple((USUAL + np.array(off)) * widths))


@pytest.fixture(scope="module")
def diagnosed(facts, menu, record):
    """A diagnoser after an episode's trials, each a command and its record's offset."""

    def run(trials, *, warm_up=(), most=1, masked="", prediction=PREDICTION, tagged=True):
        diagnoser = Diagnoser(facts, menu, masked)
        for command, off in warm_up:
            diagnoser.calibrate(prediction, command if tagged else None, record(command, off))
        diagnoser.begin_episode(prediction, most)
        for command, off in trials:
            diagnoser.observe(prediction, command if tagged else None, record(command, off))
        return diagnoser

    return run


def shifted(menu, *moves, rounds=2, seed=0):
    """Rounds of noisy trials, in which each (skills, channel) is two bins off."""
    offs = np.random.default_rng(seed).normal(0, NOISE, (rounds, len(menu), 3))
    for skills, channel in moves:
        offs[:, [command.skill in skills for command in menu], channel] += 2
    return list(zip(menu * rounds, offs.reshape(-1, 3), strict=True))


def kernels(facts, site, readings):
    """The covariance of each fault's shifts over (command, channel name) pairs, from the wiring."""
    found = {}
    for link in (link for link in facts.wiring if link.site is site):
        skills = {skill for skill, _ in link.indirect} & {"push", "lift", "press"}
        for subset in (s for n in range(len(skills) + 1) for s in combinations(skills, n)):

            def covariance(a, b, link=link, subset=subset):
                first, second = ((command.skill, channel) for command, channel in (a, b))
                if first in link.direct and second in link.direct:
                    return 1 if a == b else 0.6
                if a == b and first in link.indirect:
                    return 0.1 if a[0].station is None else a[0].skill in subset
                return 0

            kernel = np.array([[covariance(a, b) for b in readings] for a in readings], float)
            if kernel.any():
                found[kernel.tobytes()] = kernel
    return list(found.values())


@pytest.fixture(scope="module")
def model(facts, menu):
    """For each answer, its prior and its faults' covariances over all 27 readings."""
    readings = [(command, channel.name) for command in menu for channel in facts.channels]
    single = {site: kernels(facts, site, readings) for site in Site}

    def of(most=1):
        sets = [sites for sites in SITE_SETS if len(sites) <= most]
        faults = [[sum(both) for both in product(*map(single.get, sites))] for sites in sets]
        return [*((0.4 / len(sets), own) for own in faults), (0.6, [np.zeros((27, 27))])]

    return of


def joint(model, menu, trials, channels=range(3)):
    """Each answer's prior times its density of all the readings at once."""
    cells = [3 * menu.index(command) + channel for command, _ in trials for channel in channels]
    offs = np.array([off for _, off in trials])[:, channels].ravel()

    def density(kernel):
        lasting = (kernel + ERROR**2 * np.eye(27))[np.ix_(cells, cells)]
        return multivariate_normal.pdf(offs, cov=lasting + NOISE**2 * np.eye(len(cells)))

    return np.array([prior * np.mean([density(k) for k in own]) for prior, own in model])


def normalised(weights):
    return weights / weights.sum()


def test_a_centre_is_the_gaussians_mean_whatever_its_width_or_a_far_second_peak():
    means = np.linspace(2, 9, 29)
    for sd in (0.3, 2):
        np.testing.assert_allclose(centres(peaked(means, sd)), means)
    np.testing.assert_allclose(centres(peaked(means) + 0.3 * peaked(14.5)), means)
    assert centres(np.eye(16)).tolist() == [i + 0.5 for i in range(16)]
    two_bins = peaked(5.7, NOISE) * np.isin(range(16), [5, 6])
    assert centres(two_bins / two_bins.sum()) == pytest.approx(5.7)


@pytest.mark.parametrize("most", [1, 2])
def test_the_posterior_is_that_of_one_joint_gaussian_for_each_fault(menu, diagnosed, model, most):
    rng = np.random.default_rng(most)
    trials = [(menu[i], rng.normal(0, 0.5, 3)) for i in (*range(9), 0, 0, 7)]
    expected = normalised(joint(model(most), menu, trials))
    np.testing.assert_allclose(diagnosed(trials, most=most).posterior(), expected, rtol=1e-6)
    assert np.sort(expected)[-2] > 0.01


def test_a_masked_channel_is_as_if_it_had_not_been_read(menu, diagnosed, model):
    trials = shifted(menu, ((*CONTACTS, "move"), TRAVEL), rounds=1)
    expected = normalised(joint(model(), menu, trials, [FORCE, SHIFT]))
    np.testing.assert_allclose(diagnosed(trials, masked="travel_mm").posterior(), expected, 1e-6)
    assert expected[-1] > 0.8 > 0.01 > diagnosed(trials).posterior()[-1]


def test_without_a_tag_the_likelihood_is_the_mean_over_the_stations_commands(
    menu, diagnosed, model
):
    off = (0.6, 0.1, -0.2)
    for commands in (menu[:3], menu[3:]):
        expected = normalised(sum(joint(model(), menu, [(command, off)]) for command in commands))
        found = diagnosed([(commands[0], off)], tagged=False).posterior()
        np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_without_a_tag_a_record_at_any_peak_of_the_mixture_is_healthy(menu, diagnosed):
    offs = np.zeros((9, 3))
    offs[:3, FORCE] = -5, 0, 5
    trials, prediction = list(zip(menu, offs, strict=True)), peaked(USUAL + offs)
    assert diagnosed(trials, prediction=prediction, tagged=False).posterior()[-1] > 0.9
    lighter = [(menu[0], (-2.5, 0, 0))] * 3
    assert diagnosed(lighter, prediction=prediction, tagged=False).posterior()[-1] < 0.01


CAMERA, FORCE_RECORD = ((*CONTACTS, "marker"), SHIFT), ((*CONTACTS, "weigh", "echo"), FORCE)


@pytest.mark.parametrize(
    ("site", "moves"),
    [
        (None, []),
        (Site.WORLD, [(("push", "lift"), FORCE), (("push", "lift"), SHIFT)]),
        (Site.EMBODIMENT, [(CONTACTS, FORCE), (CONTACTS, SHIFT)]),
        (Site.ACTUATOR, [((*CONTACTS, "move"), TRAVEL), (CONTACTS, FORCE)]),
        (Site.SENSOR, [((*CONTACTS, "weigh"), FORCE)]),
        (Site.SENSOR, [((*CONTACTS, "move", "home"), TRAVEL)]),
        (Site.SENSOR, [CAMERA]),
        (Site.RECORD, [FORCE_RECORD]),
    ],
)
def test_the_pattern_of_shifted_readings_names_the_site(menu, diagnosed, site, moves):
    diagnoser = diagnosed(shifted(menu, *moves), warm_up=shifted(menu, seed=1))
    assert diagnoser.posterior()[[*Site, None].index(site)] > 0.8
    diagnoser.begin_episode(PREDICTION)
    np.testing.assert_allclose(diagnoser.posterior(), [0.08] * 5 + [0.6])


@pytest.mark.parametrize(
    ("sites", "moves"),
    [((Site.SENSOR,), [CAMERA]), ((Site.SENSOR, Site.RECORD), [CAMERA, FORCE_RECORD])],
)
def test_two_sites_are_named_only_if_one_cannot_explain_the_readings(menu, diagnosed, sites, moves):
    diagnoser = diagnosed(shifted(menu, *moves), warm_up=shifted(menu, seed=1), most=2)
    assert SITE_SETS[diagnoser.posterior().argmax()] == sites


@pytest.mark.parametrize("power", [0.5, 2, 4])
def test_sharper_or_flatter_answers_change_nothing(menu, diagnosed, power):
    rng = np.random.default_rng(0)
    prediction = peaked(rng.normal(USUAL, ERROR, (9, 3))) + 0.02 * rng.random((9, 3, 16))
    plain, tempered = (
        diagnosed(shifted(menu)[:4], warm_up=shifted(menu, seed=1), prediction=answers)
        for answers in (p / p.sum(axis=-1, keepdims=True) for p in (prediction, prediction**power))
    )
    np.testing.assert_allclose(tempered.posterior(), plain.posterior())
    np.testing.assert_allclose(tempered.information(prediction), plain.information(prediction))


def false_alarms(menu, diagnosed, noise, error, warm_up):
    """Their share of 300 healthy episodes, each after so many trials of warm-up."""
    rng, alarms = np.random.default_rng(0), []
    for _ in range(300):
        offs = rng.normal(0, error, (9, 3)) + rng.normal(0, noise, (3, 9, 3))
        trials = list(zip(menu * 3, offs.reshape(-1, 3), strict=True))
        posterior = diagnosed(trials[18:], warm_up=trials[:warm_up]).posterior()
        alarms.append(posterior.argmax() < len(Site))
    return np.mean(alarms)


def test_under_its_own_model_fewer_than_one_healthy_episode_in_20_raises_an_alarm(menu, diagnosed):
    assert false_alarms(menu, diagnosed, NOISE, ERROR, 18) < 0.05


def test_the_warm_up_spares_a_poor_agent_on_a_noisy_rig_most_false_alarms(menu, diagnosed):
    warned, unwarned = (false_alarms(menu, diagnosed, 0.5, 0.4, trials) for trials in (18, 0))
    assert warned < unwarned / 4


def test_a_reading_that_the_agent_had_far_wrong_in_the_warm_up_raises_no_alarm(menu, diagnosed):
    wrong = (("lift",), FORCE)
    trials = shifted(menu, wrong)
    assert diagnosed(trials, warm_up=shifted(menu, wrong, seed=1)).posterior()[-1] > 0.9
    assert diagnosed(trials, warm_up=shifted(menu, seed=1)).posterior()[-1] < 0.1


def test_a_small_shift_tells_only_in_a_reading_that_repeated_exactly(menu, diagnosed):
    echo = next(command for command in menu if command.skill == "echo")
    noisy = shifted(menu, seed=1)
    exact = [(command, off * (command != echo)) for command, off in noisy]
    trials, record = [(echo, (0.4, 0, 0))], list(Site).index(Site.RECORD)
    assert diagnosed(trials, warm_up=exact).posterior()[record] > 0.9
    assert diagnosed(trials, warm_up=noisy).posterior()[record] < 0.1


def test_information_is_the_expected_fall_in_entropy(menu, diagnosed, model, monkeypatch):
    """The known value is a mean over outcomes drawn from the model, before any trial."""
    rng, diagnoser, faults, known = np.random.default_rng(0), diagnosed([]), model(), []
    priors = np.array([prior for prior, _ in faults])
    for i in range(len(menu)):
        sds = [
            np.sqrt(np.array([k.diagonal()[3 * i : 3 * i + 3] for k in own]) + ERROR**2 + NOISE**2)
            for _, own in faults
        ]
        left = 0
        for prior, own in zip(priors, sds, strict=True):
            offs = rng.normal(0, own[rng.integers(len(own), size=1000)])[:, None]
            densities = [norm.pdf(offs, 0, sd).prod(axis=-1).mean(axis=-1) for sd in sds]
            left += prior * entropy(priors[:, None] * densities).mean()
        known.append(entropy(priors) - left)
    np.testing.assert_allclose(diagnoser.information(PREDICTION), known, atol=0.07)
    monkeypatch.setattr(module, "_SAMPLES", 4000)
    monkeypatch.setattr(module, "_normals", module._normals.__wrapped__)
    np.testing.assert_allclose(diagnoser.information(PREDICTION), known, atol=0.02)
