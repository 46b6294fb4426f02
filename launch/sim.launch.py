"""Runs a study in lock-step simulation, analyses it and exits."""

from ros2_twins.ros.launching import describe


def generate_launch_description():
    return describe("sim")
