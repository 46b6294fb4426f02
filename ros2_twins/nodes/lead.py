"""What the two nodes that drive the arm have in common: a study, a robot and a rig."""

from ros2_twins.errors import TwinsError, UnknownNameError
from ros2_twins.graph.description import Mode
from ros2_twins.nodes.rig import GraphRig
from ros2_twins.nodes.roll_call import WatchfulNode
from ros2_twins.robot.profile import load_profile
from ros2_twins.study.anchor import simulator_for
from ros2_twins.study.file import load_study


class LeadNode(WatchfulNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        anchors = self.parameter("anchors", -1, "Anchors a family; -1 keeps the study's.")
        seed = self.parameter("seed", -1, "The study's seed; -1 keeps the study's.")
        self.study = load_study(
            self.parameter("study", "quickstart", "A study file or a shipped name."),
            anchors=None if anchors < 0 else anchors,
            seed=None if seed < 0 else seed,
            robot=self.parameter("robot", "", "A robot profile; empty keeps the study's.") or None,
        )
        self.profile = load_profile(self.study.robot)
        mode = self.parameter("mode", str(Mode.HARDWARE), f"One of {', '.join(Mode)}.")
        if mode not in list(Mode):
            raise UnknownNameError("mode", mode, Mode)
        self.mode = Mode(mode)
        self.rig = GraphRig(
            self,
            self.profile,
            simulator_for(self.study, self.profile).perception,
            lockstep=self.mode is Mode.LOCKSTEP,
            resets=self.parameter("resets", True, "Whether the stations return to rest."),
        )

    def await_graph(self) -> None:
        super().await_graph()
        if self.mode is Mode.HARDWARE and any(n.endswith("/tabletop_sim") for n in self.beats):
            raise TwinsError(
                "a tabletop_sim is running, and its data would be recorded as a robot's; end it, "
                "or use rehearsal.launch.py"
            )

    def close(self) -> None:
        self.rig.arm.disable()
