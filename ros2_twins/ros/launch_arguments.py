"""Each launch file's arguments: the default, or None if it must be given, and a description."""

from ros2_twins.ros.processes import NAMESPACE

Arguments = dict[str, tuple[str | None, str]]

_STUDY: Arguments = {
    "study": ("quickstart", "A study file, or a shipped name."),
    "out": (None, "The run's folder. Launch again with the same one to resume."),
    "anchors": ("", "Anchors a family, over the study's."),
    "seed": ("", "The study's seed, over the file's."),
    "robot": ("", "A robot profile, over the study's."),
    "deviate": ("", "The reason to run a locked study that differs from its lock."),
    "view": ("true", "false to leave out the node that feeds RViz and Foxglove."),
    "namespace": (NAMESPACE, "The graph's namespace."),
}
_REAL_TIME: Arguments = _STUDY | {
    "calibration": ("", "The file that `twins calibrate oracles` wrote."),
    "resets": ("true", "false if the stations cannot return to rest."),
}
ARGUMENTS: dict[str, Arguments] = {
    "sim": _STUDY,
    "hardware": _REAL_TIME,
    "rehearsal": _REAL_TIME | {"operator": ("true", "false to answer the prompts yourself.")},
    "replay": {
        "bag": (None, "One of the folders under a run's bags/."),
        "agent": ("bayes", "The agent's name, or module:Class."),
        "conditions": (
            "B,C",
            "Tags withheld (B), prospective (C) or retrospective (R); U never learns.",
        ),
        "namespace": _STUDY["namespace"],
    },
    "view": {
        "bag": ("", "One of the folders under a run's bags/. With none, the live graph is shown."),
        "rate": ("1", "How many times as fast the bag is played."),
        "namespace": _STUDY["namespace"],
    },
    "fault_injector": {
        "target": (None, "trajectory, joints, wrench, image or record."),
        "input": (None, "The topic to read."),
        "output": (None, "The topic to publish."),
        "form": ("", "The fault's form. With none, messages pass untouched."),
        "size": ("0", "The fault's size."),
        "column": ("-1", "The one column to act on, or -1 for all."),
        "joint": ("", "The one joint to act on, by name."),
        "seed": ("0", "The seed of any randomness."),
        "best_effort": ("false", "true if the input's publisher is best-effort."),
        "namespace": ("/", "The node's namespace."),
    },
}
SIMULATED = ("sim", "rehearsal", "replay")
"""These run on loopback, in a domain of their own."""
