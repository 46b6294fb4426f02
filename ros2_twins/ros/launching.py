"""Starts a graph through ROS's own launch system.

`ros2 launch` runs on the system's Python, which need not have our dependencies. So this imports
none, and asks `twins_node`, which runs on the Python that built the package, for the graph.
"""

import json
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import Any

from launch.actions import DeclareLaunchArgument, ExecuteProcess, LogInfo, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.substitutions import ExecutableInPackage

from launch import LaunchDescription, LaunchService
from ros2_twins import shipped
from ros2_twins.errors import TwinsError
from ros2_twins.ros import topics
from ros2_twins.ros.launch_arguments import ARGUMENTS, SIMULATED
from ros2_twins.ros.processes import NAMESPACE, NodeSpec, isolated, tether

_held = ExitStack()  # a simulation's domain is ours for as long as the launch lasts


def describe(launch: str) -> Any:
    """The `LaunchDescription` of one of our launch files. An essential node's exit stops all."""

    def start(context: Any) -> list[Any]:
        environment = _held.enter_context(isolated()) if launch in SIMULATED else {}
        program = [ExecutableInPackage("twins_node", "ros2_twins").perform(context)]
        actions = [_action(program, node, environment) for node in _graph(program, launch, context)]
        if environment:
            domain = environment["ROS_DOMAIN_ID"]
            text = f"This simulation is on loopback, in a domain of its own: ROS_DOMAIN_ID={domain}"
            actions.insert(0, LogInfo(msg=text))
        return actions

    return _description(launch, start)


def describe_view() -> Any:
    """The `LaunchDescription` of RViz, which shows the live graph or else a bag.

    Of a bag, only the pictures and the signals are played, on loopback in a domain of their own.
    """

    def start(context: Any) -> list[Any]:
        _graph([ExecutableInPackage("twins_node", "ros2_twins").perform(context)], "view", context)
        given = context.launch_configurations
        bag = given["bag"] and str(Path(given["bag"]).expanduser().absolute())
        namespace = NAMESPACE if bag else f"/{given['namespace']}"
        view = str(PurePosixPath("/", namespace.strip("/"), topics.VIEW))
        remappings = [("/tf", f"{view}/tf"), ("/tf_static", f"{view}/tf_static")]
        environment, players = {}, []
        if bag:
            environment = _held.enter_context(isolated())
            remappings.append((f"{view}/image", f"{NAMESPACE}/raw/image"))
            command = ["ros2", "bag", "play", bag, "--rate", given["rate"]]
            command += ["--regex", f"^{NAMESPACE}/(view|raw)/"]
            players.append(ExecuteProcess(cmd=command, additional_env=environment, output="screen"))
        rviz = Node(
            package="rviz2",
            executable="rviz2",
            namespace=view,
            arguments=["-d", str(shipped.ROOT / "config" / "view" / "twins.rviz")],
            remappings=remappings,
            additional_env=environment,
            output="screen",
            on_exit=[Shutdown(reason="RViz was closed")],
        )
        return [rviz, *players]

    return _description("view", start)


def _description(launch: str, start: Callable[[Any], list[Any]]) -> Any:
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in ARGUMENTS[launch].items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])


def launch(nodes: list[NodeSpec]) -> int:
    """Run a graph on this Python until an essential node exits. Returns 0 if none failed."""
    service, program = LaunchService(), [sys.executable, "-m", "ros2_twins.ros"]
    service.include_launch_description(LaunchDescription([_action(program, n, {}) for n in nodes]))
    return int(service.run())


def _graph(program: list[str], launch: str, context: Any) -> list[NodeSpec]:
    names = set(ARGUMENTS[launch])
    # Misspelt arguments are passed on, to be refused, unless they may be an including file's.
    if "ros2_twins" in sys.argv and f"{launch}.launch.py" in sys.argv:
        names |= {word.partition(":=")[0] for word in context.argv}
    given = {name: context.launch_configurations[name] for name in names}
    command = [*program, "--graph", launch, json.dumps(given)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise TwinsError(done.stderr.strip().removeprefix("twins: error: "))
    return [NodeSpec(**node) for node in json.loads(done.stdout)]


def _action(program: list[str], node: NodeSpec, environment: dict[str, str]) -> Any:
    def on_exit(event: Any, context: Any) -> list[Any]:
        if not node.essential:
            news = LogInfo(msg=f"{node.full_name} has ended; the run goes on without it")
            return [] if context.is_shutdown else [news]
        if event.returncode and not context.is_shutdown:
            # Only an exception gives `ros2 launch` an exit status other than 0.
            raise TwinsError(f"{node.full_name} ended with status {event.returncode}; see above")
        return [] if context.is_shutdown else [Shutdown(reason=f"{node.full_name} has ended")]

    return Node(
        executable=program[0],
        exec_name=node.kind,
        arguments=[*program[1:], *node.arguments()],
        additional_env=environment | tether(),
        # The default, 5 s, is too short for the nodes to leave DDS on a busy computer.
        sigterm_timeout="20",
        output="screen",
        on_exit=on_exit,
    )
