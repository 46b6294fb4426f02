"""The errors that this package raises on purpose."""

from collections.abc import Iterable


class TwinsError(Exception):
    """A problem that the user can mend. Its message names the cause and the fix."""


class UnknownNameError(TwinsError, ValueError):
    """A name that is not one of a fixed set."""

    def __init__(self, what: str, name: object, valid: Iterable[str]) -> None:
        self._parts = (what, name, tuple(valid))
        super().__init__(f"unknown {what} {name!r}; valid values: {', '.join(self._parts[2])}")

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), self._parts


class RigError(TwinsError):
    """A rig could not carry out a trial. It costs that stream and its replays, not the study."""
