"""A fault on messages as they arrive: one adapter for each kind of message.

The messages are anything with the fields of the standard ROS types, and are changed in place.
"""

from array import array
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ros2_twins.errors import UnknownNameError
from ros2_twins.faults.forms import FORMS
from ros2_twins.faults.parameters import FaultSettings
from ros2_twins.faults.stream import FaultError, FaultStream
from ros2_twins.robot.images import PLAIN, pixels_of, rgb_of, set_pixels
from ros2_twins.robot.signals import Signal
from ros2_twins.robot.stamps import nanoseconds
from ros2_twins.robot.wrenches import set_wrench, wrench_of

_MOST_LAYOUTS = 64


class LiveFault:
    """One setting of the injector, from the moment that it was made."""

    def __init__(self, settings: FaultSettings) -> None:
        self.settings = settings
        self.target = settings.injection.target
        self._acts_on = FORMS[settings.injection.form].acts_on
        self._first: tuple[int, int] | None = None  # the first message's stamp and arrival
        self._streams: dict[Hashable, FaultStream] = {}
        self._orders: dict[frozenset[str], list[str]] = {}
        self._fitted = False

    def apply(self, message: Any, arrival_ns: int) -> bool:
        """Change `message`, and say whether to send it on.

        After a `TwinsError` the fault does not fit this message, which should go on as it came.
        """
        time_ns = self._time_ns(message, arrival_ns)
        if time_ns < 0:
            return True
        if self._acts_on == "messages":
            return self._stream(None).survives(time_ns)
        adapters: dict[str, Callable[[Any, int], None]] = {
            "trajectory": self._trajectory,
            "joints": self._joints,
            "wrench": self._wrench,
            "image": self._image,
            "record": self._record,
        }
        adapters[self.target](message, time_ns)
        return True

    def _time_ns(self, message: Any, arrival_ns: int) -> int:
        stamped = self.target not in ("trajectory", "record")
        stamp_ns = nanoseconds(message.header.stamp) if stamped else 0
        if stamped and self.settings.origin_ns:
            return (stamp_ns or arrival_ns) - self.settings.origin_ns
        if self._first is None:
            self._first = stamp_ns, arrival_ns
        return max(0, stamp_ns - self._first[0] if stamp_ns else arrival_ns - self._first[1])

    def _stream(self, layout: Hashable, column: int | None = None) -> FaultStream:
        """Messages of different layouts, such as an arm's and a gripper's, share no history."""
        if layout not in self._streams:
            if len(self._streams) >= _MOST_LAYOUTS:
                raise FaultError(f"the topic has carried over {_MOST_LAYOUTS} layouts of message")
            injection = self.settings.injection
            if column is not None:
                injection = replace(injection, column=column)
            self._streams[layout] = FaultStream(injection, self.settings.seed + len(self._streams))
        return self._streams[layout]

    def _columns(self, names: Sequence[str]) -> tuple[list[int], int | None] | None:
        """Where each joint is, in the order in which they first came, and the faulty column.

        None for a message about other joints than the faulty one.
        """
        key, joint, column = frozenset(names), self.settings.joint, self.settings.injection.column
        if not names or len(key) != len(names):
            raise FaultError("the message does not name each of its joints once")
        order = self._orders.get(key, list(names))
        if len(self._orders) < _MOST_LAYOUTS:
            self._orders[key] = order
        if (joint and joint not in key) or (column is not None and column >= len(order)):
            if self._fitted:
                return None
            self.settings.injection.check_column(len(order))
            raise UnknownNameError("joint", joint, order)
        self._fitted = True
        return [names.index(name) for name in order], order.index(joint) if joint else column

    def _joints(self, message: Any, time_ns: int) -> None:
        """A size is in the unit of position, but a late or crossed joint is so in every field."""
        if (found := self._columns(message.name)) is None:
            return
        places, column = found
        fields = ("position",) if self._acts_on == "values" else ("position", "velocity", "effort")
        present = [name for name in fields if len(getattr(message, name)) == len(places)]
        if not present:
            raise FaultError("the message does not give a position for each joint")
        for name in present:
            values = np.array(getattr(message, name), float)
            stream = self._stream((frozenset(message.name), name), column)
            values[places] = stream.feed(_sample(time_ns, values[places])).values[0]
            setattr(message, name, array("d", values.tobytes()))

    def _trajectory(self, message: Any, time_ns: int) -> None:
        """A trajectory with no points is passed on as it is."""
        points = message.points
        if not points or (found := self._columns(message.joint_names)) is None:
            return
        places, column = found
        if any(len(point.positions) != len(places) for point in points):
            raise FaultError("the trajectory does not give a position for each joint and point")
        times_ns = np.array([nanoseconds(point.time_from_start) for point in points])
        values = np.array([point.positions for point in points], float)
        path = Signal(times_ns, values[:, places])
        faulty = self._stream(frozenset(message.joint_names), column).trajectory(path)
        assert faulty is not None  # only a form that acts on messages loses one
        values[:, places] = faulty.values
        moved = not np.array_equal(faulty.values, path.values)
        for point, row in zip(points, values, strict=True):
            point.positions = array("d", row.tobytes())
            if moved:  # the planned derivatives would contradict the new positions
                point.velocities, point.accelerations = array("d"), array("d")

    def _wrench(self, message: Any, time_ns: int) -> None:
        faulty = self._stream(None).feed(_sample(time_ns, np.array(wrench_of(message))))
        set_wrench(message, faulty.values[0].tolist())

    def _image(self, message: Any, time_ns: int) -> None:
        """Alpha is left alone. Encodings whose pixels share their colours come out as rgb8."""
        if message.encoding in PLAIN:
            encoding, pixels = message.encoding, pixels_of(message).copy()
        else:
            encoding, pixels = "rgb8", rgb_of(message)
        colours = pixels[..., PLAIN[encoding].colours]
        stream = self._stream((encoding, pixels.shape))
        colours[:] = stream.pixels(_sample(time_ns, colours.copy())).values[0]
        set_pixels(message, pixels, encoding)

    def _record(self, message: Any, time_ns: int) -> None:
        data, offset = np.array(message.data, float), message.layout.data_offset
        if len(data) > offset:
            stream = self._stream(len(data) - offset)
            data[offset:] = stream.feed(_sample(time_ns, data[offset:].copy())).values[0]
            message.data = array("d", data.tobytes())


def _sample(time_ns: int, values: NDArray[Any]) -> Signal:
    return Signal(np.array([time_ns]), values[None])
