"""Runs the hardware graph against a simulated robot, in real time."""

from ros2_twins.ros.launching import describe


def generate_launch_description():
    return describe("rehearsal")
