"""Each graph as a list of nodes. The launch files, the commands and the tests all start here.

Whatever a user typed is checked before any node starts.
"""

from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Any

from ros2_twins.agents.hosted import Hosting
from ros2_twins.errors import UnknownNameError
from ros2_twins.graph.processes import NAMESPACE, NodeSpec
from ros2_twins.graph.topics import CLEAN, FAULTED
from ros2_twins.graph.wires import twin_prefix
from ros2_twins.protocol.conditions import LETTERS, Role
from ros2_twins.robot.kinematics import Arm
from ros2_twins.robot.profile import load_profile
from ros2_twins.study.agent_files import inspect_agents
from ros2_twins.study.file import AgentEntry, Study, load_study
from ros2_twins.study.manifest import RigKind
from ros2_twins.study.passive import read_replayable
from ros2_twins.study.startup import check_robot, check_study


class Mode(StrEnum):
    LOCKSTEP = "lockstep"
    REHEARSAL = "rehearsal"
    HARDWARE = "hardware"

    @property
    def rig(self) -> RigKind:
        """Lock-step gives the records of `twins run`, so either can resume the other's folder."""
        kinds: dict[Mode, RigKind] = {Mode.REHEARSAL: "rehearsal", Mode.HARDWARE: "hardware"}
        return kinds.get(self, "simulation")


def study_graph(
    mode: Mode,
    study: str,
    out: Path,
    *,
    anchors: int | None = None,
    seed: int | None = None,
    robot: str | None = None,
    calibration: str = "",
    deviate: str = "",
    resets: bool = True,
    operator: bool = True,
    namespace: str = NAMESPACE,
) -> list[NodeSpec]:
    """The last node leads: when it exits, the run is over. `operator` is the simulated one."""
    overrides: dict[str, Any] = {"anchors": anchors, "seed": seed, "robot": robot}
    checked = check_study(
        study, out, rig=mode.rig, calibration=calibration, deviate=deviate, **overrides
    )
    resolved, profile = checked.study, checked.profile
    nodes = _rig(mode, study, resolved.robot, operator, namespace)
    joints = Arm(profile.urdf_path, profile.tip_link).joint_names
    lists = {"agents": resolved.agent_names, "controls": resolved.controls, "joints": joints}
    lists |= {"examined": resolved.capabilities.twins, "ablations": resolved.ablations}
    nodes.append(NodeSpec("yoke", {k: ",".join(names) for k, names in lists.items()}, namespace))
    for stream in resolved.streams():
        for agent in stream.agents:
            nodes += _twins(
                agent, stream.condition.twins, resolved.hosting, namespace, timed=resolved.clocks
            )
    lead = {
        "study": study,
        "robot": resolved.robot,
        "anchors": resolved.anchors,
        "seed": resolved.seed,
        "mode": str(mode),
        "out": str(out),
        "calibration": calibration,
        "deviate": deviate,
        "resets": resets,
    }
    return _led_by("experiment", lead, nodes, namespace)


def calibration_graph(mode: Mode, study: str, out: Path, robot: str | None) -> list[NodeSpec]:
    resolved = load_study(study, robot=robot)
    check_robot(resolved, load_profile(resolved.robot), mode.rig)
    lead = {"study": study, "robot": resolved.robot, "mode": str(mode), "out": str(out)}
    return _led_by(
        "calibration", lead, _rig(mode, study, resolved.robot, True, NAMESPACE), NAMESPACE
    )


def replay_graph(
    bag: Path, agent: str, conditions: str, namespace: str = NAMESPACE
) -> list[NodeSpec]:
    inspect_agents(Study(agents=(AgentEntry(use=agent),)))
    passive = replay_conditions(conditions, read_replayable(bag).condition)
    twins = _twins(agent, passive, Hosting(str(Path.cwd())), namespace)
    lead = {"bag": str(bag), "agent": agent, "conditions": conditions}
    return _led_by("replay", lead, twins, namespace)


def injector_graph(
    target: str, source: str, destination: str, settings: dict[str, Any], namespace: str
) -> list[NodeSpec]:
    """The fault injector alone, between two topics of any robot."""
    if target not in (targets := asdict(CLEAN)):
        raise UnknownNameError("target", target, targets)
    parameters = {"channels": [target], "target": target if settings["form"] else "none"}
    remappings = {getattr(CLEAN, target): source, getattr(FAULTED, target): destination}
    given = {name: value for name, value in settings.items() if value not in ("", None)}
    return [NodeSpec("fault_injector", parameters | given, namespace, remappings)]


def replay_conditions(letters: str, stream: str) -> dict[str, Role]:
    """`B, c` on E's stream gives B_E and C_E."""
    conditions = {}
    for letter in letters.upper().replace(" ", "").split(","):
        if letter not in LETTERS:
            raise UnknownNameError("condition", letter, LETTERS)
        conditions[f"{letter}_{stream}"] = LETTERS[letter]
    return conditions


def _rig(mode: Mode, study: str, robot: str, operator: bool, namespace: str) -> list[NodeSpec]:
    """On a robot, the lab's own drivers stand where `tabletop_sim` does."""
    sensor = {"robot": robot, "lockstep": mode is Mode.LOCKSTEP}
    simulated = mode is not Mode.HARDWARE
    parameters: dict[str, dict[str, Any]] = {
        "camera": sensor,
        "proprioception": sensor,
        "force": sensor,
        "fault_injector": {},
        "arm": sensor | {"study": study, "simulated": simulated},
    }
    if simulated:
        parameters["tabletop_sim"] = sensor | {"study": study, "operator": operator}
    return [NodeSpec(kind, values, namespace) for kind, values in parameters.items()]


def _twins(
    agent: str,
    conditions: dict[str, Role],
    hosting: Hosting,
    namespace: str,
    *,
    timed: bool = False,
) -> list[NodeSpec]:
    return [
        NodeSpec(
            "twin",
            {"agent": agent, "timed": timed, **asdict(role), **asdict(hosting)},
            f"{namespace.rstrip('/')}/{twin_prefix(agent, condition)}",
        )
        for condition, role in conditions.items()
    ]


def _led_by(
    kind: str, parameters: dict[str, Any], nodes: list[NodeSpec], namespace: str
) -> list[NodeSpec]:
    names = ",".join(node.full_name for node in nodes)
    return [*nodes, NodeSpec(kind, parameters | {"nodes": names}, namespace)]
