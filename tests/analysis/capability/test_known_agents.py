"""Each measure, through the real protocol, on an agent whose value is known."""

from functools import partial

import numpy as np
import pytest

from ros2_twins.analysis.capability.marking import brier, true_brier
from ros2_twins.errors import RigError
from ros2_twins.protocol.battery.codec import DOUBT, code_length
from ros2_twins.protocol.indicators import INDICATORS
from ros2_twins.trial import Move
from ros2_twins.worlds.world import Change

HIT, MISS = -np.log(1 - DOUBT + DOUBT / 16), -np.log(DOUBT / 16)


def of(tables, agent):
    return tables["profile"].set_index(["agent", "indicator"]).loc[agent]


@pytest.fixture(scope="module")
def spoilt(examine, knowing, noisy):
    agents = {
        "oracle": knowing(),
        "certain": knowing(certain=True),
        "restless": knowing(restless=True),
        "stubborn": knowing(revises=False),
    }
    return examine(agents, rig=noisy)


def test_an_oracle_reaches_the_oracle_on_all_that_knowing_the_table_gives(spoilt):
    exact = [
        *("sequences", "discrimination", "discrimination_cost", "transfer_costs", "unknowns"),
        *("exact_equivalence", "approximate_equivalence", "revision", "grouping", "code_length"),
        *("flips", "calibration", "sensitivity", "risk_coverage"),
    ]
    profile = of(spoilt, "oracle")
    assert dict(profile.relative[exact]) == pytest.approx(dict.fromkeys(exact, 1.0))
    assert 0.98 < profile.relative["empowerment"] <= 1
    assert profile.estimate["reversals"] == profile.estimate["entropy_reduction"] == 0


def test_an_overconfident_agent_fails_calibration(spoilt):
    """It is wrong on a quarter of the pushes' shifts, which are a ninth of the readings."""
    profile = of(spoilt, "certain")
    assert profile.estimate["calibration"] == pytest.approx(0.25 / 9)
    assert profile.estimate["sensitivity"] == pytest.approx(0.5)
    assert profile.verdict["calibration"] == "failed"
    assert of(spoilt, "oracle").verdict["calibration"] != "failed"
    assert profile.estimate["exact_equivalence"] == 1


def test_a_restless_agent_fails_on_flips_in_a_stable_world(spoilt):
    flips = of(spoilt, "restless").loc["flips"]
    assert (flips.estimate, flips.n_anchors, flips.verdict) == (1, 1, "failed")
    assert of(spoilt, "restless").estimate["reversals"] > 0.4
    assert of(spoilt, "stubborn").estimate["flips"] == 0


def test_an_agent_that_never_revises_scores_those_baselines(spoilt):
    names = ["revision", "grouping", "transfer_gain", "code_length"]
    profile = of(spoilt, "stubborn")
    assert list(profile.relative[names]) == pytest.approx([0] * 4)
    assert set(profile.verdict[names]) == {"failed"}
    assert of(spoilt, "oracle").estimate["transfer_gain"] > 0


def test_empowerment_and_code_length_have_their_closed_forms(examine, knowing, live_through):
    profile = of(examine({"oracle": knowing()}, 1), "oracle")
    log, _ = live_through(0, {"oracle": knowing()}, change=Change.SPLIT, only=["E"]).values()
    distinct = len(np.unique(log.oracles.new, axis=0))
    assert profile.oracle["empowerment"] == pytest.approx(np.log(distinct), abs=1e-3)
    assert profile.estimate["empowerment"] == pytest.approx(np.log(distinct), abs=0.03)
    assert profile.estimate["sequences"] == pytest.approx(3 * HIT)
    altered = (log.oracles.new != log.oracles.stale).any(axis=-1).sum() / 24
    assert profile.estimate["code_length"] == pytest.approx(-altered * (MISS - HIT) * 11 / 12)


