"""Progress on standard error: a bar on a terminal, and a few plain lines in a log."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TimeElapsedColumn,
    TimeRemainingColumn,
)


@contextmanager
def progress(
    what: str, total: int, done: int = 0, lines: int = 20, *, quiet: bool = False
) -> Iterator[Callable[[], None]]:
    """Yield a function to call as each of the `total` steps ends."""
    if not quiet and sys.__stderr__ and sys.__stderr__.isatty():
        columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TimeRemainingColumn()
        with Progress(
            what,
            *columns,
            console=Console(file=sys.__stderr__),  # the bar is drawn with escape codes
            speed_estimate_period=600,
            redirect_stdout=False,
            redirect_stderr=False,
        ) as bar:
            task = bar.add_task(what, total=total, completed=done)
            yield lambda: bar.advance(task)
        return

    steps, every = count(done + 1), -(-total // lines)

    def advance() -> None:
        if not quiet and ((step := next(steps)) % every == 0 or step == total):
            print(f"{what} {step}/{total}", file=sys.stderr, flush=True)

    yield advance
