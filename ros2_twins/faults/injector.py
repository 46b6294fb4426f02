"""Applies a fault form to each part of a trial. It is always in the path, and usually idle."""

from dataclasses import dataclass

import numpy as np

from ros2_twins.errors import RigError
from ros2_twins.faults.forms import Target
from ros2_twins.faults.stream import FaultStream, Injection
from ros2_twins.robot.signals import Sensed, Signal
from ros2_twins.trial import Record


@dataclass(frozen=True)
class Injector:
    """The injection in force during one trial, and the seed of any noise that it adds.

    A trial cannot go on without its trajectory, a frame or its record, so a dropout that takes one
    of these is a `RigError`.
    """

    injection: Injection | None
    seed: int

    def trajectory(self, signal: Signal) -> Signal:
        """Acts on the motion away from the first point. An arm that is told to rest stays put."""
        stream = self._stream("trajectory")
        faulty = stream.trajectory(signal) if stream else signal
        if faulty is None:
            raise RigError("the trajectory was lost on its way to the arm")
        return faulty

    def sensed(self, sensed: Sensed) -> Sensed:
        """A stroke's signals after any sensor fault."""
        joints, wrench = self._stream("joints"), self._stream("wrench")
        return Sensed(
            joints.feed(sensed.joints) if joints else sensed.joints,
            wrench.feed(sensed.wrench) if wrench else sensed.wrench,
            self.frames(sensed.frames),
        )

    def frames(self, signal: Signal) -> Signal:
        """Frames after any camera fault."""
        if (stream := self._stream("image")) is None:
            return signal
        faulty = stream.pixels(signal)
        if not len(faulty.times_ns):
            raise RigError("every frame from the camera was lost")
        return faulty

    def record(self, record: Record) -> Record:
        """A record after any fault on its way to the agent."""
        if (stream := self._stream("record")) is None:
            return record
        faulty = stream.feed(Signal(np.zeros(1, np.int64), np.array([record.values])))
        if not len(faulty.times_ns):
            raise RigError("the record was lost on its way to the agent")
        return Record(record.station, tuple(faulty.values[0].tolist()))

    def _stream(self, target: Target) -> FaultStream | None:
        if self.injection is None or self.injection.target != target:
            return None
        return FaultStream(self.injection, self.seed)
