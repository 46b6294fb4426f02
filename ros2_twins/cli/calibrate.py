"""`twins calibrate oracles`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(help="Teach the table's poses, and measure its oracles.", no_args_is_help=True)


@app.command()
def oracles(
    study: Annotated[str, typer.Argument(help="A study file, or a shipped name.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The calibration, as JSON.")],
    robot: Annotated[str | None, typer.Option(help="A robot profile, over the study's.")] = None,
    simulated: Annotated[
        bool, typer.Option("--simulated", help="Measure the simulated table, as a trial run.")
    ] = False,
) -> None:
    """Measure every cartridge with the arm, once it is enabled. Run it again to resume."""
    from contextlib import ExitStack

    from ros2_twins.graph.description import Mode, calibration_graph
    from ros2_twins.graph.processes import first_exit, isolated, running

    nodes = calibration_graph(Mode.LOCKSTEP if simulated else Mode.HARDWARE, study, out, robot)
    with ExitStack() as stack:
        environment = stack.enter_context(isolated()) if simulated else {}
        name, status = first_exit(stack.enter_context(running(nodes, environment)))
    if status or name != nodes[-1].full_name:
        typer.echo(f"twins: {name} ended early; run the same command to resume.", err=True)
        raise typer.Exit(2)
