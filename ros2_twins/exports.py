"""Public names that are imported on first use, so that `twins --help` and the nodes load little."""

from importlib import import_module
from typing import Any


def exported(package: str, name: str, homes: dict[str, str]) -> Any:
    """For a package's `__getattr__`. `homes` gives the module within it of each public name."""
    if name not in homes:
        raise AttributeError(f"module {package!r} has no attribute {name!r}")
    return getattr(import_module(f"{package}.{homes[name]}"), name)
