"""Starts a graph's nodes as child processes, whose CPU time a benchmark can then read."""

import os
import subprocess
import sys
from contextlib import contextmanager

from ros2_twins.ros.processes import tether


@contextmanager
def running(nodes, module="ros2_twins.ros", **options):
    """Yield the processes by their nodes' names, and end them on leaving."""
    options["env"] = options.get("env", os.environ) | tether()
    processes = {}
    try:
        for node in nodes:
            command = [sys.executable, "-m", module, *node.arguments()]
            processes[node.full_name] = subprocess.Popen(command, **options)
        yield processes
    finally:
        for process in processes.values():
            process.terminate()
        for process in processes.values():
            process.wait()
