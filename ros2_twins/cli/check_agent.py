"""`twins check-agent`."""

from typing import Annotated

import typer

from ros2_twins.cli.doctor import show


def check_agent(
    agent: Annotated[
        str, typer.Argument(help="module:Class, an entry point's name, or a shipped name.")
    ],
    study: Annotated[
        str | None, typer.Option(help="Use this study's commands, first family and agent_folder.")
    ] = None,
) -> None:
    """Check an agent's answers, seeding, queries and snapshots. The exit status is 1 on failure."""
    from ros2_twins.agents.names import agent_name
    from ros2_twins.agents.registry import agent_factory
    from ros2_twins.robot.profile import load_profile
    from ros2_twins.study import agent_checks
    from ros2_twins.study.anchor import simulator_for
    from ros2_twins.study.file import Study, load_study

    resolved = load_study(study) if study else Study()
    factory = agent_factory(agent_name(agent), resolved.hosting)
    simulator, facts = simulator_for(resolved, load_profile(resolved.robot)), resolved.facts()
    trials = agent_checks.sample_trials(simulator, facts, resolved.families[0])
    if show(agent_checks.check_agent(factory, facts, trials)):
        typer.echo("Mend this and check again; any later checks were not run.")
        raise typer.Exit(1)
    typer.echo("No check failed.")
