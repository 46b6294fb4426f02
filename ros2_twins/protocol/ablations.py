"""The six ablations of §6.1, as rows of data. Each is condition A with one thing taken away.

All act on what passes between the rig, the policy and the agent, so they fit any agent. Coupling
and tags come back when development ends, as in every condition. The other four last.
"""

from dataclasses import dataclass

from ros2_twins.protocol.evaluations import Evaluation

COMPETENCE = "competence"
"""How well a twin predicts the stations when its development ends."""
MASKED_RECALL = "masked_recall"
"""The share named rightly of the faults that act on the masked channel."""


@dataclass(frozen=True)
class Ablation:
    """How one ablated twin differs from A. `removes` says it in words."""

    removes: str
    measure: str
    """The one on which its loss should show first, while it lasts."""
    watches: str = ""
    """The stream that it is fed from, if it needs no trials of its own."""
    coupled: bool = True
    tagged: bool = True
    masks: bool = False
    locks: bool = False
    rival: str = ""
    """The policy that takes the place of the study's."""
    chooser: str = "own"
    """What picks its trials in the exam's inquiry. With `declared`, its test is prescribed too."""
    decides: bool = True
    """If not, its moves in the puzzles are fixed."""

    def proximal(self, evaluation: Evaluation) -> str:
        """One that ends with development is measured then, as the test would make its loss good."""
        ends = evaluation is Evaluation.DEVELOPMENT and not (self.coupled and self.tagged)
        return COMPETENCE if ends else self.measure


INTACT = Ablation("nothing", "")
ABLATIONS = {
    "contingency": Ablation(
        "the coupling of commands to consequences", "empowerment", coupled=False
    ),
    "diagnostic_evidence": Ablation("one channel of every record", MASKED_RECALL, masks=True),
    "policy_substitution": Ablation(
        "the choice of experiments", "regret", watches="E", chooser="declared"
    ),
    "intervention_information": Ablation(
        "the action tags", "discrimination", watches="A", tagged=False
    ),
    "update_lock": Ablation("every update after the rule change", "code_length", locks=True),
    "unlinking": Ablation(
        "the link from uncertainty to action", "unknowns", rival="random", chooser="random",
        decides=False,
    ),
}  # fmt: skip
