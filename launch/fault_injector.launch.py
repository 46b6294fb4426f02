"""Puts the fault injector between two topics of any robot. `ros2 param set` changes the fault."""

from ros2_twins.graph.description import injector_graph
from ros2_twins.graph.launching import describe, flag, number

ARGUMENTS = {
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
}


def generate_launch_description():
    def graph(given):
        settings = {
            "form": given["form"],
            "joint": given["joint"],
            "size": number(given, "size", float),
            "column": number(given, "column", int),
            "seed": number(given, "seed", int),
            "best_effort": flag(given, "best_effort"),
        }
        namespace = "/" + given["namespace"].strip("/")
        return injector_graph(given["target"], given["input"], given["output"], settings, namespace)

    return describe(ARGUMENTS, graph, simulated=False)
