"""Feeds passive twins from a recorded stream."""

from pathlib import Path

from ros2_twins.agents.hosted import Hosting
from ros2_twins.agents.registry import agent_factory
from ros2_twins.bags.stream import StreamLog, read_stream, reporter
from ros2_twins.bags.writer import BagWriter
from ros2_twins.errors import TwinsError
from ros2_twins.protocol.conditions import Role, Stream
from ros2_twins.protocol.twin import Report, Twin, learner_seed
from ros2_twins.protocol.yoke import replay


def read_replayable(bag: Path) -> StreamLog:
    if (log := read_stream(bag)).truth.inherited:
        raise TwinsError(
            f"{bag} belongs to the adaptive probe, whose scores count from the probe's start and "
            "not from the rule change; give a bag of the main line, such as the anchor's E"
        )
    return log


def replay_to(
    log: StreamLog, agent: str, report: Report, role: Role, hosting: Hosting, *, timed: bool = False
) -> None:
    """Feed the stream to a new twin, which starts as the agent's live twin did."""
    factory, seed = agent_factory(agent, hosting), learner_seed(log.truth.keys, agent)
    twin = Twin(factory, log.facts, seed, report, role, timed=timed)
    replay(log.events, log.ending, twin, role.tags)


def add_yoked_twins(
    stream: Stream, bag: BagWriter, hosting: Hosting, *, timed: bool = False
) -> None:
    """Seal the bag, feed the stream's passive twins from it, and add what they report."""
    bag.seal()
    if stream.condition.passive:
        log = read_stream(bag.folder)
        for agent in stream.agents:
            for condition, role in stream.condition.passive.items():
                replay_to(log, agent, reporter(bag, agent, condition), role, hosting, timed=timed)
        bag.seal()
