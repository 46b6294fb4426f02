"""Runs a study on a robot whose drivers are up. Nothing moves until the arm is enabled."""

from ros2_twins.ros.launching import describe


def generate_launch_description():
    return describe("hardware")
