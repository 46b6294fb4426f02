"""Feeds passive twins from a recorded stream."""

from ros2_twins.agents.hosted import Hosting
from ros2_twins.agents.registry import agent_factory
from ros2_twins.bags.stream import StreamLog, read_stream, reporter
from ros2_twins.bags.writer import BagWriter
from ros2_twins.protocol.conditions import Stream, Tags
from ros2_twins.protocol.twin import Report, Twin, learner_seed
from ros2_twins.protocol.yoke import replay


def replay_to(log: StreamLog, agent: str, report: Report, tags: Tags, hosting: Hosting) -> None:
    """Feed the stream to a new twin, which starts as the agent's live twin did."""
    twin = Twin(
        agent_factory(agent, hosting), log.facts, learner_seed(log.truth.keys, agent), report
    )
    replay(log.events, log.ending, twin, tags)


def add_yoked_twins(stream: Stream, bag: BagWriter, hosting: Hosting) -> None:
    """Seal the bag, feed the stream's passive twins from it, and add what they report."""
    bag.seal()
    if stream.condition.passive:
        log = read_stream(bag.folder)
        for agent in stream.agents:
            for condition, tags in stream.condition.passive.items():
                replay_to(log, agent, reporter(bag, agent, condition), tags, hosting)
        bag.seal()
