"""The `twins` command: argument parsing and printing only.

Commands import what they need when they run, so that `twins --help` stays quick.
"""

import atexit
import errno
import gc
import io
import sys

import typer

from ros2_twins.cli import (
    bag,
    calibrate,
    check_agent,
    doctor,
    estimate,
    lock,
    phi,
    plan,
    replay,
    replicate,
    run,
    teach,
    watch,
)
from ros2_twins.errors import TwinsError

app = typer.Typer(
    help="Run and analyse the Perceptual Twins Benchmark.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(run.run)
app.command()(run.analyze)
app.command()(watch.watch)
app.command()(plan.plan)
app.command()(lock.lock)
app.command()(estimate.estimate)
app.command()(phi.phi)
app.command()(replay.replay)
app.command()(check_agent.check_agent)
app.command()(doctor.doctor)
calibrate.app.command("table")(teach.teach)
app.add_typer(bag.app, name="bag")
app.add_typer(calibrate.app, name="calibrate")
app.add_typer(replicate.app, name="replicate")


def main() -> None:
    """Run the command line. A user's mistake gives one message and exit status 2."""
    # Most objects come from imports and last to the end, so searching them is wasted time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal without τ still gets the numbers
    try:
        app(prog_name="twins")
    except TwinsError as error:
        _fail(str(error))
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        fix = "; free some space and run the command again" if full else ""
        _fail(f"{where}{error.strerror or error}{fix}")


def _fail(message: str) -> None:
    typer.echo(f"twins: error: {message}", err=True)
    sys.exit(2)
