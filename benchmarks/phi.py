"""Measure the speed of ΦID beside other people's code, and its memory.

    python benchmarks/phi.py [--perspective DIR] [--phyid DIR] [--memory]

The two folders are your own checkouts of github.com/hjpae/perspective-ce (which needs networkx)
and github.com/Imperial-MIND-lab/integrated-info-decomp. Their code is imported and run. Times are
CPU time on one thread, the least of three runs, and each comparison also checks the values.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from importlib import import_module
from itertools import combinations
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from scipy.signal import lfilter
from threadpoolctl import threadpool_limits

from ros2_twins.analysis.phi import ATOMS, pairwise_atoms, phi_r


def signals(*shape: int) -> Any:
    """Mixed autoregressions, (..., T, d), coupled enough for the Fiedler split to be unique."""
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(*shape[:-2], shape[-1], shape[-1]))
    return lfilter([1], [1, -0.9], rng.normal(size=shape) @ mixing, axis=-2)


def cpu_seconds(work: Callable[[], Any]) -> tuple[float, Any]:
    times = []
    for _ in range(3):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), np.asarray(result)


def compare(name: str, ours: Callable[[], Any], theirs: Callable[[], Any]) -> None:
    (our_time, found), (their_time, expected) = cpu_seconds(ours), cpu_seconds(theirs)
    tracemalloc.start()
    ours()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(
        f"{name}: {our_time * 1e3:.1f} ms against {their_time * 1e3:.0f} ms, "
        f"{their_time / our_time:.0f}x; our peak {peak / 1e6:.1f} MB; "
        f"largest difference {np.abs(found - expected).max():.0e}",
        flush=True,
    )


def against_the_author(checkout: Path) -> None:
    sys.path.insert(0, str(checkout))
    theirs = import_module("cear_pilot.analysis.phi.phi_r").phi_r_from_trajectory
    x = signals(400, 420, 12)
    x = x[~phi_r(x).ambiguous][:300]  # where the split is arbitrary there is no value to agree on
    compare(f"Φr of {x.shape}", lambda: phi_r(x).phi_r, lambda: [theirs(each) for each in x])


def against_phyid(checkout: Path) -> None:
    sys.path.insert(0, str(checkout))
    calculate = import_module("phyid.calculate").calc_PhiID
    x = signals(1200, 20)

    def ours(redundancy: str) -> Any:
        return pairwise_atoms(x, redundancy=redundancy).atoms

    def theirs(redundancy: str) -> Any:
        binary = redundancy.endswith("binary")
        kind, to_nats = ("discrete", np.log(2)) if binary else ("gaussian", 1)
        pairs = (calculate(a, b, 1, kind, redundancy[:3].upper()) for a, b in combinations(x.T, 2))
        return [[atoms[name].mean() * to_nats for name in ATOMS] for atoms, _ in pairs]

    for name in ("mmi", "ccs", "mmi-binary", "ccs-binary"):
        compare(f"all pairs of {x.shape}, {name}", partial(ours, name), partial(theirs, name))


def write_inputs(folder: Path) -> None:
    import pandas as pd

    x = signals(1_000_000, 12)
    np.save(folder / "long.npy", x)
    steps = np.arange(len(x))
    table = pd.DataFrame(x).add_prefix("g_").assign(t=steps + steps // 300_000)  # with gaps
    table.to_parquet(folder / "long.parquet")
    table.to_csv(folder / "long.csv", index=False, float_format="%.7g")


def whole_command() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # In a process of its own, since a child's peak counts its parent's at the fork.
        writer = get_context("spawn").Process(target=write_inputs, args=(folder,))
        writer.start()
        writer.join()
        for kind in ("npy", "parquet", "csv"):
            command = [sys.executable, "-m", "ros2_twins", "phi", f"long.{kind}"]
            command += ["--out", f"{kind}.csv", "--figure", f"{kind}.png"]
            command += [] if kind == "npy" else ["--columns", "g_*", "--time", "t"]
            environment = {**os.environ, "OMP_NUM_THREADS": "1"}
            child = subprocess.Popen(
                command, cwd=folder, env=environment, stdout=subprocess.DEVNULL
            )
            _, status, usage = os.wait4(child.pid, 0)
            if status:
                sys.exit(f"twins phi failed on long.{kind}")
            print(
                f"twins phi on a million steps of 12 channels, {kind}: peak "
                f"{usage.ru_maxrss * 1024 / 1e6:.0f} MB, {usage.ru_utime + usage.ru_stime:.0f} s",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--perspective", type=Path, metavar="DIR", help="the author's checkout")
    parser.add_argument("--phyid", type=Path, metavar="DIR", help="a checkout of phyid")
    parser.add_argument(
        "--memory", action="store_true", help="run twins phi on long inputs (Linux)"
    )
    options = parser.parse_args()
    if not (options.perspective or options.phyid or options.memory):
        parser.error("choose at least one measurement")
    threadpool_limits(1)
    if options.perspective:
        against_the_author(options.perspective)
    if options.phyid:
        against_phyid(options.phyid)
    if options.memory:
        whole_command()


if __name__ == "__main__":
    main()
