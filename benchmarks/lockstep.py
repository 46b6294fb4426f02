"""The CPU time of a lock-step trial, against that in a checkout of version 0.1.

    git worktree add ../ros2_twins-0.1 3080153
    python benchmarks/lockstep.py ../ros2_twins-0.1 [--study quickstart] [--anchors 2]

Both graphs run that checkout's study from start to results, and execute every trial of every
stream. The time is that of all a graph's processes, over those trials. The exit status is 1 unless
the ratio is at most a fifth.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from node_processes import running

from ros2_twins.analysis.logbook import robot_trials
from ros2_twins.recording.stream_log import read_stream
from ros2_twins.ros.processes import NodeSpec, isolated


def executed_trials(run):
    """How many trials the arm executed for the folder `run`. A shared one counts once."""
    anchors = defaultdict(list)
    for bag in (run / "bags").iterdir():
        anchors[bag.name.partition("_")[0]].append(bag)
    return sum(robot_trials([*map(read_stream, bags)]) for bags in anchors.values())


def measure(checkout, module, study, anchors, out):
    """The graph's processes, its wall seconds, and its CPU seconds a trial."""
    typed = json.dumps({"study": study, "anchors": str(anchors), "out": str(out)})
    with isolated() as domain, out.with_suffix(".log").open("w+") as log:
        options = {"cwd": checkout, "env": os.environ | domain | {"PYTHONPATH": str(checkout)}}
        listing = [sys.executable, "-m", module, "--graph", "sim", typed]
        nodes = [
            NodeSpec(**node) for node in json.loads(subprocess.check_output(listing, **options))
        ]
        wall_s, cpu_s = time.monotonic(), children_s()
        with running(nodes, module, stdout=log, stderr=log, **options) as processes:
            if processes[nodes[-1].full_name].wait():
                sys.exit(out.with_suffix(".log").read_text()[-3000:])
        wall_s, cpu_s = time.monotonic() - wall_s, children_s() - cpu_s
    return len(nodes), wall_s, cpu_s / executed_trials(out)


def children_s():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--study", default="quickstart")
    parser.add_argument("--anchors", type=int, default=2)
    options, costs = parser.parse_args(), []
    released = options.checkout / "config" / "studies" / f"{options.study}.yaml"
    with tempfile.TemporaryDirectory() as folder:
        (same := Path(folder, "study.yaml")).write_text(released.read_text() + "execution: live\n")
        versions = {
            "0.1": (options.checkout.resolve(), "ros2_twins.nodes", options.study),
            "now": (Path(__file__).resolve().parents[1], "ros2_twins.ros", str(same)),
        }
        for name, code in versions.items():
            out = Path(folder, name.replace(".", "_"))
            processes, wall_s, cpu_s = measure(*code, options.anchors, out)
            print(
                f"{name}: {processes} processes, {wall_s:.0f} s, {1000 * cpu_s:.1f} CPU ms a trial",
                flush=True,
            )
            costs.append(cpu_s)
    print(f"ratio: {costs[1] / costs[0]:.3f}")
    sys.exit(costs[1] > costs[0] / 5)


if __name__ == "__main__":
    main()
