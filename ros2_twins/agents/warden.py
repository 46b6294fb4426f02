"""Starts one agent's process, and ends it with all that it started once the run lets go.

The agent cannot be left to do this: it may hang without letting another thread run, die with its
children alive, or start them in sessions of their own. The warden runs none of its code.
"""

import ctypes
import os
import select
import signal
import sys
from contextlib import suppress
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36
_POLL_S = 0.5


def main(pipe: int, lifeline: int) -> None:
    """Exit with the agent's status, or with 128 plus the signal that ended it."""
    if sys.platform == "linux":  # orphans then become our children, however they were started
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    if not (agent := os.fork()):
        os.close(lifeline)
        os.setpgid(0, 0)
        from ros2_twins.agents.host import serve

        serve(pipe)
        return
    os.close(pipe)
    status = _wait(agent, lifeline)
    _end_the_rest(agent)
    os._exit(status if status >= 0 else 128 - status)


def _wait(agent: int, lifeline: int) -> int:
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda *_: os.kill(agent, signal.SIGKILL))
    while not (ended := os.waitpid(agent, os.WNOHANG))[0]:
        ready = select.select([lifeline, woken], [], [], _POLL_S)[0]
        if lifeline in ready:
            os.kill(agent, signal.SIGKILL)
        if woken in ready:
            os.read(woken, 1024)
    return os.waitstatus_to_exitcode(ended[1])


def _end_the_rest(agent: int) -> None:
    with suppress(OSError):
        os.killpg(agent, signal.SIGKILL)
    with suppress(ChildProcessError):
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for stat in Path("/proc").glob("[0-9]*/stat"):
                    with suppress(OSError):
                        if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                            os.kill(int(stat.parent.name), signal.SIGKILL)
                os.wait()


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
