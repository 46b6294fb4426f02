"""The process in which a user's agent runs. `hosted` starts it, and is its only caller."""

import hashlib
import inspect
import os
import resource
import signal
import sys
import threading
import time
import traceback
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from multiprocessing.connection import Connection
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from ros2_twins.trial import Facts, Option, Situation

_REQUIRED = ("see", "tag", "learn", "predict", "snapshot", "restore")
_ARRAYS = ("predict", "uncertainty", "latents")
_OPTIONAL = ("uncertainty", "latents", "resources", "decide")


class _Host:
    _agent: Any

    def __init__(self) -> None:
        self._states: dict[int, Any] = {}
        self._numbers = count()

    def load(self, reference: str, folder: str) -> str:
        sys.path[:0] = filter(None, [folder, str(Path.cwd())])
        self._factory = resolve_name(reference)
        if inspect.isclass(self._factory):
            _require_methods(self._factory)
        file = sys.modules[reference.partition(":")[0]].__file__
        return hashlib.sha256(Path(file).read_bytes() if file else b"").hexdigest()

    def build(self, facts: Facts, seed: int) -> list[str]:
        self._states, self._agent = {}, None
        self._agent = self._factory(facts, seed)
        _require_methods(self._agent)
        self._born_s = time.process_time()
        return [method for method in _OPTIONAL if hasattr(self._agent, method)]

    def snapshot(self, forgotten: list[int]) -> int:
        for number in forgotten:
            del self._states[number]
        self._states[number := next(self._numbers)] = self._agent.snapshot()
        return number

    def restore(self, number: int) -> None:
        self._agent.restore(self._states[number])

    def usage(self) -> tuple[float, int]:
        peak_kib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return time.process_time() - self._born_s, peak_kib

    def resources(self) -> dict[str, float] | None:
        """Plain numbers, since the other end may be unable to import the agent's types."""
        declared = self._agent.resources()
        if not isinstance(declared, Mapping):
            return None
        return {str(name): float(value) for name, value in declared.items()}

    def decide(self, situation: Situation) -> Option | None:
        chosen = self._agent.decide(situation)
        return next((option for option in situation.options if option == chosen), None)

    def serve(self, method: str, arguments: tuple[Any, ...]) -> Any:
        if hasattr(self, method):
            return getattr(self, method)(*arguments)
        value = getattr(self._agent, method)(*arguments)
        return np.asarray(value, dtype=float) if method in _ARRAYS else None


def _require_methods(agent: object) -> None:
    if missing := [method for method in _REQUIRED if not hasattr(agent, method)]:
        raise TypeError(f"an agent needs the methods {', '.join(missing)}")


def _described(error: BaseException) -> str:
    """With the last line that ran in the file where the call entered the agent's code."""
    ours = (__file__, inspect.getfile(resolve_name), "<frozen", f"{os.sep}importlib{os.sep}")
    stack = traceback.extract_tb(error.__traceback__)
    frames = [frame for frame in stack if not any(part in frame.filename for part in ours)]
    lines = [frame.lineno for frame in frames if frame.filename == frames[0].filename]
    where = f" ({Path(frames[0].filename).name}, line {lines[-1]})" if frames else ""
    return f"{type(error).__name__}: {str(error)[:1000]}{where}"


def main(pipe: Connection, lifeline: Connection) -> None:
    def end_when_cut() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os.killpg(0, signal.SIGKILL)  # with anything that the agent started

    threading.Thread(target=end_when_cut, daemon=True).start()
    host = _Host()
    with suppress(EOFError, OSError):
        while True:
            method, arguments = pipe.recv()
            try:
                reply = "", host.serve(method, arguments)
            except BaseException as error:  # `sys.exit` too
                reply = _described(error), None
            sys.stdout.flush()
            pipe.send(reply)


if __name__ == "__main__":
    main(Connection(int(sys.argv[1])), Connection(int(sys.argv[2]), writable=False))
