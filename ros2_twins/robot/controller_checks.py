"""The doctor's checks that one active controller would take the arm's commands."""

from collections.abc import Iterator

from ros2_twins.findings import Finding
from ros2_twins.robot.profile import Topics
from ros2_twins.robot.survey import FROM_DESIRED, Survey

_TRAJECTORY = "trajectory_msgs/msg/JointTrajectory"


def check_controller(topics: Topics, survey: Survey) -> Iterator[Finding]:
    """The topic is checked beside an action too, as the arm falls back on it."""
    yield _topic(topics.trajectory, survey)
    if survey.commanders:
        others = ", ".join(end.node for end in survey.commanders)
        yield Finding("warn", "controller", f"{others} can also command the arm; stop it first")
    if topics.action:
        yield _action(topics.action, survey)
        if not survey.has_control_msgs:
            yield Finding(
                "warn",
                "action",
                f"control_msgs cannot be imported, so the arm will use {topics.trajectory}; run "
                "`sudo apt install ros-$ROS_DISTRO-control-msgs`",
            )
    if survey.from_desired is False:
        yield Finding(
            "warn",
            "braking",
            "the controller starts each trajectory from the measured pose, so joints that trail "
            f"their targets will stop with a jerk; set `{FROM_DESIRED}: true` in its parameters",
        )
    if (state := survey.controller_state).publishers:
        problem = (
            f"{state.topic} is silent, so the controller is inactive and would drop every command; "
            "clear any stop, start the robot's program, and see `ros2 control list_controllers`"
        )
        yield Finding.of("active", "" if state.values else problem, f"{state.topic} is reporting")


def _topic(topic: str, survey: Survey) -> Finding:
    ends = [end for end in survey.controllers if not end.only_watches]
    typed = [end for end in ends if end.kind == _TRAJECTORY]
    usable = [end.node for end in typed if not end.latched]
    problem = ""
    if not ends:
        but = f" but {survey.controllers[0].node}, which only watches" if survey.controllers else ""
        problem = f"nobody subscribes to {topic}{but}; start the controller, or correct the profile"
    elif not typed:
        problem = f"{topic} takes {ends[0].kind}; use a topic of {_TRAJECTORY}"
    elif not usable:
        problem = f"{typed[0].node} wants transient-local durability on {topic}; make it volatile"
    return Finding.of("controller", problem, f"{topic} is heard by {', '.join(usable)}")


def _action(action: str, survey: Survey) -> Finding:
    servers, problem = ", ".join(end.node for end in survey.servers), ""
    if not survey.servers:
        problem = (
            f"nobody serves {action}; start the controller, or correct `topics.action` to a name "
            "from `ros2 action list`"
        )
    elif len(survey.servers) > 1:
        problem = f"{action} has {len(survey.servers)} servers ({servers}); stop all but one"
    return Finding.of("action", problem, f"{action} is served by {servers}")
