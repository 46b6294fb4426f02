"""How often does the check of the parts raise a false alarm, and how often does it miss a mix-up?

    python benchmarks/part_check.py [--tables 200]

Each table is a world of `stage4`, checked whole against the simulator's readings. It is checked
once as it should be, and once with one part of a station exchanged at random for another of the
standard inventory. The second round has the wear and drift of the study `disturbed` at 300 trials.
"""

import argparse
from collections import Counter
from functools import partial
from itertools import count

import numpy as np

from ros2_twins.keys import Keys
from ros2_twins.robot.profile import load_profile
from ros2_twins.study.anchor import part_check, simulator_for
from ros2_twins.study.loading import load_study
from ros2_twins.worlds.disturbances import UNDISTURBED
from ros2_twins.worlds.parts import SLOTS, Place, parts_of, refitted
from ros2_twins.worlds.world import Change


def mixed_up(setting, shelf, rng):
    """The setting with one wrong part, and its station."""
    while True:
        place = Place(int(rng.integers(6)), SLOTS[rng.integers(6)])
        others = shelf.of_kind(place.kind) + [None] * (place.kind == "stop")
        if (part := others[rng.integers(len(others))]) != parts_of(setting).get(place):
            return refitted(setting, place, part), place.station


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tables", type=int, default=200)
    tables, study, profile = parser.parse_args().tables, load_study("stage4"), load_profile("ur3e")
    check, rng, draws = part_check(study, profile, None), np.random.default_rng(2000), count()

    def read(runner, tally, command):
        tally["strokes"] += 1
        return runner.execute(300, command, next(draws)).record

    for name, lab in (("new", UNDISTURBED), ("worn", load_study("disturbed").disturbances)):
        runner = simulator_for(study, profile).runner(Keys(2000, name), lab)
        tally = Counter()
        for _ in range(tables):
            setting = study.inventory.draw("relational", Change.SPLIT, rng).after
            runner.arrange(setting)
            tally["false alarms"] += bool(
                check.problem(None, setting, partial(read, runner, tally))
            )
            wrong, station = mixed_up(setting, study.inventory, rng)
            runner.arrange(wrong)
            others = {None, *range(6)} - {station}
            found = check.problem(None, setting, partial(read, runner, Counter()), trusted=others)
            means = [
                check.expect([setting, wrong], c)[0] for c in study.facts().commands_at(station)
            ]
            bins = max(np.abs(np.diff(mean, axis=0) / (1, 1.5, 1.5)).max() for mean in means)
            size = "a bin or more" if bins >= 1 else "half a bin" if bins >= 0.5 else "less"
            tally[f"mix-ups that move a reading by {size}"] += 1
            tally[f"mix-ups that move a reading by {size}, caught"] += bool(found)
        print(f"{tables} {name} tables:", *sorted(tally.items()), sep="\n  ", flush=True)


if __name__ == "__main__":
    main()
