"""Records anchors on the workers of a Dask scheduler, which share no files with this process."""

import logging
import pickle
import platform
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from ros2_twins.errors import ComputerError, TwinsError
from ros2_twins.protocol.truth import Assignment
from ros2_twins.robot.profile import Profile
from ros2_twins.study.cluster_files import pack_inputs, unpack
from ros2_twins.study.cluster_versions import (
    differing_libraries,
    guarded,
    inspector,
    require_python,
)
from ros2_twins.study.file import Study
from ros2_twins.study.folder import RunFolder

try:
    from distributed import Client, Future, KilledWorker, wait

    from ros2_twins.study.cluster_task import RunInputs
except ImportError as error:
    raise TwinsError(
        f"--cluster needs Dask ({error}); in the checkout, run `pip install '.[cluster]'`"
    ) from None

_CONNECT_S = 8
_POLL_S = 1.0


class _Client(Client):
    def __del__(self) -> None:
        """After a malformed address, Dask's finaliser would hang and then print a traceback."""


class Cluster:
    """A Dask scheduler whose workers record anchors. `connected` makes one."""

    def __init__(
        self,
        client: Client,
        address: str,
        profile: Profile,
        inputs: bytes,
        say: Callable[[str], None],
    ) -> None:
        self.address = address
        self._client, self._profile, self._inputs, self._say = client, profile, inputs, say
        self._checked: set[str] = set()
        self._said: set[str] = set()

    def record(
        self, folder: RunFolder, jobs: int, scratch: Path
    ) -> Generator[Assignment, None, None]:
        """Yield each unfinished anchor once its bags are in `scratch / anchor`.

        Only one anchor a worker is handed out at a time. So finished bags cannot pile up in the
        cluster's memory, and a worker's death is not held against anchors that only waited.
        """
        hashes = folder.manifest.robot_sha256, folder.manifest.agents_sha256
        order = pickle.dumps(RunInputs(folder.study, self._profile, self._inputs, *hashes))
        todo, task = deque(folder.unfinished()), guarded()
        running: dict[Future[Any], Assignment] = {}

        def hand_out(limit: int) -> None:
            while todo and len(running) < limit:
                anchor = todo.popleft()
                key = f"twins-{anchor.anchor}-{uuid4().hex}"
                running[self._client.submit(task, order, pickle.dumps(anchor), key=key)] = anchor

        while todo or running:
            with self._talking():
                limit = min(jobs, self._wait_for_workers())
                hand_out(limit)
                with suppress(TimeoutError):
                    wait(list(running), _POLL_S, return_when="FIRST_COMPLETED")
                if not (future := next((f for f in running if f.done()), None)):
                    continue
                assignment = running.pop(future)
                hand_out(limit)
                bags = _bags(future, assignment)
            unpack(bags, scratch / assignment.anchor)
            yield assignment

    def check_workers(self) -> int:
        """Refuse any new worker that runs other code. Returns how many workers there are."""
        with self._talking():
            threads = self._client.nthreads()
            if new := sorted(threads.keys() - self._checked):
                # One that has just died gives no answer, and is no reason to stop.
                ask = partial(self._client.run, workers=new, on_error="ignore")
                for worker, python in ask(platform.python_version).items():
                    require_python(worker, python)
                for worker, (problem, libraries) in ask(inspector()).items():
                    if problem:
                        raise ComputerError(problem)
                    self._caution(worker, differing_libraries(libraries))
                    if threads[worker] > 1:
                        self._caution(
                            worker,
                            "has several threads, and can use only one; to use every core, start "
                            "workers with --nworkers N --nthreads 1",
                        )
                self._checked.update(new)
        return len(threads)

    def _wait_for_workers(self) -> int:
        if not (workers := self.check_workers()):
            self._say(f"Waiting for workers: the scheduler at {self.address} has none.")
            while not (workers := self.check_workers()):
                time.sleep(_POLL_S)
        return workers

    def _caution(self, worker: str, what: str) -> None:
        """Once, since a hundred workers may be alike."""
        if what and what not in self._said:
            self._said.add(what)
            self._say(f"Caution: the worker {worker} {what}.")

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, OSError | CancelledError):
                raise
            raise ComputerError(
                f"the connection to the Dask scheduler at {self.address} was lost; start the "
                "scheduler again"
            ) from None


@contextmanager
def connected(
    address: str, study: Study, profile: Profile, say: Callable[[str], None]
) -> Iterator[Cluster]:
    """Leaving the block cancels this client's tasks, and so does the death of this process."""
    if not address.strip():
        raise TwinsError("--cluster is empty; give a scheduler's address, such as tcp://host:8786")
    inputs = pack_inputs(study, profile)
    with _quiet():
        try:
            client: Client = _Client(  # type: ignore[no-untyped-call]
                address.strip(), timeout=_CONNECT_S, set_as_default=False
            )
        except Exception as error:  # Each kind of wrong address raises another type.
            cause = str(error.__cause__ or error).rpartition(">: ")[2] or "no answer"
            raise TwinsError(
                f"cannot reach a Dask scheduler at {address} ({cause}); give the address that "
                "`dask scheduler` prints, such as tcp://host:8786, or leave out --cluster"
            ) from None
        try:
            cluster = Cluster(client, address, profile, inputs, say)
            cluster.check_workers()
            with client.as_current():
                yield cluster
        finally:
            with suppress(OSError):
                client.close(timeout=_CONNECT_S)


def _bags(future: "Future[Any]", assignment: Assignment) -> bytes:
    try:
        answer: bytes | str = future.result()
    except KilledWorker as error:
        raise ComputerError(
            f"every worker that was given the anchor {assignment.anchor} died, the last being "
            f"{error.last_worker.address}; see its log, and if memory ran out raise --memory-limit"
        ) from None
    future.release()
    if isinstance(answer, str):
        raise ComputerError(answer)
    return answer


@contextmanager
def _quiet() -> Iterator[None]:
    """Dask logs tracebacks for what is reported here in one message."""
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="distributed")
            yield
    finally:
        logging.disable(logging.NOTSET)
