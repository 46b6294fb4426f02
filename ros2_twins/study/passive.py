"""Feeds passive twins from a recorded stream."""

from ros2_twins.agents.registry import agent_factory
from ros2_twins.bags.stream import StreamLog, StreamWriter, read_stream
from ros2_twins.keys import Keys
from ros2_twins.protocol.conditions import Stream
from ros2_twins.protocol.twin import Report, Twin, learner_seed
from ros2_twins.protocol.yoke import replay


def replay_to(log: StreamLog, agent: str, report: Report, *, tagged: bool) -> None:
    """Feed the stream to a new twin, which starts as the agent's live twin did."""
    seed = learner_seed(Keys(log.truth.seed, log.truth.anchor), agent)
    replay(
        log.events, log.ending, Twin(agent_factory(agent), log.facts, seed, report), tagged=tagged
    )


def add_yoked_twins(stream: Stream, writer: StreamWriter) -> None:
    """Seal the bag, feed the stream's passive twins from it, and add what they report."""
    writer.bag.seal()
    if stream.condition.yoked:
        log = read_stream(writer.bag.folder)
        for agent in stream.agents:
            for passive in stream.condition.yoked:
                replay_to(log, agent, writer.reporter(agent, passive.name), tagged=passive.tagged)
        writer.bag.seal()
