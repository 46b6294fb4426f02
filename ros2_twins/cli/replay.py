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
    agent: Annotated[str, typer.Option(metavar="NAME", help="The agent, such as bayes.")],
    condition: Annotated[
        Condition, typer.Option(case_sensitive=False, help="B gets no tags; C gets them.")
    ],
) -> None:
    """Feed a recorded stream to a new passive twin, and print its scores."""
    from threadpoolctl import threadpool_limits

    from ros2_twins.agents.registry import agent_factory
    from ros2_twins.analysis.scoring import evaluator_of, score_twin, twin_equals
    from ros2_twins.bags.stream import TwinLog, read_stream
    from ros2_twins.errors import TwinsError
    from ros2_twins.study.passive import replay_to

    if (bag / "manifest.json").is_file():
        raise TwinsError(f"{bag} is a whole run; give one of the folders in {bag / 'bags'}")
    agent_factory(agent := agent.lower())
    log, twin = read_stream(bag), TwinLog()
    with threadpool_limits(1):
        replay_to(log, agent, twin.report, tagged=condition is Condition.C)
    name, truth = f"{condition}_{log.condition}", log.truth
    score = score_twin(twin, truth, evaluator_of(log))

    typer.echo(f"{agent} as {name} on anchor {truth.anchor} ({truth.world.change})")
    if score.failure:
        typer.echo(f"It failed, and gets the worst scores: {score.failure}")
    revision = score.revision
    if truth.world.before != truth.world.after:
        gate = "passed" if revision.gate else "failed"
        typer.echo(f"Y_R {revision.y_r:.3f}: area {revision.area:.3f}, gate {gate}")
    elif not score.failure:
        typer.echo(f"Unjustified flips: {revision.flips}")
    for episode, site in zip(truth.episodes, score.verdicts, strict=True):
        typer.echo(f"Fault at {episode.fault.site:<10}  named {site or 'none'}")
    if (stored := log.twins.get((agent, name))) is not None:
        same = "equal, to the last bit," if twin_equals(twin, stored) else "differ from"
        typer.echo(f"Its answers {same} those that the bag stores for {name}.")
