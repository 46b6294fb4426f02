"""Worker processes that use one thread each and never outlive their parent."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any

import cv2
from threadpoolctl import threadpool_limits

from ros2_twins.errors import ComputerError


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def worker_pool(jobs: int) -> Iterator[ProcessPoolExecutor]:
    """Leaving the block ends the workers at once, and so does the death of this process.

    Each worker watches a pipe that only this process can write to, and exits when it closes.
    """
    context = multiprocessing.get_context("spawn")
    lifeline, held = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(jobs, context, initializer=_start, initargs=(lifeline,))
    try:
        yield pool
    except BrokenProcessPool:
        raise ComputerError(
            "a worker process died, perhaps for lack of memory; try fewer --jobs"
        ) from None
    except BaseException:
        held.close()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
        held.close()


@contextmanager
def spread(jobs: int, items: int) -> Iterator[Callable[..., Iterator[Any]]]:
    """Yields a `map` that gives the same results with any number of jobs."""
    if jobs < 2:
        with threadpool_limits(1):
            yield map
        return
    with worker_pool(jobs) as pool:

        def mapped(work: Callable[[Any], Any], given: Iterable[Any]) -> Iterator[Any]:
            size = 1 + items // (50 * jobs)  # `work` is sent anew with each chunk
            with interrupts_held():
                return pool.map(work, given, chunksize=size)

        yield mapped


@contextmanager
def interrupts_held() -> Iterator[None]:
    """Workers started in this block never hear Ctrl-C, not even while they import."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)


def _start(lifeline: Connection) -> None:
    def exit_when_cut() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    threading.Thread(target=exit_when_cut, daemon=True).start()
    use_one_thread()


def use_one_thread() -> None:
    """More threads would change the order of sums, and with it the last bits of a result."""
    import scipy.linalg  # noqa: F401  (it brings its own BLAS, which must be loaded to be limited)

    threadpool_limits(1)
    cv2.setNumThreads(1)
