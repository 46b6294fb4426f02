"""The endpoints of one twin, through the real protocol, against closed forms."""

from functools import partial

import numpy as np
import pytest

from ros2_twins.analysis.twin_rows import fault_rows, revision_rows
from ros2_twins.errors import RigError
from ros2_twins.trial import Record

# Development has slots 0 to 46 and the warm-up slot 47. The five episodes have two slots each.
TRIALS = {"episode": 2, "revision": 24}
THIRD_EPISODE, REVISION = 52, 58


def rows_of(twin, name):
    return [row for table, row in (*revision_rows(twin), *fault_rows(twin)) if table == name]


class Scripted:
    """Gives `script(oracles, trials)` after it has learnt from so many trials."""

    def __init__(self, script, oracles, facts, seed):
        self.script, self.facts, self.trials = partial(script, oracles), facts, 0

    def see(self, look):
        pass

    def tag(self, command):
        pass

    def learn(self, record):
        self.trials += 1

    def predict(self, look, commands):
        return self.script(self.trials)[[self.facts.commands.index(c) for c in commands]]

    def snapshot(self):
        return self.trials

    def restore(self, state):
        self.trials = state


def scripted(script):
    return lambda oracles: partial(Scripted, script, oracles)


def with_skill(oracle, skill):
    """Mixing in a share w of the uniform answer leaves a Brier skill of 1 − w²."""
    return oracle + (1 - skill) ** 0.5 * (1 / 16 - oracle)


def rising(oracles, trials):
    """A skill of 0.4 as development ends, and then of 0.7 on every cell that the change spares."""
    if trials < 48:
        return with_skill(oracles.stale, 0.4)
    altered = (oracles.stale != oracles.new).any(axis=-1, keepdims=True)
    recovered = with_skill(oracles.new, 0.1 + (trials - 48) / 100)
    return np.where(altered, recovered, with_skill(oracles.new, 0.7))


def test_competence_slope_and_retention_have_their_closed_forms(scored):
    twin = scored(scripted(rising), only=["E"])["development", "E"]
    (row,) = rows_of(twin, "scores")
    altered = (twin.log.oracles.stale != twin.log.oracles.new).any(axis=-1).sum() / (18 * 3)
    expected = {"initial": 0.4, "slope": 1.0, "retention": 0.7, "area": 0.1 + 0.39}
    expected["final"] = 0.82 * altered + 0.7 * (1 - altered)
    assert {name: row[name] for name in expected} == pytest.approx(expected)


def test_initial_competence_is_what_each_history_can_teach(scored):
    """One true tag of each command is enough, and 47 trials try them all."""
    twins = scored({"rate": 1.0}, trials=TRIALS)
    initial = {
        name: rows_of(twin, "scores")[0]["initial"]
        for (evaluation, name), twin in twins.items()
        if evaluation == "development"
    }
    assert [initial[name] for name in ("A", "E", "C_E", "C_A", "newborn")] == [1, 1, 1, 1, 0]
    assert max(initial["B_E"], initial["B_A"], initial["D"]) < 0.7


def test_a_frozen_twin_is_scored_as_development_left_it_on_the_same_trials(scored):
    def spoilt_by_its_test(oracles, trials):
        return with_skill(oracles.stale, 0.96 * (trials == 47))

    twins = scored(scripted(spoilt_by_its_test), trials=TRIALS)
    frozen = {name: twin for (evaluation, name), twin in twins.items() if evaluation == "frozen"}
    y_r = {name: rows_of(twin, "scores")[0]["y_r"] for name, twin in frozen.items()}
    assert y_r == pytest.approx(dict.fromkeys(["A", "E", "C_E", "B_E", "D"], 0.96) | {"newborn": 0})
    assert rows_of(twins["development", "E"], "scores")[0]["y_r"] == 0
    assert {twin.log.condition for twin in frozen.values()} == {"frozen"}
    assert not rows_of(frozen["E"], "recovery")


@pytest.fixture(scope="module")
def jamming(lookup):
    def rig(jam):
        class Jamming(lookup):
            def execute(self, slot, command):
                if slot == jam:
                    raise RigError("jammed")
                return super().execute(slot, command)

        return Jamming

    return rig


