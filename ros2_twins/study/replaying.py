"""Feeds the stream in a finished bag to new passive twins."""

from pathlib import Path

from ros2_twins.errors import TwinsError, UnknownNameError
from ros2_twins.protocol.conditions import LETTERS
from ros2_twins.protocol.twin import learner_seed
from ros2_twins.protocol.twin_host import NewTwin, Question, Twins
from ros2_twins.protocol.yoke import TwinFeed
from ros2_twins.recording.stream_log import StreamLog, TwinLog, read_stream
from ros2_twins.trial import Look


def read_replayable(bag: Path) -> StreamLog:
    """The stream in a bag, if a replay of it can be scored. Raises `TwinsError`."""
    if (log := read_stream(bag)).truth.inherited:
        raise TwinsError(
            f"{bag} belongs to the adaptive probe, whose scores count from the probe's start and "
            "not from the rule change; give a bag of the main line, such as the anchor's E"
        )
    return log


def passive_twins(log: StreamLog, agent: str, letters: str) -> list[NewTwin]:
    """Twins that start as the agent's live twin did. `B, c` on E's stream gives B_E and C_E."""
    twins, seed = [], learner_seed(log.truth.keys, agent)
    for letter in dict.fromkeys(letters.upper().replace(" ", "").split(",")):
        if letter not in LETTERS:
            raise UnknownNameError("condition", letter, LETTERS)
        twins.append(NewTwin(agent, f"{letter}_{log.condition}", LETTERS[letter], log.facts, seed))
    return twins


def replay(log: StreamLog, new: list[NewTwin], twins: Twins) -> dict[str, TwinLog]:
    """Create the `new` twins, feed them the log, and return their reports by condition."""
    said = {twin.condition: TwinLog() for twin in new}
    feeds = [TwinFeed(twins, twin) for twin in new]
    for twin in new:
        twins.create(twin)
    for event in (*log.events, log.ending):
        for feed in feeds:
            feed.give(event)
        if isinstance(event, Look) or event is log.ending:
            for report in twins.ask("", Question()).reports:
                said[report.condition].report(report.content)
    return said
