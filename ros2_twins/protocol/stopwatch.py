"""The time and memory that an agent takes, as its host can measure them."""

import resource
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import numpy as np

from ros2_twins.agents.hosted import Hosted
from ros2_twins.trial import Floats

CLOCK = ("learning_s", "queries_s", "cpu_s", "peak_mb")
"""Wall time in the two kinds of call, their CPU time, and the peak of the agent's process."""


class Stopwatch:
    """Adds up the time spent in one agent's calls."""

    def __init__(self, agent: object) -> None:
        self._hosted = agent if isinstance(agent, Hosted) else None
        self._wall_s = {"learning": 0.0, "queries": 0.0}
        self._cpu_s = 0.0

    @contextmanager
    def timing(self, work: Literal["learning", "queries"]) -> Iterator[None]:
        """Count the time of the block as this kind of work."""
        wall_s, cpu_s = time.perf_counter(), time.thread_time()
        yield
        self._wall_s[work] += time.perf_counter() - wall_s
        self._cpu_s += time.thread_time() - cpu_s

    def read(self) -> Floats:
        """The values of `CLOCK`."""
        cpu_s, peak_kib = self._cpu_s, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        if self._hosted:
            cpu_s, peak_kib = self._hosted.usage()
        return np.array([*self._wall_s.values(), cpu_s, peak_kib * 1024 / 1e6])
