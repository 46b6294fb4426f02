"""Opens RViz on the live graph, or on a bag that it plays where no robot can hear it."""

from ros2_twins.ros.launching import describe_view


def generate_launch_description():
    return describe_view()
