"""`twins watch`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Executed(StrEnum):
    A = "A"
    E = "E"
    D = "D"


def watch(
    run: Annotated[Path, typer.Argument(metavar="DIR", help="A run's folder.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .gif or an .mp4.")],
    anchor: Annotated[
        str, typer.Option(metavar="NAME", help="Such as material-0000.  [default: the first]")
    ] = "",
    agent: Annotated[str, typer.Option(metavar="NAME", help="[default: the study's first]")] = "",
    condition: Annotated[
        Executed, typer.Option(case_sensitive=False, help="Whose table is shown.")
    ] = Executed.A,
    first: Annotated[
        int | None, typer.Option(min=0, help="The first trial, from 0.  [default: the rule change]")
    ] = None,
    last: Annotated[
        int | None, typer.Option(min=0, help="The last trial.  [default: the stream's last]")
    ] = None,
) -> None:
    """Film an anchor: the table, the command, the force and the twins' beliefs."""
    from ros2_twins.analysis.playback import Playback
    from ros2_twins.bags.outputs import staged
    from ros2_twins.progress import progress
    from ros2_twins.report.film import write_film
    from ros2_twins.study.folder import RunFolder

    playback = Playback(RunFolder(run), anchor, agent, condition)
    slots = playback.slots(first, last)
    with staged(run / "bags", out) as file, progress("Drawing trials", len(slots), lines=4) as step:
        write_film(playback, slots, file, step)
    typer.echo(f"Wrote trials {slots[0]} to {slots[-1]} of {playback.log.truth.anchor} to {out}")
