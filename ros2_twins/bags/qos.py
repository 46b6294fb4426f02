"""The publishers' quality of service, which each version of rosbag2 spells in its own way."""

from contextlib import suppress
from functools import lru_cache

from rosbags.interfaces import Qos, QosReliability
from rosbags.rosbag2.metadata import dump_qos_v8, parse_qos

from ros2_twins.settings import load_yaml


@lru_cache(maxsize=256)
def _profiles(text: str) -> tuple[Qos, ...]:
    with suppress(Exception):  # the parser has no one kind of error
        if isinstance(profiles := load_yaml(text.encode()), list):
            return tuple(parse_qos(profiles))
    return ()


def best_effort(text: str) -> bool:
    return any(profile.reliability == QosReliability.BEST_EFFORT for profile in _profiles(text))


def as_version_8(text: str) -> str:
    """As the metadata that `BagWriter` writes must spell it."""
    return dump_qos_v8(list(profiles)) if (profiles := _profiles(text)) else ""
