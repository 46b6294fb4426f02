"""Writes one stream's entries, and its twins' reports, to its bag."""

from pathlib import Path
from typing import Any

from ros2_twins.bags.writer import serialised, standard_types
from ros2_twins.protocol.events import Ending, Entry, Event, Issued
from ros2_twins.protocol.runner import Outcome, Sight
from ros2_twins.protocol.twin_host import Report
from ros2_twins.protocol.yoke import Log, Opening
from ros2_twins.recording import messages as m
from ros2_twins.recording import raw
from ros2_twins.recording.resume import ResumedBag


class StreamWriter(Log):
    """A `Log` in the bag `folder / opening.name`, which it carries on with if it exists.

    Each trial is flushed as soon as its record is written.
    """

    def __init__(self, folder: Path, opening: Opening) -> None:
        self._opening = opening
        self._bag = ResumedBag(folder / opening.name)
        oracles = [opening.oracles.stale, opening.oracles.new]
        self._bag.write(m.HEADER, m.text(m.Header(m.FORMAT, opening.condition)), 0)
        self._bag.write(m.FACTS, m.text(opening.facts), 0)
        self._bag.write(m.TRUTH, m.text(opening.truth), 0)
        self._bag.write(m.ORACLES, m.numbers(0, oracles, "stale,new command channel bin"), 0)

    def add(self, slot: int, entry: Entry) -> Event | Ending:
        bag, opening = self._bag, self._opening
        stored: Event | Ending
        match entry:
            case Sight():
                if entry.reset:
                    bag.write(m.RESET, m.reset_message(slot, entry.reset), entry.time_ns)
                if entry.view:
                    raw.write_frames(bag.writer, entry.view, entry.time_ns)
                return self._store(slot, entry.look, entry.time_ns)
            case Issued():
                stored = self._store(slot, entry.command)
                bag.write(m.EXECUTED, m.event_message(slot, entry.executed, opening.facts)[1], 0)
                return stored
            case Outcome():
                if entry.reset:
                    bag.write(m.RESET, m.reset_message(slot, entry.reset), 0)
                if entry.shared is not None:
                    bag.write(m.SHARED, m.numbers(slot, [entry.shared], "trial"), 0)
                if entry.failure:
                    bag.write(m.LOST, m.text(m.LostTrial(slot, entry.failure)), 0)
                if entry.sensed:
                    raw.write_sensed(bag.writer, entry.sensed, opening.joint_names, entry.start_ns)
                stored = self._store(slot, entry.record, entry.start_ns)
            case Ending():
                bag.write(m.ENDING, message := m.text(entry), 0)
                stored = m.ending_of(_as_read(message))
            case _:
                return self._store(slot, entry)
        bag.writer.flush(to_disk=opening.durable)  # No twin may learn what a crash can lose.
        return stored

    def report(self, report: Report) -> None:
        self._bag.writer.write(*m.report_message(report), 0)

    def close(self, *, whole: bool) -> None:
        if whole:
            self._bag.writer.seal()
        self._bag.writer.abandon()

    def _store(self, slot: int, event: Event, time_ns: int = 0) -> Event:
        topic, message = m.event_message(slot, event, self._opening.facts)
        self._bag.write(topic, message, time_ns)
        return m.event_of(topic, _as_read(message), self._opening.facts)[1]


def _as_read(message: Any) -> Any:
    return standard_types().deserialize_cdr(serialised(message), message.__msgtype__)
