"""PyBullet clients that print nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any


@contextmanager
def _silenced() -> Iterator[None]:
    """PyBullet's C code prints a banner on import."""
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    with open(os.devnull, "wb") as sink:  # noqa: PTH123
        try:
            for descriptor in saved:
                os.dup2(sink.fileno(), descriptor)
            yield
        finally:
            for descriptor, copy in saved.items():
                os.dup2(copy, descriptor)
                os.close(copy)


with _silenced():
    import pybullet as pybullet


class Client:
    """One PyBullet world. Attributes are PyBullet's functions, bound to that world.

    With a `window`, PyBullet ends the whole process if there is no display, or when it is closed.
    """

    def __init__(self, *, window: bool = False) -> None:
        self.id: int = pybullet.connect(pybullet.GUI if window else pybullet.DIRECT)

    def __getattr__(self, name: str) -> Any:
        value = getattr(pybullet, name)
        if callable(value):
            value = partial(value, physicsClientId=self.id)
        setattr(self, name, value)
        return value

    def joints_of(self, body: int) -> dict[str, int]:
        """The index of each joint of `body`, under its own name and under its child link's."""
        infos = [self.getJointInfo(body, i) for i in range(self.getNumJoints(body))]
        return {info[field].decode(): info[0] for info in infos for field in (1, 12)}
