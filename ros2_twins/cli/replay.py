"""`twins replay`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Condition(StrEnum):
    B = "B"
    C = "C"


def replay(
    bag: Annotated[Path, typer.Argument(help="One of the folders under a run's bags/.")],
    agent: Annotated[str, typer.Option(metavar="NAME", help="Such as bayes, or module:Class.")],
    condition: Annotated[
        Condition, typer.Option(case_sensitive=False, help="B gets no tags; C gets them.")
    ],
) -> None:
    """Feed a recorded stream to a new passive twin, and print its scores."""
    from threadpoolctl import threadpool_limits

    from ros2_twins.agents.hosted import Hosting
    from ros2_twins.agents.names import agent_name
    from ros2_twins.bags.stream import TwinLog
    from ros2_twins.protocol.conditions import LETTERS
    from ros2_twins.report.replay import describe_twin
    from ros2_twins.study.agent_files import inspect_agents
    from ros2_twins.study.file import AgentEntry, Study
    from ros2_twins.study.passive import read_replayable, replay_to

    inspect_agents(Study(agents=(AgentEntry(use=(agent := agent_name(agent))),)))
    log, twin = read_replayable(bag), TwinLog()
    with threadpool_limits(1):
        replay_to(log, agent, twin.report, LETTERS[condition], Hosting())
    typer.echo(describe_twin(log, agent, f"{condition}_{log.condition}", twin))