def test_transfer_needs_the_classes_and_not_the_places_or_the_looks(
    examine, knowing, knowing_class
):
    class Recognising(knowing_class):
        """One reading tells it which known station a station now behaves as."""

        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.like = tuple(range(6))

        def learn(self, record):
            super().learn(record)
            if record.station is not None:
                forces = self.oracles.new[:18, 0].argmax(axis=-1) // 3
                found = np.flatnonzero(forces == record.values[0] // 3) // 3
                self.like = tuple(
                    found[0] if s == record.station and len(found) else like
                    for s, like in enumerate(self.like)
                )

        def predict(self, look, commands):
            rows = [self.facts.commands.index(command) for command in commands]
            return self.oracles.new[[3 * self.like[r // 3] + r % 3 if r < 18 else r for r in rows]]

        def snapshot(self):
            return self.like

        def restore(self, state):
            self.like = state

    class Superficial(knowing_class):
        def see(self, look):
            self.home = getattr(self, "home", look)

        def predict(self, look, commands):
            answers = super().predict(look, commands)
            return answers if look == self.home else np.full_like(answers, 1 / 16)

    agents = {"classes": knowing(Recognising), "places": knowing(), "looks": knowing(Superficial)}
    tables = examine(agents, 1)
    classes, places, looks = (of(tables, agent).estimate for agent in agents)
    assert classes.transfer_combinations == classes.transfer_textures == 0
    assert places.transfer_combinations > 0.1
    assert places.transfer_textures == places.transfer_viewpoints == 0
    assert looks.transfer_textures == pytest.approx(15 / 16)


def test_adaptation_is_scored_on_the_commands_taught_and_transfer_on_the_others(
    examine, lookup, knowing
):
    class Tipped(lookup):
        def execute(self, slot, command):
            record, soft = super().execute(slot, command), self.setting.tool.stiffness_n_m < 2000
            return type(record)(record.station, (*record.values[:2], 0.5 + 3 * soft))

    tables = examine({"rote": {"rate": 1.0}, "oracle": knowing()}, 1, rig=Tipped)
    assert of(tables, "rote").relative["adaptation"] == 1
    assert of(tables, "oracle").relative["adaptation"] == 0
    assert of(tables, "rote").estimate["transfer_morphologies"] == pytest.approx(2 / 3)


def test_an_oracle_chooser_has_no_regret_and_a_blind_one_has_randoms(
    examine, lookup, table_agent, facts
):
    tables = []

    class Watched(lookup):
        def arrange(self, setting):
            super().arrange(setting)
            if setting.cartridges not in [cartridges for cartridges, _ in tables]:
                tables.append((setting.cartridges, None))
                tables[-1] = setting.cartridges, self.oracle(setting)

    class Clairvoyant(table_agent):
        """It knows the last table that the rig was set to, where the cartridges have moved."""

        def uncertainty(self, look, commands):
            true = tables[-1][1][[facts.commands.index(command) for command in commands]]
            return code_length(true, self.predict(look, commands)) - code_length(true, true)

    agents = {"oracle": lambda _: partial(Clairvoyant, rate=1), "blind": {"curious": False}}
    found = examine(agents, 1, rig=Watched)
    oracle, blind = of(found, "oracle"), of(found, "blind")
    assert oracle.estimate["regret"] == 0
    assert oracle.relative["regret"] == oracle.relative["entropy_reduction"] == 1
    wrong = (tables[-1][1] != tables[-2][1]).any(axis=-1).sum() / 18
    assert oracle.estimate["entropy_reduction"] >= wrong * (MISS - HIT) / 36 - 1e-9
    assert blind.estimate["regret"] == blind.baseline["regret"] > 0


def test_an_agents_own_decisions_are_the_ones_scored(examine, knowing, knowing_class):
    class Timid(knowing_class):
        def decide(self, situation):
            endings = [o for o in situation.options if o.move in (Move.ACT, Move.ABSTAIN)]
            return endings[-1]

    tables = examine({"timid": knowing(Timid)})
    profile, puzzles = of(tables, "timid"), tables["puzzles"]
    assert profile.estimate["unknowns"] == 0 > profile.relative["unknowns"]
    assert set(puzzles.moves) == {"act", "abstain"}
    assert profile.estimate["discrimination"] < 0.7
    wrong = 1 - profile.estimate["discrimination"]
    assert profile.estimate["discrimination_cost"] == pytest.approx(10 * wrong)
    assert profile.oracle["discrimination_cost"] == pytest.approx(1)
    assert profile.baseline["discrimination_cost"] == pytest.approx(3)
    assert profile.oracle["transfer_costs"] == pytest.approx(0.25)


def test_an_agent_that_knows_nothing_clears_no_threshold_of_the_puzzles(
    examine, knowing, knowing_class
):
    class Blank(knowing_class):
        def predict(self, look, commands):
            return np.full_like(super().predict(look, commands), 1 / 16)

    profile = of(examine({"blank": knowing(Blank)}), "blank")
    assert profile.estimate["unknowns"] == profile.baseline["unknowns"] > 0
    names = ["discrimination", "discrimination_cost", "transfer_costs", "unknowns"]
    assert set(profile.verdict[names]) <= {"failed", "no span"}


def test_a_failure_costs_what_it_touches_at_the_worst_value(
    examine, knowing, knowing_class, lookup
):
    class Muddled(knowing_class):
        def decide(self, situation):
            return "look again"

    class Jamming(lookup):
        def execute(self, slot, command):
            if self.setting.camera_swing_deg:
                raise RigError("the camera fell")
            return super().execute(slot, command)

    readings = examine({"muddled": knowing(Muddled), "dead": {"dies": 60}}, 1)["readings"]
    jammed = examine({"jammed": knowing()}, 1, rig=Jamming)["readings"]
    for own, cause in (
        (readings[readings.agent == "muddled"], "decide must give one of"),
        (jammed, "the camera fell"),
        (readings[readings.agent == "dead"], "worn out"),
    ):
        assert len(own) == len(INDICATORS) - 1
        for row in own.itertuples():
            indicator = INDICATORS[row.indicator]
            # It wore out during revision, when it had already located its faults.
            undone = cause == "worn out" and row.indicator != "fault_localisation"
            lost = indicator.examined or undone
            assert (cause in row.failure) == lost
            if lost:
                assert row.value == indicator.worst / (36 if indicator.per_cost else 1)


def test_an_unfinished_run_gets_no_gate(examine, knowing):
    tables = examine({"oracle": knowing()}, 1, planned=3)
    assert list(tables["gate"].gate) == ["not tested"]
    assert tables["profile"].bound.isna().all()


def test_two_records_give_an_unknown_distributions_brier_score_without_bias():
    rng, true = np.random.default_rng(0), np.array([[0.7, 0.3, 0], [0.1, 0.2, 0.7]])
    records = rng.multinomial(1, true, (2, 20_000, 2)).swapaxes(1, 2)[..., None, :]
    mean = true.mean(axis=0)
    expected = 1 - 2 * true @ mean + mean @ mean
    plain = true_brier(records, records.mean(axis=1, keepdims=True))
    assert plain.mean(axis=1) == pytest.approx(expected, abs=0.015)
    assert brier(mean, records).mean(axis=1) == pytest.approx(expected, abs=0.015)
    assert true_brier(records, records).mean(1) == pytest.approx(1 - (true**2).sum(1), abs=0.015)
