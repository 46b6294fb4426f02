"""The ways in which a twin can be evaluated (§5.3). No estimate pools two of them."""

import re
from collections.abc import Collection
from enum import StrEnum

from ros2_twins.errors import TwinsError, UnknownNameError


class Evaluation(StrEnum):
    """Which of a twin's trials and answers its endpoints are scored on."""

    MAIN = "main"
    FROZEN = "frozen"
    ADAPTIVE = "adaptive"
    PERSISTENT = "persistent"
    RETROSPECTIVE = "retrospective"


SECONDARY = {
    Evaluation.PERSISTENT: "its D stays decoupled while it is probed, so it measures decoupling "
    "during the test, where the adaptive probe measures what an earlier decoupling left behind",
    Evaluation.RETROSPECTIVE: "its tags come after their consequences, so its watcher does not "
    "have the information of C at the time when C has it",
}
PRIMARY = tuple(evaluation for evaluation in Evaluation if evaluation not in SECONDARY)


def one_primary(typed: Collection[str]) -> Evaluation:
    """The evaluation that the six tests are asked to use, or the reason why they cannot."""
    parts = (part for name in typed for part in re.split(r"[,+]", name))
    names = list(dict.fromkeys(part.strip().lower() for part in parts))
    for name in names or [""]:
        if name not in list(Evaluation):
            raise UnknownNameError("evaluation", name, PRIMARY)
    choose = f"Choose one of {', '.join(PRIMARY)}"
    for variant, reason in SECONDARY.items():
        if variant in names:
            raise TwinsError(
                f"{variant} is a secondary variant, which is never pooled and never enters the six "
                f"tests: {reason}. {choose}"
            )
    if len(names) > 1:
        raise TwinsError(
            f"{' and '.join(names)} cannot be pooled: they score the same twins on different "
            f"tasks, so a mean of them would estimate neither. {choose}"
        )
    return Evaluation(names[0])
