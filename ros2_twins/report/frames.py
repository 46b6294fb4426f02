"""Camera frames of the table, taken from a run's bags."""

import base64
from dataclasses import dataclass
from itertools import islice

import cv2

from ros2_twins.protocol.conditions import E
from ros2_twins.recording.raw import read_raw
from ros2_twins.recording.stream_log import read_stream
from ros2_twins.study.folder import RunFolder


@dataclass(frozen=True)
class Frame:
    uri: str
    caption: str


def table_frames(folder: RunFolder, damaged: set[str]) -> list[Frame]:
    """For each family's first anchor: the table at rest, and the first stroke of each skill."""
    stream = next(stream for stream in folder.streams if stream.name == E.name)
    firsts = folder.manifest.assignments[: len(folder.study.families)]
    frames = []
    for assignment in (a for a in firsts if folder.is_finished(a) and a.anchor not in damaged):
        log = read_stream(bag := folder.bag(assignment, stream))
        captions, shown = {0: f"{assignment.anchor} at rest."}, set()
        for slot, trial in enumerate(log.trials):
            command, record = trial.command, trial.record
            if command.station is not None and command.skill not in shown:
                shown.add(command.skill)
                values = zip(log.facts.channels, record.values, strict=True)
                read = ", ".join(f"{channel.name} {value:.1f}" for channel, value in values)
                captions[2 * slot + 1] = f"{command.skill} at station {command.station}: {read}."
        pairs = (frame for raw in read_raw(bag) for frame in (raw.view, raw.end))
        for i, frame in enumerate(islice(pairs, max(captions) + 1)):
            if i in captions:
                png = cv2.imencode(".png", cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))[1].tobytes()
                uri = "data:image/png;base64," + base64.b64encode(png).decode()
                frames.append(Frame(uri, captions[i]))
    return frames
