"""Starting and ending rclpy."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata

from ros2_twins.errors import TwinsError
from ros2_twins.ros.dds import profile_environment

_IMAGE_SENDERS = {"camera", "experiment", "fault_injector", "tabletop_sim"}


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
