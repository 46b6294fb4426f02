"""Setting the fault injector's parameters, and passing a record through it."""

from dataclasses import replace
from itertools import count
from typing import Any

from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from std_msgs.msg import Float64MultiArray, MultiArrayLayout

from ros2_twins.errors import TwinsError
from ros2_twins.faults.stream import Injection
from ros2_twins.graph.topics import CLEAN, FAULTED
from ros2_twins.nodes import qos
from ros2_twins.nodes.base import TwinsNode
from ros2_twins.trial import Record

_ANSWER_S = 60


class InjectorClient:
    def __init__(self, node: TwinsNode) -> None:
        self._node, self._numbers = node, count()
        self._client = node.create_client(
            SetParametersAtomically, "fault_injector/set_parameters_atomically"
        )
        self._returned: list[float] = []
        self._records = node.publisher(Float64MultiArray, CLEAN.record, qos.EVENTS)
        node.subscriber(Float64MultiArray, FAULTED.record, self._arrived, qos.EVENTS)

    def set(self, injection: Injection | None, seed: int, origin_ns: int) -> None:
        """It is set every time, so that a parameter changed by hand cannot outlast a trial."""
        values: dict[str, Any] = {"target": "none"}
        if injection:
            values = {
                "target": injection.target,
                "form": injection.form,
                "size": float(injection.size),
                "column": -1 if injection.column is None else injection.column,
                "seed": seed,
                "origin_ns": origin_ns,
            }
        parameters = [Parameter(name, value=v).to_parameter_msg() for name, v in values.items()]
        self._node.require(self._client.service_is_ready, _ANSWER_S, "the fault injector")
        future = self._client.call_async(SetParametersAtomically.Request(parameters=parameters))
        self._node.require(future.done, _ANSWER_S, "the fault injector")
        if not (result := future.result().result).successful:
            raise TwinsError(f"the fault injector refused {injection}: {result.reason}")

    def record(self, record: Record) -> Record:
        number = float(next(self._numbers))
        data = [number, *map(float, record.values)]
        self._records.publish(Float64MultiArray(layout=MultiArrayLayout(data_offset=1), data=data))
        self._node.require(lambda: self._returned[:1] == [number], _ANSWER_S, "the fault injector")
        return replace(record, values=tuple(self._returned[1:]))

    def _arrived(self, message: Any) -> None:
        self._returned = list(message.data)
