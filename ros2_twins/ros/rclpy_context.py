"""Starts and ends rclpy, with the Fast DDS profile without which large messages are lost."""

import fcntl
import os
import re
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path

from ros2_twins import shipped
from ros2_twins.errors import TwinsError

_IMAGE_SENDERS = {"camera", "experiment", "fault_injector", "tabletop_sim"}
SHM = Path("/dev/shm")
_MB = 2**20
_VARIABLES = {"jazzy": "FASTRTPS_DEFAULT_PROFILES_FILE", "kilted": "FASTDDS_DEFAULT_PROFILES_FILE"}
_LOCAL_FILES = "DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml"
_SEGMENT = re.compile(r"fast(dds|rtps)_[0-9a-f]{16}")


@contextmanager
def ros_context(arguments: list[str], *, images: bool = False) -> Iterator[None]:
    """Start rclpy with a command line, and end it on leaving.

    `images` is for a process that publishes them, and is not a node known to do so.
    """
    try:
        import rclpy
        from rclpy.exceptions import ParameterException
        from rclpy.signals import SignalHandlerOptions
    except ImportError as error:
        raise TwinsError(f"this needs ROS 2 ({error}); source its setup.bash first") from None

    images = images or not _IMAGE_SENDERS.isdisjoint(arguments[1:2])
    os.environ.update(profile_environment(os.environ, _distribution(), images=images))
    rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield
    except ParameterException as error:
        raise TwinsError(str(error)) from None
    finally:
        rclpy.try_shutdown()


def _distribution() -> str:
    """Whose spelling of the profile applies. Each refuses the other's."""
    try:
        old = int(metadata.version("rclpy").split(".")[0]) < 8
    except metadata.PackageNotFoundError:
        old = os.environ.get("ROS_DISTRO") == "jazzy"
    return "jazzy" if old else "kilted"


def profile_environment(
    environment: Mapping[str, str], distribution: str, *, images: bool, shm: Path = SHM
) -> dict[str, str]:
    """The variables to add. There are none if the user has a profile or another middleware.

    A segment holds what a process sends and is all resident, so only senders of `images` get a
    large one. No process takes over an eighth of what is free, which in a container may be little.
    """
    ours = shipped.ROOT / "config" / "dds" / f"{distribution}.xml"
    chosen = {environment.get(name, "") for name in _VARIABLES.values()} - {"", str(ours)}
    if chosen or any(Path(name).is_file() for name in _LOCAL_FILES):
        return {}
    if "fast" not in (environment.get("RMW_IMPLEMENTATION") or "fast"):
        return {}
    if not (ours.is_file() and shm.is_dir()):
        return {}
    remove_orphans(shm)
    free = shutil.disk_usage(shm).free
    size = max(min((64 if images else 4) * _MB, free // 8), _MB)
    if images and size < 8 * _MB:
        print(
            f"twins: warning: {shm} has only {free // _MB} MB free, so images may be late or lost; "
            "give it 1 GB (in Docker, --shm-size=1g)",
            file=sys.stderr,
        )
    return {_VARIABLES[distribution]: str(ours), "TWINS_SHM_BYTES": str(size)}


def remove_orphans(shm: Path) -> None:
    """Remove this user's enlarged segments whose processes were killed.

    Fast DDS locks a file beside each segment from before its creation until the process ends.
    """
    for segment in shm.iterdir():
        if not _SEGMENT.fullmatch(segment.name):
            continue
        lock = segment.with_name(f"{segment.name}_el")
        with suppress(OSError):  # it is alive, or another node has just removed it
            status = segment.stat()
            if status.st_uid == os.getuid() and status.st_size >= _MB:
                with lock.open("rb") as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    segment.unlink()
                    lock.unlink()
