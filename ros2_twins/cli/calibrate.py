"""`twins calibrate oracles`."""

from pathlib import Path
from typing import Annotated

import typer

from ros2_twins.errors import TwinsError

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
    from ros2_twins.keys import Keys
    from ros2_twins.ros.graphs import calibration_graph
    from ros2_twins.study.anchor import simulator_for
    from ros2_twins.study.calibration import calibrate
    from ros2_twins.study.startup import load_with_robot

    if simulated:
        loaded, profile = load_with_robot(study, robot, "simulation")
        keys = Keys(loaded.seed, "calibration")
        runner = simulator_for(loaded, profile).runner(keys, loaded.disturbances)
        calibrate(runner, loaded, profile, "simulation", out, typer.echo)
        return
    nodes = calibration_graph(study, out, robot)
    try:
        from ros2_twins.ros.launching import launch
    except ImportError as error:
        raise TwinsError(f"this needs ROS 2 ({error}); source its setup.bash first") from None
    if launch(nodes):
        raise TwinsError("the calibration ended early; run the same command to resume")
