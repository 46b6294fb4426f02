"""Training of 30 seeds together, against the author's code for one, on one core.

    python benchmarks/perspective_training.py --author CHECKOUT

CHECKOUT is a copy of github.com/hjpae/perspective-ce. Times are CPU times. The author's trainer
is run for two numbers of steps, so that its start-up cancels. The two take turns, and each keeps
its best round.
"""

import argparse
import contextlib
import importlib
import io
import resource
import sys
import tempfile
import time
from pathlib import Path

from ros2_twins.replication.perspective.agent import Variant
from ros2_twins.replication.perspective.sizes import FULL
from ros2_twins.replication.perspective.study import one_fast_thread, seeds_of
from ros2_twins.replication.perspective.training import EPISODE_STEPS, Trainer, new_agents


def authors_seconds(steps):
    sys.argv = ["train", "--steps", str(steps), "--w_actor", "0.25", "--w_entropy", "0.001"]
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        start = time.process_time()
        importlib.import_module("cear_pilot.training.train").main()
        return time.process_time() - start


def main():
    import torch

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--author", type=Path, required=True, metavar="CHECKOUT")
    sys.path.insert(0, str(parser.parse_args().author.resolve()))
    seeds = seeds_of(0, FULL, trained=True)
    trainer = Trainer(new_agents(seeds, Variant()), seeds, warm_up_steps=0)
    steps, ours, theirs = 4 * EPISODE_STEPS, [], []
    with one_fast_thread():
        authors_seconds(10)
        trainer.episode()
        for _ in range(5):
            theirs.append((authors_seconds(10 + steps) - authors_seconds(10)) / steps)
            torch.use_deterministic_algorithms(False)  # the author's trainer turns it on
            start = time.process_time()
            for _ in range(steps // EPISODE_STEPS):
                trainer.episode()
            ours.append((time.process_time() - start) / steps)
    print(f"the author's code: {1000 * min(theirs):.2f} ms a step for one seed")
    print(f"ros2_twins: {1000 * min(ours):.2f} ms a step for {len(seeds)} seeds")
    print(f"ratio for each seed: {len(seeds) * min(theirs) / min(ours):.1f}×")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
