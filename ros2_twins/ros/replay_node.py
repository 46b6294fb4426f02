"""The `replay` node: the yoke from a bag. It feeds one stream to passive twins, and exits."""

from pathlib import Path

from ros2_twins.report.replay import describe_twin
from ros2_twins.ros import topics
from ros2_twins.ros.link import RemoteTwins
from ros2_twins.ros.roll_call import LeadNode
from ros2_twins.study.replaying import passive_twins, read_replayable, replay


class ReplayNode(LeadNode):
    """Stands where the yoke does, before the `twins` node."""

    def __init__(self) -> None:
        super().__init__("replay")
        self._log = read_replayable(
            Path(self.parameter("bag", "", "A folder under a run's bags/."))
        )
        self._agent = self.parameter("agent", "bayes", "The agent's name.")
        letters = self.parameter("conditions", "B,C", "B, C, R or U, separated by commas.")
        self._new = passive_twins(self._log, self._agent, letters)
        self._twins = RemoteTwins(self.link(topics.TWIN_IN, topics.TWIN_REPORTS, "the twins"))

    def run(self) -> None:
        """Replay the stream, and print each twin's scores."""
        self.await_graph()
        for condition, twin in replay(self._log, self._new, self._twins).items():
            print(describe_twin(self._log, self._agent, condition, twin), flush=True)
