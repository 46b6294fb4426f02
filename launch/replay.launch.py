"""Feeds one recorded stream to passive twins, prints their scores and exits."""

from ros2_twins.ros.launching import describe


def generate_launch_description():
    return describe("replay")