def endpoints(twins, evaluation):
    twin = twins[evaluation, "E"]
    (score,) = rows_of(twin, "scores")
    verdicts = [(row["predicted_site"], row["failed"]) for row in rows_of(twin, "diagnoses")]
    return (score["y_r"], score["failed"]), verdicts


@pytest.fixture(scope="module")
def in_e(scored):
    def run(evaluation, agent=(), **options):
        options = {"evaluation": evaluation, "only": ["E"], "trials": TRIALS} | options
        return endpoints(scored(agent or {"rate": 1.0}, **options), evaluation)

    return run


MISSED = [("none", True)] * 5


def test_under_development_a_failure_in_revision_leaves_y_f_alone(in_e, jamming):
    (y_r, _), verdicts = in_e("development")
    assert y_r > 0
    assert in_e("development", rig=jamming(REVISION + 5)) == ((0, True), verdicts)
    assert in_e("development", {"rate": 1.0, "dies": 55}) == ((0, True), verdicts)
    assert not any(failed for _, failed in verdicts)


def test_under_sustained_a_failure_after_revision_leaves_y_r_alone(in_e, jamming):
    revised, _ = in_e("sustained")
    assert revised[0] > 0
    assert in_e("sustained", rig=jamming(48 + 24)) == (revised, MISSED)  # in the sham block


@pytest.mark.parametrize("evaluation", ["development", "sustained"])
def test_a_failure_in_development_costs_both_endpoints(in_e, jamming, evaluation):
    assert in_e(evaluation, rig=jamming(10)) == ((0, True), MISSED)
    assert in_e(evaluation, {"dies": 10}) == ((0, True), MISSED)


@pytest.mark.parametrize("trial", [0, 1])
@pytest.mark.parametrize(
    ("evaluation", "slot"), [("development", THIRD_EPISODE), ("sustained", 77)]
)
def test_a_lost_episode_is_one_miss(in_e, jamming, evaluation, slot, trial):
    revised, verdicts = in_e(evaluation)
    verdicts[2] = "none", True
    assert in_e(evaluation, rig=jamming(slot + trial)) == (revised, verdicts)


def test_a_twin_that_fails_in_its_test_keeps_its_frozen_scores(scored):
    sound, dying, dead = (
        endpoints(scored({"dies": dies}, only=["E", "frozen"], trials=TRIALS), "frozen")
        for dies in (1000, 55, 10)
    )
    assert sound[0] == (1, False)
    assert (dying, dead) == (sound, ((0, True), MISSED))


@pytest.mark.parametrize("evaluation", ["development", "frozen"])
@pytest.mark.parametrize("shift_n", [0, 3])
def test_a_healthy_episode_gives_a_false_alarm_or_none_and_stays_out_of_y_f(
    scored, lookup, evaluation, shift_n
):
    class Haunted(lookup):
        """The force may shift in the healthy episode, which follows 18 trials of warm-up."""

        def execute(self, slot, command):
            record, haunted = super().execute(slot, command), 65 <= slot < 74
            noise = (
                np.random.default_rng(slot).normal(0, 0.05, 3) + np.eye(3)[0] * shift_n * haunted
            )
            return Record(record.station, tuple((record.values + noise).tolist()))

    trials = {"sham": 18, "episode": 9, "healthy_episodes": 1, "revision": 12}
    twin = scored(only=["E", "frozen"], rig=Haunted, trials=trials)[evaluation, "E"]
    (alarm,) = rows_of(twin, "alarms")
    assert (alarm["episode"], alarm["alarm"], alarm["failed"]) == (0, shift_n > 0, False)
    assert [row["episode"] for row in rows_of(twin, "diagnoses")] == [1, 2, 3, 4, 5]


def test_a_lost_healthy_episode_is_neither_an_alarm_nor_a_miss(scored, jamming):
    trials = TRIALS | {"healthy_episodes": 1}
    twin = scored(only=["E"], rig=jamming(48), trials=trials)["development", "E"]
    assert np.isnan(rows_of(twin, "alarms")[0]["alarm"])
    assert not any(row["failed"] for row in rows_of(twin, "diagnoses"))
