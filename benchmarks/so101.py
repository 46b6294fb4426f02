"""Whether the SO-101 gives a valid study with the light parts, and which cause breaks what.

    python benchmarks/so101.py FAMILY [ARM ...] [--worlds N] [--calibrate FOLDER]

Each arm is `so101_light` with some causes switched off. It is judged with the standard force
channel, and with one whose bins and noise shrink with the parts. No world is redrawn. The force
limit is lifted, so that an arm which would stall still shows what it would read.
"""

import argparse
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from ros2_twins.errors import RigError
from ros2_twins.keys import Keys
from ros2_twins.protocol.evaluator import Evaluator
from ros2_twins.protocol.generate import MIN_SEPARATION_TV, Generator, identifiable
from ros2_twins.protocol.schedule import diagnostic_menu
from ros2_twins.protocol.screening import locatable, shifts_bins
from ros2_twins.protocol.truth import Oracles
from ros2_twins.robot.profile import Profile, load_profile
from ros2_twins.sim import noise
from ros2_twins.study.anchor import simulator_for
from ros2_twins.study.calibration.measure import calibrate
from ros2_twins.study.calibration.verdict import judge
from ros2_twins.study.file import Study
from ros2_twins.study.joint_loads import JointLoads
from ros2_twins.study.loading import load_study
from ros2_twins.trial import Site
from ros2_twins.worlds.families import family_of
from ros2_twins.worlds.fault_plan import FAULTS, Fault
from ros2_twins.worlds.inventory import PHYSICAL
from ros2_twins.worlds.loads import felt
from ros2_twins.worlds.setting import Setting

ARMS = {
    "real": (),
    "no-play": ("play",),
    "no-sag": ("sag",),
    "no-sag-or-play": ("sag", "play"),
    "stiff": ("sag", "yield"),
    "ideal": ("sag", "yield", "play"),
}
STATION = 1  # of the faults: halfway between the middle of the row and its end
GROWTH = 1.5  # as far as the generator lets a fault grow


def arm(off: tuple[str, ...]) -> Profile:
    data = load_profile("so101_light").model_dump()
    data["limits"]["force_n"] = 100  # A sagging tip begins its stroke deep inside the pad.
    data["servos"]["weight_compensated"] = "sag" in off
    if "play" in off:
        data["servos"] |= {"play_rad": 0, "encoder_counts": None}
    if "yield" in off:
        data["stiffness_n_m_rad"] = {}
    return Profile.model_validate(data)


class Bench:
    """A study's criteria on one arm, with a force channel `fineness` times as wide."""

    def __init__(self, study: Study, profile: Profile, fineness: float) -> None:
        self.study, facts = study, study.facts()
        force, *others = facts.channels
        force = replace(force, bin_width=fineness * force.bin_width)
        self.facts = replace(facts, channels=(force, *others))
        keys = Keys(0, f"so101 {fineness}")
        runner = simulator_for(study, profile).runner(keys)
        self.generator = Generator(runner, self.facts, keys, study.oracle_draws)
        self.measured: dict[object, np.ndarray] = {}

    def oracle(self, setting: Setting) -> np.ndarray:
        """Strokes that feel the same parts at one station are simulated once."""
        rows = []
        for command in self.facts.commands:
            at_station = command.station is not None
            key = command, at_station and felt(setting.cartridges[command.station], command.skill)
            if key not in self.measured:
                draws = self.study.oracle_draws
                self.measured[key] = self.generator.frequencies(setting, [command], draws)[0]
            rows.append(self.measured[key])
        return np.array(rows)

    def spread_bins(self) -> float:
        """The most by which the mean reading of one part differs between two stations."""
        means: dict[object, list[np.ndarray]] = {}
        for (command, part), frequencies in self.measured.items():
            means.setdefault((command.skill, part), []).append(frequencies @ range(self.facts.bins))
        return max(np.ptp(own, axis=0).max() for own in means.values())

    def faults(self, site: Site, setting: Setting) -> Iterator[Fault]:
        """The shelf's, or else each kind at the two ends of its range and at its largest."""
        kinds = family_of(self.study.families[0]).faults
        if site in PHYSICAL:
            for sizes in self.study.inventory.faults(
                kinds, site, setting, STATION, GROWTH
            ).values():
                yield from sizes
            return
        for kind in (kind for kind in kinds if FAULTS[kind].site is site):
            mild, severe = FAULTS[kind].sizes
            for size in dict.fromkeys(
                (severe if mild == severe else GROWTH * severe, severe, mild)
            ):
                yield Fault(site, kind, size)

    def places(self, site: Site, setting: Setting) -> bool:
        menu = diagnostic_menu(self.facts, STATION)
        healthy = self.generator.records(setting, menu, 6)
        for fault in self.faults(site, setting):
            with suppress(RigError):
                faulty = self.generator.records(fault.applied(setting, STATION), menu, 6)
                if locatable(self.facts, menu, site, shifts_bins(self.facts, healthy, faulty)):
                    return True
        return False

    def report(self, count: int) -> str:
        study, rng, apart, sound = self.study, np.random.default_rng(0), 0, 0
        changes = [study.changes[i % 2] for i in range(count)]
        worlds = [study.inventory.draw(study.families[0], change, rng) for change in changes]
        for world in worlds:
            # One look serves all, since a new one would have every frame drawn again.
            settings = [
                replace(s, appearance=worlds[0].before.appearance)
                for s in (world.before, world.after)
            ]
            oracles = [self.oracle(setting) for setting in settings]
            apart += all(
                Evaluator(self.facts, Oracles(o, o), s.classes).separation >= MIN_SEPARATION_TV
                for o, s in zip(oracles, settings, strict=True)
            )
            sound += identifiable(self.facts, world, Oracles(*oracles))
        placed = {s.value: sum(self.places(s, w.before) for w in worlds[:2]) for s in Site}
        return (
            f"of {count} worlds {apart} have classes apart, and {sound} pass the gate too; "
            f"stations differ by {self.spread_bins():.1f} bins; placed in 2 worlds: {placed}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family")
    parser.add_argument("arms", nargs="*", default=list(ARMS), help=", ".join(ARMS))
    parser.add_argument("--worlds", type=int, default=40)
    parser.add_argument("--calibrate", type=Path, help="judge a simulated calibration instead")
    options = parser.parse_args()
    study = load_study({"families": [options.family], "inventory": "light", "oracle_draws": 72})
    for name in options.arms:
        simulator = simulator_for(study, profile := arm(ARMS[name]))
        loads = JointLoads(profile, study, simulator.strokes).of_strokes()
        print(f"{options.family}, {name}: {max(load.share for load in loads):.0%} of stall")
        if options.calibrate:
            path = options.calibrate / f"{options.family}-{name}.json"
            runner = simulator.runner(Keys(0, "calibration"))
            table = calibrate(
                runner, study, profile, "simulation", path, lambda *_: None, stop_early=False
            )
            verdict = judge(table)
            print(" ", verdict.conclusion, *(f"\n  {f.check}: {f.text}" for f in verdict.failures))
            continue
        for fineness in (1.0, study.inventory.scale):
            with ExitStack() as stack:
                for sd in ("FORCE_WHITE_N", "FORCE_WALK_N_PER_ROOT_S"):
                    stack.enter_context(patch.object(noise, sd, fineness * getattr(noise, sd)))
                report = Bench(study, profile, fineness).report(options.worlds)
            print(f"  force bins of {fineness:g} N: {report}", flush=True)


if __name__ == "__main__":
    main()
