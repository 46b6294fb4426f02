"""Feeds one recorded stream to passive twins, prints their scores and exits."""

from pathlib import Path

from ros2_twins.graph.description import replay_graph
from ros2_twins.graph.launching import describe, path_of

ARGUMENTS = {
    "bag": (None, "One of the folders under a run's bags/."),
    "agent": ("bayes", "The agent's name."),
    "conditions": ("B,C", "Tags withheld (B), prospective (C) or retrospective (R)."),
}


def generate_launch_description():
    def graph(given):
        return replay_graph(Path(path_of(given["bag"])), given["agent"], given["conditions"])

    return describe(ARGUMENTS, graph, simulated=True)
