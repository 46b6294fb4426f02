"""A stand-in for an agent that lives in another process, which can be ended if it hangs."""

import os
import signal
import subprocess
import sys
import weakref
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from multiprocessing import Pipe
from typing import Any

from ros2_twins.trial import Command, Facts, Floats, Look, Record

_START_S = 300.0  # for the imports, which a cold disk makes slow
# More threads would change the order of sums, and with it the last bits of a result.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class AgentError(Exception):
    """The agent raised, hung or ended its process."""


@dataclass(frozen=True)
class Hosting:
    """Where the agent's module is looked for first, and how long one call may take."""

    folder: str = ""
    timeout_s: float = 30.0


class _Process:
    """It serves one agent at a time, and ends when this process does."""

    def __init__(self, reference: str, folder: str) -> None:
        self._pipe, theirs = Pipe()
        lifeline, self._held = Pipe(duplex=False)
        ends = theirs.fileno(), lifeline.fileno()
        with theirs, lifeline:
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", "ros2_twins.agents.host", *map(str, ends)],
                stdin=subprocess.DEVNULL,
                pass_fds=ends,
                env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,  # Ctrl-C must not pass for the agent's failure
            )
        try:
            self.digest: str = self.call("load", (reference, folder), _START_S)
        except AgentError:
            self.end()
            raise

    @property
    def alive(self) -> bool:
        return self._child.poll() is None

    def call(self, method: str, arguments: tuple[Any, ...], timeout_s: float) -> Any:
        try:
            self._pipe.send((method, arguments))
            # Short waits are counted, and not the clock, so that a suspended run is no hang.
            if not any(self._pipe.poll(timeout_s / 20) for _ in range(20)):
                self.end()
                raise AgentError(
                    f"{method} gave no answer in {timeout_s:g} s; if it is only slow, raise the "
                    "study's agent_timeout_s"
                )
            failure, value = self._pipe.recv()
        except (EOFError, OSError):
            raise AgentError(f"its process ended in {method}, with status {self.end()}") from None
        if failure:
            raise AgentError(failure)
        return value

    def end(self) -> int:
        if self._child.returncode is None:
            os.killpg(self._child.pid, signal.SIGKILL)
        return self._child.wait()


# Importing a framework takes seconds, so a process is kept for the next twin.
_idle: dict[tuple[str, str], list[_Process]] = defaultdict(list)


def _lease(owner: object, reference: str, hosting: Hosting) -> _Process:
    idle = _idle[reference, hosting.folder]
    while idle and not idle[-1].alive:
        idle.pop()
    process = idle.pop() if idle else _Process(reference, hosting.folder)
    weakref.finalize(owner, idle.append, process)
    return process


def source_digest(reference: str, hosting: Hosting) -> str:
    process = _Process(reference, hosting.folder)
    process.end()
    return process.digest


@dataclass(frozen=True, eq=False)
class _Handle:
    """The snapshot itself stays with the agent, so it need not be picklable."""

    number: int


class Hosted:
    """An `Agent`, with those optional methods that the real one has."""

    def __init__(self, reference: str, hosting: Hosting, facts: Facts, seed: int) -> None:
        self._call = partial(_lease(self, reference, hosting).call, timeout_s=hosting.timeout_s)
        self._forgotten: list[int] = []
        call = self._call
        for method in call("build", (facts, seed)):
            setattr(self, method, lambda *arguments, name=method: call(name, arguments))

    def see(self, look: Look) -> None:
        self._call("see", (look,))

    def tag(self, command: Command) -> None:
        self._call("tag", (command,))

    def learn(self, record: Record) -> None:
        self._call("learn", (record,))

    def predict(self, look: Look, commands: Sequence[Command]) -> Floats:
        answer: Floats = self._call("predict", (look, commands))
        return answer

    def snapshot(self) -> _Handle:
        forgotten = [self._forgotten.pop() for _ in range(len(self._forgotten))]
        handle = _Handle(self._call("snapshot", (forgotten,)))
        weakref.finalize(handle, self._forgotten.append, handle.number)
        return handle

    def restore(self, state: _Handle) -> None:
        self._call("restore", (state.number,))

    def usage(self) -> tuple[float, int]:
        """The process's CPU seconds since this agent was built, and its peak memory in KiB."""
        usage: tuple[float, int] = self._call("usage", ())
        return usage
