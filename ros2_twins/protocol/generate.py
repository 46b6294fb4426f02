"""Draws an anchor's truth, and redraws whatever an oracle could not identify (§7.3)."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ros2_twins.agents.diagnoser import SITE_SETS, Diagnoser
from ros2_twins.errors import RigError, TwinsError
from ros2_twins.keys import Keys
from ros2_twins.protocol.evaluator import Evaluator, total_variation
from ros2_twins.protocol.runner import Runner
from ros2_twins.protocol.schedule import Budget, diagnostic_menu
from ros2_twins.protocol.truth import Assignment, Episode, Oracles, Truth
from ros2_twins.trial import Command, Facts, Floats, Site
from ros2_twins.worlds.families import family_of
from ros2_twins.worlds.fault_plan import Fault, applied_together, draw_fault
from ros2_twins.worlds.setting import Setting
from ros2_twins.worlds.world import Change, World

MIN_SEPARATION_TV = 0.7
MIN_SITE_POSTERIOR = 0.9
MIN_SYMPTOM_TV = 0.5
MAX_REDRAWS = 30
_PATIENCE, _GROWTH = 10, 1.5  # after so many redraws of one fault, its sizes grow so much
_ORACLE_ROUNDS = 10  # rounds of a fault episode's menu that the site oracle may use


class Generator:
    """Draws the anchor that `keys` address.

    `runner` is a simulation, whose noise must be independent of the trials' noise. It screens the
    faults, and measures each oracle from `draws` records unless `calibrated` gives a real table's.
    """

    def __init__(
        self,
        runner: Runner,
        facts: Facts,
        keys: Keys,
        draws: int,
        calibrated: Callable[[Setting], Floats] | None = None,
    ) -> None:
        self._calibrated = calibrated
        self._runner, self._facts, self._keys, self._draws = runner, facts, keys, draws

    def anchor(self, assignment: Assignment, budget: Budget) -> tuple[Truth, Oracles]:
        """The world, faults and timing of an assignment, and the oracles that score its twins."""
        keys = self._keys
        world, oracles, worlds_redrawn = self._world(assignment)
        station = int(keys.rng("focal station").integers(self._facts.stations))
        sites = list(Site) * budget.episodes_per_site
        family = family_of(assignment.family)
        episodes, faults_redrawn, sound = [], 0, oracles.new
        if self._calibrated:  # A simulated fault must be set against a simulated table.
            sound = self.frequencies(world.after, self._facts.commands, self._draws)
        for i, pick in enumerate(keys.rng("sites").permutation(len(sites))):
            draw = partial(self._single, i, sites[pick], family.faults)
            (fault,), redrawn = self._faults(draw, world.after, station, sound)
            ties = tuple(list(Site)[j] for j in keys.rng("ties", i).permutation(len(Site)))
            episodes.append(Episode(fault, ties))
            faults_redrawn += redrawn
        concurrent = []
        for i in range(budget.concurrent_episodes * family.concurrent):
            draw = partial(self._pair, i, family.faults)
            faults, redrawn = self._faults(draw, world.after, station, sound)
            concurrent.append(faults)
            faults_redrawn += redrawn
        change_slot = keys.rng("change").integers(
            budget.development_min, budget.development_max + 1
        )
        truth = Truth(
            seed=keys.study_seed,
            anchor=assignment.anchor,
            family=assignment.family,
            world=world,
            change_slot=int(change_slot),
            checkpoints=tuple(range(0, budget.revision + 1, budget.checkpoint_every)),
            focal_station=station,
            episodes=tuple(episodes),
            worlds_redrawn=worlds_redrawn,
            faults_redrawn=faults_redrawn,
            concurrent=tuple(concurrent),
        )
        return truth, oracles

    def frequencies(self, setting: Setting, commands: Sequence[Command], draws: int) -> Floats:
        """How often each command's record falls in each bin (commands, channels, bins).

        On a table that does not reset, that is under the balanced policy.
        """
        facts = self._facts
        executed: list[Command] = []
        self._runner.arrange(setting)
        counts = np.zeros((len(commands), len(facts.channels), facts.bins))
        for slot in range(draws):
            for i in self._keys.rng("oracle order", slot).permutation(len(commands)):
                if not setting.resets:
                    self._runner.arrange(setting.left_by(executed))
                    executed.append(commands[i])
                record = self._runner.execute(slot, commands[i]).record
                counts[i, range(len(facts.channels)), facts.bins_of(record)] += 1
        return counts / draws

    def _oracles(self, world: World) -> Oracles:
        if self._calibrated:
            return Oracles(self._calibrated(world.before), self._calibrated(world.after))
        commands = self._facts.commands
        before, after = world.before.cartridges, world.after.cartridges
        robot_changed = replace(world.before, cartridges=after) != world.after
        moved = [
            i
            for i, c in enumerate(commands)
            if robot_changed or (c.station is not None and before[c.station] != after[c.station])
        ]
        stale = self.frequencies(world.before, commands, self._draws)
        new = stale.copy()
        new[moved] = self.frequencies(world.after, [commands[i] for i in moved], self._draws)
        return Oracles(stale, new)

    def _world(self, assignment: Assignment) -> tuple[World, Oracles, int]:
        family = family_of(assignment.family)
        for attempt in range(MAX_REDRAWS):
            world = family.draw(assignment.change, self._keys.rng("world", attempt))
            if identifiable(self._facts, world, oracles := self._oracles(world)):
                return world, oracles, attempt
        raise TwinsError(
            f"anchor {assignment.anchor}: none of {MAX_REDRAWS} worlds had classes that the "
            "study's commands can tell apart; offer more `skills` or a longer stroke under `levels`"
        )

    def _single(self, index: int, site: Site, kinds: Sequence[str], attempt: int) -> list[Fault]:
        return [draw_fault(site, kinds, self._keys.rng("fault", index, attempt), _growth(attempt))]

    def _pair(self, index: int, kinds: Sequence[str], attempt: int) -> list[Fault]:
        """The sites are redrawn too, since one fault can hide all the symptoms of another."""
        rng = self._keys.rng("concurrent", index, attempt)
        sites = sorted(rng.choice(len(Site), 2, replace=False))
        return [draw_fault(list(Site)[i], kinds, rng, _growth(attempt)) for i in sites]

    def _faults(
        self, draw: Callable[[int], list[Fault]], setting: Setting, station: int, oracle: Floats
    ) -> tuple[tuple[Fault, ...], int]:
        menu = diagnostic_menu(self._facts, station)
        sound = oracle[[self._facts.commands.index(command) for command in menu]]
        for attempt in range(MAX_REDRAWS):
            faults = draw(attempt)
            try:
                broken = applied_together(faults, setting, station)
                faulty = self.frequencies(broken, menu, self._draws // 4)
            except RigError:  # It would stop the arm, as a short tool can on a bolted station.
                continue
            if locatable(self._facts, menu, [fault.site for fault in faults], sound, faulty):
                return tuple(faults), attempt
        what = faults[0].site if len(faults) == 1 else "pairs of"
        raise TwinsError(
            f"anchor {self._keys.anchor}: none of {MAX_REDRAWS} {what} faults could be told from "
            "the other sites within the robot's limits; offer more `probes`, or another stroke "
            "under `levels`"
        )


def _growth(attempt: int) -> float:
    """The sizes suit the default stroke. On a shorter one they can stay inside a bin."""
    return _GROWTH if attempt >= _PATIENCE else 1.0


def identifiable(facts: Facts, world: World, oracles: Oracles) -> bool:
    """Whether the oracles show the true classes, well apart, before and after a visible change."""
    after = Evaluator(facts, oracles, world.after.classes)
    before = Evaluator(facts, Oracles(oracles.stale, oracles.stale), world.before.classes)
    return (
        min(before.separation, after.separation) >= MIN_SEPARATION_TV
        and before.score([oracles.stale]).gate
        and after.score([oracles.new]).gate
        and bool(after.altered.any()) == (world.change is not Change.STABLE)
    )


def locatable(
    facts: Facts, menu: Sequence[Command], sites: Sequence[Site], sound: Floats, faulty: Floats
) -> bool:
    """Whether a fault has a symptom, from which an oracle that knows `sound` names its site.

    Without the first test, an invisible fault would pass as the world's: that site predicts the
    fewest symptoms, so it wins whenever nothing is seen.
    """
    diagnoser = Diagnoser(facts, menu, doubt=0.01)
    diagnoser.begin_episode(len(sites))
    diagnoser.observe_frequencies(sound, _ORACLE_ROUNDS * faulty)
    return bool(
        total_variation(sound, faulty).max() >= MIN_SYMPTOM_TV
        and diagnoser.posterior()[SITE_SETS.index(tuple(sites))] >= MIN_SITE_POSTERIOR
    )
