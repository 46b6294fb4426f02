import subprocess
import sys

import numpy as np

from ros2_twins.keys import Keys


def test_a_draw_does_not_depend_on_earlier_draws():
    used = Keys(1000, "a")
    used.rng("noise", 3).random(50)
    used.rng("noise", 4).random(50)
    assert used.rng("noise", 3).random() == Keys(1000, "a").rng("noise", 3).random()


def test_every_part_of_an_address_changes_the_seed():
    seeds = [
        Keys(1000, "a").seed("noise", 1, 23),
        Keys(1001, "a").seed("noise", 1, 23),
        Keys(1000, "b").seed("noise", 1, 23),
        Keys(1000, "a").seed("order", 1, 23),
        Keys(1000, "a").seed("noise", 12, 3),
        Keys(1000, "a").seed("noise", 123),
    ]
    assert len(set(seeds)) == len(seeds)
    assert all(0 <= seed < 2**63 for seed in seeds)


def test_another_process_gets_the_same_seed():
    code = "from ros2_twins.keys import Keys; print(Keys(1000, 'a').seed('noise', 3))"
    printed = subprocess.check_output([sys.executable, "-c", code])
    assert int(printed) == Keys(1000, "a").seed("noise", 3)


def test_neighbouring_slots_are_uncorrelated():
    draws = [Keys(1000, "a").rng("noise", slot).normal() for slot in range(2000)]
    assert abs(np.corrcoef(draws[:-1], draws[1:])[0, 1]) < 4 / np.sqrt(len(draws))
