"""Starting and ending rclpy."""

from collections.abc import Iterator
from contextlib import contextmanager

from ros2_twins.errors import TwinsError


@contextmanager
def ros_context(arguments: list[str]) -> Iterator[None]:
    try:
        import rclpy
        from rclpy.exceptions import ParameterException
        from rclpy.signals import SignalHandlerOptions
    except ImportError as error:
        raise TwinsError(f"this needs ROS 2 ({error}); source its setup.bash first") from None

    rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield
    except ParameterException as error:
        raise TwinsError(str(error)) from None
    finally:
        rclpy.try_shutdown()
