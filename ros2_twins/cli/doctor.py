"""`twins doctor`, `twins check-agent` and `twins check-family`."""

from collections.abc import Iterable
from typing import Annotated

import typer

from ros2_twins.errors import TwinsError
from ros2_twins.findings import Finding


def doctor(
    robot: Annotated[str, typer.Argument(help="A robot profile, or a shipped name such as ur3e.")],
    study: Annotated[
        str | None, typer.Option(help="Check this study's commands, and not the default ones.")
    ] = None,
    seconds: Annotated[
        float, typer.Option(metavar="N", help="How long to listen, from 2 to 600.")
    ] = 5,
    offline: Annotated[
        bool, typer.Option("--offline", help="Check only the profile. This needs no ROS.")
    ] = False,
) -> None:
    """Check that a robot is ready, without moving it. The exit status is 1 if a check fails."""
    from ros2_twins.robot.driver_checks import check_drivers
    from ros2_twins.robot.profile import load_profile
    from ros2_twins.ros.rclpy_context import ros_context
    from ros2_twins.study.loading import load_study
    from ros2_twins.study.manifest import with_parts
    from ros2_twins.study.robot_checks import check_robot
    from ros2_twins.study.switched_checks import check_switched

    if not 2 <= seconds <= 600:
        raise TwinsError(f"--seconds must be from 2 to 600, not {seconds:g}")
    profile = load_profile(robot)
    loaded = with_parts(load_study(study), profile, "hardware") if study else None
    failures = show(check_robot(profile, loaded)) + show(check_switched(profile))
    if not offline:
        with ros_context([]):
            from ros2_twins.ros.listener import listening

            typer.echo(f"Listening to the drivers for {seconds:g} s.", err=True)
            with listening(profile) as listener:
                listener.discover(*profile.topics.model_dump())
                survey = listener.survey(seconds)
        failures += show(check_drivers(profile, survey))
    if failures:
        typer.echo(f"Not ready: {failures} failed.")
        raise typer.Exit(1)
    typer.echo("No check failed." + " The drivers were not checked." * offline)


def show(findings: Iterable[Finding]) -> int:
    """Print each finding as it comes. Returns how many failed."""
    failures = 0
    for finding in findings:
        typer.echo(str(finding))
        failures += finding.level == "FAIL"
    return failures


def check_agent(
    agent: Annotated[
        str,
        typer.Argument(help="module:Class, ws://HOST:PORT, a shipped name, or one in the study."),
    ],
    study: Annotated[
        str | None, typer.Option(help="Use this study's commands, first family and settings.")
    ] = None,
    raw: Annotated[bool, typer.Option("--raw", help="Give it frames and traces too.")] = False,
) -> None:
    """Check an agent's answers, seeding, queries and snapshots. The exit status is 1 on failure."""
    from ros2_twins.agents.entry import AgentEntry
    from ros2_twins.agents.names import agent_name
    from ros2_twins.agents.registry import agent_factory
    from ros2_twins.robot.profile import load_profile
    from ros2_twins.study import agent_checks
    from ros2_twins.study.anchor import simulator_for
    from ros2_twins.study.file import Study
    from ros2_twins.study.loading import load_study

    resolved, name = load_study(study) if study else Study(), agent_name(agent)
    entry = resolved.agent(name) if name in resolved.agent_names else AgentEntry.of(name)
    changes = {"patience_s": 0} | ({"observation": "raw"} if raw else {})
    factory = agent_factory(entry := entry.model_copy(update=changes), resolved.hosting)
    simulator, facts = simulator_for(resolved, load_profile(resolved.robot)), resolved.facts()
    trials = agent_checks.sample_trials(simulator, facts, resolved.families[0], raw=entry.raw)
    if show(agent_checks.check_agent(factory, facts, trials, deterministic=entry.deterministic)):
        typer.echo("Mend this and check again; any later checks were not run.")
        raise typer.Exit(1)
    typer.echo("No check failed.")


def check_family(
    family: Annotated[str, typer.Argument(help="module:Class, or an installed or shipped name.")],
    study: Annotated[
        str | None, typer.Option(help="Use this study's commands, changes, robot and folder.")
    ] = None,
) -> None:
    """Check a family's worlds, and simulate some of them. The exit status is 1 on failure."""
    from ros2_twins.study import family_checks
    from ros2_twins.study.loading import load_for_family
    from ros2_twins.worlds.world import Change

    loaded = load_for_family(study or {"changes": list(Change)}, family)
    if show(family_checks.check_family(loaded)):
        typer.echo("Mend this and check again; any later checks were not run.")
        raise typer.Exit(1)
    typer.echo("No check failed.")
