"""Runs a study in lock-step simulation, analyses it and exits."""

from ros2_twins.graph.description import Mode
from ros2_twins.graph.launching import describe_study


def generate_launch_description():
    return describe_study(Mode.LOCKSTEP)
