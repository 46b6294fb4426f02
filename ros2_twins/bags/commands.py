"""Which topics of a bag could move a robot when `ros2 bag play` publishes them again."""

import re
from collections.abc import Iterable

from ros2_twins.bags.storage import Topic

_TYPES = re.compile(r"trajectory_msgs/|control_msgs/.*(Command|Jog|Goal)")
_NAMES = re.compile(r"/(commands?|cmd_vel|arm/order|arm/keepalive|send_goal(/_service_event)?)$")
_SHOWN = 5


def playback_cautions(topics: Iterable[Topic]) -> list[str]:
    """A caution if any topic is of a type or a name that controllers commonly obey."""
    names = sorted({t.name for t in topics if _TYPES.match(t.type) or _NAMES.search(t.name)})
    if not names:
        return []
    more = f" and {len(names) - _SHOWN} more" * (len(names) > _SHOWN)
    return [
        f"Playing this bag can move a robot, as it holds {', '.join(names[:_SHOWN])}{more}. Play "
        "it only in a ROS domain that has no robot."
    ]
