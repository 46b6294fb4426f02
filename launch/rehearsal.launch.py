"""Runs the hardware graph against a simulated robot, in real time."""

from ros2_twins.graph.description import Mode
from ros2_twins.graph.launching import describe_study


def generate_launch_description():
    return describe_study(Mode.REHEARSAL)
