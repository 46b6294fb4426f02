"""From the text of a launch file's arguments to its graph."""

import math
from pathlib import Path
from typing import TypeVar

from ros2_twins.agents.names import agent_name
from ros2_twins.errors import TwinsError, UnknownNameError
from ros2_twins.ros.graphs import Mode, injector_graph, replay_graph, study_graph
from ros2_twins.ros.launch_arguments import ARGUMENTS
from ros2_twins.ros.processes import NodeSpec

N = TypeVar("N", int, float)


def graph_of(launch: str, typed: dict[str, str]) -> list[NodeSpec]:
    """The nodes of the launch file of that name. Raises `TwinsError` for a bad argument."""
    for name in typed.keys() - ARGUMENTS[launch].keys():
        # `ros2 launch` would ignore it, and `seeed:=7` would quietly run seed 0.
        raise UnknownNameError("argument", name, ARGUMENTS[launch])
    given = {
        name: typed.get(name, default) or "" for name, (default, _) in ARGUMENTS[launch].items()
    }
    namespace = "/" + given["namespace"].strip("/")
    if launch == "replay":
        bag = Path(_path(given["bag"]))
        return replay_graph(bag, agent_name(given["agent"]), given["conditions"], namespace)
    if launch == "fault_injector":
        settings = {
            "form": given["form"].lower(),
            "joint": given["joint"],
            "size": _number(given, "size", float),
            "column": _number(given, "column", int),
            "seed": _number(given, "seed", int),
            "best_effort": _flag(given, "best_effort"),
        }
        target = given["target"].lower()
        return injector_graph(target, given["input"], given["output"], settings, namespace)
    return study_graph(
        Mode.LOCKSTEP if launch == "sim" else Mode(launch),
        _path(given["study"]),
        Path(_path(given["out"])),
        anchors=_number(given, "anchors", int),
        seed=_number(given, "seed", int),
        robot=_path(given["robot"]) or None,
        calibration=_path(given.get("calibration", "")),
        deviate=given["deviate"],
        resets=_flag(given, "resets"),
        operator=_flag(given, "operator"),
        namespace=namespace,
    )


def _path(typed: str) -> str:
    """A shell leaves the `~` in `out:=~/run` as it is."""
    return str(Path(typed).expanduser()) if typed else ""


def _flag(given: dict[str, str], name: str) -> bool:
    if (typed := given.get(name, "true").lower()) not in ("true", "false"):
        raise TwinsError(f"{name} must be true or false, not {given[name]!r}")
    return typed == "true"


def _number(given: dict[str, str], name: str, kind: type[N]) -> N | None:
    try:
        value = kind(given[name]) if given[name] else None
        if value is not None and not math.isfinite(value):
            raise ValueError
    except ValueError:
        wanted = "a whole number" if kind is int else "a number"
        raise TwinsError(f"{name} must be {wanted}, not {given[name]!r}") from None
    return value
