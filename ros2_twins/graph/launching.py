"""Turns a graph into a description for `ros2 launch`. Only the launch files import this."""

import math
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar

from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from launch import LaunchDescription
from ros2_twins.errors import TwinsError
from ros2_twins.graph.description import Mode, study_graph
from ros2_twins.graph.processes import NAMESPACE, NodeSpec, isolated

N = TypeVar("N", int, float)
Arguments = dict[str, tuple[str | None, str]]
"""Each launch argument's default, or None if it must be given, and its description."""

_held = ExitStack()  # a simulation's domain is ours for as long as the launch lasts


def describe(
    arguments: Arguments, graph: Callable[[dict[str, str]], list[NodeSpec]], *, simulated: bool
) -> Any:
    """When any node exits, all the others are stopped."""

    def start(context: Any) -> list[Any]:
        nodes = graph({name: context.launch_configurations[name] for name in arguments})
        environment = _held.enter_context(isolated()) if simulated else {}
        actions = [_action(node, environment) for node in nodes]
        if simulated:
            domain = environment["ROS_DOMAIN_ID"]
            text = f"This simulation is on loopback, in a domain of its own: ROS_DOMAIN_ID={domain}"
            actions.insert(0, LogInfo(msg=text))
        return actions

    declared = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in arguments.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])


def describe_study(mode: Mode) -> Any:
    arguments: Arguments = {
        "study": ("quickstart", "A study file, or a shipped name."),
        "out": (None, "The run's folder. Launch again with the same one to resume."),
        "anchors": ("", "Anchors a family, over the study's."),
        "seed": ("", "The study's seed, over the file's."),
        "robot": ("", "A robot profile, over the study's."),
        "namespace": (NAMESPACE, "The graph's namespace."),
    }
    if mode is not Mode.LOCKSTEP:
        arguments["calibration"] = ("", "The file that `twins calibrate oracles` wrote.")
        arguments["resets"] = ("true", "false if the stations cannot return to rest.")
    if mode is Mode.REHEARSAL:
        arguments["operator"] = ("true", "false to answer the prompts yourself.")

    def graph(given: dict[str, str]) -> list[NodeSpec]:
        return study_graph(
            mode,
            path_of(given["study"]),
            Path(path_of(given["out"])),
            anchors=number(given, "anchors", int),
            seed=number(given, "seed", int),
            robot=path_of(given["robot"]) or None,
            calibration=path_of(given.get("calibration", "")),
            resets=flag(given, "resets"),
            operator=flag(given, "operator"),
            namespace="/" + given["namespace"].strip("/"),
        )

    return describe(arguments, graph, simulated=mode is not Mode.HARDWARE)


def path_of(typed: str) -> str:
    """A shell leaves the `~` in `out:=~/run` as it is."""
    return str(Path(typed).expanduser()) if typed else ""


def flag(given: dict[str, str], name: str) -> bool:
    if (typed := given.get(name, "true").lower()) not in ("true", "false"):
        raise TwinsError(f"{name} must be true or false, not {given[name]!r}")
    return typed == "true"


def number(given: dict[str, str], name: str, kind: type[N]) -> N | None:
    try:
        value = kind(given[name]) if given[name] else None
        if value is not None and not math.isfinite(value):
            raise ValueError
    except ValueError:
        wanted = "a whole number" if kind is int else "a number"
        raise TwinsError(f"{name} must be {wanted}, not {given[name]!r}") from None
    return value


def _action(node: NodeSpec, environment: dict[str, str]) -> Any:
    def on_exit(event: Any, context: Any) -> list[Any]:
        if event.returncode and not context.is_shutdown:
            # Only an exception gives `ros2 launch` an exit status other than 0.
            raise TwinsError(f"{node.full_name} ended with status {event.returncode}; see above")
        return [] if context.is_shutdown else [Shutdown(reason=f"{node.full_name} has ended")]

    return Node(
        package="ros2_twins",
        executable="twins_node",
        exec_name=node.kind,
        arguments=node.arguments(),
        additional_env=environment,
        output="screen",
        on_exit=on_exit,
    )
