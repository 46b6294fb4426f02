"""Holds a cluster's workers to the client's code.

The inner functions travel by value and take only plain arguments. So the scheduler needs no
ros2_twins, and a worker with another version, or with none, can still say so.
"""

import platform
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from ros2_twins import __version__
from ros2_twins.errors import ComputerError
from ros2_twins.study.code import code_digest, library_versions


def require_python(worker: str, theirs: str) -> None:
    """Check it first: a function that travels by value can crash another Python."""
    if theirs.split(".")[:2] != (ours := platform.python_version()).split(".")[:2]:
        raise ComputerError(
            f"the worker {worker} runs Python {theirs}, and this machine {ours}; Dask needs the "
            "same minor version everywhere"
        )


def inspector() -> Callable[[Any], tuple[str, dict[str, str]]]:
    """A function that says what is wrong with its Dask worker, if anything, and what it runs on."""
    version, digest = __version__, code_digest()

    def inspect(dask_worker: Any) -> tuple[str, dict[str, str]]:
        found = ""
        try:
            if (theirs := resolve_name("ros2_twins:__version__")) != version:
                found = f"has ros2_twins {theirs}"
            elif (
                theirs := (code := resolve_name("ros2_twins.study.code:")).code_digest()
            ) != digest:
                found = f"has another version of the code of ros2_twins {version} ({theirs[:8]})"
            else:
                return "", code.library_versions() | {"processor": platform.machine()}
        except (ImportError, AttributeError) as error:
            found = f"cannot import this version of ros2_twins ({error})"
        return (
            f"the worker {dask_worker.address} {found}, and this machine has {version} "
            f"({digest[:8]}); install the same version there, and restart the worker"
        ), {}

    return inspect


def guarded() -> Callable[[bytes, bytes], bytes | str]:
    """`cluster_task.record`, behind the same check: Dask may give it to a worker just joined."""
    inspect = inspector()

    def task(order: bytes, assignment: bytes) -> bytes | str:
        worker = resolve_name("distributed:get_worker")()
        if problem := inspect(worker)[0]:
            return problem
        try:
            answer = resolve_name("ros2_twins.study.cluster_task:record")(order, assignment)
        except ImportError as error:
            answer = f"{error}; install ros2_twins there with its dependencies"
        return answer if isinstance(answer, bytes) else f"on the worker {worker.address}: {answer}"

    return task


def differing_libraries(theirs: dict[str, str]) -> str:
    """A phrase on how a worker's versions differ from ours, or nothing."""
    ours = library_versions() | {"processor": platform.machine()}
    differences = [
        f"{name} {theirs[name]} (here {ours[name]})"
        for name in ours
        if theirs.get(name, ours[name]) != ours[name]
    ]
    if not differences:
        return ""
    return f"has {', '.join(differences)}, so its results may differ from a local run's"
