"""Writing and reading rosbag2 folders, with no ROS installed. See docs/bags.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ros2_twins.bags.frames import read_aligned, read_info, read_messages, read_topic
    from ros2_twins.bags.storage import BagError, BagWarning, CutShortError, Loss

__all__ = [
    "BagError",
    "BagWarning",
    "CutShortError",
    "Loss",
    "read_aligned",
    "read_info",
    "read_messages",
    "read_topic",
]


def __getattr__(name: str) -> Any:
    """Imports on first use, since the ROS nodes load this package and have no need of pandas."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = "storage" if name[0].isupper() else "frames"
    return getattr(import_module(f"{__name__}.{home}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
