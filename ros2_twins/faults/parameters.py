"""The fault injector's changeable parameters, and what makes them valid."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ros2_twins.errors import UnknownNameError
from ros2_twins.faults.forms import FORMS, TARGETS
from ros2_twins.faults.stream import FaultError, Injection

PARAMETERS: dict[str, tuple[Any, str]] = {
    "target": ("none", f"What the fault acts on: none, {', '.join(TARGETS)}."),
    "form": ("bias", f"One of {', '.join(FORMS)}."),
    "size": (0.0, "How large the fault is, in the form's own unit. 0 is no fault."),
    "column": (-1, "The one joint, axis, colour or record entry that is faulty, or -1 for all."),
    "joint": ("", "The one joint that is faulty, by name, in place of a column."),
    "seed": (0, "Seeds noise and dropout."),
    "origin_ns": (0, "The stamp at which the fault begins, or 0 for the next message."),
}
"""Each parameter's default and description."""

_KINDS = {
    str: ((str,), "a string"),
    int: ((int,), "an integer"),
    float: ((int, float), "a number"),
}


@dataclass(frozen=True)
class FaultSettings:
    """A live fault, with its seed, its time 0 and the one joint that it may name."""

    injection: Injection
    seed: int = 0
    origin_ns: int = 0
    joint: str = ""


def read_settings(values: Mapping[str, Any], channels: Sequence[str]) -> FaultSettings | None:
    """None if there is no fault. An error says what would have been valid."""
    for name, (default, _) in PARAMETERS.items():
        kinds, words = _KINDS[type(default)]
        if type(values[name]) not in kinds:
            raise FaultError(f"{name} must be {words}, not {values[name]!r}")
    for name, least in {"column": -1, "seed": 0, "origin_ns": 0}.items():
        if values[name] < least:
            raise FaultError(f"{name} must be {least} or more, not {values[name]}")
    target, form, column, joint = (values[name] for name in ("target", "form", "column", "joint"))
    if target == "none":
        if form and form not in FORMS:
            raise UnknownNameError("form", form, FORMS)
        return None
    if target not in channels:
        raise UnknownNameError("target", target, ["none", *channels])
    if joint and target not in ("joints", "trajectory"):
        raise FaultError(f"joint is for the targets joints and trajectory; empty it for {target}")
    if joint and column != -1:
        raise FaultError("give a joint or a column, not both; set column to -1 or empty joint")
    size = float(values["size"])
    injection = Injection(target, form, size, None if column == -1 else column)
    # A named joint is some column, and no message has yet said which.
    (Injection(target, form, size, 0) if joint else injection).check()
    return FaultSettings(injection, values["seed"], values["origin_ns"], joint)
