"""Puts the fault injector between two topics of any robot. `ros2 param set` changes the fault."""

from ros2_twins.ros.launching import describe


def generate_launch_description():
    return describe("fault_injector")
