import pytest

from ros2_twins.errors import TwinsError
from ros2_twins.faults.forms import TARGETS
from ros2_twins.faults.parameters import PARAMETERS, FaultSettings, read_settings
from ros2_twins.faults.stream import Injection


def read(**changes):
    defaults = {name: default for name, (default, _) in PARAMETERS.items()}
    return read_settings(defaults | {"target": "wrench"} | changes, TARGETS)


def test_none_is_idle_and_minus_one_is_every_column():
    assert read(target="none", form="") is None
    assert read(size=2, seed=3, origin_ns=4) == FaultSettings(Injection("wrench", "bias", 2), 3, 4)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"target": "force"}, "valid values: none, trajectory"),
        ({"form": "shift"}, "valid values: gain, .*adversarial$"),
        ({"target": "none", "form": "nois"}, "valid values: gain"),
        ({"size": "1"}, "must be a number"),
        ({"size": True}, "must be a number"),
        ({"size": float("nan")}, "finite"),
        ({"size": float("inf")}, "finite"),
        ({"form": "dropout", "size": 50}, "from 0 to 1"),
        ({"form": "delay", "size": 200}, "to 10"),
        ({"form": "remapping", "size": 0.5}, "whole number"),
        ({"form": "dropout", "column": 0}, "whole messages"),
        ({"target": "joints", "form": "dropout", "joint": "a"}, "whole messages"),
        ({"column": 6}, "0 to 5"),
        ({"column": -2}, "-1 or more"),
        ({"seed": -1}, "0 or more"),
        ({"joint": "a"}, "joints and trajectory"),
        ({"target": "joints", "joint": "a", "column": 0}, "not both"),
    ],
)
def test_a_refusal_says_what_is_valid(changes, words):
    with pytest.raises(TwinsError, match=words):
        read(**changes)
