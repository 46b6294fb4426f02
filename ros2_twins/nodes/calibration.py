"""The `calibration` node: measures each cartridge's oracle over the graph, and exits."""

from pathlib import Path

from ros2_twins.keys import Keys
from ros2_twins.nodes.lead import LeadNode
from ros2_twins.study.calibration import calibrate


class CalibrationNode(LeadNode):
    def __init__(self) -> None:
        super().__init__("calibration")
        self._out = Path(self.parameter("out", "calibration.json", "The file to write or finish."))

    def run(self) -> None:
        self.await_graph()
        self.rig.keys = Keys(self.study.seed, "calibration")
        log = self.get_logger().info
        calibrate(self.rig, self.study, self.profile, self.mode.rig, self._out, log)
        self.rig.arm.order("park")
        log(f"The calibration is in {self._out}")
