"""Worker processes that use one thread each and never outlive their parent."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection

import cv2
from threadpoolctl import threadpool_limits

from ros2_twins.errors import TwinsError


class WorkerError(TwinsError):
    """Workers, here or on a cluster, cannot record an anchor. It is never a learner's failure."""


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
    except BaseException:
        held.close()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
        held.close()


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
