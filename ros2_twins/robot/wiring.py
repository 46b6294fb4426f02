"""The robot's public wiring: which readings a fault at each site and channel can change."""

from collections.abc import Iterable

from ros2_twins.robot.skills import FORCE, PROBES, SHIFT, SKILLS, TRAVEL
from ros2_twins.trial import Link, Site

_Readings = tuple[tuple[str, str], ...]


def _readings(skills: Iterable[str], *channels: str) -> _Readings:
    return tuple((skill, channel) for skill in skills for channel in channels)


def wiring() -> tuple[Link, ...]:
    """A fault changes only what lies downstream: world, tool, actuator, sensor, record."""
    every = SKILLS | PROBES
    contacts = (*SKILLS, "pad")
    links = []
    for channel, other in ((FORCE, SHIFT), (SHIFT, FORCE)):
        # Which skill shows a physical change depends on the change, so no object reading is sure.
        links.append(Link(Site.WORLD, channel, (), _readings(SKILLS, channel, other)))
        indirect = _readings(["pad"], other) + _readings(SKILLS, channel, other)
        links.append(Link(Site.EMBODIMENT, channel, _readings(["pad"], channel), indirect))
    strokes = _readings((*contacts, "move"), TRAVEL)
    # A wrist that is late is still tilting when the tool is weighed.
    disturbed = _readings(contacts, FORCE, SHIFT) + _readings(["weigh"], FORCE)
    links.append(Link(Site.ACTUATOR, TRAVEL, strokes, disturbed))
    for channel in (FORCE, TRAVEL, SHIFT):
        sensed = [name for name, skill in every.items() if channel in skill.reads]
        links.append(Link(Site.SENSOR, channel, _readings(sensed, channel), ()))
        unread = [name for name in every if name not in (*sensed, "echo")]
        links.append(
            Link(
                Site.RECORD,
                channel,
                _readings([*sensed, "echo"], channel),
                _readings(unread, channel),
            )
        )
    return tuple(links)
